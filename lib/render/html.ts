/**
 * The workpaper: one self-contained page that has no script and loads nothing. The verdict and every
 * exception come first, and intact evidence takes one table row each.
 */
import { formatCount, truncate } from "../encoding/text.ts";
import { formatTimestamp } from "../encoding/time.ts";
import { VERSION } from "../platform/version.ts";
import { type Result, TRUST_ROOTS } from "../result/result.ts";
import type { Verification } from "../result/verification.ts";
import {
  describeSigner,
  generateTable,
  renderBadge,
  renderCode,
  renderList,
  renderProperties,
  renderResult,
  renderTable,
} from "./html_parts.ts";
import { STYLE } from "./html_style.ts";
import { type Content, type Markup, markup } from "./markup.ts";
import {
  DEFAULT_TITLE,
  formatPeriod,
  listExceptions,
  listRunFailures,
  listTotalCoverage,
  type ReportOptions,
  summarizeException,
} from "./overview.ts";
import { createPathShortener } from "./path_prefix.ts";
import { getVerdictMark } from "./text.ts";
import { formatCoverage, formatTrustLabel, getCoverage, TRUST_FOR_AUDITORS } from "./trust.ts";
import { describeCoverage, formatVerdictCounts, getRunHeadline } from "./verdicts.ts";

/** How many pieces of evidence get a full account. Intact ones do only in a run this small. */
const MAX_DETAILED_COUNT = 10;
const MAX_PATH_COUNT = 100;
const MAX_PATHS_PER_NOTICE = 3;

/** Yields the page in chunks, since that of a large run has tens of megabytes. */
export function* generateHtml(
  verification: Verification,
  options: ReportOptions,
): Generator<string> {
  const { verdict, results, shard } = verification;
  const { title = DEFAULT_TITLE } = options;
  const headline = getRunHeadline(verification);
  const exceptions = listExceptions(results);
  const intact = results.filter(({ verdict }) => verdict === "verified");
  const detailed = [...exceptions, ...results.length <= MAX_DETAILED_COUNT ? intact : []]
    .slice(0, MAX_DETAILED_COUNT);
  const scope = shard && `This is only shard ${shard.index} of ${shard.count}. `;
  yield markup`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}: ${headline.toLowerCase()}</title>
<style>${STYLE}</style>
<header class="${verdict}">
<p class="title">${title}</p>
<h1>${getVerdictMark(verdict)} ${headline}</h1>
<p>${scope}${formatCount(results.length, "piece")} of evidence: ${formatVerdictCounts(results)}.</p>
</header>
${renderSummary(verification, options.now)}
<h2>Exceptions</h2>
${renderExceptions(exceptions, listRunFailures(verification))}
${SIGN_OFF}
<h2>What this result rests on</h2>
${renderAssurance(results)}
${detailed.length > 0 && markup`<h2>Details</h2>`}
${detailed.map((result, index) => renderResult(result, `evidence-${index}`))}
`.markup;
  if (intact.length > 0) yield* generateIntact(intact).map((part) => part.markup);
  yield markup`
<h2>Scope and method</h2>
${renderScope(verification, options.args)}
</html>
`.markup;
}

const SIGN_OFF = markup`<div class="sign-off"><h2>Sign-off</h2>
<table><thead><tr><th></th><th>Name</th><th>Date</th><th>Signature</th></tr></thead>
<tr><th>Prepared by</th><td></td><td></td><td></td></tr>
<tr><th>Reviewed by</th><td></td><td></td><td></td></tr>
</table></div>`;

function renderSummary(verification: Verification, now: Date): Markup {
  const { results, policy, notices = [], unclaimed, excluded } = verification;
  const period = formatPeriod(results);
  const validRoots = results.flatMap(({ anchor, trust_root: root }) => anchor ? root : []);
  const assurance = TRUST_ROOTS.filter((root) => validRoots.includes(root)).map((root) =>
    markup`${formatTrustLabel(root)}: ${
      formatCount(validRoots.filter((other) => other === root).length, "piece")
    }<br>`
  );
  const uncheckedCount = unclaimed.length + excluded.length;
  return renderProperties([
    ["Assurance", assurance.length > 0 && assurance],
    ["Coverage", [...listTotalCoverage(results), ...describeCoverage(verification)].join("; ")],
    ["Period covered", period ? `${period}, as the records claim` : "No record claims a time"],
    [
      "Policy SHA-256",
      policy ? renderCode(policy.sha256) : "No policy: nothing was compared with an earlier pin",
    ],
    ["Policy date", policy && (policy.pinned_at ?? "Not stated in the policy")],
    ["Run at", formatTimestamp(now.getTime())],
    [
      "Not checked",
      uncheckedCount > 0 && `${formatCount(uncheckedCount, "path")}, listed under Scope and method`,
    ],
    ...notices.map((notice): [string, Content] => ["Note", notice]),
  ]);
}

function renderExceptions(exceptions: Result[], runFailures: string[]): Markup {
  if (exceptions.length + runFailures.length === 0) return markup`<p>None.</p>`;
  const { shortenPath, legend } = createPathShortener(exceptions);
  const rows = exceptions.map((result, index) => [
    renderBadge(result),
    index < MAX_DETAILED_COUNT
      ? markup`<a href="#evidence-${index}">${shortenPath(result.path)}</a>`
      : shortenPath(result.path),
    truncate(summarizeException(result)),
  ]);
  const runRows = runFailures.map((
    message,
  ) => [markup`<span class="unverifiable">✖</span>`, "The run", message]);
  const headings = ["Verdict", "Evidence", "Finding"];
  return markup`${legend}${renderTable("exceptions", headings, [0], [...runRows, ...rows])}`;
}

function renderAssurance(results: Result[]): Content {
  const roots = TRUST_ROOTS.filter((root) =>
    results.some(({ trust_root, anchor }) => anchor && trust_root === root)
  );
  const signers = new Map(
    results.flatMap(({ signers = [] }) => signers).map((
      signer,
    ) => [`${signer.thumbprint} ${signer.pinned}`, signer]),
  );
  const limits = new Set(
    results.flatMap(({ format, not_proven: claims }) =>
      claims.map((claim) => `${format}: ${claim}`)
    ),
  );
  return [
    roots.map((root) =>
      markup`<p><strong>${formatTrustLabel(root)}.</strong> ${
        TRUST_FOR_AUDITORS[root].explanation
      }</p>\n`
    ),
    renderList(
      "Signing keys",
      [...signers.values()].map(({ thumbprint, pinned }) => describeSigner(thumbprint, pinned)),
    ),
    renderList("Not proven", [...limits]),
  ];
}

function* generateIntact(results: Result[]): Generator<Markup> {
  const { shortenPath, legend } = createPathShortener(results);
  const rows = results.values().map((result) => {
    const { path, format, sha256, trust_root: root } = result;
    const extent = getCoverage(result);
    return [
      markup`${shortenPath(path)}${sha256 && markup`<br>${renderCode(sha256)}`}`,
      format,
      markup`${extent && formatCoverage(extent)}<br>${renderCode(`[${root}]`)}`,
    ];
  });
  const notices = Map.groupBy(
    results.flatMap(({ path, notices, findings }) =>
      [...findings.map(({ message }) => message), ...notices].map((notice) => ({ path, notice }))
    ),
    ({ notice }) => notice,
  );
  const items = Array.from(notices, ([notice, group]) => {
    const paths = group.slice(0, MAX_PATHS_PER_NOTICE).map(({ path }) => path).join(", ");
    const omittedCount = group.length - MAX_PATHS_PER_NOTICE;
    return `${paths}${omittedCount > 0 ? ` and ${omittedCount} more` : ""}: ${notice}`;
  });
  yield markup`<h2>Intact evidence</h2>\n${renderList("Notices", items)}${legend}`;
  const headings = ["Evidence and file SHA-256", "Format", "Coverage and assurance"];
  yield* generateTable("records", headings, [1, 2], rows);
}

function renderScope({ archives = [], unclaimed, excluded }: Verification, args: string[]): Markup {
  const command = ["sealcheck", "verify", ...args].map(quoteShellWord).join(" ");
  const digests = archives.map(({ path, sha256 }) => markup`${path}: ${renderCode(sha256)}`);
  return markup`${renderList("Archives, with their own SHA-256", digests)}
${renderList("Unrecognized, and not checked", unclaimed, { maxCount: MAX_PATH_COUNT })}
${renderList("Excluded", excluded, { maxCount: MAX_PATH_COUNT })}
<h4>To repeat this run</h4>
<p>${renderCode(command)}</p>
<p>Made by sealcheck ${VERSION}. This page is not signed.</p>`;
}

function quoteShellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
