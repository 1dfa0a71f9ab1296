import * as fc from "fast-check";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { verify } from "../mod.ts";
import { deepEqual, equal, match, ok } from "../testing/assert.ts";
import { canRun, getDenoArguments, run, sealcheck } from "../testing/cli.ts";
import { createTempDirectory } from "../testing/files.ts";
import { getPropertyOptions } from "../testing/property.ts";
import { readFilesRecursively, WRITE } from "../testing/traces.ts";
import { readEvents } from "../lib/formats/trace/mod.ts";
import { Recorder } from "../lib/formats/trace/record/mod.ts";
import { redactEventData } from "../lib/formats/trace/record/event_data.ts";
import { RunWriter } from "../lib/formats/trace/record/run_writer.ts";
import { Redactor } from "../lib/formats/trace/redact/redactor.ts";

const END = '{"event":"run.end"}\n';
const formatLine = (data) => `${JSON.stringify({ event: "step", data })}\n`;
const getArguments = (store, id = "run") => ["trace", "record", store.path, "--run", id];
const runRecord = (store, stdin, id) => sealcheck(getArguments(store, id), { ...WRITE, stdin });
const getTracePath = (store) => store.join("runs", "run", "trace.jsonl");
const getVerdict = async (path) => (await verify(path)).results[0].verdict;
const getFileSize = (path) => existsSync(path) ? Deno.statSync(path).size : 0;

function spawnRecorder(store) {
  const args = getDenoArguments(getArguments(store), WRITE);
  return new Deno.Command(Deno.execPath(), { args, stdin: "piped", stdout: "null", stderr: "null" })
    .spawn();
}

Deno.test("trace record keeps numbers exact, and needs permission for its store alone", async () => {
  using directory = createTempDirectory();
  const store = { path: directory.join("new store") };
  const data = '{"z": 1.0, "a": 123456789012345678901234567890, "e": 1E-7, "n": -0.0, "i": -0}';
  const stdin = `\ufeff{"event": "step", "data": ${data}, "ts": 1.50}\r\n\r\n${
    formatLine({ text: "x".repeat(5000) })
  }${END.trim()}`;
  const allow = [`--allow-read=${store.path}`, `--allow-write=${store.path}`];
  const { code, stdout, stderr } = await sealcheck(getArguments(store), { allow, stdin });
  deepEqual([code, stderr], [0, ""]);
  const root = /merkle root +(\S+)/.exec(stdout)[1];
  equal((await verify(store.path, { root })).verdict, "verified");
  match(
    readFilesRecursively(store.path)["runs/run/trace.jsonl"],
    /^{"data":{"a":123456789012345678901234567890,"e":1e-07,"i":0,"n":-0\.0,"z":1\.0}.*"ts":1\.5,/,
  );
});

Deno.test("trace record leaves a run incomplete at the end of its input, and resumes it", async () => {
  using store = createTempDirectory();
  equal((await runRecord(store, "")).code, 2);
  ok(!existsSync(getTracePath(store)));
  equal((await runRecord(store, formatLine({ n: 1 }))).code, 1);
  equal(await getVerdict(getTracePath(store)), "incomplete");

  Deno.writeTextFileSync(getTracePath(store), '{"data":{"n"', { append: true });
  const resumed = await runRecord(store, END + formatLine({ n: 3 }));
  match(
    resumed.stderr,
    /kept in .*trace\.jsonl\.torn-\w+\nresuming .* after event 1\n.*line 2: The run has ended/,
  );
  equal(resumed.code, 2);
  const ended = readFilesRecursively(store.path);
  equal((await runRecord(store, END)).code, 2);
  deepEqual(readFilesRecursively(store.path), ended);
  equal(await getVerdict(getTracePath(store)), "verified");
});

Deno.test("trace record refuses a bad line by its number, and keeps the lines before it", async () => {
  using store = createTempDirectory();
  const cases = [
    ['{"event":"a","data":{"x":NaN}}\n', /no NaN/],
    ['{"event":"a","data":{"x":1e400}}\n', /out of range/],
    ['{"event":"a","data":{"x":"\\ud800"}}\n', /lone surrogate/],
    ['{"event":"a","data":{"x":1,"x":2}}\n', /appears twice/],
    ['{"event":"a","note":1}\n', /"note" would not be recorded/],
    ['{"event":"a","data":null}\n', /must be an object/],
    ['{"event":"run.end","data":{"sta', /stops part-way/],
  ];
  await Promise.all(cases.map(async ([bad, message], id) => {
    const { code, stderr } = await runRecord(
      store,
      formatLine({}) + bad + (bad.endsWith("\n") ? END : ""),
      `${id}`,
    );
    equal(code, 2);
    match(stderr, /^sealcheck: line 2: /);
    match(stderr, message);
    const [{ verdict, anchor }] = (await verify(store.join("runs", `${id}`))).results;
    deepEqual([verdict, anchor.count], ["incomplete", 1]);
  }));
});

Deno.test("trace record writes each event as it arrives", async () => {
  using store = createTempDirectory();
  const child = spawnRecorder(store);
  await child.stdin.getWriter().write(new TextEncoder().encode(formatLine({})));
  while (getFileSize(getTracePath(store)) === 0) await sleep(5);
  match((await runRecord(store, END)).stderr, /Another writer/);
  child.kill("SIGKILL");
  await child.status;
  match((await runRecord(store, END)).stdout, /2 events recorded/);
});

Deno.test("trace record leaves a valid prefix when it is killed at random points", async () => {
  using store = createTempDirectory();
  const path = getTracePath(store);
  let count = 0;
  // Each round verifies all before it, so fuzzing gives other delays but no more of them.
  for (const delay of await fc.sample(fc.nat(40), { ...getPropertyOptions(8), numRuns: 8 })) {
    let next = count;
    const input = new ReadableStream({
      pull(controller) {
        const lines = Array.from(
          { length: 20 },
          () => formatLine({ n: ++next, text: `${next}`.padEnd(next % 9 ? 900 : 5000) }),
        );
        controller.enqueue(new TextEncoder().encode(lines.join("")));
      },
    });
    const [child, before] = [spawnRecorder(store), getFileSize(path)];
    const stdinWritten = input.pipeTo(child.stdin).catch(() => {});
    while (getFileSize(path) <= before) await sleep(2);
    await sleep(delay);
    child.kill("SIGKILL");
    await Promise.all([child.status, stdinWritten]);
    const [{ verdict, anchor }] = (await verify(path)).results;
    equal(verdict, "incomplete");
    ok(anchor.count >= count);
    count = anchor.count;
  }
  await (await Recorder.open(store.path, "run")).end();
  const events = await Array.fromAsync(readEvents(path));
  equal(events.length, count + 1);
  ok(events.slice(0, -1).every(({ seq, data }) => data.n === seq));
  deepEqual(
    Object.keys(readFilesRecursively(store.path)).filter((name) => name.endsWith(".tmp")),
    [],
  );
});

Deno.test("trace record never forks a run that several processes race for", async () => {
  using store = createTempDirectory();
  const createInput = (writer) =>
    Array.from(
      { length: 600 },
      (_, n) => formatLine({ writer, text: `${n}`.padEnd(n % 20 ? 9 : 5000) }),
    )
      .join("");
  const others = ["a", "b"].map((id) => runRecord(store, createInput(id) + END, id));
  const outputs = await Promise.all(
    [0, 1, 2, 3].map((writer) => runRecord(store, createInput(writer))),
  );
  for (const { code, stderr } of outputs) {
    ok(code === 1 || code === 2 && /Another writer/.test(stderr), stderr);
  }
  deepEqual((await Promise.all(others)).map(({ code }) => code), [0, 0]);
  await (await Recorder.open(store.path, "run")).end();

  equal((await verify(store.path)).verdict, "verified");
  const writers =
    (await Array.fromAsync(readEvents(getTracePath(store)), ({ data }) => data.writer))
      .slice(0, -1);
  equal(writers.length, 600 * outputs.filter(({ code }) => code === 1).length);
  ok(writers.every((writer, at) => writer === writers[at - at % 600]));
});

Deno.test("trace record reports a write that finds no room, and the run can go on", {
  ignore: Deno.build.os === "windows",
}, async () => {
  using store = createTempDirectory();
  await runRecord(store, formatLine({}));
  const limited = ["-c", 'trap "" XFSZ; ulimit -f 64; exec "$@"', "sh", Deno.execPath()];
  for (
    const stdin of [
      formatLine({ text: "x".repeat(4000) }).repeat(50),
      formatLine({ text: "x".repeat(200_000) }),
    ]
  ) {
    const { code, stderr } = await run("sh", [
      ...limited,
      ...getDenoArguments(getArguments(store), WRITE),
    ], { stdin });
    equal(code, 2);
    match(stderr, /Cannot write .*: File too large.*\nhint: .*can be resumed/);
    deepEqual((await verify(getTracePath(store))).results[0].findings.map((found) => found.class), [
      "TraceExhausted",
    ]);
  }
  equal((await runRecord(store, END)).code, 0);
});

Deno.test("trace record syncs a blob and its directory before it writes the event", {
  ignore: !canRun("strace", "-o", "/dev/null", "true"),
}, async () => {
  using store = createTempDirectory();
  const log = store.join("calls.txt");
  const strace = ["-fy", "-o", log, "-e", "trace=write,fsync,fdatasync,/^rename", Deno.execPath()];
  const stdin = formatLine({ text: "x".repeat(5000) }) + END;
  await run("strace", [...strace, ...getDenoArguments(getArguments(store), WRITE)], { stdin });
  const order = [
    /fsync\(.*\.tmp>/,
    /rename.*blobs/,
    /fsync\(.*blobs\/..>/,
    /write\(.*trace\.jsonl>/,
    /fdatasync\(.*trace\.jsonl>/,
  ]
    .map((call) => Deno.readTextFileSync(log).search(call));
  ok(order.every((at, step) => at > (order[step - 1] ?? -1)), `${order}`);
});

Deno.test("trace record can be resumed after dying in each of its changes to the disk", async () => {
  const stdin = formatLine({ text: "x".repeat(5000) }) + formatLine({ text: "注文" }) + END;
  let tornLines = 0;
  for (let step = 1, code; code !== 0; step++) {
    using store = createTempDirectory();
    const allow = [
      ...WRITE.allow,
      `--preload=${import.meta.resolve("../testing/crash.ts")}?step=${step}`,
    ];
    ({ code } = await sealcheck(getArguments(store), { allow, stdin }));
    ok(code === 0 || code === 137);
    if (
      getFileSize(getTracePath(store)) === 0 ||
      await getVerdict(getTracePath(store)) === "incomplete"
    ) {
      using resumed = await Recorder.open(store.path, "run");
      if (resumed.tornLine) tornLines++;
      await resumed.end();
    }
    equal((await verify(store.path)).verdict, "verified", `step ${step}`);
  }
  equal(tornLines, 1);
});

Deno.test("trace record writes the same files from a backlog on workers as one event at a time", async () => {
  using directory = createTempDirectory();
  const secret = (index) => `Zq81hTk29vLmXw7Rb4-${Math.floor(index / 7000)}`;
  const events = Array.from({ length: 20_000 }, (_, index) => ({
    // Only the secret that an earlier event named shows what `note` is.
    ...index % 7000 === 0 && { password: secret(index) },
    note: `use ${secret(index)} ${"né ".repeat(index % 500 === 0 ? 2000 : 50)}`,
  }));
  const lines = events.map((data, ts) => JSON.stringify({ event: "step", data, ts }));
  const stdin = `${lines.join("\r\n\n")}\n{"event": "snapshot"}\n`;
  const { code, stderr } = await runRecord({ path: directory.join("actual") }, stdin);
  equal(code, 2);
  match(stderr, /line 40000.*"snapshot" is reserved/);

  const redactor = new Redactor();
  {
    using writer = await RunWriter.open(directory.join("expected"), "run", {});
    events.forEach((data, ts) => writer.stage("step", redactEventData(data, redactor), ts));
  }
  const actual = readFilesRecursively(directory.join("actual"));
  deepEqual(actual, readFilesRecursively(directory.join("expected")));
  ok(!Object.values(actual).some((text) => text.includes("Zq81")));
});
