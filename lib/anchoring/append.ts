/** Verifies evidence under the log's lock, and appends its new anchors. */
import type { SigningKey } from "../crypto/keys.ts";
import { quote } from "../encoding/text.ts";
import { Refusal } from "../errors/refusal.ts";
import { getFormat } from "../formats/mod.ts";
import { encodeAnchorEntry } from "../formats/tlog/anchor_entry.ts";
import { LogWriter } from "../formats/tlog/write/log_writer.ts";
import { checkTrustInput } from "../formats/tlog/write/trust.ts";
import { fileUrlToPath } from "../platform/path.ts";
import type { Verification } from "../result/verification.ts";
import { listUncoveredNotices, type PinOptions } from "../verify/create_policy.ts";
import { listNewEntries, type NewEntries } from "../verify/new_entries.ts";
import type { VerifyOptions } from "../verify/run.ts";

const TRUST_ROOT_NOTICE =
  "the policy's require.trust_root was not checked; `sealcheck verify --log` checks it";

/** Options for {@linkcode appendEvidence}. `retire` logs that the matching records are gone. */
export interface AppendOptions extends Omit<PinOptions, "log"> {
  /** The log's private Ed25519 key. */
  signingKey: SigningKey;
  /** The name of a new log, unique to it. Random by default. */
  origin?: string;
}

/** One new entry of the log. */
export interface AppendedEntry {
  /** Its index in the log, counted from 0. */
  index: number;
  /** The evidence's name, relative to the paths that were given. */
  path: string;
  /** The evidence's format. */
  format: string;
  /** True if it retires the evidence instead of anchoring it. */
  isRetirement: boolean;
}

/** What {@linkcode appendEvidence} verified and appended. */
export interface AppendResult {
  /** Undefined unless all the evidence verified, and empty if none of it is new. */
  entries?: AppendedEntry[];
  /** The number of entries in the log. Undefined if `entries` is. */
  size?: number;
  /** The run over the evidence. Undefined if there were no paths. */
  verification?: Verification;
  /** The log's public key, for auditors and witnesses. */
  verifierKey: string;
  /** What the new entries leave uncovered, or rule out. */
  notices: string[];
}

/**
 * Verifies the evidence at `paths`, then appends the name and anchor of each new or grown record to
 * the log at `logPath`, which is created if necessary. `paths` may be empty with `options.retire`.
 *
 * @throws {Refusal} If an option is wrong, or the log is damaged, locked or has another key.
 */
export async function appendEvidence(
  logPath: string,
  paths: string | URL | readonly (string | URL)[],
  appendOptions: AppendOptions,
): Promise<AppendResult> {
  // Opening the log creates its directory, so the arguments are checked first.
  assertValidOptions(appendOptions ?? {});
  const { signingKey, origin, ...options } = appendOptions;
  const evidencePaths = [paths].flat().map(toPath);
  if (evidencePaths.length === 0 && !options.retire?.length) {
    throw new Refusal("usage", "Missing paths or the option retire");
  }
  using writer = await LogWriter.open(logPath, signingKey, origin);
  const newEntries = await listNewEntries(evidencePaths, writer.index, {
    ...options,
    logPath,
    writtenLog: {
      identity: writer.readIdentity(),
      usesTrustInput: (inputs, name) => checkTrustInput(writer, inputs, name),
    },
  });
  const { entries, verification } = newEntries;
  const verifierKey = writer.verifierKey.text;
  if (!entries) return { verification, verifierKey, notices: [] };
  const size = writer.append(entries.map(encodeAnchorEntry));
  return {
    entries: entries.map(({ path, format, isRetirement }, offset) => (
      { index: size - entries.length + offset, path, format, isRetirement }
    )),
    size,
    verification,
    verifierKey,
    notices: listNotices(newEntries),
  };
}

function assertValidOptions(
  { signingKey, log, shard }: Partial<AppendOptions> & VerifyOptions,
): void {
  if (typeof signingKey?.sign !== "function" || typeof signingKey.x !== "string") {
    const message = "The option signingKey must be a key from parseSigningKey or readSigningKey";
    throw new Refusal("usage", message);
  }
  if (log !== undefined) {
    throw new Refusal("usage", "The option log is not allowed: evidence is held to logPath");
  }
  if (shard !== undefined) {
    throw new Refusal("usage", "The option shard is not allowed: an append verifies all evidence");
  }
}

function toPath(path: unknown): string {
  if (typeof path === "string") return path;
  if (path instanceof URL && path.protocol === "file:") return fileUrlToPath(path);
  throw new Refusal("usage", "The argument paths must be a path, a file: URL or an array of them");
}

function listNotices({ entries = [], verification, isTrustRootDeferred }: NewEntries): string[] {
  return [
    ...verification?.unclaimed.map((path) => `unrecognized, and not logged: ${path}`) ?? [],
    ...verification ? listUncoveredNotices(verification) : [],
    ...entries.flatMap(({ path, format, anchor, isRetirement }) => {
      const limit = !isRetirement && getFormat(format).anchors.describeLoggingLimit?.(anchor);
      return limit ? `${format} ${quote(path)}: ${limit}` : [];
    }),
    ...isTrustRootDeferred ? [TRUST_ROOT_NOTICE] : [],
  ];
}
