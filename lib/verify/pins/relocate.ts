/** Follows a policy's root into a wrapper directory, or up from a subdirectory that was named. */
import { captureReason } from "../../errors/refusal.ts";
import type { Inventory, Target } from "../../formats/claims.ts";
import { joinName, listAncestors, listSplits, toAbsoluteName } from "../../fs/names.ts";
import type { Pin } from "../../policy/policy.ts";
import { isUnmarked } from "../unmarked.ts";

/** How names in a policy become names in this run. One of the two is `.`. */
export interface Relocation {
  addedPrefix: string;
  removedPrefix: string;
}

export function toPinKey(format: string | undefined, name: string): string {
  return `${format} ${name}`;
}

/** Returns whether one of `targets` has a pin's format and path. */
export function createPresenceTest(
  targets: Target[],
): (pin: Pick<Pin, "format" | "path">) => boolean {
  const keys = new Set(targets.map(({ format, name }) => toPinKey(format, name)));
  return ({ format, path }) => keys.has(toPinKey(format, path));
}

/** The real path of a root, since a search from its parent follows no symbolic link. */
export function resolveRoot({ fileSystem, root }: Pick<Inventory, "fileSystem" | "root">): string {
  // Permission to read the paths of a run does not include their common parent.
  const realPath = captureReason(() => fileSystem.realPath(root));
  return typeof realPath === "string" ? realPath : root;
}

/** The names that a root has from its ancestors, longest first, as given and then as resolved. */
export function listOuterNames(inventory: Inventory): string[] {
  const splits = [inventory.root, resolveRoot(inventory)].map(toAbsoluteName).flatMap(listSplits);
  return [...new Set(splits.map(([, suffix]) => suffix))].filter((name) => name !== ".");
}

/** The relocation that fits best, if it explains the evidence better than the pins' own paths do. */
export function findRelocation(
  pins: readonly (Pin & { absence?: string })[],
  inventory: Inventory,
): Relocation | undefined {
  const { targets, unmarkedDirectories } = inventory;
  if (pins.length === 0) return undefined;
  const pinKeys = new Set(pins.map(({ format, path }) => toPinKey(format, path)));
  const isPinned = ({ format }: Target, name: string): boolean =>
    pinKeys.has(toPinKey(format, name));
  const present = [
    ...targets,
    ...unmarkedDirectories.filter(({ isIncidental, isEnclosed }) => !isIncidental && !isEnclosed),
  ];
  const isInPlace = createPresenceTest(present);
  const inPlaceCount = pins.filter(isInPlace).length;
  const required = pins.filter(({ absence }) => !absence);
  if ((required.length > 0 ? required : pins).every(isInPlace)) return undefined;

  const removed = findRemovedPrefix(inventory, present, isPinned);
  // A subdirectory may use the same file names as the policy's root, but a wrapper leaves none in place.
  const added = inPlaceCount > 0 ? undefined : findAddedPrefix(present, isPinned, pins.length);
  // A removed prefix wins a tie, since the root's own name confirms it.
  if (removed && removed.count >= Math.max(inPlaceCount, added?.count ?? 1)) {
    return { addedPrefix: ".", removedPrefix: removed.prefix };
  }
  if (!added) return undefined;
  const pinnedFormats = new Set<string | undefined>(pins.map(({ format }) => format));
  // Where some pins are not below the prefix, evidence outside it may be theirs, which only its anchor shows.
  const isCommon = added.count === pins.length ||
    targets.every(({ format, name }) =>
      !pinnedFormats.has(format) || [name, ...listAncestors(name)].includes(added.prefix)
    );
  return isCommon ? { addedPrefix: added.prefix, removedPrefix: "." } : undefined;
}

/** Whether `target` would be pinned if it had this name. */
type PinTest = (target: Target, name: string) => boolean;

/** `count` is the number of targets that are pinned with this prefix. */
interface PrefixFit {
  prefix: string;
  count: number;
}

/** The root's name in the policy that pins the most targets, and the first outer name of equals. */
function findRemovedPrefix(
  inventory: Inventory,
  targets: Target[],
  isPinned: PinTest,
): PrefixFit | undefined {
  const countPinned = (prefix: string): number =>
    targets.filter((target) => isPinned(target, joinName(prefix, target.name))).length;
  return listOuterNames(inventory).map((prefix) => ({ prefix, count: countPinned(prefix) }))
    .sort((a, b) => b.count - a.count)[0];
}

/** The only directory below which all pinned paths are found, or if there is none, some of them. */
function findAddedPrefix(
  targets: Target[],
  isPinned: PinTest,
  pinCount: number,
): PrefixFit | undefined {
  const countsByPrefix = new Map<string, number>();
  for (const target of targets) {
    for (const [prefix, suffix] of listSplits(target.name)) {
      // Any directory of notes would fit a pin of ".".
      if (!isPinned(target, suffix) || suffix === "." && isUnmarked(target)) continue;
      countsByPrefix.set(prefix, (countsByPrefix.get(prefix) ?? 0) + 1);
    }
  }
  const fits = Array.from(countsByPrefix, ([prefix, count]) => ({ prefix, count }));
  const complete = fits.filter(({ count }) => count === pinCount);
  const candidates = complete.length > 0 ? complete : fits;
  return candidates.length === 1 ? candidates[0] : undefined;
}

/** A policy's name in this run, or undefined if it lies outside the run's root. */
function relocateName(
  name: string,
  { addedPrefix, removedPrefix }: Relocation,
): string | undefined {
  const suffix = listSplits(name).find(([prefix]) => prefix === removedPrefix)?.[1];
  return suffix && joinName(addedPrefix, suffix);
}

/** The pins with names relative to this run's root, and those that lie outside that root. */
export function relocatePins<T extends Pin>(
  pins: readonly T[],
  relocation: Relocation,
): { inside: T[]; outside: T[] } {
  const [inside, outside]: T[][] = [[], []];
  for (const pin of pins) {
    const path = relocateName(pin.path, relocation);
    if (path === undefined) outside.push(pin);
    else inside.push({ ...pin, path });
  }
  return { inside, outside };
}

export function relocatePatterns(patterns: readonly string[], relocation: Relocation): string[] {
  return patterns.flatMap((pattern) =>
    pattern.startsWith("**") ? pattern : relocateName(pattern, relocation) ?? []
  );
}
