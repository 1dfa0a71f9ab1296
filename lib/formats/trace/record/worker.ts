/** The entry point of the recording workers, which keeps the writers out of the verifier's graph. */
import { serveTasks } from "../../../workers/serve.ts";
import type { TaskTable } from "../../../workers/task.ts";
// A worker's dynamic import would wait for the main thread, which is busy by then.
import { task } from "./prepare_block.ts";

export const RECORDING_WORKER_ENTRY: URL = new URL(import.meta.url);

export const RECORDING_TASKS: TaskTable = { "trace/prepare": () => Promise.resolve({ task }) };

serveTasks(() => Promise.resolve(RECORDING_TASKS));
