/** The bundle's entry point. Workers load the same file, and `import.meta.main` is true in them too. */
if ("WorkerGlobalScope" in globalThis) {
  const { serveTasks } = await import("../../lib/workers/serve.ts");
  const { loadTaskTable } = await import("../../lib/formats/worker.ts");
  const { SIGNING_TASKS } = await import("../../lib/formats/behalf/write/worker.ts");
  const { RECORDING_TASKS } = await import("../../lib/formats/trace/record/worker.ts");
  // All entry points are this file, so one handler with the tasks of all replaces theirs.
  serveTasks(async () => ({ ...await loadTaskTable(), ...SIGNING_TASKS, ...RECORDING_TASKS }));
} else {
  // Deno stores V8's code cache from its event loop, which a short command would exit before reaching.
  await new Promise((resolve) => setTimeout(resolve));
  await import("../../main.ts");
}
