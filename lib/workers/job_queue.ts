/** The calling thread's side of the protocol. */
import { CAN_SHARE_MEMORY, yieldToEventLoop } from "../platform/workers.ts";
import {
  captureOutcome,
  claimJob,
  createSharedIntegers,
  markClaimable,
  type Outcome,
  type Request,
} from "./protocol.ts";
import type { JobRunner } from "./task.ts";
import type { GroupWorker, WorkerGroup } from "./worker_group.ts";
import { hasLoadedArchiveFileSystems } from "../fs/open.ts";

/** A worker needs a next job for while the calling thread runs one of its own. */
const ASSIGNMENTS_PER_WORKER = 3;

export interface JobQueueOptions<Job, Output> {
  group: WorkerGroup;
  workers: GroupWorker[];
  taskName: string;
  setup: unknown;
  /** The task as prepared on this thread. */
  runJob: JobRunner<Job, Output>;
  /** The maximum `size`. */
  capacity: number;
  signal: AbortSignal | undefined;
}

/** The jobs of one task. Outputs are taken in the order in which the jobs were added. */
export class JobQueue<Job, Output> implements Disposable {
  readonly #options: JobQueueOptions<Job, Output>;
  readonly #id: number;
  readonly #claims: Int32Array;
  readonly #jobs = new Map<number, Job>();
  readonly #outcomes = new Map<number, Outcome>();
  /** Without shared memory, how many unanswered jobs each worker has. */
  readonly #assignmentCounts = new Map<GroupWorker, number>();
  #workers: GroupWorker[];
  #addedCount = 0;
  /** All jobs before this index are claimed. */
  #nextClaimIndex = 0;
  #notify = (): void => {};

  constructor(options: JobQueueOptions<Job, Output>) {
    const { group, workers, taskName, setup, capacity } = this.#options = options;
    const jobCounts = group.statistics.workerJobCounts;
    this.#workers = workers;
    this.#claims = createSharedIntegers(capacity);
    this.#id = group.registerQueue({
      onReply: ({ outcomes }, worker) => {
        for (const [index, outcome] of outcomes) {
          this.#outcomes.set(index, outcome);
          if ("output" in outcome) jobCounts.set(taskName, (jobCounts.get(taskName) ?? 0) + 1);
        }
        if (!CAN_SHARE_MEMORY) {
          this.#assignmentCounts.set(worker, this.#assignmentCounts.get(worker)! - outcomes.size);
          this.#assignJobs();
        }
        this.#notify();
      },
      onWorkerExit: (worker) => {
        // Which jobs it had claimed is unknown, so the rest run on this thread.
        if (this.#workers.includes(worker)) this.#detachWorkers();
      },
    });
    this.#broadcast({
      type: "open",
      queueId: this.#id,
      taskName,
      setup,
      claims: this.#claims,
      mayUseArchives: hasLoadedArchiveFileSystems(),
    });
  }

  /** The number of jobs that were added and not taken. */
  get size(): number {
    return this.#jobs.size;
  }

  addJob(job: Job): void {
    const index = this.#addedCount++;
    this.#jobs.set(index, job);
    markClaimable(this.#claims, index);
    if (CAN_SHARE_MEMORY) this.#broadcast({ type: "job", queueId: this.#id, index, job });
    else this.#assignJobs();
  }

  /** Returns the oldest job's output, or throws its error. */
  async takeOutput(): Promise<Output> {
    const { group, runJob, signal } = this.#options;
    const index = this.#addedCount - this.size;
    await this.#waitForOutcome(index);
    signal?.throwIfAborted();
    const job = this.#jobs.get(index)!;
    const outcome = this.#outcomes.get(index);
    this.#jobs.delete(index);
    this.#outcomes.delete(index);
    if (outcome && "output" in outcome) return outcome.output as Output;
    const output = await runJob(job);
    if (outcome) group.statistics.fallbackCount++;
    return output;
  }

  /** Runs unclaimed jobs while it waits. Returns without an outcome if there are no workers. */
  async #waitForOutcome(index: number): Promise<void> {
    const isPending = (): boolean => !this.#outcomes.has(index) && this.#workers.length > 0;
    while (isPending()) {
      await yieldToEventLoop();
      for (const { thread } of this.#workers) thread.drainMessages();
      this.#options.signal?.throwIfAborted();
      if (!isPending()) return;
      const claimed = this.#claimNextJob();
      if (claimed === undefined) await new Promise<void>((resolve) => this.#notify = resolve);
      else {
        const outcome = await captureOutcome(this.#options.runJob, this.#jobs.get(claimed)!);
        this.#outcomes.set(claimed, outcome);
      }
    }
  }

  #claimNextJob(): number | undefined {
    while (this.#nextClaimIndex < this.#addedCount) {
      const index = this.#nextClaimIndex++;
      if (claimJob(this.#claims, index)) return index;
    }
  }

  /** Gives each unclaimed job to the worker that has the fewest. */
  #assignJobs(): void {
    for (let count = 0; count < ASSIGNMENTS_PER_WORKER; count++) {
      for (const worker of this.#workers) {
        if ((this.#assignmentCounts.get(worker) ?? 0) !== count) continue;
        const index = this.#claimNextJob();
        if (index === undefined) return;
        this.#assignmentCounts.set(worker, count + 1);
        worker.sendRequest({
          type: "assignment",
          queueId: this.#id,
          index,
          job: this.#jobs.get(index),
        });
      }
    }
  }

  #broadcast(request: Request): void {
    for (const worker of this.#workers) worker.sendRequest(request);
  }

  #detachWorkers(): void {
    this.#claims.fill(0);
    this.#broadcast({ type: "close", queueId: this.#id });
    this.#workers = [];
    this.#notify();
  }

  [Symbol.dispose](): void {
    this.#detachWorkers();
    this.#options.group.unregisterQueue(this.#id);
  }
}
