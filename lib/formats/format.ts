/** What a format tells the rest of sealcheck about itself, and what it is given in return. */
import type { ReadOnlyFileSystem } from "../fs/file_system.ts";
import type { Source } from "../fs/source.ts";
import type { FormatSummary, ResultBuilder } from "../result/builder.ts";
import type { Anchor } from "../result/result.ts";
import type { WorkerPool } from "../workers/pool.ts";
import type { AnchorScheme } from "./anchors.ts";
import type { Requirement, TrustInputDefinition } from "./constraints.ts";
import type { ClaimSource } from "./claims.ts";
import type { TaskTable } from "../workers/task.ts";

/** The start of a file, from which its format is told. */
export interface Probe {
  bytes: Uint8Array;
  /** The members of the first JSON object, as far as it parses. Only short strings have a value. */
  members: Map<string, string | undefined>;
}

/** The paths below a directory that match a pattern, written from there with `/`. */
export interface OwnedPattern {
  directory: string;
  pattern: RegExp;
  /** True for files that no check covers, which are still probed for evidence of their own. */
  isProbed?: boolean;
}

/** Files that belong to a piece of evidence. A string is one file, which is still probed. */
export type OwnedPath = string | OwnedPattern;

/**
 * What a verifier may use beside the evidence. Nothing in it was found next to the evidence. The
 * format's trust inputs and options are further members, by name.
 */
export interface Context {
  pool: WorkerPool;
  /** How much of a log is one job. Results never depend on it. */
  blockBytes?: number;
  /** The anchors that the evidence will be compared with. The verifier records its own at each. */
  anchors?: readonly Anchor[];
}

export interface Verifier {
  /**
   * Checks the evidence. It may throw a `Refusal`, or let a system error through. What a document's
   * verifier returns is passed to its format's `listClaims`.
   */
  verify(source: Source, context: Context, result: ResultBuilder<string, object>): Promise<unknown>;
  /** Whether the trust input `name` applies to this evidence, where its format does not decide that. */
  usesTrustInput?(source: Source, inputs: object, name: string): boolean;
}

/** An option that changes how a format is verified. It reaches the verifier as `context[name]`. */
export interface FormatOption {
  name: string;
  /** Present if the command line has it as a switch. */
  flag?: { name: string; help: string };
}

/** How a directory without a marker is recognized as possible evidence. */
export interface ContentRules {
  /** Whether a directory entry of this name is content, or may hold some. */
  includes(entryName: string, isDirectory: boolean): boolean;
  /** Content that any directory may have, such as a README. */
  incidentalNamePattern: RegExp;
  /** An entry that shows a directory to be the top of its content. */
  rootEntryName: string;
  /** The command that makes the directory at `path` evidence. */
  formatSetupCommand(path: string): string;
}

/** A format's description. It is loaded for every run, so it imports nothing heavy. */
export interface Format extends FormatSummary {
  anchors: AnchorScheme;
  /**
   * Whether `--key` and a policy's signers apply to it. With `optional` they apply only to evidence
   * whose verifier calls `setSigners`, which `usesTrustInput` tells for the name `key`.
   */
  isSigned?: boolean | "optional";
  /** True if only a pin or a log entry satisfies `requireConfirmation`, and no relation does. */
  isConfirmedOnlyByPins?: boolean;
  trustInputs?: readonly TrustInputDefinition[];
  requirements?: readonly Requirement[];
  options?: readonly FormatOption[];
  /** Present if its documents describe other evidence, with which a run must compare them. */
  claims?: {
    checkId: string;
    failureHeadline: string;
    /**
     * True for a log that makes claims. It is verified in its turn, with the requested anchors, so
     * `listClaims` gets no verified documents and reads what it needs.
     */
    readsEvidence?: boolean;
    load(): Promise<ClaimSource>;
  };
  /** Whether a file's content is of this format. */
  recognizes?(probe: Probe): boolean;
  /** The usual file name, which decides where the content is too damaged to. */
  fileNamePattern?: RegExp;
  /** True if all its files have the same names, so that only the directory identifies one. */
  hasFixedFileName?: boolean;
  /** Names that make the directory that holds one of them evidence of this format. */
  directoryMarkers?: readonly string[];
  /** Whether a directory that holds a marker is evidence, where the name alone is too common. */
  confirmMarker?(fileSystem: ReadOnlyFileSystem, directory: string): boolean;
  content?: ContentRules;
  /** The other files that the format defines for the evidence at `path`, which is absolute. */
  listOwnedPaths?(path: string): OwnedPath[];
  /** The file whose hash stands for evidence that is a directory, relative to it. */
  mainFile?: string;
  /** The name in a policy whose pin also holds for the evidence of this name. */
  getPinAlias?(name: string): string | undefined;
  /** The tasks that it gives to a `WorkerPool`. Each name starts with the format's. */
  tasks?: TaskTable;
  load(): Promise<Verifier>;
}
