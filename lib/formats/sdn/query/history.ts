import { Refusal } from "../../../errors/refusal.ts";
import { compareParties, type ValueChange } from "./changes.ts";
import { getProvenance, groupIntoRuns, type Provenance, type Run } from "./evidence.ts";
import { ListJobRunner } from "./list_jobs.ts";
import { type AnchorOptions, getDistinctHashes, type Observation, VerifiedLog } from "./log.ts";
import { normalizePartyId } from "./matcher.ts";
import { task as findTask } from "./xml/find_parties.ts";
import { type Aspect, type ParsedParty, type Party, toParty } from "./xml/parties.ts";

/** One change of a party, which happened between two observations. */
export interface PartyEvent {
  /** What happened. */
  change: "added" | "changed" | "removed";
  /** The last observation without the change. */
  from: Observation;
  /** The first observation with it. */
  to: Observation;
  /** The party after the change, or before its removal. */
  party: Party;
  /** The party before the change, if `change` is `changed`. */
  before?: Party;
  /** What differs, if `change` is `changed`. */
  changes?: Aspect[];
  /** The old and new values of each of `changes`. */
  values?: ValueChange[];
}

/** A party's state in one observed list. */
export interface PartyState {
  /** The observation. */
  observation: Observation;
  /** Null if the list does not have the party. */
  party: Party | null;
}

/** Everything that a log shows of one party. */
export interface PartyHistory extends Provenance {
  /** The party's `FixedRef`. */
  id: string;
  /** The state in the first list that was read. A party that it has was added before the log began. */
  first: PartyState;
  /** The state in the last list that was read. */
  last: PartyState;
  /** Oldest first. */
  events: PartyEvent[];
  /** The lists that have no archive or are not readable XML. With any, `events` may be incomplete. */
  unread: { sha256: string; message: string; periods: Run[] }[];
}

/**
 * Lists every time that the party with this `FixedRef` was added, changed or removed. It throws
 * `NotVerified` unless the log and all its archives verify.
 *
 * @example
 * ```ts
 * import { getPartyHistory } from "@sealcheck/verify/sdn";
 * import assert from "node:assert/strict";
 *
 * const { events } = await getPartyHistory("testdata/evidence/sdn-log", "103");
 * assert.deepEqual(events.map(({ change, from, to }) => [change, from.seq, to.seq]), [["added", 4, 5]]);
 * ```
 */
export async function getPartyHistory(
  directory: string,
  partyId: string,
  options: AnchorOptions = {},
): Promise<PartyHistory> {
  const id = normalizePartyId(partyId);
  const log = await VerifiedLog.open(directory, options);
  const outcomes = await findInEveryList(log, id, options);
  const runs = groupIntoRuns(log.observations);
  const states = runs.flatMap((run) => {
    const outcome = outcomes.get(run.sha256)!;
    return outcome instanceof Refusal ? [] : { ...run, party: outcome.at(0) };
  });
  if (states.length === 0) throw outcomes.get(log.observations[0].sha256);

  const events = states.slice(1).flatMap(({ first: to, party }, index) => {
    const change = classifyChange(states[index].party, party);
    return change ? { ...change, from: states[index].last, to } : [];
  });
  const [first, last] = [states[0], states.at(-1)!];
  return {
    id,
    first: { observation: first.first, party: first.party ? toParty(first.party) : null },
    last: { observation: last.last, party: last.party ? toParty(last.party) : null },
    events,
    unread: [...outcomes].flatMap(([sha256, outcome]) =>
      outcome instanceof Refusal
        ? { sha256, message: outcome.message, periods: runs.filter((run) => run.sha256 === sha256) }
        : []
    ),
    ...getProvenance(log, log.observations),
  };
}

/** By the hash of each list: the party if it is there, or why the list cannot be read. */
async function findInEveryList(
  log: VerifiedLog,
  id: string,
  options: AnchorOptions,
): Promise<Map<string, ParsedParty[] | Refusal>> {
  const hashes = getDistinctHashes(log.observations);
  const lists = hashes.filter((sha256) => log.hasArchive(sha256))
    .map((sha256) => log.getArchivedVersion(sha256));
  using runner = new ListJobRunner(log, options);
  const outputs = await runner.runSettled(findTask, lists.map((list) => ({ list, id })));
  const outputsByHash = new Map(lists.map(({ sha256 }, index) => [sha256, outputs[index]]));
  return new Map(hashes.map((sha256) => [
    sha256,
    outputsByHash.get(sha256) ?? log.createMissingArchiveError(sha256),
  ]));
}

function classifyChange(
  before: ParsedParty | undefined,
  after: ParsedParty | undefined,
): Omit<PartyEvent, "from" | "to"> | undefined {
  if (!before) return after && { change: "added", party: toParty(after) };
  if (!after) return { change: "removed", party: toParty(before) };
  const changed = compareParties(before, after);
  if (!changed) return undefined;
  const { changes, values } = changed;
  return { change: "changed", party: toParty(after), before: toParty(before), changes, values };
}
