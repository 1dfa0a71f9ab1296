/** Tells pinned evidence that is gone from evidence that this run could not have seen. */
import { quote } from "../../encoding/text.ts";
import { captureReason, type Reason, type RefusalCode } from "../../errors/refusal.ts";
import { getFormat } from "../../formats/mod.ts";
import { listAncestors } from "../../fs/names.ts";
import { join } from "../../platform/path.ts";
import type { Pin } from "../../policy/policy.ts";
import type { Inspection } from "../../result/comparison.ts";
import type { Discovery } from "../discover/discover.ts";

/** The errors that say nothing about a file's content. */
const UNREAD_CODES: RefusalCode[] = ["unsupported", "unproven", "permission", "io", "limit"];

/** Whether pinned evidence could be, or be inside, this unpinned evidence without being recognized. */
export function mayHideEvidence({ result: { verdict, reason }, history }: Inspection): boolean {
  return verdict === "unverifiable" && history.size === 0 && UNREAD_CODES.includes(reason!.code) ||
    history.values().some(({ comparison }) => comparison?.status === "incomparable");
}

/** Whether pinned evidence is still at its path, outside all that the user named. */
export function wasLeftOut(
  { path, format }: Pin,
  { fileSystem, root, namedDirectories }: Discovery,
): boolean {
  const enclosingNames = [path, ...listAncestors(path)];
  if (namedDirectories.some(({ name }) => enclosingNames.includes(name))) return false;
  const absolutePath = join(root, path);
  const { directoryMarkers = [""] } = getFormat(format);
  return !fileSystem.canRead(absolutePath) ||
    directoryMarkers.some((marker) =>
      fileSystem.stat(join(absolutePath, marker), { followLinks: false })
    );
}

export function createOtherPathsProblem({ path }: Pin, root: string): Reason {
  return {
    code: "usage",
    message: `Pinned path ${quote(path)} is not among the paths given under ${quote(root)}`,
    hint: "Name the same files or directory as when it was pinned or logged",
  };
}

export function createAmbiguousRootProblem({ path }: Pin, root: string): Reason {
  return {
    code: "unproven",
    message: `${quote(path)} under ${quote(root)} does not extend the log's entries of that name`,
    hint:
      "It was rewritten, unless those entries were logged from a parent directory. If so, name that directory",
  };
}

/** The symbolic link, which a search does not follow, that is or leads to a pinned path. */
export function findLinkOnPath(
  { path }: Pin,
  { fileSystem, root }: Discovery,
): { path: string } | undefined {
  return [path, ...listAncestors(path)].filter((name) => name !== ".").map((name) => ({
    path: join(root, name),
  }))
    .find(({ path }) =>
      captureReason(() => fileSystem.stat(path, { followLinks: false })?.kind) === "symlink"
    );
}
