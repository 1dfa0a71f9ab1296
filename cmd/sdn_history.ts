import {
  getPartyHistory,
  type PartyEvent,
  type PartyHistory,
  type PartyState,
} from "../lib/formats/sdn/query/history.ts";
import type { Observation } from "../lib/formats/sdn/query/log.ts";
import { quote } from "../lib/encoding/text.ts";
import { createUsageError, defineCommand } from "./_command.ts";
import {
  describeObservation,
  formatProvenance,
  listObservationColumns,
  printAnswer,
  QUERY_OPTIONS,
  toObservationCells,
  toQueryOptions,
} from "./_sdn.ts";
import {
  CHANGE_COLUMNS,
  formatChange,
  formatParty,
  toChangeCells,
  toPartyCells,
} from "./_sdn_parties.ts";

export default defineCommand({
  operands: "DIR PARTY_ID",
  evidence: { format: "sdn", operandCount: 1 },
  description:
    `Lists every time that a party was added, changed or removed, each between the observations
on both sides. \`sealcheck sdn search\` gives a party's id.
Exit 0: answered. 1: the log does not verify. 2: a list could not be read, so the answer is partial.`,
  examples: ["sealcheck sdn history sdn-log 103", "sealcheck sdn history sdn-log 103 --csv"],
  permissions: ["read"],
  options: QUERY_OPTIONS,
  async run([log, id], values) {
    // A name would otherwise be reported as never listed.
    if (!/^\d+$/.test(id)) {
      throw createUsageError(
        `PARTY_ID must be a number, not ${quote(id)}`,
        "Find a party's id with `sealcheck sdn search`",
      );
    }
    const history = await getPartyHistory(log, id, await toQueryOptions(log, values));
    printAnswer(values, {
      json: { schema: "sealcheck.sdn-history/1", ...history },
      text: formatHistory(history),
      rows: createRows(history),
      provenance: history,
      notices: [formatState(history.first), formatState(history.last), ...formatUnread(history)],
    });
    return history.unread.length > 0 ? 2 : 0;
  },
});

function formatHistory(history: PartyHistory): string[] {
  const { id, first, last, events } = history;
  const unchanged = first.party
    ? "no change in the lists that were read"
    : `no list that was read has a party with the id ${id}`;
  return [
    formatState(first),
    ...events.length > 0 ? events.flatMap(formatEvent) : [unchanged],
    formatState(last),
    ...formatUnread(history),
    ...formatProvenance(history),
  ];
}

function formatState({ observation, party }: PartyState): string {
  const seen = describeObservation(observation);
  return party ? `listed in ${seen}: ${formatParty(party)}` : `not listed in ${seen}`;
}

function formatEvent({ change, from, to, party, values }: PartyEvent): string[] {
  const [headline, ...details] = formatChange(change, { ...party, values });
  return [
    headline,
    `    ${change} after ${describeObservation(from)}`,
    `    and by ${describeObservation(to)}`,
    ...details,
  ];
}

function formatUnread({ unread }: PartyHistory): string[] {
  return unread.map(({ message }) => `⚠ changes may be missing: ${message}`);
}

function createRows({ id, first, last, events, unread }: PartyHistory): string[][] {
  const header = [
    ...CHANGE_COLUMNS,
    ...listObservationColumns("from"),
    ...listObservationColumns("to"),
  ];
  const rows = events.map(({ change, from, to, party, ...details }) =>
    createRow(toChangeCells(change, { ...party, ...details }), from, to)
  );
  // A header alone would not tell a party that was always listed from one that never was.
  if (rows.length === 0) {
    const cells = last.party ? ["listed", ...toPartyCells(last.party)] : ["not_listed", id];
    rows.push(createRow(cells, first.observation, last.observation));
  }
  // A saved file has neither the exit code nor stderr.
  const unknownRows = unread.flatMap(({ periods }) => periods)
    .map((run) => createRow(["unknown", id], run.first, run.last));
  return [header, ...rows, ...unknownRows];
}

function createRow(changeCells: string[], from: Observation, to: Observation): string[] {
  return [
    ...CHANGE_COLUMNS.map((_, index) => changeCells[index] ?? ""),
    ...[from, to].flatMap(toObservationCells),
  ];
}
