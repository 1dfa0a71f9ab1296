/** The directories that a log's entries were appended from, and where those are in a run. */
import { sha256Hex } from "../../crypto/hash.ts";
import type { Inventory } from "../../formats/claims.ts";
import { joinName, listAncestors, listSplits, splitName, toAbsoluteName } from "../../fs/names.ts";
import { getOrInsert } from "../../platform/maps.ts";
import type { LoggedPin } from "../../policy/logged_pin.ts";
import { resolveRoot } from "./relocate.ts";

const SEGMENT_HASH_DIGITS = 12;

/** Hashes each segment of a directory's name, so that a public log does not spell out its path. */
export function hashSegments(name: string): string {
  return splitName(name).map((segment) => sha256Hex(segment).slice(0, SEGMENT_HASH_DIGITS))
    .join("/");
}

export function getLastSegment(hashedName: string): string {
  return hashedName.slice(-SEGMENT_HASH_DIGITS);
}

/** The `root` of the entries that an append of this inventory writes. */
export function hashRunRoot(inventory: Pick<Inventory, "fileSystem" | "root">): string {
  return hashSegments(toAbsoluteName(resolveRoot(inventory)));
}

/**
 * Returns a function that lists the names that a logged root has from the run's root, or from
 * another logged root. The longest is first, and `.` is last.
 */
export function createRootNameLister(
  pins: LoggedPin[],
  inventory: Inventory,
): (root: string) => string[] {
  const runRootName = toAbsoluteName(resolveRoot(inventory));
  const runRoot = hashSegments(runRootName);
  const roots = new Set([runRoot]);
  /** For each known directory, the last segments of the roots that its name is relative to. */
  const rootSegmentsByDirectory = new Map<string, Set<string>>();
  const addDirectories = (name: string, root: string): void => {
    roots.add(root);
    for (const directory of [name, ...listAncestors(name)]) {
      getOrInsert(rootSegmentsByDirectory, directory, () => new Set()).add(getLastSegment(root));
    }
  };
  for (const { path, history } of pins) {
    for (const root of new Set(history.map(({ root }) => root))) addDirectories(path, root);
  }
  for (const { name } of [...inventory.targets, ...inventory.unmarkedDirectories]) {
    addDirectories(name, runRoot);
  }
  const knownSegments = new Set(
    [runRootName, ...rootSegmentsByDirectory.keys()].flatMap(splitName),
  );
  const segmentsByHash = new Map(knownSegments.values().map((name) => [hashSegments(name), name]));

  /** Whether `name`, in which `root` ends, is that root on another machine or after a move. */
  function isMovedRoot(name: string, root: string): boolean {
    const rootSegments = rootSegmentsByDirectory.get(name);
    // `a` inside a root named `a` is only its subdirectory, unless that is at `a/a`.
    const isSubdirectory = rootSegments?.has(getLastSegment(root)) &&
      !rootSegmentsByDirectory.has(joinName(name, name));
    return !!rootSegments && !isSubdirectory;
  }

  const namesByRoot = new Map<string, string[]>();
  function findRootNames(root: string): string[] {
    const splits = listSplits(root).slice(0, -1).flatMap(([ancestor, hashedName]) => {
      const segments = splitName(hashedName).map((hash) => segmentsByHash.get(hash));
      return segments.includes(undefined) ? [] : { ancestor, name: segments.join("/") };
    });
    const exactNames = splits.filter(({ ancestor }) => roots.has(ancestor))
      .flatMap(({ ancestor, name }) =>
        listRootNames(ancestor).map((outer) => joinName(outer, name))
      );
    const names = exactNames.length > 0
      ? exactNames.sort((a, b) => b.length - a.length)
      : splits.map(({ name }) => name).filter((name) => isMovedRoot(name, root));
    return [...new Set(names), "."];
  }
  const listRootNames = (root: string): string[] =>
    getOrInsert(namesByRoot, root, () => findRootNames(root));
  return listRootNames;
}
