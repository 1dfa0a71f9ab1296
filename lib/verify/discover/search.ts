/** Finds the evidence among the files and directories of one file system, and of the archives in it. */
import { quote } from "../../encoding/text.ts";
import { toReason } from "../../errors/refusal.ts";
import type { Location, Target, UnmarkedDirectory } from "../../formats/claims.ts";
import type { Format } from "../../formats/format.ts";
import { removeCompressionSuffix } from "../../fs/containers.ts";
import type { ReadOnlyFileSystem } from "../../fs/file_system.ts";
import { isDirectory } from "../../fs/files.ts";
import type { Mounts } from "../../fs/mounts.ts";
import { classifyFile, type FoundArchive, type FoundFile } from "./classify.ts";
import { OwnedPaths } from "./owned_paths.ts";
import {
  DirectoryScanner,
  type Exclusions,
  LIKELY_EVIDENCE_NAME,
  type ListingListener,
} from "./scanner.ts";

/** What a search found. */
export interface Findings {
  targets: Target[];
  unmarkedDirectories: UnmarkedDirectory[];
  unrecognizedFiles: Location[];
  /** Other programs' directories, whose files are not listed one by one. */
  vendoredDirectories: Location[];
  /** The archives and compressed files that were read, each as a plain file. */
  archives: Location[];
  excludedPaths: string[];
}

export interface SearchContext {
  exclusions: Exclusions;
  /** The format of every named file. */
  format?: Format;
  /** By name, the formats of the pins that are files. */
  pinnedFormats: Map<string, Format>;
  mounts: Mounts;
  onListing?: ListingListener;
  signal?: AbortSignal;
}

/** Where a search starts. */
export interface SearchRoots {
  /** Evidence that needs no search. */
  targets?: Target[];
  directories?: (Location & { isVendored?: boolean })[];
  files?: FoundFile[];
}

export async function search(roots: SearchRoots, context: SearchContext): Promise<Findings> {
  const { pinnedFormats, signal } = context;
  const scanner = new DirectoryScanner(context.exclusions, context.onListing);
  for (const { isVendored, ...directory } of roots.directories ?? []) {
    scanner.scan(directory, isVendored);
  }
  const { unmarkedDirectories, vendoredDirectories, excludedPaths } = scanner;
  const findings: Findings = {
    targets: [...roots.targets ?? [], ...scanner.targets],
    unmarkedDirectories,
    unrecognizedFiles: [],
    vendoredDirectories,
    archives: [],
    excludedPaths,
  };

  const files = [...roots.files ?? [], ...scanner.files];
  const fileNames = new Set(files.map(({ name }) => name));
  const ownedPaths = new OwnedPaths(findings.targets);
  const isLikely = ({ isNamed, name }: FoundFile): boolean =>
    isNamed || pinnedFormats.has(name) || LIKELY_EVIDENCE_NAME.test(removeCompressionSuffix(name));
  const { likely = [], other = [] } = Object.groupBy(
    files,
    (file) => isLikely(file) ? "likely" : "other",
  );
  for (const listed of likely.concat(other)) {
    signal?.throwIfAborted();
    const isDecompressed = listed.isNamed && listed.fileSystem.descriptor.kind === "compressed";
    const file = isDecompressed ? renameDecompressed(listed, fileNames, context) : listed;
    const classification = !isLikely(file) && ownedPaths.isPart(file.absolutePath)
      ? "unrecognized"
      : await classifyFile(file, {
        forced: file.isNamed ? context.format : undefined,
        pinned: pinnedFormats.get(file.name),
      });
    if (typeof classification === "string") {
      if (classification === "unrecognized" && !file.isVendored) {
        findings.unrecognizedFiles.push(file);
      }
    } else if ("archiveKind" in classification) {
      const inner = await searchArchive(file, classification, fileNames, context);
      mergeFindings(findings, inner);
      for (const target of inner.targets) {
        // Only a decompressed file has siblings outside its mount.
        if (target.path === file.path && target.size) ownedPaths.add(target);
      }
    } else {
      findings.targets.push(classification);
      ownedPaths.add(classification);
    }
  }
  return findings;
}

/**
 * Only what is found in the archive gets the mounted file system. To the evidence around it, such
 * as a workspace or a timestamp proof, the archive stays a plain file.
 */
async function searchArchive(
  file: FoundFile,
  { archiveKind }: FoundArchive,
  siblingNames: Set<string>,
  context: SearchContext,
): Promise<Findings> {
  function searchMount(fileSystem: ReadOnlyFileSystem): Promise<Findings> {
    const mounted = { ...file, fileSystem };
    return isDirectory(fileSystem, file.path)
      ? search({ directories: [mounted] }, context)
      : search({ files: [renameDecompressed(mounted, siblingNames, context)] }, context);
  }
  const mayHoldEvidence = ({ targets, unmarkedDirectories }: Findings): boolean =>
    targets.length + unmarkedDirectories.length > 0;
  try {
    const mounter = await context.mounts.loadMounter();
    const { fileSystem, path } = file;
    const findings = await mounter
      .mountTentatively(fileSystem, path, archiveKind, searchMount, mayHoldEvidence);
    findings.archives.unshift(file);
    if (mayHoldEvidence(findings)) return findings;
    // These are only named from here on, and must not keep the mount in memory.
    const { unrecognizedFiles, vendoredDirectories } = findings;
    const detach = (location: Location): Location => ({ ...location, fileSystem });
    return {
      ...findings,
      unrecognizedFiles: unrecognizedFiles.map(detach),
      vendoredDirectories: vendoredDirectories.map(detach),
      archives: [file],
    };
  } catch (error) {
    return await search({ targets: [createUnreadTarget(file, error)] }, context);
  }
}

/** An archive that could not be mounted. */
export function createUnreadTarget(
  { fileSystem, path, absolutePath, name, isNamed }: Location,
  error: unknown,
): Target {
  const reason = toReason(error);
  if (reason.hint && !isNamed) reason.hint += `, or pass --exclude ${quote(name)}`;
  const location = { fileSystem, path, absolutePath, name, isNamed };
  return { ...location, format: undefined, size: 0, reason, isUnreadArchive: true };
}

/** A compressed file has the name that decompressing would give it, unless that name is taken. */
function renameDecompressed(
  file: FoundFile,
  siblingNames: Set<string>,
  { pinnedFormats }: SearchContext,
): FoundFile {
  const name = removeCompressionSuffix(file.name);
  return siblingNames.has(name) || pinnedFormats.has(file.name) ? file : { ...file, name };
}

function mergeFindings(findings: Findings, inner: Findings): void {
  for (const key of Object.keys(findings) as (keyof Findings)[]) {
    for (const item of inner[key]) (findings[key] as unknown[]).push(item);
  }
}
