import { captureReason } from "../../../errors/refusal.ts";
import { isDirectory, readChunks } from "../../../fs/files.ts";
import { diskFileSystem } from "../../../fs/disk.ts";
import { hashChunks } from "../../../crypto/hash.ts";
import { parsePeriod } from "../../../encoding/period.ts";
import { openCopy } from "./copy.ts";
import { assessUsage, type Usage } from "./usage.ts";
import { assessEvidence, type Evidence, groupIntoRuns, type Run } from "./evidence.ts";
import { type AnchorOptions, type Observation, VerifiedLog } from "./log.ts";

/** A period in which every observation saw one list. */
export interface Tenure extends Run {
  /** The observation before, which saw another list. Null at the start of the log. */
  before: Observation | null;
  /** The observation after, which saw another list. Null at the end of the log. */
  after: Observation | null;
  /** The evidence for the period and its bounds, from `before` to `after`. */
  evidence: Evidence;
}

/** When a file was the published list. */
export interface WhenCurrent {
  /** The file's SHA-256. */
  sha256: string;
  /** Oldest first. Empty if the log never saw these bytes. */
  periods: Tenure[];
  /** Whether the file was out of date at `usedAt`, if that was given. */
  usage?: Usage;
}

/** Options for {@linkcode whenCurrent}. */
export interface WhenOptions extends AnchorOptions {
  /** When the file was used: an ISO 8601 time with a zone, or a date. */
  usedAt?: string | Date;
}

/**
 * Says when a copy of the list, given as a path or by its SHA-256, was the published one. It throws
 * `NotVerified` unless the log verifies.
 *
 * @example
 * ```ts
 * import { whenCurrent } from "@sealcheck/verify/sdn";
 * import assert from "node:assert/strict";
 *
 * const sha256 = "1c1b06f575fe404e9af92e9af098b33ae3efd163c2315e84831474c65fd87e57";
 * const { periods } = await whenCurrent("testdata/sdn/ok-a-b-a", sha256);
 * assert.deepEqual(periods.map(({ first, last }) => [first.seq, last.seq]), [[1, 3], [5, 6]]);
 * ```
 */
export async function whenCurrent(
  log: string,
  fileOrHash: string,
  options: WhenOptions = {},
): Promise<WhenCurrent> {
  const verifiedLog = await VerifiedLog.open(log, options);
  const runs = groupIntoRuns(verifiedLog.observations);
  const sha256 = /^(?:sha256:)?([0-9a-f]{64})$/.exec(fileOrHash.toLowerCase())?.[1] ??
    await hashCopy(fileOrHash, runs, options.signal);
  const periods = runs.filter((run) => run.sha256 === sha256).map((run) =>
    toTenure(verifiedLog, run)
  );
  if (options.usedAt === undefined) return { sha256, periods };
  return { sha256, periods, usage: assessUsage(verifiedLog, sha256, parsePeriod(options.usedAt)) };
}

async function hashCopy(path: string, runs: Run[], signal?: AbortSignal): Promise<string> {
  const isFile = captureReason(() => diskFileSystem.stat(path)?.kind) === "file";
  const ownHash = isFile ? hashChunks(readChunks(diskFileSystem, path)) : undefined;
  // The published list may itself be an archive.
  if (runs.some(({ sha256 }) => sha256 === ownHash)) return ownHash!;
  const copy = await openCopy(path, signal);
  if (ownHash && (copy.fileSystem === diskFileSystem || isDirectory(copy.fileSystem, copy.path))) {
    return ownHash;
  }
  return hashChunks(readChunks(copy.fileSystem, copy.path));
}

export function toTenure(verifiedLog: VerifiedLog, run: Run): Tenure {
  const { observations } = verifiedLog;
  const before = observations[run.first.seq - 2] ?? null;
  const after = observations[run.last.seq] ?? null;
  const usedObservations = observations.slice(
    (before ?? run.first).seq - 1,
    (after ?? run.last).seq,
  );
  return { ...run, before, after, evidence: assessEvidence(verifiedLog, usedObservations) };
}
