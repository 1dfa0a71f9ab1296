/** Runs jobs on all cores, the calling thread included, and returns their outputs in order. */
// The one upward import. It puts the workers' entry into the module graph of every export.
import { WORKER_ENTRY } from "../formats/worker.ts";
import type { ReadOnlyFileSystem } from "../fs/file_system.ts";
import { isWorthCopying } from "../fs/open.ts";
import { CAN_SHARE_MEMORY, getCoreCount, yieldToEventLoop } from "../platform/workers.ts";
import { JobQueue } from "./job_queue.ts";
import type { JobRunner, Task } from "./task.ts";
import { WorkerGroup } from "./worker_group.ts";

const MAX_DEFAULT_THREADS = 8;
/** How far a run reads ahead of its consumer. This bounds memory. */
const JOBS_PER_THREAD = 4;

/**
 * The start-up rule: workers start when the remaining work is estimated to take one thread this
 * long. A worker takes about 50 ms to start, and then has to load and compile the task.
 */
const MIN_PARALLEL_WORK_MS = 120;
/** The estimate comes from the duration of finished jobs, once they total this much. */
const MIN_SAMPLE_MS = 30;
/** Before any job has run, it comes from the announced size at this rate, for every format. */
const NOMINAL_BYTES_PER_MS = 35_000;

export const PROCESS_WORKERS: WorkerGroup = new WorkerGroup(WORKER_ENTRY);

/** Told how many of a long step's parts are done. The total of a stream is not known. */
export type ProgressListener = (done: number, total: number | undefined) => void;

/** Options for spreading work over threads. */
export interface PoolOptions {
  /** The most threads to use, the calling one included. Default: one a core, up to 8. */
  threads?: number;
  /** Told how far a long step has come. */
  onProgress?: ProgressListener;
  /** Stops the work between two jobs. The call then rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** A job that a worker may run while the calling thread continues. */
export interface SubmittedJob<Output> extends Disposable {
  /** Runs the job on the calling thread if no worker has claimed it. */
  takeOutput(): Promise<Output>;
}

/** Not a closure: each new generator function leaves objects that only a full collection frees. */
async function* iterateAsync<T>(items: Iterable<T> | AsyncIterable<T>): AsyncGenerator<T> {
  yield* items;
}

/** One run's handle on the workers of the process. Creating one starts nothing. */
export class WorkerPool implements Disposable {
  /** Also for long steps that are not jobs. */
  readonly onProgress: ProgressListener | undefined;
  readonly signal: AbortSignal | undefined;
  readonly #group: WorkerGroup;
  #threadCount: number;
  #announcedByteCount = 0;
  #lease: Disposable | undefined;

  constructor({ threads, onProgress, signal }: PoolOptions = {}, group = PROCESS_WORKERS) {
    this.#threadCount = Math.max(
      1,
      Math.floor(threads ?? Math.min(getCoreCount(), MAX_DEFAULT_THREADS)) || 1,
    );
    this.onProgress = onProgress;
    this.signal = signal;
    this.#group = group;
  }

  /** The pool for jobs that read `fileSystems`: this one, or one that has only the calling thread. */
  selectPool(fileSystems: Iterable<ReadOnlyFileSystem>): WorkerPool {
    const isShareable = CAN_SHARE_MEMORY ||
      new Set(fileSystems).values().every(({ descriptor }) => isWorthCopying(descriptor));
    const { onProgress, signal } = this;
    return isShareable ? this : new WorkerPool({ threads: 1, onProgress, signal }, this.#group);
  }

  /** Adds `byteCount` to the input that jobs will read, so that workers can start before them. */
  announceWork(byteCount: number): void {
    this.#announcedByteCount += byteCount;
    this.#startWorkersIfNeeded(this.#announcedByteCount / NOMINAL_BYTES_PER_MS);
  }

  submit<Setup, Job, Output>(
    task: Task<Setup, Job, Output>,
    setup: Setup,
    job: Job,
  ): SubmittedJob<Output> {
    const queue = this.#openQueue(task.name, setup, task.prepare(setup, this.#group.scratch), 1);
    queue.addJob(job);
    return queue;
  }

  /** Yields each job's output in order. An error of a job or of `jobs` is thrown in that order too. */
  async *map<Setup, Job, Output>(
    task: Task<Setup, Job, Output>,
    setup: Setup,
    jobs: Iterable<Job> | AsyncIterable<Job>,
    total: number | undefined = Array.isArray(jobs) ? jobs.length : undefined,
  ): AsyncGenerator<Output> {
    const runJob = task.prepare(setup, this.#group.scratch);
    const source = iterateAsync(jobs);
    let doneCount = 0;
    try {
      // A single job is not worth loading the task in the workers.
      for (let elapsedMs = 0; !this.#hasWorkers() || (total ?? Infinity) - doneCount < 2;) {
        // Otherwise the timer or event that aborts the signal would wait for the last job.
        if (this.signal) await yieldToEventLoop();
        this.signal?.throwIfAborted();
        const next = await source.next();
        if (next.done) return;
        const startMs = performance.now();
        const output = await runJob(next.value);
        elapsedMs += performance.now() - startMs;
        doneCount++;
        this.onProgress?.(doneCount, total);
        yield output;
        // The rest of a stream is assumed to be as long as the part that was read.
        const remainingCount = total === undefined ? doneCount : total - doneCount;
        if (elapsedMs >= MIN_SAMPLE_MS && remainingCount > 1) {
          this.#startWorkersIfNeeded(elapsedMs / doneCount * remainingCount);
        }
      }
      for await (const output of this.#mapInParallel(task.name, setup, runJob, source)) {
        doneCount++;
        this.onProgress?.(doneCount, total);
        yield output;
      }
    } finally {
      await source.return(undefined);
    }
  }

  async *#mapInParallel<Job, Output>(
    taskName: string,
    setup: unknown,
    runJob: JobRunner<Job, Output>,
    source: AsyncIterator<Job>,
  ): AsyncGenerator<Output> {
    const capacity = this.#threadCount * JOBS_PER_THREAD;
    using queue = this.#openQueue(taskName, setup, runJob, capacity);
    let sourceFailure: { error: unknown } | undefined;
    while (true) {
      // Concurrent queues divide twice the capacity among them, which bounds their total memory.
      const maxSize = Math.min(capacity, 2 * capacity / this.#group.queueCount);
      while (queue.size < maxSize) {
        const next = await source.next().catch((error) => void (sourceFailure = { error }));
        if (!next || next.done) break;
        queue.addJob(next.value);
      }
      if (queue.size === 0) break;
      yield await queue.takeOutput();
    }
    if (sourceFailure) throw sourceFailure.error;
  }

  #startWorkersIfNeeded(estimatedMs: number): void {
    if (estimatedMs < MIN_PARALLEL_WORK_MS || this.#threadCount === 1) return;
    this.#lease ??= this.#group.acquireLease(this.#threadCount - 1);
  }

  #hasWorkers(): boolean {
    return !!this.#lease && this.#group.getWorkers(this.#threadCount - 1).length > 0;
  }

  #openQueue<Job, Output>(
    taskName: string,
    setup: unknown,
    runJob: JobRunner<Job, Output>,
    capacity: number,
  ): JobQueue<Job, Output> {
    const [group, signal] = [this.#group, this.signal];
    const workers = group.getWorkers(this.#lease ? this.#threadCount - 1 : 0);
    return new JobQueue({ group, workers, taskName, setup, runJob, capacity, signal });
  }

  /** Releases the workers. Later jobs run on the calling thread. */
  [Symbol.dispose](): void {
    this.#threadCount = 1;
    this.#lease?.[Symbol.dispose]();
  }
}
