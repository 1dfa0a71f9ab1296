import { gzipSync } from "node:zlib";
import { deepEqual, match } from "../testing/assert.ts";
import { ROOT, run, sealcheck } from "../testing/cli.ts";
import { createTempDirectory, testdata } from "../testing/files.ts";
import { createSteps, forgeTrace } from "../testing/forge.ts";

/** Runs a read-only command with this body, granted every permission. */
async function executeBody(body) {
  using directory = createTempDirectory();
  const script = directory.write(
    "command.js",
    `
    import { execute, exitWith } from "${import.meta.resolve("./_execute.ts")}";
    await exitWith(() => execute("test", { operands: "", options: {}, permissions: ["read"], async run() { ${body} } }, []));
  `,
  );
  return await run(Deno.execPath(), [
    "run",
    "-A",
    "--no-prompt",
    `--config=${ROOT}deno.json`,
    script,
  ]);
}

Deno.test("a command keeps only the permissions that it declares", async () => {
  const { stdout } = await executeBody(`
    const kinds = ["read", "write", "net", "env", "sys", "run", "ffi"];
    console.log(kinds.filter((name) => Deno.permissions.querySync({ name }).state === "granted").join());
    return 0;
  `);
  deepEqual(stdout, "read\n");
});

Deno.test("an internal error is exit 2 without a stack trace, however it is thrown", async () => {
  const forever = "await new Promise((resolve) => setTimeout(resolve, 1e6))";
  for (
    const body of [
      "null.member",
      `setTimeout(() => null.member); ${forever}`,
      `Promise.reject(new TypeError()); ${forever}`,
    ]
  ) {
    const { code, stderr } = await executeBody(body);
    deepEqual(code, 2);
    match(stderr, /^sealcheck: internal error[^\n]*TypeError[^\n]*\n$/);
  }
});

Deno.test("a command that reads one trace takes its directory, and refuses stdin", async () => {
  using directory = createTempDirectory();
  const trace = forgeTrace(createSteps(3));
  directory.write("run/trace.jsonl", trace);
  const restored = await sealcheck(["trace", "restore", directory.join("run")]);
  deepEqual([restored.code, restored.stdout], [0, trace]);
  for (const command of ["restore", "show"]) {
    match((await sealcheck(["trace", command, "-"], { stdin: trace })).stderr, /not stdin/);
  }
});

Deno.test("a file of another format or of none is exit 2, also when it is compressed", async () => {
  using directory = createTempDirectory();
  const receipts = Deno.readFileSync(testdata("behalf", "ok_basic.jsonl"));
  const outputs = await Promise.all([
    directory.write("run_1.jsonl.gz", gzipSync(receipts)),
    directory.write("notes.txt", "text\n"),
    directory.write("trace.jsonl", "text\n"),
  ].map((path) => sealcheck(["trace", "restore", path])));
  deepEqual(outputs.map(({ code }) => code), [2, 2, 1]);
});
