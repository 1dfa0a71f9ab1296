/** For the writer of a log of anchors: the entries that the evidence in a run must agree with. */
import { captureReason } from "../../errors/refusal.ts";
import type { AnchorEntry } from "../../formats/anchor_log.ts";
import type { Inventory, Target } from "../../formats/claims.ts";
import { getFormat } from "../../formats/mod.ts";
import { hasEntry } from "../../fs/files.ts";
import { joinName, listSplits } from "../../fs/names.ts";
import { getOrInsert } from "../../platform/maps.ts";
import { join } from "../../platform/path.ts";
import type { LoggedAnchor } from "../../policy/logged_pin.ts";
import { createExclusionTest } from "../../policy/policy.ts";
import { createLoggedPins } from "../anchor_log.ts";
import { getLastSegment, hashRunRoot, hashSegments } from "./logged_roots.ts";
import { mergePins, relocateLoggedPins } from "./relocate_logged.ts";
import { createPresenceTest, listOuterNames, toPinKey } from "./relocate.ts";
import type { LoggedRunPin } from "./selection.ts";

/** What the log already has. */
export interface EntryLookup {
  /** The entries of one record with their indexes, oldest first. */
  listEntries(format: string, path: string): [number, AnchorEntry][];
  listNewestEntries(isSelected: (path: string) => boolean): AnchorEntry[];
}

type PinLookup = (format: string, path: string) => LoggedRunPin | undefined;

/** Only the names of present evidence are looked up, so the cost does not depend on the log. */
export function findLoggedPins(
  inventory: Inventory,
  log: EntryLookup,
  retirePatterns: readonly string[],
): LoggedRunPin[] {
  const pinsByKey = new Map<string, LoggedRunPin[]>();
  const findPin: PinLookup = (format, path) =>
    getOrInsert(
      pinsByKey,
      toPinKey(format, path),
      () => createLoggedPins(log.listEntries(format, path)),
    )[0];
  const pins = findPinsByLocation(inventory, findPin);
  return pins.length > 0 ? pins : findWrappedPins(inventory, findPin, retirePatterns);
}

/** The entries under each name that the evidence has from one of its ancestors. */
function findPinsByLocation(inventory: Inventory, findPin: PinLookup): LoggedRunPin[] {
  const { targets, unmarkedDirectories } = inventory;
  const outerNames = listOuterNames(inventory);
  const runRoot = hashRunRoot(inventory);
  // Many targets may share a file name whose history is long.
  const groupsByPin = new Map<LoggedRunPin, Map<string, LoggedAnchor[]>>();

  function listEntriesFrom(pin: LoggedRunPin, rootEnding: string): LoggedAnchor[] {
    const groupByRoot = (): Map<string, LoggedAnchor[]> =>
      Map.groupBy(pin.history, ({ root }) => getLastSegment(root));
    const group = getOrInsert(groupsByPin, pin, groupByRoot).get(getLastSegment(rootEnding));
    return group?.filter(({ root }) => root.endsWith(rootEnding)) ?? [];
  }

  function findPinsAt(format: string, name: string): LoggedRunPin[] {
    const ownPin = findPin(format, name);
    const ownRoots = new Set([runRoot, ...ownPin?.history.map(({ root }) => root) ?? []]);
    const ownSegments = new Set(ownRoots.values().map(getLastSegment));
    // From roots of one name, two paths are two records, unless the roots are known to be nested.
    const isOtherRoot = (root: string): boolean => !ownSegments.has(getLastSegment(root));

    const fromBelow = listSplits(name).slice(1).flatMap(([prefix, path]) => {
      const pin = findPin(format, path);
      if (!pin) return [];
      const ending = hashSegments(prefix);
      const history = listEntriesFrom(pin, ending).filter(({ root }) =>
        isOtherRoot(root) || ownRoots.has(root.slice(0, -ending.length - 1))
      );
      return { ...pin, history };
    });
    const fromAbove = outerNames.flatMap((outerName) => {
      const pin = findPin(format, joinName(outerName, name));
      if (!pin) return [];
      const ending = hashSegments(outerName);
      const history = pin.history.filter(({ root }) =>
        isOtherRoot(root) || ownRoots.has(`${root}/${ending}`)
      );
      return { ...pin, history };
    });
    return [...ownPin ? [ownPin] : [], ...fromBelow, ...fromAbove]
      .flatMap((pin) => pin.history.length > 0 ? { ...pin, path: name } : []);
  }

  const findPins = ({ format, name }: Target): LoggedRunPin[] =>
    format === undefined ? [] : [...new Set([name, getFormat(format).getPinAlias?.(name) ?? name])]
      .flatMap((name) => findPinsAt(format, name));
  const pins = targets.flatMap(findPins);
  // Any parent of a workspace is unmarked too, and takes an entry only if no longer name does.
  const boundEntries = new Set(pins.flatMap(({ history }) => history));
  for (const directory of unmarkedDirectories.toSorted((a, b) => b.name.length - a.name.length)) {
    for (const pin of findPins(directory)) {
      const history = pin.history.filter((entry) => !boundEntries.has(entry));
      for (const entry of history) boundEntries.add(entry);
      if (history.length > 0) pins.push({ ...pin, history });
    }
  }
  return mergePins(pins);
}

/** The logged evidence may be in a wrapper directory of any name, as in an archive. */
function findWrappedPins(
  inventory: Inventory,
  findPin: PinLookup,
  retirePatterns: readonly string[],
): LoggedRunPin[] {
  const isRetiring = createExclusionTest(retirePatterns);
  const candidates = new Set<LoggedRunPin>();
  for (const { format, name, fileSystem } of inventory.targets) {
    for (const [, path] of listSplits(name)) {
      const pin = format && findPin(format, path);
      if (!pin || pin.retirementIndex !== undefined || isRetiring(path)) continue;
      // A file that is excluded, or not named in this run, still owns its name.
      const isInPlace = path !== "." &&
        captureReason(() => hasEntry(fileSystem, join(inventory.root, path)));
      if (isInPlace !== true) candidates.add(pin);
    }
  }
  const pins = Array.from(candidates, (pin) => ({ ...pin, origin: pin }));
  return relocateLoggedPins(pins, inventory).filter(createPresenceTest(inventory.targets));
}
