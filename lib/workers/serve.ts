/** The worker's side of the protocol. */
import { ScratchBuffer } from "../encoding/bytes.ts";
import { loadArchiveFileSystems } from "../fs/open.ts";
import { onParentPort, type Port } from "../platform/workers.ts";
import { captureOutcome, claimJob, type Reply, type Request } from "./protocol.ts";
import type { JobRunner, TaskTable } from "./task.ts";

/** In a worker, runs jobs of the tasks in the table. On any other thread, does nothing. */
export function serveTasks(loadTaskTable: () => Promise<TaskTable>): void {
  onParentPort<Request, Reply>((port) => {
    const handleRequest = createRequestHandler(port, loadTaskTable());
    // Requests are handled in order, because a job needs its queue's task to be loaded.
    let previous = Promise.resolve();
    port.onmessage = ({ data }) => previous = previous.then(() => handleRequest(data));
  });
}

function createRequestHandler(
  port: Port<Request, Reply>,
  taskTable: Promise<TaskTable>,
): (request: Request) => Promise<void> {
  const queues = new Map<number, { claims: Int32Array; runJob: JobRunner<unknown, unknown> }>();
  const scratch = new ScratchBuffer();
  let backlog: Int32Array;

  return async (request) => {
    switch (request.type) {
      case "start":
        backlog = request.backlog;
        break;
      case "open": {
        const { queueId, taskName, setup, claims } = request;
        if (request.mayUseArchives) await loadArchiveFileSystems();
        const { task } = await (await taskTable)[taskName]();
        let prepared: JobRunner<never, unknown> | undefined;
        // Preparing inside the job confines an error to this queue, and skips unused setups.
        const runJob = (job: unknown): unknown =>
          (prepared ??= task.prepare(setup as never, scratch))(job as never);
        queues.set(queueId, { claims, runJob });
        break;
      }
      case "job":
      case "assignment": {
        const { queueId, index, job } = request;
        const { claims, runJob } = queues.get(queueId)!;
        if (request.type === "job") {
          Atomics.sub(backlog, 0, 1);
          if (!claimJob(claims, index)) break;
        }
        const outcome = await captureOutcome(runJob, job);
        port.postMessage({ queueId, outcomes: new Map([[index, outcome]]) });
        break;
      }
      case "close":
        queues.delete(request.queueId);
    }
  };
}
