import {
  type FoundParty,
  type SearchedList,
  searchParties,
  type SearchResult,
} from "../lib/formats/sdn/query/search.ts";
import { formatCount, quote } from "../lib/encoding/text.ts";
import { defineCommand } from "./_command.ts";
import {
  describeObservation,
  formatEvidence,
  printAnswer,
  QUERY_OPTIONS,
  SELECTOR_HELP,
  toQueryOptions,
} from "./_sdn.ts";
import { formatParty, PARTY_COLUMNS, toPartyCells } from "./_sdn_parties.ts";

const DISCLAIMER = "This is a look-up, not fuzzy screening: another spelling does not match.";

export default defineCommand({
  operands: "DIR QUERY",
  evidence: { format: "sdn", operandCount: 1 },
  description:
    `Finds parties by name, alias, id or document number, ignoring case, accents, punctuation
and word order. ${DISCLAIMER}
${SELECTOR_HELP} At a time of change, both lists are searched.
Exit 0: answered, with or without a match. 1: the log does not verify. 2: no answer.`,
  examples: [
    'sealcheck sdn search sdn-log "example shipping"',
    "sealcheck sdn search sdn-log 05030626 --at 2026-08-01T14:30Z",
  ],
  permissions: ["read"],
  options: {
    at: { value: "LIST", help: "The list to search, or a time (default: latest)" },
    ...QUERY_OPTIONS,
  },
  async run([log, query], values) {
    const options = { ...await toQueryOptions(log, values), at: values.at };
    const result = await searchParties(log, query, options);
    printAnswer(values, {
      json: { schema: "sealcheck.sdn-search/1", ...result, notice: DISCLAIMER },
      text: formatSearchResult(result),
      rows: createRows(result),
      provenance: result.evidence,
      notices: [
        ...formatAmbiguity(result),
        ...result.lists.flatMap((list) => list.parties.length > 0 ? [] : formatList(list, query)),
        DISCLAIMER,
      ],
    });
    return 0;
  },
});

function formatAmbiguity({ lists }: SearchResult): string[] {
  return lists.length > 1
    ? ["⚠ more than one list is possible at that time: the list changed"]
    : [];
}

function formatSearchResult(result: SearchResult): string[] {
  return [
    ...formatAmbiguity(result),
    ...result.lists.flatMap((list) => formatList(list, result.query)),
    ...formatEvidence(result.evidence),
    DISCLAIMER,
  ];
}

function formatList({ sha256, first, last, parties }: SearchedList, query: string): string[] {
  const count = parties.length === 0 ? "no party" : formatCount(parties.length, "party");
  return [
    `${count} found for ${quote(query)} in list ${sha256.slice(0, 8)}`,
    `  seen in ${describeObservation(first)}`,
    ...first === last ? [] : [`  through ${describeObservation(last)}`],
    ...parties.flatMap(formatFoundParty),
  ];
}

function formatFoundParty(party: FoundParty): string[] {
  return [
    `* ${formatParty(party)}`,
    ...party.matches.map(({ field, value }) => `    matched ${field}: ${value}`),
    ...party.aliases.map((alias) => `    alias: ${alias}`),
    ...party.documents.map((document) => `    document: ${document}`),
  ];
}

function createRows({ lists }: SearchResult): string[][] {
  return [
    [...PARTY_COLUMNS, "aliases", "documents", "matched", "list", "entry", "time"],
    ...lists.flatMap(({ sha256, first, parties }) =>
      parties.map((party) => [
        ...toPartyCells(party),
        party.aliases.join(" | "),
        party.documents.join(" | "),
        party.matches.map(({ field, value }) => `${field}: ${value}`).join(" | "),
        sha256,
        `${first.seq}`,
        first.observed_at ?? "",
      ])
    ),
  ];
}
