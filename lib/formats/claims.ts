/** What a format whose documents describe other evidence is given, and what it returns. */
import type { Reason } from "../errors/refusal.ts";
import type { ReadOnlyFileSystem } from "../fs/file_system.ts";
import type { Comparison, Inspection } from "../result/comparison.ts";
import type { Binding } from "../result/relations.ts";
import type { Anchor, Result } from "../result/result.ts";
import type { AnchorScheme } from "./anchors.ts";

/** A file or directory of a run. */
export interface Location {
  fileSystem: ReadOnlyFileSystem;
  /** As the user would write it. */
  path: string;
  absolutePath: string;
  /** As a policy writes it: relative to the run's root, with `/`, in NFC. */
  name: string;
  /** Whether the user named it, rather than a directory above it. */
  isNamed: boolean;
}

/** A piece of evidence to verify. */
export interface Target extends Location {
  /** Undefined if it is of no known format, which `reason` then says. */
  format: string | undefined;
  /** Undefined for a directory. */
  size?: number;
  /** Why it cannot be opened. */
  reason?: Reason;
  /** Whether it is an archive that could not be mounted, and so may hold any evidence. */
  isUnreadArchive?: boolean;
}

/** A directory with a format's content and no marker. It is evidence only if something refers to it. */
export interface UnmarkedDirectory extends Target {
  format: string;
  /** Whether all its content is incidental, as a README is. */
  isIncidental: boolean;
  /** Whether it looks like the top of its content rather than a directory above that. */
  isContentRoot: boolean;
  /** Whether it has the entry that marks such a top, as a repository has `.git`. */
  hasRootEntry: boolean;
  /** Whether it lies inside marked evidence of its format. */
  isEnclosed: boolean;
  /** The subdirectory that holds all its content, incidental files aside. */
  wrapped?: UnmarkedDirectory;
}

/** All that a search found. */
export interface Inventory {
  /** The file system of `root`. */
  fileSystem: ReadOnlyFileSystem;
  /** The absolute path that names are relative to. */
  root: string;
  targets: Target[];
  unmarkedDirectories: UnmarkedDirectory[];
  namedDirectories: Location[];
  unrecognizedFiles: Location[];
}

/** A document that passed its own checks. */
export interface VerifiedDocument {
  target: Target;
  result: Result;
  /** What its verifier returned for {@linkcode ClaimSource.listClaims}. */
  statement: unknown;
}

/** One statement of a document about one piece of evidence. */
export interface Claim {
  document: Target;
  /** How the document names the evidence. */
  label: string;
  /** The format of the evidence. */
  format: string;
  /** The anchor to request of each subject. */
  anchor?: Anchor;
  /** Whether any evidence with that anchor is a subject too, wherever it is. */
  followsAnchor?: boolean;
  subjects: { target: Target; binding: Binding }[];
  /** By default, a subject must equal or extend `anchor`. */
  compare?(subject: Inspection): Comparison;
  /** A key whose report on this very run would supersede the claim. */
  supersedingKey?: string;
  /** Why nothing need match the claim, if that is not the subject's absence. */
  exemption?: string;
  /** Why the claim cannot be compared with a subject that is present. */
  reason?: Reason;
}

/** A format that a claim can be about. */
export interface SubjectFormat {
  name: string;
  anchors: AnchorScheme;
  hasFixedFileName?: boolean;
}

/** The module of a format whose documents make claims. */
export interface ClaimSource {
  listClaims(
    documents: VerifiedDocument[],
    inventory: Inventory,
    formats: readonly SubjectFormat[],
  ): Claim[];
}
