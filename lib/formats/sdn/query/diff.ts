import { quote } from "../../../encoding/text.ts";
import { Refusal } from "../../../errors/refusal.ts";
import { getRegularFileSize, isDirectory } from "../../../fs/files.ts";
import { type ChangedParty, compareById, compareParties } from "./changes.ts";
import { openCopy } from "./copy.ts";
import { getProvenance, groupIntoRuns, type Provenance, type Run } from "./evidence.ts";
import { ListJobRunner } from "./list_jobs.ts";
import { type AnchorOptions, type Observation, VerifiedLog } from "./log.ts";
import { type Selector, selectRun } from "./select.ts";
import { omitIdenticalParties, task as hashTask } from "./xml/hash_list.ts";
import type { ListFile, ListSource } from "./xml/list_task.ts";
import { task as parseTask } from "./xml/parse_parties.ts";
import { type ParsedParty, type Party, toParty } from "./xml/parties.ts";

/** A plain XML file outside the log, such as a screening vendor's copy. Nothing vouches for it. */
export interface ExternalList {
  /** The file's path. */
  path: string;
  /** The SHA-256 of the XML, after any decompression. */
  sha256: string;
}

/** What changed from one list to another. Parties are in the order of their ids. */
export interface ListDiff extends Provenance {
  /** The observation of the first list, or its file. */
  from: Observation | ExternalList;
  /** The observation of the second list, or its file. */
  to: Observation | ExternalList;
  /** The lists that the log saw between the two. A change that was undone among them is not shown. */
  between: Run[];
  /** The parties that only the second list has. */
  added: Party[];
  /** The parties that only the first list has. */
  removed: Party[];
  /** The parties that differ. */
  changed: ChangedParty[];
  /** How many parties are the same on both. */
  unchanged: number;
}

/**
 * Lists the parties that were added, removed and changed between two lists, each from the log or from
 * a plain XML file. It throws `NotVerified` unless the log and the archives that it reads verify.
 *
 * @example
 * ```ts
 * import { diffLists } from "@sealcheck/verify/sdn";
 * import assert from "node:assert/strict";
 *
 * const { from, to } = await diffLists("testdata/sdn/ok-basic", "first", "latest");
 * assert.notEqual(from.sha256, to.sha256);
 * ```
 */
export async function diffLists(
  directory: string,
  fromList: Selector | { path: string },
  toList: Selector | { path: string },
  options: AnchorOptions = {},
): Promise<ListDiff> {
  const log = await VerifiedLog.open(directory, options);
  const selections = [fromList, toList].map((list) =>
    typeof list === "object" && "path" in list ? list : selectRun(log, list)
  );
  const sides = selections.map((side) => "path" in side ? side : side.first);
  // A list that a time selects rests on the observations on both sides of that time.
  const seqs = selections.flatMap((side) => "path" in side ? [] : [side.first.seq, side.last.seq]);
  const observations = log.observations.slice(Math.min(...seqs) - 1, Math.max(...seqs));
  const provenance = getProvenance(log, observations);
  const lists: ListSource[] = [];
  for (const side of sides) {
    lists.push(
      "path" in side
        ? await openListFile(side.path, options.signal)
        : log.getArchivedVersion(side.sha256),
    );
  }
  const distinctLists = [...new Set(lists)];
  // An editor or git has often changed every line of a copy, and then every party would be parsed.
  const ignoresLayout = lists.some((list) => "path" in list);
  using runner = new ListJobRunner(log, options);
  const [before, after = before] = await runner.run(
    hashTask,
    distinctLists.map((list) => ({ list, ignoresLayout })),
  );
  const [oldParties, newParties] = await runner.run(parseTask, [
    omitIdenticalParties(before, after),
    omitIdenticalParties(after, before),
  ]);
  const { added, removed, changed } = diffParties(oldParties, newParties);

  const [from, to] = sides.map((side, index) =>
    "path" in side ? { path: side.path, sha256: [before, after][index].sha256 } : side
  );
  return {
    from,
    to,
    between: groupIntoRuns(observations).slice(1, -1),
    added,
    removed,
    changed,
    unchanged: after.parties.length - added.length - changed.length,
    ...provenance,
  };
}

async function openListFile(copyPath: string, signal?: AbortSignal): Promise<ListFile> {
  const { fileSystem, path } = await openCopy(copyPath, signal);
  if (isDirectory(fileSystem, path)) {
    throw new Refusal("usage", `${quote(path)} is not a single file`, {
      hint: `Name the XML file in it, as in ${quote(`${path}/sdn_advanced.xml`)}`,
    });
  }
  return { fileSystem: fileSystem.descriptor, path, length: getRegularFileSize(fileSystem, path) };
}

export function diffParties(
  before: ParsedParty[],
  after: ParsedParty[],
): Pick<ListDiff, "added" | "removed" | "changed"> {
  const unmatched = new Map(before.map((party) => [party.id, party]));
  const added: Party[] = [];
  const changed: ChangedParty[] = [];
  for (const party of after) {
    const oldParty = unmatched.get(party.id);
    unmatched.delete(party.id);
    const change = oldParty && compareParties(oldParty, party);
    if (change) changed.push(change);
    else if (!oldParty) added.push(toParty(party));
  }
  return {
    added: added.sort(compareById),
    removed: Array.from(unmatched.values(), toParty).sort(compareById),
    changed: changed.sort(compareById),
  };
}
