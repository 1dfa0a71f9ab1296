/** Accounts for what a search found and no evidence claims. */
import type { Location, Target } from "../../formats/claims.ts";
import { appendSeparator, listAncestors } from "../../fs/names.ts";
import { dirname } from "../../platform/path.ts";
import type { Discovery } from "./discover.ts";
import { OwnedPaths } from "./owned_paths.ts";

export interface Leftovers {
  /** An archive that a search found, and that holds no evidence, is listed in place of its files. */
  unrecognizedPaths: string[];
  /** The named directories that hold no evidence. */
  emptyDirectories: Location[];
  /** The other archives. */
  usedArchives: Location[];
}

/** `targets` are the run's final ones. */
export function listLeftovers(discovery: Discovery, targets: Target[]): Leftovers {
  const { unrecognizedFiles, vendoredDirectories, namedDirectories, archives } = discovery;
  const ownedPaths = new OwnedPaths(targets);
  const isOwned = ({ absolutePath }: Location): boolean => ownedPaths.has(absolutePath);
  const emptyNames = new Set(namedDirectories.map(({ name }) => name));
  for (const { name } of [...targets, ...unrecognizedFiles.filter(isOwned)]) {
    for (const occupied of [name, ...listAncestors(name)]) emptyNames.delete(occupied);
  }

  const usedPaths = new Set(archives.length > 0 ? targets.flatMap(listEnclosingPaths) : []);
  const { used = [], unused = [] } = Object.groupBy(
    archives,
    ({ absolutePath, isNamed }) => isNamed || usedPaths.has(absolutePath) ? "used" : "unused",
  );
  const unusedPaths = new Set(unused.map(({ absolutePath }) => absolutePath));
  const isListed = (location: Location): boolean =>
    !isOwned(location) &&
    (unused.length === 0 ||
      !listEnclosingPaths(location).slice(1).some((path) => unusedPaths.has(path)));
  const paths = [
    ...[...unrecognizedFiles, ...unused].filter(isListed).map(({ path }) => path),
    ...vendoredDirectories.filter(isListed).map(({ path }) => appendSeparator(path)),
  ];
  return {
    unrecognizedPaths: [...new Set(paths)].sort(),
    emptyDirectories: namedDirectories.filter(({ name }) => emptyNames.has(name)),
    usedArchives: used,
  };
}

/** The absolute path of `location`, then those of the directories above it. */
function listEnclosingPaths({ absolutePath }: Location): string[] {
  const paths = [absolutePath];
  for (let path = absolutePath; path !== (path = dirname(path));) paths.push(path);
  return paths;
}
