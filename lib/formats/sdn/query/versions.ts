import { getProvenance, groupIntoRuns, type Provenance } from "./evidence.ts";
import { type AnchorOptions, VerifiedLog } from "./log.ts";
import { type Tenure, toTenure } from "./when.ts";

/** A distinct list. */
export interface Version {
  /** Its SHA-256. */
  sha256: string;
  /** Its size in bytes. */
  byte_length: number;
  /** Whether the log has its archive. The archive is not decoded. */
  archived: boolean;
  /** When it was current, oldest first. There are several if the list was changed and changed back. */
  periods: Tenure[];
}

/** The distinct lists of a log. */
export interface Versions extends Provenance {
  /** In the order in which they were first seen. */
  versions: Version[];
}

/**
 * Lists the distinct lists of a log, and when each was current. It throws `NotVerified` unless the
 * log verifies.
 *
 * @example
 * ```ts
 * import { listVersions } from "@sealcheck/verify/sdn";
 * import assert from "node:assert/strict";
 *
 * const { versions } = await listVersions("testdata/sdn/ok-a-b-a");
 * assert.deepEqual(versions.map(({ periods }) => periods.length), [2, 1]);
 * ```
 */
export async function listVersions(
  directory: string,
  options: AnchorOptions = {},
): Promise<Versions> {
  const log = await VerifiedLog.open(directory, options);
  const tenures = groupIntoRuns(log.observations).map((run) => toTenure(log, run));
  const tenuresByHash = Map.groupBy(tenures, ({ sha256 }) => sha256);
  const versions = Array.from(tenuresByHash, ([sha256, periods]) => ({
    sha256,
    byte_length: log.log.versions.get(sha256)!.length,
    archived: log.hasArchive(sha256),
    periods,
  }));
  return { versions, ...getProvenance(log, log.observations) };
}
