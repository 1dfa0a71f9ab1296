/**
 * The messages between a `JobQueue` and the workers.
 *
 * Every job is sent to every worker, and runs on the thread that first claims it in shared memory,
 * which may be the sender. So no job waits for a worker that is still starting or busy.
 * Without shared memory, the sender claims a few jobs ahead for each worker, and assigns them.
 */
import type { JobRunner } from "./task.ts";

export type Request =
  /** The first request. The worker decrements `backlog` for each job that it dequeues. */
  | { type: "start"; backlog: Int32Array }
  | {
    type: "open";
    queueId: number;
    taskName: string;
    setup: unknown;
    claims: Int32Array;
    /** Whether `setup` or a job may name a file in an archive, which a task opens synchronously. */
    mayUseArchives: boolean;
  }
  | { type: "job" | "assignment"; queueId: number; index: number; job: unknown }
  | { type: "close"; queueId: number };

/** `output` is absent if the job threw. */
export interface Outcome {
  output?: unknown;
}

export interface Reply {
  queueId: number;
  /** By job index. Deno traverses every member and byte of a polled message, but not a `Map`. */
  outcomes: Map<number, Outcome>;
}

export function createSharedIntegers(length: number): Int32Array {
  return new Int32Array(new SharedArrayBuffer(length * Int32Array.BYTES_PER_ELEMENT));
}

/** `claims` is a ring buffer whose slots hold the index plus 1 of an unclaimed job, or 0. */
export function markClaimable(claims: Int32Array, index: number): void {
  Atomics.store(claims, index % claims.length, index + 1);
}

/** Returns true on at most one thread for each `index`. */
export function claimJob(claims: Int32Array, index: number): boolean {
  return Atomics.compareExchange(claims, index % claims.length, index + 1, 0) === index + 1;
}

/** The error is discarded, because cloning would lose its class. `JobQueue` reruns the job. */
export async function captureOutcome<Job>(
  runJob: JobRunner<Job, unknown>,
  job: Job,
): Promise<Outcome> {
  try {
    return { output: await runJob(job) };
  } catch {
    return {};
  }
}
