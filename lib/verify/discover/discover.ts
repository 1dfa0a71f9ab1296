/** Accounts for every file at and below the paths that a user names. */
import { captureReason } from "../../errors/refusal.ts";
import type { Inventory, Location, Target } from "../../formats/claims.ts";
import type { Format } from "../../formats/format.ts";
import { FORMATS, getFormat } from "../../formats/mod.ts";
import type { ReadOnlyFileSystem } from "../../fs/file_system.ts";
import { type ArchiveFile, Mounts } from "../../fs/mounts.ts";
import { findCommonRoot, listAncestors, toRelativeName } from "../../fs/names.ts";
import { resolveParentSegments } from "../../fs/parent_segments.ts";
import { isUnfinishedOutput } from "../../fs/unfinished_output.ts";
import { basename, dirname } from "../../platform/path.ts";
import { createExclusionTest, type Pin } from "../../policy/policy.ts";
import { createUnreadTarget, type Findings, search, type SearchRoots } from "./search.ts";
import type { ListingListener } from "./scanner.ts";

export interface Discovery extends Inventory, Findings {
  /** Whether the only target is a stream, which has no directory. */
  isStream?: boolean;
}

export interface DiscoveryOptions {
  fileSystem: ReadOnlyFileSystem;
  /** The format of every named path. */
  format?: Format;
  /** A file at a pinned path has the pin's format whatever its content, and is never excluded. */
  pins: readonly Pin[];
  /** Patterns of names to pass over. */
  exclude: readonly string[];
  /** The archives that an earlier search of the same run has mounted. */
  mounts?: Mounts;
  onListing?: ListingListener;
  signal?: AbortSignal;
}

interface NamedPath {
  fileSystem: ReadOnlyFileSystem;
  path: string;
  isDirectory: boolean;
  format?: Format;
  /** The archives that the path is or leads through. */
  archives: ArchiveFile[];
  /** Why one of them could not be mounted. */
  mountError?: unknown;
}

export async function discover(paths: string[], options: DiscoveryOptions): Promise<Discovery> {
  const { fileSystem, pins, signal, mounts = new Mounts(signal) } = options;
  const named: NamedPath[] = [];
  for (const path of paths) named.push(await resolveNamedPath(path, mounts, options));
  const root = findCommonRoot(
    named.map(({ path, isDirectory }) =>
      isDirectory ? fileSystem.resolve(path) : dirname(fileSystem.resolve(path))
    ),
  ) ?? "";
  function locate(file: ArchiveFile): Location {
    const absolutePath = fileSystem.resolve(file.path);
    const name = toRelativeName(root, absolutePath);
    return { fileSystem: file.fileSystem, path: file.path, absolutePath, name, isNamed: true };
  }

  const roots: Required<SearchRoots> = { targets: [], directories: [], files: [] };
  for (const namedPath of named) {
    const { isDirectory, format, mountError } = namedPath;
    const location = locate(namedPath);
    if (mountError) roots.targets.push(createUnreadTarget(location, mountError));
    else if (!isDirectory) roots.files.push({ ...location, isRegular: true, isVendored: false });
    else if (format) roots.targets.push({ ...location, format: format.name });
    else roots.directories.push(location);
  }
  const pinnedNames = new Set(pins.map(({ path }) => path));
  const pinnedAncestors = new Set(pins.flatMap(({ path }) => listAncestors(path)));
  const isExcluded = createExclusionTest(options.exclude);
  const findings = await search(roots, {
    exclusions: {
      isExcluded: (name) => !pinnedNames.has(name) && isExcluded(name),
      holdsPinned: (name) => pinnedAncestors.has(name),
    },
    format: options.format,
    pinnedFormats: new Map(
      pins.map(({ path, format }) => [path, getFormat(format)] as const)
        .filter(([, format]) => format.recognizes),
    ),
    mounts,
    onListing: options.onListing,
    signal,
  });
  const [commonFileSystem, ...others] = new Set(named.map((path) => path.fileSystem));
  const archives = [...named.flatMap(({ archives }) => archives.map(locate)), ...findings.archives];
  return {
    ...findings,
    fileSystem: others.length === 0 && commonFileSystem || fileSystem,
    root,
    targets: removeDuplicates(findings.targets),
    unmarkedDirectories: removeDuplicates(findings.unmarkedDirectories),
    namedDirectories: roots.directories,
    archives: [...new Map(archives.map((file) => [file.absolutePath, file])).values()],
    excludedPaths: [...new Set(findings.excludedPaths)].sort(),
  };
}

async function resolveNamedPath(
  typedPath: string,
  mounts: Mounts,
  { fileSystem: base, format }: DiscoveryOptions,
): Promise<NamedPath> {
  const path = resolveParentSegments(base, typedPath);
  let mounted = { fileSystem: base, archives: [] as ArchiveFile[] };
  try {
    if (!isUnfinishedOutput(basename(path))) mounted = await mounts.mountPath(base, path);
  } catch (mountError) {
    return { ...mounted, path, isDirectory: false, mountError };
  }
  const kind = captureReason(() => mounted.fileSystem.stat(path)?.kind);
  // A marker file stands for its directory's evidence, not for all else in that directory.
  const marked = FORMATS.find(({ directoryMarkers }) => directoryMarkers?.includes(basename(path)));
  if (kind === "file" && marked && (format ?? marked) === marked) {
    const directory = dirname(path);
    if (
      mounted.fileSystem.canRead(directory) &&
      marked.confirmMarker?.(mounted.fileSystem, directory) !== false
    ) {
      return { ...mounted, path: directory, isDirectory: true, format: marked };
    }
  }
  return { ...mounted, path, isDirectory: kind === "directory", format };
}

/** Named paths may overlap. Of two finds of one target, the named one is kept. */
function removeDuplicates<T extends Target>(targets: T[]): T[] {
  const unique = new Map<string, T>();
  for (const target of targets) {
    const key = `${target.format} ${target.absolutePath}`;
    if (!unique.get(key)?.isNamed) unique.set(key, target);
  }
  return [...unique.values()];
}
