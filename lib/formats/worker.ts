/**
 * The entry point of worker threads. The main thread imports it only for its URL, which packaging
 * changes, so everything else is imported lazily.
 */
import { serveTasks } from "../workers/serve.ts";
import type { TaskTable } from "../workers/task.ts";

export const WORKER_ENTRY: URL = new URL(import.meta.url);

/** Every task that a worker can run: the run's own, and those that the formats declare. */
export async function loadTaskTable(): Promise<TaskTable> {
  // Every task hashes, and a worker may be started well before its first job.
  const [{ FORMATS }] = await Promise.all([import("./mod.ts"), import("../crypto/hash.ts")]);
  const runTasks: TaskTable = { "verify/targets": () => import("../verify/verify_target.ts") };
  return Object.assign(runTasks, ...FORMATS.map(({ tasks }) => tasks));
}

serveTasks(loadTaskTable);
