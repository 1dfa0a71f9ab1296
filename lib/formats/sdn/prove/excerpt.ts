/** Selects the files of an excerpt: the chain, the proof that dates one list, and that list's archive. */
import { readFile, resolveInside } from "../../../fs/files.ts";
import { MemoryFileSystem } from "../../../fs/memory.ts";
import { WorkerPool } from "../../../workers/pool.ts";
import { requireVerdict } from "../../context.ts";
import {
  ARCHIVE_DIRECTORY,
  CHAIN_FILE,
  EXCERPT_FILE,
  HEADS_DIRECTORY,
  sdn,
  type SdnResultBuilder,
} from "../format.ts";
import { assessEvidence, type Evidence, type Run } from "../query/evidence.ts";
import { type AnchorOptions, VerifiedLog } from "../query/log.ts";
import { type Selector, selectRun } from "../query/select.ts";
import { encodeExcerptDeclaration } from "../verify/excerpt.ts";
import { getArchiveName } from "../verify/layout.ts";
import { type CheckedLog, checkLog } from "../verify/verify.ts";

/** The real list's archive has about 4 MB. */
const MAX_FILE_BYTES = 256 * 2 ** 20;

export interface Excerpt {
  /** By their paths in the log. */
  files: Map<string, Uint8Array>;
  /** The observations that the selector led to. */
  run: Run;
  evidence: Evidence;
  /** The entry whose proof is included, if any. It is before the end of `run` if only that dates the list. */
  proofSeq: number | undefined;
}

/** Throws `NotVerified` unless the log verifies, and then the excerpt too. */
export async function createExcerpt(
  directory: string,
  selector: Selector,
  options: AnchorOptions = {},
): Promise<Excerpt> {
  const log = await VerifiedLog.open(directory, options);
  const run = selectRun(log, selector);
  const { sha256, seq: firstSeq } = log.getArchivedVersion(run.sha256);
  const evidence = assessEvidence(log, log.observations.slice(run.first.seq - 1, run.last.seq));
  const proofSeq = findProofSeq(log, firstSeq, run.last.seq);
  const names = [
    CHAIN_FILE,
    `${ARCHIVE_DIRECTORY}/${getArchiveName(sha256)}`,
    ...proofSeq ? [".txt", ".txt.ots"].map((end) => `${HEADS_DIRECTORY}/${proofSeq}${end}`) : [],
  ];
  const files = new Map([[EXCERPT_FILE, encodeExcerptDeclaration(sha256)]]);
  for (const name of names) {
    // A proof may be there without its head file.
    const path = resolveInside(log.fileSystem, log.log.root!, name);
    if (path) files.set(name, readFile(log.fileSystem, path, MAX_FILE_BYTES));
  }
  const { heads } = await verifyFiles(files, directory, options);
  // The log's last proof may name another block than the one proof that the excerpt has.
  if (evidence.timestamp === "unchecked") evidence.wanted_height = heads?.missingHeaderHeight;
  return { files, run, evidence, proofSeq };
}

/**
 * A proof covers all earlier entries. The best names a block and covers `lastSeq`. The newest entries have
 * none yet, but one that covers `firstSeq`, where the list was first seen, still dates the list.
 */
function findProofSeq(
  { log: { heads } }: VerifiedLog,
  firstSeq: number,
  lastSeq: number,
): number | undefined {
  if (!heads) return undefined;
  const anchored = heads.anchoredEntries.map(({ entry }) => entry.seq);
  const unchecked = [...heads.unchecked];
  return [...anchored, ...unchecked].find((seq) => seq >= lastSeq) ??
    [...unchecked, ...anchored].findLast((seq) => seq >= firstSeq) ??
    [...heads.pending].find((seq) => seq >= lastSeq);
}

/** Verifies the very bytes that will be written. This is also what checks the archive. */
async function verifyFiles(
  files: Map<string, Uint8Array>,
  directory: string,
  options: AnchorOptions,
): Promise<CheckedLog> {
  const fileSystem = new MemoryFileSystem();
  for (const [name, bytes] of files) fileSystem.addFile(`log/${name}`, bytes);
  using pool = new WorkerPool({ ...options, threads: 1 });
  let log!: CheckedLog;
  await requireVerdict(sdn, directory, async (result: SdnResultBuilder) => {
    log = await checkLog({ fileSystem, path: "log" }, { pool }, result, { decodeArchives: true });
  });
  return log;
}
