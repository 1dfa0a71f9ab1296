import { isDirectory, readAt } from "../lib/fs/files.ts";
import { mountEvidence } from "../lib/fs/mounts.ts";
import { type Tenure, whenCurrent } from "../lib/formats/sdn/query/when.ts";
import type { Usage } from "../lib/formats/sdn/query/usage.ts";
import { formatDuration } from "../lib/encoding/time.ts";
import { getEncodingHint } from "../lib/encoding/hints.ts";
import { defineCommand } from "./_command.ts";
import {
  CHAIN_ONLY_OPTION,
  describeObservation,
  formatEvidence,
  formatTrustRoot,
  printAnswer,
  PROVENANCE_COLUMNS,
  QUERY_OPTIONS,
  TENURE_COLUMNS,
  toProvenanceCells,
  toQueryOptions,
  toTenureCells,
} from "./_sdn.ts";
import { printStderr } from "./_terminal.ts";

const USAGE_COLUMNS = ["status", "min_seconds", "max_seconds", "trust_root"] as const;

export default defineCommand({
  operands: "DIR FILE",
  description:
    `Says when FILE, your own copy of the list, was the published one. Its SHA-256 may stand
in for FILE.
Exit 0: the log saw these bytes. 1: the log does not verify.
2: it never saw them, or does not cover the time of --used-at.`,
  examples: ["sealcheck sdn when sdn-log sdn_advanced.xml"],
  evidence: { format: "sdn", operandCount: 1 },
  permissions: ["read"],
  options: {
    "used-at": { value: "TIME", help: "Also say whether FILE was out of date at this time" },
    ...QUERY_OPTIONS,
    "chain-only": CHAIN_ONLY_OPTION,
  },
  async run([log, file], values) {
    const usedAt = values["used-at"];
    const result = await whenCurrent(log, file, { ...await toQueryOptions(log, values), usedAt });
    const { sha256, periods, usage } = result;
    const notices = periods.length === 0
      ? [`⚠ unknown: the log never saw a list with the hash ${sha256}`]
      : usage
      ? [
        formatUsage(usage, usedAt!),
        ...usage.trust_root ? [formatTrustRoot(usage.trust_root)] : [],
      ]
      : [];
    const usageCells = usage ? USAGE_COLUMNS.map((name) => `${usage[name] ?? ""}`) : [];
    printAnswer(values, {
      json: { schema: "sealcheck.sdn-when/1", ...result },
      text: [...periods.flatMap(formatPeriod), ...notices],
      rows: [
        [
          ...TENURE_COLUMNS,
          ...PROVENANCE_COLUMNS,
          ...usage ? USAGE_COLUMNS.map((name) => `used_${name}`) : [],
        ],
        ...periods.map((
          period,
        ) => [...toTenureCells(period), ...toProvenanceCells(period.evidence), ...usageCells]),
      ],
      notices,
    });
    if (periods.length > 0) return usage?.status === "unknown" ? 2 : 0;
    if (!file.toLowerCase().endsWith(sha256)) printStderr([`hint: ${await getMismatchHint(file)}`]);
    return 2;
  },
});

function formatPeriod({ sha256, first, last, before, after, evidence }: Tenure): string[] {
  return [
    `✔ list ${sha256} was current`,
    `  from ${describeObservation(first)}`,
    `  to   ${describeObservation(last)}`,
    before ? `  it appeared after ${describeObservation(before)}` : "  the log starts with it",
    after ? `  it was gone by ${describeObservation(after)}` : "  the log ends with it",
    ...formatEvidence(evidence),
  ];
}

function formatUsage({ status, min_seconds: min, max_seconds: max }: Usage, time: string): string {
  const delay = min === undefined ? "" : `${formatDuration(min)} to ${formatDuration(max!)} `;
  return {
    current: `✔ it was current when used at ${time}`,
    uncertain: `⚠ it may have been out of date when used at ${time}: the list changed around then`,
    replaced: `⚠ it was used at ${time}, ${delay}after it was replaced`,
    not_yet_seen: `⚠ it was used at ${time}, before the log first saw it`,
    unknown: `⚠ unknown whether it was current at ${time}: the log does not cover that time`,
  }[status];
}

async function getMismatchHint(file: string): Promise<string> {
  const fileSystem = await mountEvidence(file);
  if (isDirectory(fileSystem, file)) {
    return "If the archive holds several files, name one: ARCHIVE/NAME";
  }
  const start = readAt(fileSystem, file, 0, new Uint8Array(64));
  const isXml = /^<(\?xml|Sanctions)/.test(String.fromCharCode(...start));
  if (isXml) {
    return "Only the exact bytes match; an editor or git may have changed the line ends. `sdn diff` compares the parties";
  }
  return getEncodingHint(start) ?? "The file is not XML";
}
