/** Walks directories. It lists files without classifying them, and finds the directories that are evidence. */
import { quote } from "../../encoding/text.ts";
import { captureReason, type Reason } from "../../errors/refusal.ts";
import type { Location, Target, UnmarkedDirectory } from "../../formats/claims.ts";
import type { Format, OwnedPattern } from "../../formats/format.ts";
import { FORMATS } from "../../formats/mod.ts";
import { CONTAINER_NAME } from "../../fs/containers.ts";
import type { DirectoryEntry } from "../../fs/file_system.ts";
import { readAt } from "../../fs/files.ts";
import { appendSeparator, joinName } from "../../fs/names.ts";
import { join } from "../../platform/path.ts";
import type { FoundFile } from "./classify.ts";
import { isSystemMetadata } from "./metadata.ts";
import { toPatternInput } from "./owned_paths.ts";

/** Other programs' directories. Each is listed as a whole, and only likely evidence in it is probed. */
const VENDORED_DIRECTORIES = [".git", "node_modules"];
/** Files that are classified first, so that their parts are known and need not be. */
export const LIKELY_EVIDENCE_NAME = /\.(jsonl|json|ots)$/i;

export interface Exclusions {
  isExcluded(name: string): boolean;
  /** Whether a directory holds pinned evidence, and so is entered even if it is excluded. */
  holdsPinned(name: string): boolean;
}

/** Told the entry count of each directory that is evidence, or part of some. */
export type ListingListener = (entryCount: number) => void;

/** What the directories around the current one imply for it. */
interface Scope {
  /** The inner parts of the evidence around it, which need no classification. */
  parts: OwnedPattern[];
  /** The formats of that evidence. */
  formats: Format[];
  isVendored: boolean;
}

export class DirectoryScanner {
  /** Marked directories, and entries that cannot be read. */
  readonly targets: Target[] = [];
  readonly files: FoundFile[] = [];
  readonly vendoredDirectories: Location[] = [];
  readonly unmarkedDirectories: UnmarkedDirectory[] = [];
  readonly excludedPaths: string[] = [];
  readonly #exclusions: Exclusions;
  readonly #onListing: ListingListener | undefined;

  constructor(exclusions: Exclusions, onListing?: ListingListener) {
    this.#exclusions = exclusions;
    this.#onListing = onListing;
  }

  scan(directory: Location, isVendored = false): void {
    this.#scanDirectory(directory, { parts: [], formats: [], isVendored });
  }

  /** Returns what the directory would be as unmarked evidence. */
  #scanDirectory(directory: Location, outer: Scope): UnmarkedDirectory[] {
    const entries = captureReason(() => directory.fileSystem.readDirectory(directory.path));
    if (!Array.isArray(entries)) {
      const hint = `Make it readable, or pass --exclude ${quote(directory.name)}`;
      this.targets.push({ ...directory, format: undefined, reason: { hint, ...entries } });
      return [];
    }
    const isSelected = directory.isNamed || !this.#exclusions.isExcluded(directory.name);
    const scope = isSelected ? this.#addMarkedTargets(directory, entries, outer) : outer;
    if (scope.formats.length > 0) this.#onListing?.(entries.length);
    const ownFormats = scope.formats.slice(outer.formats.length);
    const isPart = createPartTest(directory, scope.parts);
    const { parts: includedEntries = [], others = [] } = Object.groupBy(
      entries,
      (entry) => isPart(entry) ? "parts" : "others",
    );
    const undecodableNames = findUndecodableNames(directory, entries);
    const locateChild = createChildLocator(directory);
    const unmarkedChildren = new Map<string, UnmarkedDirectory[]>();
    for (const entry of others) {
      const child = locateChild(entry.name);
      const isDirectory = entry.kind === "directory";
      if (this.#exclusions.isExcluded(child.name) && !this.#exclusions.holdsPinned(child.name)) {
        this.excludedPaths.push(isDirectory ? appendSeparator(child.path) : child.path);
        continue;
      }
      includedEntries.push(entry);
      if (undecodableNames.has(entry.name)) {
        this.targets.push({
          ...child,
          format: undefined,
          size: 0,
          reason: createNameReason(child),
        });
      } else if (!isDirectory) this.#addFile(child, entry, scope);
      else unmarkedChildren.set(entry.name, this.#scanSubdirectory(child, entry, scope));
    }
    if (scope.isVendored || !isSelected) return [];
    const unmarked = FORMATS.filter((format) => !ownFormats.includes(format)).flatMap((format) =>
      describeUnmarked(
        directory,
        format,
        includedEntries,
        unmarkedChildren,
        outer.formats.includes(format),
      )
    );
    this.unmarkedDirectories.push(...unmarked);
    return unmarked;
  }

  #scanSubdirectory(
    directory: Location,
    { name }: DirectoryEntry,
    scope: Scope,
  ): UnmarkedDirectory[] {
    if (scope.isVendored || !VENDORED_DIRECTORIES.includes(name)) {
      return this.#scanDirectory(directory, scope);
    }
    this.vendoredDirectories.push(directory);
    return this.#scanDirectory(directory, { ...scope, isVendored: true });
  }

  #addFile(file: Location, { name, kind }: DirectoryEntry, { isVendored }: Scope): void {
    if (isVendored && !LIKELY_EVIDENCE_NAME.test(name) && !CONTAINER_NAME.test(name)) return;
    this.files.push({ ...file, isRegular: kind === "file", isVendored });
  }

  /** Returns the scope of the directory's entries. */
  #addMarkedTargets(directory: Location, entries: DirectoryEntry[], outer: Scope): Scope {
    const formats = FORMATS.filter(({ directoryMarkers, confirmMarker }) =>
      directoryMarkers &&
      entries.some((entry) =>
        directoryMarkers.includes(entry.name) && !holdsOnlyMetadata(directory, entry)
      ) && captureReason(() => confirmMarker?.(directory.fileSystem, directory.path)) !== false
    );
    if (formats.length === 0) return outer;
    this.targets.push(...formats.map(({ name }) => ({ ...directory, format: name })));
    const parts = formats.flatMap(({ listOwnedPaths }) =>
      listOwnedPaths?.(directory.absolutePath) ?? []
    ).filter((owned): owned is OwnedPattern => typeof owned !== "string" && !owned.isProbed);
    return { ...outer, parts: [...outer.parts, ...parts], formats: [...outer.formats, ...formats] };
  }
}

/** Returns whether an entry of `directory` matches one of `parts`. */
function createPartTest(
  directory: Location,
  parts: OwnedPattern[],
): (entry: DirectoryEntry) => boolean {
  const directoryPrefix = appendSeparator(directory.absolutePath);
  const matchers = parts.map((part) => ({
    pattern: part.pattern,
    prefix: toPatternInput(part, directoryPrefix),
  }));
  return ({ name, kind }) =>
    kind !== "directory" && matchers.some(({ pattern, prefix }) => pattern.test(prefix + name));
}

function createChildLocator(directory: Location): (entryName: string) => Location {
  const normalizedPath = join(directory.path);
  const pathPrefix = normalizedPath === "." ? "" : appendSeparator(normalizedPath);
  const absolutePrefix = appendSeparator(directory.absolutePath);
  return (entryName) => ({
    fileSystem: directory.fileSystem,
    path: pathPrefix + entryName,
    absolutePath: absolutePrefix + entryName,
    name: joinName(directory.name, entryName.normalize("NFC")),
    isNamed: false,
  });
}

/** A listing decodes each invalid byte as U+FFFD, so such a name opens another file or none. */
function findUndecodableNames(
  { fileSystem, path }: Location,
  entries: DirectoryEntry[],
): Set<string> {
  const suspects = Map.groupBy(
    entries.filter(({ name }) => name.includes("\ufffd")),
    (e) => e.name,
  );
  return new Set(
    suspects.keys().filter((name) =>
      suspects.get(name)!.length > 1 || !fileSystem.stat(join(path, name), { followLinks: false })
    ),
  );
}

function createNameReason({ name }: Location): Reason {
  return {
    code: "unsupported",
    message: "The name is not UTF-8, so the file cannot be opened",
    hint: `Rename it, or pass --exclude ${quote(name.replaceAll("\ufffd", "?"))}`,
  };
}

/** `__MACOSX/` in an extracted zip mirrors every directory, markers included. */
function holdsOnlyMetadata({ fileSystem, path }: Location, marker: DirectoryEntry): boolean {
  if (marker.kind !== "directory") return false;
  const directory = join(path, marker.name);
  return captureReason(() => {
    const entries = fileSystem.readDirectory(directory);
    return entries.length > 0 && entries.every(({ name, kind }) =>
      kind === "file" &&
      isSystemMetadata(name, () => readAt(fileSystem, join(directory, name), 0, new Uint8Array(64)))
    );
  }) === true;
}

function describeUnmarked(
  directory: Location,
  { name: format, content }: Format,
  entries: DirectoryEntry[],
  unmarkedChildren: Map<string, UnmarkedDirectory[]>,
  isEnclosed: boolean,
): UnmarkedDirectory[] {
  if (!content) return [];
  const files = entries.filter(({ name, kind }) =>
    kind === "file" && content.includes(name, false)
  );
  const children = [...unmarkedChildren].flatMap(([name, candidates]) =>
    content.includes(name, true) ? candidates.filter((child) => child.format === format) : []
  );
  if (files.length + children.length === 0) return [];
  const hasOwnContent = files.some(({ name }) => !content.incidentalNamePattern.test(name));
  const substantialChildren = children.filter(({ isIncidental }) => !isIncidental);
  const isIncidental = !hasOwnContent && substantialChildren.length === 0;
  const wrapped = isIncidental ? children : substantialChildren;
  const hasRootEntry = entries.some(({ name }) => name === content.rootEntryName);
  return [{
    ...directory,
    format,
    isIncidental,
    isContentRoot: hasOwnContent || !isIncidental && hasRootEntry,
    hasRootEntry,
    isEnclosed,
    wrapped: !hasOwnContent && wrapped.length === 1 ? wrapped[0] : undefined,
  }];
}
