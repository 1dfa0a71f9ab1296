/**
 * Verifies the targets of one run on demand, each once. Matching pins and linking claims need some
 * results early, and the run reuses those. Small files go to the workers whole, a large one in blocks.
 */
import type { Target } from "../formats/claims.ts";
import { getFormat } from "../formats/mod.ts";
import type { FileSystemDescriptor } from "../fs/file_system.ts";
import type { Chunks } from "../fs/source.ts";
import type { AnchorPosition } from "../result/comparison.ts";
import type { Anchor } from "../result/result.ts";
import type { WorkerPool } from "../workers/pool.ts";
import {
  type Batch,
  type Settings,
  task,
  type VerificationJob,
  type VerifiedTarget,
  verifyTarget,
} from "./verify_target.ts";
import { appendToGroup } from "../platform/maps.ts";
import type { Verifier } from "../formats/format.ts";
import { shareValues } from "./share_values.ts";

const MAX_SMALL_FILE_BYTES = 2 * 2 ** 20;
const BATCH_BYTES = 512 * 1024;
/** Opening a file and building its result take about as long as verifying this many bytes. */
export const FILE_OVERHEAD_BYTES = 8 * 1024;

/** Verifiers to use instead of some formats' own, by format. */
export type Verifiers = ReadonlyMap<string | undefined, Verifier>;

interface AnchorRequest {
  keys: Set<AnchorPosition>;
  anchors: Anchor[];
}

interface TargetBatch {
  fileSystemIndex: number;
  targets: Target[];
}

export class TargetVerifier {
  readonly #settings: Settings;
  readonly #verifiers: Verifiers;
  readonly #pool: WorkerPool;
  readonly #stream: Chunks | undefined;
  readonly #requests = new Map<Target, AnchorRequest[]>();
  readonly #outputs = new Map<Target, VerifiedTarget>();

  /** `stream` is the content of the run's only target, if that is not a file. */
  constructor(
    settings: Settings,
    pool: WorkerPool,
    stream: Chunks | undefined,
    verifiers: Verifiers = new Map(),
  ) {
    this.#verifiers = verifiers;
    this.#settings = settings;
    this.#pool = pool;
    this.#stream = stream;
  }

  /** Announces that `targets` will be compared with `anchors`, which are of `format`. */
  requestAnchors(format: string, targets: Target[], anchors: Anchor[]): void {
    const { anchors: scheme, claims } = getFormat(format);
    // A document has one anchor, which its verifier always records.
    if (claims && !claims.readsEvidence) return;
    const distinct = new Map(anchors.map((anchor) => [scheme.getRequestKey(anchor), anchor]));
    const request = { keys: new Set(distinct.keys()), anchors: [...distinct.values()] };
    for (const target of targets) {
      const earlier = this.#requests.get(target) ?? [];
      if (distinct.keys().every((key) => earlier.some(({ keys }) => keys.has(key)))) continue;
      appendToGroup(this.#requests, target, request);
      this.#outputs.delete(target);
    }
  }

  /** The outputs for `targets`, in order. */
  async verify(targets: Target[]): Promise<VerifiedTarget[]> {
    const pending = [...new Set(targets)].filter((target) => !this.#outputs.has(target));
    // A caller's own verifier cannot be sent to a worker.
    const small = pending.filter((target) =>
      !this.#stream && isSmallFile(target) && !this.#verifiers.has(target.format)
    );
    this.#pool.announceWork(pending.reduce((sum, target) => sum + estimateBytes(target), 0));
    await this.#verifyInBatches(small);
    for (const target of pending) {
      if (this.#outputs.has(target)) continue;
      const source = { fileSystem: target.fileSystem, path: target.path, stream: this.#stream };
      const job = this.#createJob(target);
      this.#outputs.set(
        target,
        await verifyTarget(
          source,
          job,
          this.#settings,
          this.#pool,
          this.#verifiers.get(target.format),
        ),
      );
    }
    return targets.map((target) => this.#outputs.get(target)!);
  }

  #createJob(target: Target): VerificationJob {
    const { path, format, size, reason } = target;
    const anchorLists = this.#requests.get(target)?.map(({ anchors }) => anchors) ?? [];
    return { path, format, size, reason, anchorLists };
  }

  async #verifyInBatches(targets: Target[]): Promise<void> {
    const { batches, fileSystems } = splitIntoBatches(targets);
    const setup = { settings: this.#settings, fileSystems };
    const jobs = batches.values().map(({ fileSystemIndex, targets }): Batch => (
      { fileSystemIndex, jobs: targets.map((target) => this.#createJob(target)) }
    ));
    let index = 0;
    for await (const outputs of this.#pool.map(task, setup, jobs, batches.length)) {
      for (const output of outputs) {
        if (index > 0) shareValues(output.result, this.#outputs.get(targets[index - 1])!.result);
        this.#outputs.set(targets[index++], output);
      }
    }
  }
}

function splitIntoBatches(
  targets: Target[],
): { batches: TargetBatch[]; fileSystems: FileSystemDescriptor[] } {
  const batches: TargetBatch[] = [];
  const fileSystems: FileSystemDescriptor[] = [];
  let byteCount = 0;
  for (const [index, target] of targets.entries()) {
    const isNewFileSystem = target.fileSystem !== targets[index - 1]?.fileSystem;
    if (isNewFileSystem) fileSystems.push(target.fileSystem.descriptor);
    if (isNewFileSystem || byteCount >= BATCH_BYTES) {
      batches.push({ fileSystemIndex: fileSystems.length - 1, targets: [] });
      byteCount = 0;
    }
    batches.at(-1)!.targets.push(target);
    byteCount += estimateBytes(target);
  }
  return { batches, fileSystems };
}

function isSmallFile({ size }: Target): boolean {
  return size !== undefined && size < MAX_SMALL_FILE_BYTES;
}

function estimateBytes({ size = 0 }: Target): number {
  return size + FILE_OVERHEAD_BYTES;
}
