/** What the `sdn` commands share. */
import { describeEntries } from "../lib/formats/sdn/verify/describe.ts";
import type { Evidence, Provenance, Run } from "../lib/formats/sdn/query/evidence.ts";
import type { AnchorOptions, Observation } from "../lib/formats/sdn/query/log.ts";
import { Ranges } from "../lib/encoding/ranges.ts";
import { TRUST_MEANINGS } from "../lib/render/trust.ts";
import type { TrustRoot } from "../lib/result/result.ts";
import { formatDuration } from "../lib/encoding/time.ts";
import type { Tenure } from "../lib/formats/sdn/query/when.ts";
import { formatCsv } from "../lib/encoding/csv.ts";
import { quote } from "../lib/encoding/text.ts";
import { createUsageError, type Values } from "./_command.ts";
import { printDocument, printJson, printStderr, printStdout, showProgress } from "./_terminal.ts";

export const LISTENERS = {
  onProgress: showProgress,
  onNotice: (message: string): void => printStderr([`⚠ ${message}`]),
};

export const CHAIN_ONLY_OPTION = {
  help: "Read the chain alone, without its heads and proofs",
} as const;

export const TRUST_OPTIONS = {
  policy: { value: "FILE", help: "Hold the log to this policy, as `sealcheck pin` prints it" },
  headers: { value: "FILE", help: "Bitcoin block headers that you trust, to anchor the answer" },
} as const;

export const QUERY_OPTIONS = {
  ...TRUST_OPTIONS,
  json: { help: "Print the answer as JSON" },
  csv: { help: "Print the answer as CSV, for a spreadsheet" },
} as const;

type QueryValues = Partial<Values<typeof QUERY_OPTIONS>> & { "chain-only"?: boolean };

export async function toQueryOptions(log: string, values: QueryValues): Promise<AnchorOptions> {
  const { policy, headers, json, csv } = values;
  if (json && csv) throw createUsageError("Choose one of --json and --csv");
  return {
    headers,
    chainOnly: values["chain-only"],
    policy: policy ? (await import("./_sdn_policy.ts")).readLogPolicy(policy, log) : undefined,
    onProgress: showProgress,
  };
}

/** An answer in each output format. */
interface Answer {
  json: object;
  text: string[];
  /** The first row is the header. */
  rows: string[][];
  /** Added to every row. */
  provenance?: Provenance;
  /** What `text` says and `rows` cannot. With `--csv` it goes to stderr. */
  notices?: string[];
}

export function printAnswer({ json, csv }: QueryValues, answer: Answer): void {
  if (json) return printJson(answer.json);
  if (!csv) return printStdout(answer.text);
  const { rows: [header, ...rows], provenance, notices = [] } = answer;
  const extraCells = provenance ? toProvenanceCells(provenance) : [];
  printDocument(formatCsv([
    [...header, ...provenance ? PROVENANCE_COLUMNS : []],
    ...rows.map((row) => [...row, ...extraCells]),
  ]));
  printStderr([...notices, ...provenance && rows.length === 0 ? formatProvenance(provenance) : []]);
}

export const SELECTOR_HELP =
  `A list is named by an entry's number, first, latest, 8 or more digits of its hash,
or a time or date during which it did not change.`;

/** Such as "entries 1-3, 7". */
export function formatEntryList(ascending: number[]): string {
  const ranges = new Ranges();
  for (const seq of ascending) ranges.add(seq);
  return describeEntries(ranges);
}

export function describeObservation(observation: Observation): string {
  const { seq, observed_at: time, verified_by: method } = observation;
  return `entry ${seq} at ${time ?? "no valid time"} (${method})`;
}

export function formatEvidence(evidence: Evidence): string[] {
  const { etag_only: etagOnly, longest_gap_seconds: gap, block } = evidence;
  const timestamp = {
    anchored: `anchored by Bitcoin block ${block?.height} of ${block?.time}, hash ${block?.hash}`,
    unchecked: `not anchored: pass the header of block ${evidence.wanted_height} as --headers`,
    pending: "not anchored: the proof is still pending",
    none: "not anchored: no proof covers these entries",
  }[evidence.timestamp];
  return [
    etagOnly.length > 0
      ? `  resting only on the server's ETag, not on a download: ${formatEntryList(etagOnly)}`
      : "  every observation is a full download",
    ...gap > 0 ? [`  longest gap, in which a change could be missed: ${formatDuration(gap)}`] : [],
    ...evidence.times_in_order ? [] : ["⚠ the times of these entries are missing or go backwards"],
    `  ${timestamp}`,
    ...formatProvenance(evidence),
  ];
}

export function formatProvenance({ source_urls: urls, trust_root: root }: Provenance): string[] {
  const sources = urls.map(quote).join(", ") || "none recorded";
  return [
    urls.length > 1 ? `⚠ the source changed: ${sources}` : `  source: ${sources}`,
    formatTrustRoot(root),
  ];
}

export function formatTrustRoot(root: TrustRoot): string {
  return `  trust: ${root} (${TRUST_MEANINGS[root]})`;
}

export const PROVENANCE_COLUMNS = ["trust_root", "source_url"];

export function toProvenanceCells({ trust_root: root, source_urls: urls }: Provenance): string[] {
  return [root, urls.join(" ")];
}

export function listObservationColumns(prefix: string): string[] {
  return ["entry", "time", "sha256"].map((name) => prefix ? `${prefix}_${name}` : name);
}

export function toObservationCells(observation: Observation | null): string[] {
  return [`${observation?.seq ?? ""}`, observation?.observed_at ?? "", observation?.sha256 ?? ""];
}

export const RUN_COLUMNS = ["sha256", "first_entry", "first_time", "last_entry", "last_time"];

export function toRunCells({ sha256, first, last }: Run): string[] {
  return [sha256, ...[first, last].flatMap((end) => toObservationCells(end).slice(0, 2))];
}

export const TENURE_COLUMNS = [...RUN_COLUMNS, "appeared_after", "gone_by"];

export function toTenureCells(tenure: Tenure): string[] {
  return [...toRunCells(tenure), tenure.before?.observed_at ?? "", tenure.after?.observed_at ?? ""];
}
