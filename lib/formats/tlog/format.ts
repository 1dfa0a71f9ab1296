/**
 * C2SP transparency logs: an RFC 6962 Merkle tree over a list of entries, whose root the log signs
 * and witnesses cosign. Three formats share that signed checkpoint.
 *
 *     tlog          a directory of tiles
 *       checkpoint              the origin, the size and the root, then one signature a line
 *       tile/entries/N          256 entries, each after its length
 *       tile/LEVEL/N            256 hashes: of entries on level 0, of full tiles above
 *       checkpoint.witnessed    optional: the last checkpoint that met a quorum of witnesses
 *       keys/checkpoint.vkey    optional: the log's public key
 *     checkpoint    a checkpoint on its own
 *     tlog-proof    a checkpoint, and the hashes that lead from one entry to its root
 *
 * A witness cosigns only a checkpoint that extends every earlier one it has seen for the origin. So
 * a quorum rules out a rewrite and a second history, provided that the origin is the expected one.
 */
import { decodeLatin1 } from "../../encoding/bytes.ts";
import type { ReadOnlyFileSystem } from "../../fs/file_system.ts";
import { toTemporaryNamePattern } from "../../fs/unfinished_output.ts";
import { join } from "../../platform/path.ts";
import type { ResultBuilder } from "../../result/builder.ts";
import { LOG_ANCHORS } from "../anchors.ts";
import type { Format, Probe } from "../format.ts";
import { CHECKPOINT_INPUTS, ENTRY_INPUT, LOG_INPUT } from "./inputs.ts";

export const CHECKPOINT_FILE = "checkpoint";
export const WITNESSED_FILE = "checkpoint.witnessed";
export const LOG_KEY_FILE = "keys/checkpoint.vkey";
export const EMITTERS_FILE = "keys/emitters.jsonl";
export const PROOF_SUFFIX = ".tlog-proof";

export const CONSISTENCY_CHECK = "consistency";
export const FORK_HEADLINE = "CHECKPOINTS DISAGREE";

const TILE_NAME = String.raw`(entries|\d+)/(x\d{3}/)*\d{3}(\.p/\d+)?`;
/** The files that verification reads, behalf's record of witness replies, and temporary files. */
const PARTS = new RegExp(`^(${
  [
    String.raw`checkpoint(\.witnessed)?`,
    `tile/${TILE_NAME}`,
    String.raw`keys/(checkpoint\.vkey|emitters\.jsonl)`,
    String.raw`witness/outcomes\.jsonl`,
    String.raw`\.state/${toTemporaryNamePattern("[^/]+")}`,
  ].join("|")
})$`);
/** The state of the log's writer, and behalf's list of witnesses. */
const SIDE_FILES = /^(\.state\/.*|witnesses\.json)$/;

export type TlogFindingClass =
  | "head"
  | "origin"
  | "quorum"
  | "content"
  | "tile"
  | "truncation"
  | "chain"
  | "inclusion"
  | "rollback"
  | "fork";

export interface TlogDetails {
  origin: string;
  size: number;
  /** In hex. */
  root: string;
  /** `NAME+ID` of the key that signed the checkpoint. */
  log_key: string;
  /** Whether the origin is the key's name, or one that the person verifying gave. */
  origin_expected: boolean;
  witnesses: { name: string; key: string; time: string }[];
  /** Whether the entries are behalf's signed receipts. */
  has_receipts: boolean;
  /** Of the entry in a proof. */
  index: number;
}

export type TlogResultBuilder = ResultBuilder<TlogFindingClass, TlogDetails>;

const CHECKPOINT_CHECKS = ["signature", "origin", "witnesses", "checkpoint"];
const NOT_NEWEST = "that this is the log's newest checkpoint";
const CLAIMS = {
  checkId: CONSISTENCY_CHECK,
  failureHeadline: FORK_HEADLINE,
  load: () => import("./verify/claims.ts"),
};

export const tlog: Format = {
  name: "tlog",
  checks: [...CHECKPOINT_CHECKS, "entries", "tiles", "emitters"],
  notProven: [NOT_NEWEST, "that the entries are true"],
  anchors: LOG_ANCHORS,
  isConfirmedOnlyByPins: true,
  isSigned: "optional",
  trustInputs: [...CHECKPOINT_INPUTS, LOG_INPUT],
  claims: {
    ...CLAIMS,
    readsEvidence: true,
    load: async () => ({ listClaims: (await import("./verify/claims.ts")).listLogClaims }),
  },
  directoryMarkers: ["tile", "keys"],
  confirmMarker: isLogDirectory,
  listOwnedPaths: (directory) => [
    { directory, pattern: PARTS },
    { directory, pattern: SIDE_FILES, isProbed: true },
  ],
  mainFile: CHECKPOINT_FILE,
  tasks: { "tlog/bundles": () => import("./verify/bundles.ts") },
  load: () => import("./verify/log.ts"),
};

export const checkpoint: Format = {
  name: "checkpoint",
  checks: CHECKPOINT_CHECKS,
  notProven: [NOT_NEWEST, "anything about the log's entries"],
  anchors: LOG_ANCHORS,
  isConfirmedOnlyByPins: true,
  trustInputs: CHECKPOINT_INPUTS,
  claims: CLAIMS,
  recognizes: (probe) => /^[^\n]+\n\d+\r?\n[A-Za-z\d+/]{43}=\r?\n/.test(decodeStart(probe)),
  load: () => import("./verify/checkpoint.ts"),
};

export const tlogProof: Format = {
  name: "tlog-proof",
  checks: [...CHECKPOINT_CHECKS, "inclusion"],
  notProven: ["anything about the log's other entries", "that the entry is true"],
  anchors: LOG_ANCHORS,
  isConfirmedOnlyByPins: true,
  trustInputs: [...CHECKPOINT_INPUTS, ENTRY_INPUT],
  claims: CLAIMS,
  recognizes: (probe) => /^[\x80-\xff]{0,3}c2sp\.org\/tlog-proof@/.test(decodeStart(probe)),
  fileNamePattern: /\.tlog-proof$/,
  listOwnedPaths: (path) => path.endsWith(PROOF_SUFFIX) ? [getEntryPath(path)] : [],
  load: () => import("./verify/proof.ts"),
};

/** Where the entry of the proof at `proofPath` is looked for, if none is given. */
export function getEntryPath(proofPath: string): string {
  return proofPath.slice(0, -PROOF_SUFFIX.length);
}

/** Without its zero bytes, ASCII in UTF-16 is recognized too. */
function decodeStart({ bytes }: Probe): string {
  return decodeLatin1(bytes.subarray(0, 1024)).replaceAll("\0", "");
}

/** Other programs also have directories named `tile` or `keys`, and files named `checkpoint`. */
export function isLogDirectory(fileSystem: ReadOnlyFileSystem, directory: string): boolean {
  const getKind = (name: string): string | undefined =>
    fileSystem.stat(join(directory, name))?.kind;
  return getKind("keys") === "directory" && !!getKind(LOG_KEY_FILE) ||
    getKind("tile") === "directory" &&
      (getKind("tile/entries") === "directory" || getKind(CHECKPOINT_FILE) === "file");
}
