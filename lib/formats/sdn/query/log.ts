/** A verified log, indexed by time for queries. */
import { join } from "../../../platform/path.ts";
import type { Inspection } from "../../../result/comparison.ts";
import { readHeaders } from "../../../opentimestamps/headers.ts";
import { type PoolOptions, WorkerPool } from "../../../workers/pool.ts";
import { Refusal } from "../../../errors/refusal.ts";
import {
  type Anchor,
  type Finding,
  NotVerified,
  type Result,
  type TrustRoot,
} from "../../../result/result.ts";
import { ResultBuilder } from "../../../result/builder.ts";
import { quote } from "../../../encoding/text.ts";
import { parseTimestamp } from "../../../encoding/time.ts";
import type { ArchiveSetup } from "../verify/archive.ts";
import type { ListVersion } from "../verify/chain.ts";
import { type Entry, VERIFIED_BY } from "../verify/entry.ts";
import { getArchiveName, listDirectory } from "../verify/layout.ts";
import { ARCHIVE_DIRECTORY, sdn, type SdnResultBuilder } from "../format.ts";
import { assertNotList } from "./list_file.ts";
import { type CheckedLog, checkLog } from "../verify/verify.ts";
import type { Period } from "../../../encoding/period.ts";
import type { ReadOnlyFileSystem } from "../../../fs/file_system.ts";
import { mountEvidence } from "../../../fs/mounts.ts";

/** What one entry says. */
export interface Observation {
  /** The entry's number, from 1. */
  seq: number;
  /** When the observer says that it looked. Null if the entry has no time with a zone. */
  observed_at: string | null;
  /** The SHA-256 of the list. */
  sha256: string;
  /** Whether the observer hashed the list itself, or relied on the server's ETag. */
  verified_by: "full-hash" | "etag-304";
}

/** Options for a query whose answer says how well it is anchored. */
export interface AnchorOptions extends PoolOptions {
  /** A file of Bitcoin block headers that you trust. Without it, nothing counts as anchored. */
  headers?: string;
  /** Read the chain alone, without its heads and proofs. */
  chainOnly?: boolean;
  /** @internal */
  policy?: LogPolicy;
}

/** A policy, reduced to what applies to one log. Formats cannot import the code that reads policies. */
export interface LogPolicy {
  anchors: Anchor[];
  /** If true every archive is decoded, since a file of the right name proves nothing. */
  requiresArchives: boolean;
  /** Each `require.trust_root` that applies. They bind the entries that an answer uses, too. */
  requiredTrustRoots: TrustRoot[];
  enforce(inspection: Inspection): Result;
}

/** The observations that enclose a period, in the order of the chain. */
export interface Bracket {
  observations: Observation[];
  /** The last observation up to the period's start, if there is one. */
  before: Observation | undefined;
  /** The first observation from the period's end on, if there is one. */
  after: Observation | undefined;
}

export function getObservationTime({ observed_at: observedAt }: Observation): number | undefined {
  return parseTimestamp(observedAt);
}

/** The distinct lists, in the order in which they were first seen. */
export function getDistinctHashes(observations: Observation[]): string[] {
  return [...new Set(observations.map(({ sha256 }) => sha256))];
}

export class VerifiedLog {
  readonly fileSystem: ReadOnlyFileSystem;
  readonly observations: Observation[];
  /** The `h` of each entry. */
  readonly hashes: string[];
  /** The `source_url` of each entry. */
  readonly sourceUrls: (string | undefined)[];
  readonly log: CheckedLog;
  readonly result: Result;
  readonly policy: LogPolicy | undefined;
  readonly #dated: Observation[];
  /** For each dated observation, the latest time up to it and the earliest from it on. Both ascend. */
  readonly #latest: number[];
  readonly #earliest: number[];

  #archiveNames: Set<string> | undefined;

  private constructor(
    fileSystem: ReadOnlyFileSystem,
    entries: EntrySummary[],
    log: CheckedLog,
    result: Result,
    policy: LogPolicy | undefined,
  ) {
    this.fileSystem = fileSystem;
    this.observations = entries.map(({ observation }) => observation);
    this.hashes = entries.map(({ h }) => h);
    this.sourceUrls = entries.map(({ sourceUrl }) => sourceUrl);
    this.log = log;
    this.result = result;
    this.policy = policy;
    this.#dated = this.observations.filter(({ observed_at: observedAt }) => observedAt !== null);
    const times = this.#dated.map((observation) => getObservationTime(observation)!);
    let [latest, earliest] = [-Infinity, Infinity];
    this.#latest = times.map((time) => latest = Math.max(latest, time));
    this.#earliest = times.reverse().map((time) => earliest = Math.min(earliest, time)).reverse();
  }

  /** Verifies the chain, heads and proofs. An archive is checked when it is read. */
  static async open(path: string, options: AnchorOptions = {}): Promise<VerifiedLog> {
    const { chainOnly, policy } = options;
    const headers = options.headers === undefined ? undefined : readHeaders(options.headers);
    const fileSystem = await mountEvidence(path, options.signal);
    using pool = new WorkerPool(options);
    const entries: EntrySummary[] = [];
    const builder: SdnResultBuilder = new ResultBuilder(sdn, path);
    let log!: CheckedLog;
    await builder.captureErrors(async () => {
      log = await checkLog(
        { fileSystem, path },
        { pool, headers, chainOnly, anchors: policy?.anchors },
        builder,
        {
          visit: (entry) => entries.push(summarizeEntry(entry)),
          decodeArchives: policy?.requiresArchives ?? false,
        },
      );
    });
    const inspection = { result: builder.build(), history: builder.history };
    const result = policy?.enforce(inspection) ?? inspection.result;
    if (result.verdict === "unverifiable") assertNotList(fileSystem, path);
    if (result.verdict !== "verified") throw new NotVerified(result);
    if (headers && !result.trust_inputs.includes("headers")) {
      const missingHeight = log.heads?.missingHeaderHeight;
      throw new Refusal("usage", "No proof in the log names a block among the supplied headers", {
        hint: missingHeight === undefined
          ? undefined
          : `Supply the header of block ${missingHeight}`,
      });
    }
    return new VerifiedLog(fileSystem, entries, log, result, policy);
  }

  /** Where the observer's clock went backwards, the bracket widens to every entry whose order is uncertain. */
  findBracket({ from, to }: Period): Bracket {
    const before = this.#dated[countWhile(this.#latest, (time) => time <= from) - 1];
    const after = this.#dated[countWhile(this.#earliest, (time) => time < to)];
    const ends = [before?.seq ?? 1, after?.seq ?? this.observations.length];
    const observations = this.observations.slice(Math.min(...ends) - 1, Math.max(...ends));
    return { observations, before: before && observations[0], after: after && observations.at(-1) };
  }

  /** The observations with the earliest and the latest time, if any has a time. */
  getTimeSpan(): [first: Observation, last: Observation] | undefined {
    const findByTime = (time: number | undefined): Observation | undefined =>
      this.#dated.find((observation) => getObservationTime(observation) === time);
    const [first, last] = [findByTime(this.#earliest[0]), findByTime(this.#latest.at(-1))];
    return first && last && [first, last];
  }

  /** The setup of a task that reads this log's archives. */
  get archiveSetup(): ArchiveSetup {
    return { fileSystem: this.fileSystem.descriptor, root: this.log.root! };
  }

  hasArchive(sha256: string): boolean {
    this.#archiveNames ??= listDirectory(this.fileSystem, this.log.root, ARCHIVE_DIRECTORY);
    return this.#archiveNames?.has(getArchiveName(sha256)) ?? false;
  }

  /** The list with this hash, which must be archived. */
  getArchivedVersion(sha256: string): ListVersion {
    if (!this.hasArchive(sha256)) throw this.createMissingArchiveError(sha256);
    return this.log.versions.get(sha256)!;
  }

  createMissingArchiveError(sha256: string): Refusal {
    const { excerpt } = this.log;
    return new Refusal("missing", `${quote(this.result.path)} has no archive of list ${sha256}`, {
      hint: excerpt
        ? `It is an excerpt for list ${excerpt}`
        : `Copy ${ARCHIVE_DIRECTORY}/ along with the chain`,
    });
  }

  /** The error for an archive that does not match the chain. */
  createTamperedError(finding: Finding): NotVerified {
    const result = new ResultBuilder(sdn, this.result.path);
    result.fail("archives", { ...finding, file: join(this.log.chain, "..", finding.file!) });
    return new NotVerified(result.build());
  }
}

interface EntrySummary {
  observation: Observation;
  h: string;
  sourceUrl: string | undefined;
}

function summarizeEntry(entry: Entry): EntrySummary {
  const { seq, h, observed_at: time, source_url: url } = entry;
  const observation = {
    seq,
    observed_at: parseTimestamp(time) === undefined ? null : time as string,
    sha256: entry.corpus_sha256,
    verified_by: VERIFIED_BY[entry.http_status],
  };
  return { observation, h, sourceUrl: typeof url === "string" ? url : undefined };
}

/** Binary search for the length of the prefix of `times` that satisfies `predicate`. */
function countWhile(times: number[], predicate: (time: number) => boolean): number {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (predicate(times[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}
