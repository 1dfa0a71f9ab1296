import { deepEqual, equal } from "../../testing/assert.ts";
import { ROOT } from "../../testing/cli.ts";
import { testdata } from "../../testing/files.ts";
import { loadModuleGraph } from "../../testing/graph.ts";
import { verify } from "../../mod.ts";
import { PROCESS_WORKERS } from "../workers/pool.ts";
import { SIGNING_TASKS } from "./behalf/write/worker.ts";
import { loadTaskTable } from "./worker.ts";
import { RECORDING_TASKS } from "./trace/record/worker.ts";

Deno.test("the task tables have every exported task, under the task's own name", async () => {
  const table = { ...await loadTaskTable(), ...SIGNING_TASKS, ...RECORDING_TASKS };
  const exportedNames = [];
  for (const file of (await loadModuleGraph("main.ts")).keys()) {
    if (!/^export const task\b/m.test(Deno.readTextFileSync(ROOT + file))) continue;
    const { task } = await import(`../../${file}`);
    equal((await table[task.name]?.())?.task, task, file);
    exportedNames.push(task.name);
  }
  deepEqual(exportedNames.sort(), Object.keys(table).sort());
});

Deno.test("verify() starts no worker for small evidence", async () => {
  const { results } = await verify(testdata("evidence"), { threads: 3 });
  deepEqual([results.length, PROCESS_WORKERS.statistics.startedWorkerCount], [5, 0]);
});
