/** The worker threads that concurrent runs share. */
import { ScratchBuffer } from "../encoding/bytes.ts";
import { canStartWorker, startWorker, type WorkerThread } from "../platform/workers.ts";
import { createSharedIntegers, type Reply, type Request } from "./protocol.ts";

/** A worker with this many unread jobs is sent no more, which bounds its message queue's memory. */
const MAX_BACKLOG = 64;

export interface QueueListener {
  onReply(reply: Reply, worker: GroupWorker): void;
  /** Called when a worker has stopped, so that jobs which it claimed will get no reply. */
  onWorkerExit(worker: GroupWorker): void;
}

/** A fallback gives the right result, so only these counters show that workers are broken. */
export interface WorkerStatistics {
  startedWorkerCount: number;
  /** By task name, the jobs that workers completed. */
  workerJobCounts: Map<string, number>;
  /** Workers that failed, plus jobs that threw on a worker and then succeeded on the caller. */
  fallbackCount: number;
}

export class GroupWorker {
  readonly thread: WorkerThread;
  readonly #backlog = createSharedIntegers(1);

  constructor(thread: WorkerThread) {
    this.thread = thread;
    this.sendRequest({ type: "start", backlog: this.#backlog });
  }

  sendRequest(request: Request): void {
    if (request.type === "job") {
      if (Atomics.load(this.#backlog, 0) >= MAX_BACKLOG) return;
      Atomics.add(this.#backlog, 0, 1);
    }
    this.thread.postMessage(request);
  }
}

/** Reference-counted: workers stop with the last lease, so they never keep the process alive. */
export class WorkerGroup {
  readonly statistics: WorkerStatistics = {
    startedWorkerCount: 0,
    workerJobCounts: new Map(),
    fallbackCount: 0,
  };
  /** For the jobs of the calling thread. */
  readonly scratch: ScratchBuffer = new ScratchBuffer();
  readonly #entry: URL;
  readonly #workers = new Set<GroupWorker>();
  readonly #listeners = new Map<number, QueueListener>();
  #leaseCount = 0;
  #nextQueueId = 0;

  /** `entry` is a module that calls `serveTasks`. */
  constructor(entry: URL) {
    this.#entry = entry;
  }

  get queueCount(): number {
    return this.#listeners.size;
  }

  /** Up to `maxCount` of the running workers. */
  getWorkers(maxCount: number): GroupWorker[] {
    return [...this.#workers].slice(0, maxCount);
  }

  /** Starts workers until `workerCount` are running, if permissions allow it. */
  acquireLease(workerCount: number): Disposable {
    while (this.#workers.size < workerCount && canStartWorker(this.#entry)) this.#addWorker();
    this.#leaseCount++;
    const lease = new DisposableStack();
    lease.defer(() => {
      if (--this.#leaseCount > 0) return;
      for (const worker of this.#workers) this.#removeWorker(worker);
    });
    return lease;
  }

  /** Returns the queue's id. */
  registerQueue(listener: QueueListener): number {
    this.#listeners.set(this.#nextQueueId, listener);
    return this.#nextQueueId++;
  }

  unregisterQueue(queueId: number): void {
    this.#listeners.delete(queueId);
  }

  #addWorker(): void {
    const worker: GroupWorker = new GroupWorker(startWorker<Reply>(this.#entry, {
      onMessage: (reply) => this.#listeners.get(reply.queueId)?.onReply(reply, worker),
      onFailure: () => {
        if (!this.#workers.has(worker)) return;
        this.statistics.fallbackCount++;
        this.#removeWorker(worker);
      },
    }));
    this.#workers.add(worker);
    this.statistics.startedWorkerCount++;
  }

  #removeWorker(worker: GroupWorker): void {
    this.#workers.delete(worker);
    worker.thread[Symbol.dispose]();
    for (const listener of this.#listeners.values()) listener.onWorkerExit(worker);
  }
}
