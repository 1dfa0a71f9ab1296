/** The workpaper's building blocks, and the full account of one piece of evidence. */
import { truncate } from "../encoding/text.ts";
import type { Finding, Result } from "../result/result.ts";
import { renderChainPicture } from "./chain_picture.ts";
import { type Content, type Markup, markup } from "./markup.ts";
import { formatLocation, getVerdictMark } from "./text.ts";
import { explainTrust, formatTrustLabel } from "./trust.ts";
import { getVerdictLabel } from "./verdicts.ts";

/** The lists of a workpaper stop here, so that one record cannot fill it. */
const MAX_ITEM_COUNT = 20;

export function renderBadge(result: Result): Markup {
  const { verdict } = result;
  return markup`<span class="${verdict}">${getVerdictMark(verdict)} ${
    getVerdictLabel(result)
  }</span>`;
}

/** `shortColumns` are the indexes of the columns that do not wrap. */
export function* generateTable(
  className: string,
  headings: string[],
  shortColumns: number[],
  rows: Iterable<Content[]>,
): Generator<Markup> {
  const renderCell = (cell: Content, index: number): Markup =>
    markup`<td${shortColumns.includes(index) && markup` class="short"`}>${cell}</td>`;
  const head = headings.map((heading) => markup`<th>${heading}</th>`);
  yield markup`<table class="${className}"><thead><tr>${head}</tr></thead>\n`;
  for (const cells of rows) yield markup`<tr>${cells.map(renderCell)}</tr>\n`;
  yield markup`</table>`;
}

export function renderTable(...parameters: Parameters<typeof generateTable>): Markup {
  return markup`${[...generateTable(...parameters)]}`;
}

/** Rows without a value are left out. */
export function renderProperties(rows: [name: string, value: Content][]): Markup {
  const body = rows.map(([name, value]) =>
    !!value && markup`<tr><th>${name}</th><td>${value}</td></tr>\n`
  );
  return markup`<table>${body}</table>`;
}

/** `omittedCount` is how many items the caller has already left out. */
export function renderList(
  heading: string,
  items: Content[],
  { omittedCount = 0, maxCount = MAX_ITEM_COUNT } = {},
): Content {
  omittedCount += Math.max(items.length - maxCount, 0);
  const shown = [
    ...items.slice(0, maxCount),
    ...omittedCount > 0 ? [`and ${omittedCount} more; see the JSON output`] : [],
  ];
  return items.length > 0 &&
    markup`<h4>${heading}</h4><ul>${shown.map((item) => markup`<li>${item}</li>\n`)}</ul>`;
}

export function renderCode(text: string): Markup {
  return markup`<code>${text}</code>`;
}

export function describeSigner(thumbprint: string, isPinned: boolean): Markup {
  return markup`${renderCode(thumbprint)} (${
    isPinned ? "pinned" : "only embedded in the file, not pinned"
  })`;
}

export function renderResult(result: Result, id: string): Markup {
  const { path, headline, consequence, sha256, anchor, signers = [], checks, reason } = result;
  const properties: [string, Content][] = [
    ["Format", result.format],
    [
      "Assurance",
      result.anchor && `${formatTrustLabel(result.trust_root)}: ${explainTrust(result)}` ||
      undefined,
    ],
    ["File SHA-256", sha256 && renderCode(sha256)],
    ...Object.entries(anchor ?? {}).map(([name, value]): [string, Content] => [
      `Anchor ${name}`,
      [value].flat().map((part) => markup`${renderCode(`${part}`)}<br>`),
    ]),
    ...signers.slice(0, MAX_ITEM_COUNT).map(({ thumbprint, pinned }): [string, Content] => [
      "Signed by",
      describeSigner(thumbprint, pinned),
    ]),
  ];
  // Checks with one outcome share a row, as those after a failure do.
  const groups = Map.groupBy(checks, ({ status, evidence }) => `${status} ${evidence}`);
  const checkRows = Array.from(groups.values(), ([{ id, status, evidence }, ...others]) => [
    [id, ...others.map(({ id }) => id)].join(", "),
    markup`<span class="${status}">${status}</span>`,
    evidence,
  ]);
  const findings = result.findings.map((finding) => renderFinding(finding, result));
  const notes = [...result.facts, ...result.notices, ...reason?.hint ? [reason.hint] : []];
  return markup`<section id="${id}">
<h3>${renderBadge(result)} ${path}</h3>
<p>${headline}${consequence && `: ${consequence}`}</p>
${renderProperties(properties)}
${renderChainPicture(result)}
${renderList("Findings", findings, { omittedCount: result.omitted_findings })}
${checks.length > 0 && renderTable("checks", ["Check", "Status", "Evidence"], [1], checkRows)}
${renderList("Notes", notes)}
</section>
`;
}

function renderFinding(finding: Finding, result: Result): Markup {
  const { message, expected, found, hint } = finding;
  const values = Object.entries({ at: formatLocation(result, finding), expected, found })
    .map(([label, text]) =>
      text !== undefined && markup`<br>${label} ${renderCode(truncate(text))}`
    );
  return markup`${message} [${finding.class}]${values}${hint && markup`<br>${hint}`}`;
}
