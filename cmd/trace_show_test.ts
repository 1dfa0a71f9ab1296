import { gzipSync } from "node:zlib";
import { deepEqual, doesNotMatch, equal, match } from "../testing/assert.ts";
import { sealcheck } from "../testing/cli.ts";
import { createTempDirectory, testdata } from "../testing/files.ts";
import { forgeBlob, forgeTrace } from "../testing/forge.ts";
import { createEventStream, runToEnd } from "../testing/recording.ts";
import { recordRun } from "../testing/traces.ts";

Deno.test("trace show lists one event a line, with hostile text escaped", async () => {
  using store = createTempDirectory();
  const data = { "\nclass=x": "\x1b[2J\u202e\x9b", text: "x".repeat(5000) };
  const { path } = await recordRun(store.path, "run", [["a\rb", data]]);
  const options = { allow: [`--allow-read=${store.path}`] };
  const listed = await sealcheck(["trace", "show", path], options);
  const json = await sealcheck(["trace", "show", "--json", path], options);
  match(listed.stdout, /^1 {2}\S+Z {2}a\\rb .*text="x+…\n2 .* run\.end .*\n$/);
  deepEqual(JSON.parse(json.stdout.split("\n")[0]).data, data);
  for (const { code, stdout } of [listed, json]) {
    equal(code, 0);
    doesNotMatch(stdout.replaceAll("\n", ""), /[\p{Cc}\p{Cf}]/u);
  }
});

Deno.test("trace show lists the valid part of a crashed run, and none of a tampered one", async () => {
  for (
    const [name, code, lines] of [["short-no-run-end", 1, 5], ["bad-merkle-root", 1, 0], [
      "none-empty",
      2,
      0,
    ]]
  ) {
    const output = await sealcheck(["trace", "show", testdata("trace", name, "trace.jsonl")]);
    deepEqual([output.code, output.stdout.split("\n").length - 1], [code, lines], name);
  }
});

Deno.test("trace show prints a conversation, and no headers", async () => {
  using store = createTempDirectory();
  const responses = [
    Response.json({ choices: [{ message: { tool_calls: [{ function: { name: "weather" } }] } }] }),
    createEventStream(["Sun", "ny."].map((content) => ({ choices: [{ delta: { content } }] }))),
  ];
  await runToEnd(store, async (run) => {
    const sendMessage = async (role, content) => {
      const body = JSON.stringify({
        model: "m-1",
        messages: [{ content: "first" }, { role, content }],
      });
      await (await run.fetch("http://127.0.0.1:1/chat", { method: "POST", body })).text();
    };
    await sendMessage("user", "Weather?");
    await run.call("tool", { name: "weather", city: "Oslo" }, () => ({ degrees: 20 }));
    await sendMessage("tool", [{ type: "text", text: "20" }]);
    await run.call("tool", "ls", () => Promise.reject(new RangeError("Denied"))).catch(() => {});
  }, { fetch: () => responses.shift() });
  const { stdout } = await sealcheck(["trace", "show", store.join("runs/run/trace.jsonl")]);
  deepEqual(
    stdout.replace(/\d+ ms/g, "N ms").split("\n").slice(0, 8).map((line) => line.slice(47)),
    [
      'POST http://127.0.0.1:1/chat model=m-1 user: "Weather?"',
      "200 N ms tool=weather",
      'tool=weather city="Oslo"',
      'N ms {"degrees":20}',
      'POST http://127.0.0.1:1/chat model=m-1 tool: "20"',
      '200 N ms "Sunny."',
      '"ls"',
      'N ms error="RangeError: Denied"',
    ],
  );
});

Deno.test("an event of too many values verifies, but is neither listed nor recorded", async () => {
  using directory = createTempDirectory();
  const array = `[${"{},".repeat(1_600_000)}{}]`;
  const reference = forgeBlob(directory, array);
  const path = directory.write(
    "trace.jsonl",
    forgeTrace([["step", { a: reference, b: reference }]]),
  );
  equal((await sealcheck([path])).code, 0);
  const shown = await sealcheck(["trace", "show", path]);
  const recorded = await sealcheck(["trace", "record", directory.join("store"), "--run", "run"], {
    allow: ["-RW"],
    stdin: `{"event":"step","data":{"a":${array},"b":${array}}}\n`,
  });
  for (const { code, stderr } of [shown, recorded]) {
    equal(code, 2);
    match(stderr, /limit of 3000000 values/);
  }
});

Deno.test("trace compact refuses a compressed trace, and trace diff names an unreadable one", async () => {
  using directory = createTempDirectory();
  const trace = forgeTrace([["step", {}]]);
  const compressed = directory.write("trace.jsonl.gz", gzipSync(trace));
  const compacted = await sealcheck(["trace", "compact", compressed, "--through", "1"], {
    allow: ["-RW"],
  });
  const compared = await sealcheck([
    "trace",
    "diff",
    compressed,
    directory.write("second.jsonl", `\ufeff${trace}`),
  ]);
  deepEqual([compacted.code, compared.code], [2, 2]);
  match(compacted.stderr, /Extract it first/);
  match(compared.stderr, /second\.jsonl": The file starts with a byte order mark/);
});
