import {
  compareLogs,
  type Comparison,
  type Disagreement,
} from "../lib/formats/sdn/query/compare.ts";
import { diffLists, type ListDiff } from "../lib/formats/sdn/query/diff.ts";
import type { Observation } from "../lib/formats/sdn/query/log.ts";
import type { Party } from "../lib/formats/sdn/query/xml/parties.ts";
import { formatCount, quote } from "../lib/encoding/text.ts";
import { resolveArchivePath } from "./_archives.ts";
import { createUsageError, defineCommand } from "./_command.ts";
import {
  describeObservation,
  formatEntryList,
  formatProvenance,
  listObservationColumns,
  printAnswer,
  QUERY_OPTIONS,
  SELECTOR_HELP,
  toObservationCells,
  toQueryOptions,
} from "./_sdn.ts";
import { type Change, CHANGE_COLUMNS, formatChange, toChangeCells } from "./_sdn_parties.ts";

const SELECTOR_SYNTAX =
  /^(first|latest|\d+|(sha256:)?[\da-f]{8,64}|\d{4}-?\d\d-?\d\d([\d\s:.,+\-TZ]|UTC|GMT)*)$/i;

export default defineCommand({
  operands: "DIR FROM|DIR2 [TO]",
  description: `With FROM and TO, lists the parties added, removed and changed between two lists.
${SELECTOR_HELP} Either may also be the path of an
XML file, such as vendor.xml, vendor.zip or ./copy.

With DIR2, compares two observers' logs and reports every time at which they contradict
each other. Exit 1 if they do, and 2 if they have no time in common. --policy and --headers
apply to DIR.`,
  examples: [
    "sealcheck sdn diff sdn-log 2026-08-01T09:00Z latest",
    "sealcheck sdn diff sdn-log first latest --csv > changes.csv",
    "sealcheck sdn diff sdn-log vendor.xml latest",
    "sealcheck sdn diff our-log their-log",
  ],
  evidence: { format: "sdn", operandCount: 1 },
  permissions: ["read"],
  options: QUERY_OPTIONS,
  async run([log, second, to], values) {
    const options = await toQueryOptions(log, values);
    if (to !== undefined) {
      const diff = await diffLists(log, parseSide(second), parseSide(to), options);
      printAnswer(values, {
        json: { schema: "sealcheck.sdn-diff/1", ...diff },
        text: formatListDiff(diff),
        rows: [CHANGE_COLUMNS, ...listChanges(diff).map((change) => toChangeCells(...change))],
        provenance: diff,
        notices: [
          ..."path" in diff.from || "path" in diff.to ? formatSides(diff) : [],
          ...formatBetween(diff),
        ],
      });
      return 0;
    }
    if (SELECTOR_SYNTAX.test(second)) {
      throw createUsageError("Missing TO", `For a second log of that name, write ./${second}`);
    }
    const logs = [log, await resolveArchivePath(second, "sdn")];
    const comparison = await compareLogs(log, logs[1], options);
    const provenance = logs.flatMap((
      path,
      index,
    ) => [`${path}:`, ...formatProvenance(comparison.provenance[index])]);
    printAnswer(values, {
      json: { schema: "sealcheck.sdn-compare/1", logs, ...comparison },
      text: [...formatComparison(comparison, logs), ...provenance],
      rows: createComparisonRows(comparison, logs),
      notices: provenance,
    });
    return comparison.contradictions.length > 0 ? 1 : 0;
  },
});

/** The syntax decides, so that a file named `latest` cannot stand in for the log's list. */
function parseSide(text: string): string | { path: string } {
  return SELECTOR_SYNTAX.test(text) || !/[./\\]/.test(text) ? text : { path: text };
}

function listChanges({ added, removed, changed }: ListDiff): [Change, Party][] {
  return Object.entries({ added, removed, changed }).flatMap(([change, parties]) =>
    parties.map((party): [Change, Party] => [change as Change, party])
  );
}

function formatSides({ from, to }: ListDiff): string[] {
  const describeSide = (side: ListDiff["from"]): string =>
    `list ${side.sha256.slice(0, 8)}, ${
      "path" in side ? `the unverified file ${quote(side.path)}` : describeObservation(side)
    }`;
  return [`from ${describeSide(from)}`, `to   ${describeSide(to)}`];
}

function formatListDiff(diff: ListDiff): string[] {
  const { added, removed, changed, unchanged } = diff;
  return [
    ...formatSides(diff),
    ...listChanges(diff).flatMap((change) => formatChange(...change)),
    `${added.length} added, ${removed.length} removed, ${changed.length} changed, ${unchanged} unchanged`,
    ...formatBetween(diff),
    ...formatProvenance(diff),
  ];
}

function formatBetween({ between }: ListDiff): string[] {
  if (between.length === 0) return [];
  const entries = formatEntryList(between.map(({ first }) => first.seq));
  return [
    `⚠ ${formatCount(between.length, "other list")} between these two, from ${entries}`,
    "  a change that was undone in between is not shown; `sdn history` shows every change of a party",
  ];
}

function formatComparison(comparison: Comparison, logs: string[]): string[] {
  const { contradictions, unconfirmed, compared, shared_entries: shared } = comparison;
  const formatObservation = (log: number, observation: Observation): string =>
    `    ${logs[log]} saw ${observation.sha256} in ${describeObservation(observation)}`;
  const formatDisagreement =
    (label: string) => ({ log, observation, before, after }: Disagreement) => [
      `${label} at ${observation.observed_at}`,
      formatObservation(log, observation),
      ...Array.from(new Set([before, after]), (other) => formatObservation(1 - log, other)),
    ];
  const scope = `in ${formatCount(compared, "observation")} compared`;
  return [
    contradictions.length > 0
      ? `✖ ${formatCount(contradictions.length, "contradiction")} ${scope}`
      : `✔ no contradiction ${scope}`,
    ...contradictions.flatMap(formatDisagreement("  contradiction")),
    ...unconfirmed.flatMap(formatDisagreement("⚠ a list that the other log may have missed")),
    ...comparison.not_compared > 0
      ? [`  outside the other log's span: ${formatCount(comparison.not_compared, "observation")}`]
      : [],
    ...shared > 0
      ? [`⚠ not independent: the chains share their first ${formatCount(shared, "entry")}`]
      : [],
  ];
}

function createComparisonRows(
  { contradictions, unconfirmed }: Comparison,
  logs: string[],
): string[][] {
  const createRow = (finding: string) => ({ log, observation, before, after }: Disagreement) => [
    finding,
    logs[log],
    ...[observation, before, after].flatMap(toObservationCells),
  ];
  const columns = ["", "other_before", "other_after"].flatMap(listObservationColumns);
  return [
    ["finding", "log", ...columns],
    ...contradictions.map(createRow("contradiction")),
    ...unconfirmed.map(createRow("unconfirmed")),
  ];
}
