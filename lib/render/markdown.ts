/** A run as Markdown for a CI job's summary. Text from the evidence appears only in code spans. */
import { escapeControlCharacters, formatCount, truncate } from "../encoding/text.ts";
import { formatTimestamp } from "../encoding/time.ts";
import type { Result } from "../result/result.ts";
import type { Verification } from "../result/verification.ts";
import {
  formatPeriod,
  listExceptions,
  listRunFailures,
  listTotalCoverage,
  type ReportOptions,
  summarizeException,
} from "./overview.ts";
import { getVerdictMark } from "./text.ts";
import { formatCoverage, formatTrustLabel, getCoverage } from "./trust.ts";
import {
  describeCoverage,
  formatVerdictCounts,
  getRunHeadline,
  getVerdictLabel,
} from "./verdicts.ts";

/** These keep a summary under GitHub's limit of 1 MiB. */
const MAX_ITEM_COUNT = 200;
const MAX_TEXT_LENGTH = 400;

export function renderMarkdown(verification: Verification, { now, title }: ReportOptions): string {
  const { verdict, results, trust_root: root, policy, notices = [], unclaimed, excluded } =
    verification;
  const period = formatPeriod(results);
  const coverage = listTotalCoverage(results).join("; ");
  const facts = [
    `Evidence: ${formatVerdictCounts(results)}`,
    `Weakest assurance: ${escapeText(formatTrustLabel(root))}`,
    coverage && `Coverage: ${escapeText(coverage)}`,
    ...describeCoverage(verification),
    period && `Period that the records claim: ${escapeText(period)}`,
    policy &&
    `Policy: ${toCode(policy.sha256)}${
      policy.pinned_at ? `, pinned ${toCode(policy.pinned_at)}` : ""
    }`,
    `Run at ${formatTimestamp(now.getTime())}`,
  ];
  const exceptions = [
    ...listRunFailures(verification).map(toCode),
    ...listExceptions(results).map((result) =>
      `**${getVerdictLabel(result)}** ${toCode(result.path)}: ${toCode(summarizeException(result))}`
    ),
  ];
  const resultNotices = results.flatMap(({ path, notices }) =>
    notices.map((notice) => `${toCode(path)}: ${toCode(notice)}`)
  );
  return [
    `## ${title ? `${escapeText(title)}: ` : ""}${getVerdictMark(verdict)} ${
      escapeText(getRunHeadline(verification))
    }\n`,
    formatList(facts.filter((fact): fact is string => !!fact)),
    ...exceptions.length > 0 ? ["### Exceptions\n", formatList(exceptions)] : [],
    ...formatDetails(
      "Verified",
      results.filter(({ verdict }) => verdict === "verified").map(formatVerified),
    ),
    ...formatDetails("Notices", [...notices.map(toCode), ...resultNotices]),
    ...formatDetails(
      "Archives, with their own SHA-256",
      (verification.archives ?? []).map(({ path, sha256 }) => `${toCode(path)}: ${toCode(sha256)}`),
    ),
    ...formatDetails("Unrecognized, and not checked", unclaimed.map(toCode)),
    ...formatDetails("Excluded", excluded.map(toCode)),
  ].join("\n");
}

function formatVerified(result: Result): string {
  const extent = getCoverage(result);
  const trust = result.trust_root + (result.witnessed_at ? ` by ${result.witnessed_at}` : "");
  const facts = [result.format, trust, ...extent ? [formatCoverage(extent)] : []];
  return `${toCode(result.path)}: ${escapeText(facts.join(", "))}`;
}

function formatDetails(heading: string, items: string[]): string[] {
  if (items.length === 0) return [];
  return [
    `<details><summary>${heading} (${items.length})</summary>\n\n${
      formatList(items)
    }\n</details>\n`,
  ];
}

function formatList(items: string[]): string {
  const omittedCount = items.length - MAX_ITEM_COUNT;
  const rest = omittedCount > 0
    ? [`and ${formatCount(omittedCount, "more item")}, which --json lists`]
    : [];
  return [...items.slice(0, MAX_ITEM_COUNT), ...rest].map((item) => `- ${item}\n`).join("");
}

function toCode(text: string): string {
  const content = escapeControlCharacters(truncate(text, MAX_TEXT_LENGTH));
  const fence = "`".repeat(
    Math.max(0, ...content.match(/`+/g)?.map(({ length }) => length) ?? []) + 1,
  );
  const padding = /^[` ]|[` ]$/.test(content) ? " " : "";
  return fence + padding + content + padding + fence;
}

function escapeText(text: string): string {
  return escapeControlCharacters(text).replace(/[\\`*<>&~#$|!(]|(?<![a-z])_|_(?![a-z])/g, "\\$&");
}
