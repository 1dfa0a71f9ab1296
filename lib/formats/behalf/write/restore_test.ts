import * as fc from "fast-check";
import { generateKeyPairSync } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { ExportWriter, parseSigningKey } from "./mod.ts";
import { verify } from "../../../../mod.ts";
import { deepEqual, equal, match, ok, throws } from "../../../../testing/assert.ts";
import { getDenoArguments, run, sealcheck } from "../../../../testing/cli.ts";
import { createTempDirectory, testdata } from "../../../../testing/files.ts";
import { getPropertyOptions } from "../../../../testing/property.ts";

const pems = [0, 1].map(() =>
  generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" })
);
const [key, otherKey] = pems.map(parseSigningKey);
const OPTIONS = { origin: "example.org/run", keys: [key] };
const RECEIPTS = Array.from({ length: 6 }, (_, index) => `{"receipt_id":"r-${index}"}`);

const readText = (path) => readFileSync(path, "utf8");
const joinLines = (lines) => lines.map((line) => `${line}\n`).join("");

function writeExport(path, receipts, options = {}, { finish = true } = {}) {
  using writer = new ExportWriter(path, { ...OPTIONS, ...options });
  for (const receipt of receipts) writer.add(receipt);
  if (finish) writer.finish();
  return readText(finish ? path : writer.partialPath);
}

/** Ed25519 is deterministic, so any way of writing `receipts` must give these bytes. */
function getExpectedExport(receipts, options) {
  using directory = createTempDirectory();
  return writeExport(directory.join("run.jsonl"), receipts, options);
}

function createFixture() {
  const directory = createTempDirectory();
  const path = directory.join("run.jsonl");
  const keyPath = directory.write("key.pem", pems[0]);
  const args = ["behalf", "write", "--key", keyPath, "--origin", OPTIONS.origin, "-o", path];
  return {
    ...directory,
    output: path,
    partial: `${path}.partial`,
    args,
    runWriter: (lines, options = [], denoOptions = []) =>
      sealcheck([...args, ...options], { allow: ["-RW", ...denoOptions], stdin: joinLines(lines) }),
    assertComplete(receipts) {
      equal(readText(path), getExpectedExport(receipts));
      deepEqual(readdirSync(directory.path).sort(), ["key.pem", "run.jsonl"]);
    },
  };
}

async function waitForReceipt({ partial }, id) {
  for (let attempt = 0; attempt < 3000; attempt++) {
    if (existsSync(partial) && new RegExp(`"${id}".*\\n`).test(readText(partial))) return;
    await setTimeout(10);
  }
}

Deno.test("behalf write keeps accepted receipts after SIGKILL, and excludes a second writer", async () => {
  using fixture = createFixture();
  await using child = new Deno.Command(Deno.execPath(), {
    args: getDenoArguments(fixture.args, { allow: ["-RW"] }),
    stdin: "piped",
  }).spawn();
  const stdin = child.stdin.getWriter();
  await stdin.write(new TextEncoder().encode(joinLines(RECEIPTS.slice(0, 3))));
  await waitForReceipt(fixture, "r-2");
  throws(() => new ExportWriter(fixture.output, OPTIONS), /Another writer/);
  child.kill("SIGKILL");
  await child.status;
  await stdin.close();
  ok(!existsSync(fixture.output));

  match((await fixture.runWriter(RECEIPTS.slice(3))).stderr, /resuming .* after 3 receipts/);
  fixture.assertComplete(RECEIPTS);
});

Deno.test("behalf write --append can be repeated after a crash in each of its disk operations", async () => {
  const [before, after] = [1, 2].map((count) => getExpectedExport(RECEIPTS.slice(0, count)));
  let step = 1;
  for (;; step++) {
    using fixture = createFixture();
    fixture.write("run.jsonl", before);
    const crash = `--preload=${import.meta.resolve("../../../../testing/crash.ts")}?step=${step}`;
    const { code } = await fixture.runWriter([RECEIPTS[1]], ["--append"], [crash]);
    ok([before, after].includes(readText(fixture.output)));
    writeExport(fixture.output, [RECEIPTS[1]], { append: true });
    fixture.assertComplete(RECEIPTS.slice(0, 2));
    if (code === 0) break;
    equal(code, 137);
  }
  ok(step > 5);
});

Deno.test("appending skips a repeated batch, and keeps equal receipts that have no receipt_id", () => {
  using fixture = createFixture();
  const append = (receipts, options) =>
    writeExport(fixture.output, receipts, { append: true }, options);
  append(RECEIPTS.slice(0, 3));
  append(RECEIPTS.slice(1, 4), { finish: false });
  append(RECEIPTS.slice(1));
  fixture.assertComplete(RECEIPTS);
  throws(() => append([RECEIPTS[1], "{}"]), /repeats 1 receipt of .*run.jsonl", then differs/);
  append(["{}"]);
  append(["{}"]);
  fixture.assertComplete([...RECEIPTS, "{}", "{}"]);
});

Deno.test("resuming skips the stored receipts, from whichever one the input starts", () => {
  for (const baseCount of [0, 2]) {
    for (let start = 0; start <= 4; start++) {
      using fixture = createFixture();
      const options = { append: baseCount > 0 };
      if (baseCount > 0) writeExport(fixture.output, RECEIPTS.slice(0, baseCount));
      writeExport(fixture.output, RECEIPTS.slice(baseCount, 4), options, { finish: false });
      writeExport(fixture.output, RECEIPTS.slice(start), options);
      fixture.assertComplete(RECEIPTS);
    }
  }
});

Deno.test("ExportWriter resumes a partial file that ends at any byte, from either kind of input", () => {
  // The long receipt spans several read blocks.
  const receipts = RECEIPTS.with(4, `{"text":"${"ü".repeat(300_000)}"}`);
  const expected = Buffer.from(getExpectedExport(receipts));
  const offsets = fc.oneof(
    fc.nat(2000),
    fc.nat(expected.length),
    fc.nat(900).map((distance) => expected.length - distance),
  );
  const property = fc.property(offsets, fc.boolean(), (offset, repeatsInput) => {
    using fixture = createFixture();
    const content = expected.subarray(0, offset);
    fixture.write("run.jsonl.partial", content);
    using writer = new ExportWriter(fixture.output, OPTIONS);
    equal(writer.resumedCount, content.toString().match(/"leaf_hash":"\w+"\}\n/g)?.length ?? 0);
    for (let index = repeatsInput ? 0 : writer.count; index < receipts.length; index++) {
      equal(writer.add(receipts[index]), index);
    }
    writer.finish();
    ok(readFileSync(fixture.output).equals(expected));
  });
  fc.assert(property, getPropertyOptions(40));
});

Deno.test("behalf write keeps the receipts before a bad line, and refuses an edited input", async () => {
  using fixture = createFixture();
  const refused = await fixture.runWriter(RECEIPTS.with(3, '{"a":1,}'));
  equal(refused.code, 2);
  match(refused.stderr, /3 receipts kept in .*\n.*line 4: Malformed JSON at byte 8/);
  const kept = readText(fixture.partial);

  match(
    (await fixture.runWriter(RECEIPTS.with(1, "{}"))).stderr,
    /line 2: .*differs from receipt 1/,
  );
  match((await fixture.runWriter([])).stderr, /--allow-empty to finish/);
  deepEqual([readText(fixture.partial), existsSync(fixture.output)], [kept, false]);
  match((await fixture.runWriter(RECEIPTS, ["--sync"])).stderr, /skipped 3 lines/);
  fixture.assertComplete(RECEIPTS);
});

Deno.test("behalf write holds back nothing of a backlog, before a wait or a bad line", async () => {
  using fixture = createFixture();
  const receipts = Array.from(
    { length: 3000 },
    (_, index) => `{"receipt_id":"r-${index}","text":"${"x".repeat(3000)}"}`,
  );
  await using child = new Deno.Command(Deno.execPath(), {
    args: getDenoArguments(fixture.args, { allow: ["-RW"] }),
    stdin: "piped",
  }).spawn();
  const stdin = child.stdin.getWriter();
  await stdin.write(new TextEncoder().encode(joinLines(receipts.slice(0, 2000))));
  await waitForReceipt(fixture, "r-1999");
  child.kill("SIGKILL");
  await child.status;
  await stdin.close();

  const { stderr } = await fixture.runWriter(receipts.with(2900, '{"a":1,}'));
  match(
    stderr,
    /after 2000 receipts\n.*2900 receipts kept in .*\n.*line 2901: Malformed JSON at byte 8/,
  );
  equal((await fixture.runWriter(receipts.slice(2900))).code, 0);
  fixture.assertComplete(receipts);
});

Deno.test("behalf write --end-marker finishes only if the marker is the last line", async () => {
  using fixture = createFixture();
  const options = ["--end-marker", "END"];
  for (const lines of [RECEIPTS.slice(0, 2), [RECEIPTS[2], "END", RECEIPTS[3]]]) {
    const { code, stderr } = await fixture.runWriter(lines, options);
    deepEqual([code, existsSync(fixture.output)], [2, false]);
    match(stderr, /end marker/);
  }
  equal((await fixture.runWriter(["END\r"], options)).code, 0);
  fixture.assertComplete(RECEIPTS.slice(0, 3));
});

Deno.test("ExportWriter leaves a modified or foreign partial file unchanged", () => {
  using fixture = createFixture();
  const kept = writeExport(fixture.output, RECEIPTS, {}, { finish: false });
  for (
    const [content, options, message] of [
      [kept.replace("r-2", "r-9"), {}, /at line 4: Receipt 2 does not verify/],
      [kept.replace(/.*"r-2".*\n/, ""), {}, /Receipt 2 does not verify/],
      [`${kept}\0\0\0\n`, {}, /at line 8/],
      [kept, { origin: "other", force: true }, /another origin/],
      [kept, { keys: [otherKey] }, /another origin, keys/],
      ["unrelated", {}, /another origin/],
    ]
  ) {
    fixture.write("run.jsonl.partial", content);
    throws(() => new ExportWriter(fixture.output, { ...OPTIONS, ...options }), message);
    equal(readText(fixture.partial), content);
  }
});

Deno.test("ExportWriter keeps its receipts, without a head, if the output appears meanwhile", () => {
  using fixture = createFixture();
  using writer = new ExportWriter(fixture.output, OPTIONS);
  writer.add(RECEIPTS[0]);
  fixture.write("run.jsonl", "unrelated");
  throws(() => writer.finish(), /already exists/);
  ok(!readText(fixture.partial).includes('"head"'));
  writeExport(fixture.output, [], { force: true });
  fixture.assertComplete(RECEIPTS.slice(0, 1));
});

Deno.test("appending keeps pins, the head's signer, the file mode and a symbolic link", {
  ignore: Deno.build.os === "windows",
}, async () => {
  using fixture = createFixture();
  writeExport(fixture.output, RECEIPTS.slice(0, 2), { keys: [key, otherKey], append: true });
  const policy = fixture.write("policy.jsonc", (await sealcheck(["pin", fixture.output])).stdout);
  Deno.chmodSync(fixture.output, 0o600);
  Deno.symlinkSync(fixture.output, fixture.join("link"));

  using writer = new ExportWriter(fixture.join("link"), {
    ...OPTIONS,
    keys: [otherKey, key],
    append: true,
  });
  equal(writer.add(RECEIPTS[2], key.thumbprint), 2);
  equal(writer.finish().headSigner, key.thumbprint);
  const [{ verdict, anchor }] = (await verify(fixture.output, { policy })).results;
  deepEqual([verdict, anchor.count], ["verified", 3]);
  equal(Deno.statSync(fixture.output).mode & 0o777, 0o600);
});

Deno.test("appending adds the tokens that new receipts need", async () => {
  using fixture = createFixture();
  const [header, leaf] = readText(testdata("behalf", "delegation_ok.jsonl")).split("\n", 2)
    .map((line) => JSON.parse(line));
  writeExport(fixture.output, [RECEIPTS[0]]);
  const tokens = Object.values(header.tokens);
  equal(
    writeExport(fixture.output, [leaf.payload], { tokens, append: true }),
    getExpectedExport([RECEIPTS[0], leaf.payload], { tokens }),
  );
  ok((await verify(fixture.output)).results[0].anchor.proofs > 0);
});

Deno.test("appending refuses an export that does not verify, or that another key signed", () => {
  using fixture = createFixture();
  const intact = getExpectedExport(RECEIPTS);
  const lines = intact.trimEnd().split("\n");
  const forgedHead = getExpectedExport(RECEIPTS, { keys: [otherKey, key] });
  const otherHead = getExpectedExport(RECEIPTS.toReversed()).trimEnd().split("\n").at(-1);
  for (
    const [content, options, message] of [
      ["", {}, /head line is missing/],
      [joinLines(lines.slice(1)), {}, /not a header/],
      [joinLines(lines.slice(0, -1)), {}, /head line is missing/],
      [joinLines(lines.toSpliced(-2, 1)), {}, /head does not verify/],
      [joinLines(lines.with(-1, otherHead)), {}, /head does not verify/],
      [intact.replace('"head":{', '"head":{ '), {}, /head does not verify/],
      [joinLines([...lines, lines[1]]), {}, /follows the head/],
      [intact.replace("r-2", "r-9"), {}, /Receipt 2 does not verify/],
      [forgedHead, {}, /which was not given/],
      [intact, { origin: "other" }, /origin of/],
      [intact, { keys: [key, otherKey] }, /not in the header/],
      [intact, { force: true }, /choose one/],
    ]
  ) {
    fixture.write("run.jsonl", content);
    throws(() => writeExport(fixture.output, ["{}"], { append: true, ...options }), message);
    deepEqual([readText(fixture.output), readdirSync(fixture.path).length], [content, 2]);
  }
});

Deno.test("ExportWriter writes each receipt in add, or if buffered in flush and on disposal", () => {
  for (const buffered of [false, true]) {
    using fixture = createFixture();
    const countReceipts = () => readText(fixture.partial).split("receipt_id").length - 1;
    using writer = new ExportWriter(fixture.output, { ...OPTIONS, buffered });
    writer.add(RECEIPTS[0]);
    equal(countReceipts(), buffered ? 0 : 1);
    writer.flush();
    equal(countReceipts(), 1);
    writer.add(RECEIPTS[1]);
    writer[Symbol.dispose]();
    equal(countReceipts(), 2);
  }
});

Deno.test("behalf write resumes after a write fails at the file size limit", {
  ignore: Deno.build.os !== "linux",
}, async () => {
  using fixture = createFixture();
  const receipts = RECEIPTS.map((receipt) =>
    receipt.replace("}", `,"text":"${"x".repeat(400_000)}"}`)
  );
  const command = [
    Deno.execPath(),
    ...getDenoArguments(fixture.args, { allow: ["-RW", "--no-code-cache"] }),
  ];
  const script = 'trap "" XFSZ; ulimit -f 1500; exec "$@"';
  const failed = await run("bash", ["-c", script, "bash", ...command], {
    stdin: joinLines(receipts),
  });
  deepEqual([failed.code, existsSync(fixture.output)], [2, false]);
  match(failed.stderr, /^sealcheck: Cannot write .*partial/);
  match((await fixture.runWriter(receipts)).stderr, /skipped \d line/);
  fixture.assertComplete(receipts);
});
