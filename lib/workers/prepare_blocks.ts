/** Works on a stream of lines on all cores, ahead of the writer that chains and stores them. */
import { concatBytes, ScratchBuffer } from "../encoding/bytes.ts";
import { WorkerPool } from "./pool.ts";
import type { Task } from "./task.ts";
import type { WorkerGroup } from "./worker_group.ts";

const JOB_BYTES = 256 * 1024;
/** Before it is compiled, a writer takes about this many times as long for a byte as a verifier. */
const WORK_PER_BYTE = 8;
/** A smaller block means that the producer is slower than one thread. */
const MIN_BACKLOG_BYTES = 16 * 1024;
/** How long a job waits for input. If none arrives, the jobs in flight are passed on. */
const READ_TIMEOUT_MS = 5;

interface Block {
  bytes: Uint8Array;
}

export interface BlockJob<State> extends Block {
  state: State;
}

/** What was computed in advance from each line of a block, by the line's index. */
export interface PreparedLines<Prepared> {
  at(index: number): Prepared | undefined;
}

export interface BlockPreparer<Setup, State, Output> {
  task: Task<Setup, BlockJob<State>, Output>;
  setup: Setup;
  /** What a job needs of the writer's state. That may have changed by the time of its output. */
  getState(): State;
}

/**
 * Yields the lines of `blocks` in order, with the task's output where there was a backlog. No line
 * is held while the input is idle, so a kill then loses none. A block is valid until the next.
 * The buffers of `blocks` may be detached.
 */
export async function* prepareBlocks<Setup, State, Output>(
  blocks: AsyncIterator<Block>,
  { task, setup, getState }: BlockPreparer<Setup, State, Output>,
  group: WorkerGroup,
): AsyncGenerator<Block & { prepared?: Output }> {
  using pool = new WorkerPool({}, group);
  const inFlight: Uint8Array[] = [];
  // Shared memory reaches workers without a copy, but is collected late, so it is reused.
  const freeBuffers: ArrayBufferLike[] = [];
  const scratch = new ScratchBuffer();
  let pendingRead = blocks.next();

  /** Reads until there is enough for one job, or until the timeout. */
  async function readAvailable(): Promise<Uint8Array[]> {
    const { promise: timeout, resolve } = Promise.withResolvers<undefined>();
    const timer = setTimeout(() => resolve(undefined), READ_TIMEOUT_MS);
    const parts: Uint8Array[] = [];
    for (let byteCount = 0; byteCount < JOB_BYTES;) {
      // A read error is thrown by the loop below, after the earlier lines.
      const next = await Promise.race([pendingRead, timeout]).catch(() => undefined);
      if (!next || next.done) break;
      parts.push(next.value.bytes);
      byteCount += next.value.bytes.length;
      (pendingRead = blocks.next()).catch(() => {});
    }
    clearTimeout(timer);
    return parts;
  }

  async function* readBacklog(): AsyncGenerator<BlockJob<State>> {
    for (let parts; (parts = await readAvailable()).length > 0;) {
      const bytes = concatBytes(parts, (length) => allocateShared(length, freeBuffers.pop()));
      // Garbage collection would free them too late.
      for (const { buffer } of parts) (buffer as ArrayBuffer).transfer(0);
      pool.announceWork(bytes.length * WORK_PER_BYTE);
      inFlight.push(bytes);
      yield { bytes, state: getState() };
    }
  }

  for (let next; !(next = await pendingRead).done;) {
    if (next.value.bytes.length < MIN_BACKLOG_BYTES) {
      yield next.value;
      pendingRead = blocks.next();
      continue;
    }
    for await (const prepared of pool.map(task, setup, readBacklog())) {
      const bytes = inFlight.shift()!;
      yield { bytes: copyToScratch(bytes, scratch), prepared };
      freeBuffers.push(bytes.buffer);
    }
  }
}

/** V8 copies an unaligned range of shared memory byte by byte, so a block is copied out whole. */
export function copyToScratch(bytes: Uint8Array, scratch: ScratchBuffer): Uint8Array {
  const copy = scratch.take(bytes.length);
  copy.set(bytes);
  return copy;
}

/** Returns `length` bytes of `buffer`, or of new shared memory if it is too small. */
function allocateShared(length: number, buffer: ArrayBufferLike | undefined): Uint8Array {
  if (!buffer || buffer.byteLength < length) buffer = new SharedArrayBuffer(length + JOB_BYTES);
  return new Uint8Array(buffer, 0, length);
}
