/** The names by which policies and shards know evidence. They are the same on every machine. */
import { dirname, sep } from "../platform/path.ts";
import { appendToGroup } from "../platform/maps.ts";

/** The deepest directory that holds all of these absolute directory paths. */
export function findCommonRoot([first, ...others]: string[]): string {
  let root = first;
  for (const other of others) {
    // Paths on two Windows drives have no directory in common, and keep their drive letters.
    while (!isWithin(root, other) && dirname(root) !== root) root = dirname(root);
  }
  return root;
}

/** The name of an absolute path: with `/`, in Unicode NFC, and `.` for `root` itself. */
export function toRelativeName(root: string, path: string): string {
  if (path === root) return ".";
  const relative = isWithin(root, path) ? path.slice(appendSeparator(root).length) : path;
  return relative.replaceAll(sep, "/").normalize("NFC");
}

export function appendSeparator(directory: string): string {
  return directory.endsWith(sep) ? directory : directory + sep;
}

export function isWithin(directory: string, path: string): boolean {
  return path === directory || path.startsWith(appendSeparator(directory));
}

export function splitName(name: string): string[] {
  return name === "." ? [] : name.split("/");
}

export function joinName(...parts: string[]): string {
  return parts.filter((part) => part !== ".").join("/") || ".";
}

/** The names of the directories above `name`, nearest first, up to the root. */
export function listAncestors(name: string): string[] {
  const segments = splitName(name);
  return segments.map((_, index) => joinName(...segments.slice(0, -1 - index)));
}

/** Every way to cut `name` in two at a separator or an end, longest suffix first. */
export function listSplits(name: string): [prefix: string, suffix: string][] {
  const segments = splitName(name);
  return Array.from({ length: segments.length + 1 }, (_, index) => [
    joinName(...segments.slice(0, index)),
    joinName(...segments.slice(index)),
  ]);
}

/** The last segments of an absolute path, as a name. */
export function toAbsoluteName(absolutePath: string): string {
  return joinName(...absolutePath.normalize("NFC").split(sep).filter(Boolean));
}

/** For each directory's name, the items that lie below it. */
export function groupByAncestor<T extends { name: string }>(items: Iterable<T>): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    for (const ancestor of listAncestors(item.name)) appendToGroup(groups, ancestor, item);
  }
  return groups;
}
