import assert from "node:assert/strict";
import { join } from "node:path";
import { listAt } from "../lib/formats/sdn/mod.ts";
import { sealcheck } from "../testing/cli.ts";
import { createTempDirectory, HAS_SHARED, shared, testdata } from "../testing/files.ts";
import { AFTER, BEFORE, sha256, writeLog } from "../testing/sdn.ts";
import { cpSync, readdirSync } from "node:fs";

const BASIC = testdata("sdn", "ok-basic");
const runQuery = (command, log, ...args) =>
  sealcheck(["sdn", command, log, ...args], { allow: [`--allow-read=${log}`] });

Deno.test("listAt gives the observations on both sides of a moment or a day", async () => {
  for (
    const [time, ...expected] of [
      ["2026-08-01T00:00Z", "known", 1, 1, 1],
      ["2026-08-01T11:00+02:00", "known", 2, 3, 1],
      ["2026-08-01T18:00:21Z", "known", 4, 4, 1],
      ["2026-08-01T18:00:21.001Z", "changed", 4, 5, 2],
      ["2026-08-01", "changed", 1, 5, 2],
      ["2026-08-02T06:00:35Z", "known", 6, 6, 1],
      ["2026-08-02T06:00:36Z", "unknown", 6, undefined, 0],
      ["2026-08-02", "unknown", 4, undefined, 2],
      ["2026-07-31", "unknown", undefined, 1, 0],
    ]
  ) {
    const { answer, before, after, lists } = await listAt(BASIC, time);
    assert.deepEqual([answer, before?.seq, after?.seq, lists.length], expected, time);
  }
});

Deno.test("listAt is not certain where a list came back, or the times are out of order", async () => {
  for (
    const [time, inOrder, ...observations] of [
      ["2026-08-01", true, [0, BEFORE], [12, AFTER], [24, BEFORE]],
      ["2026-08-01T03:00Z", false, [0, BEFORE], [6, BEFORE], [2, AFTER], [12, AFTER]],
      ["2026-08-01T03:00Z", false, [0, BEFORE], ["2026-08-01 03:00:00", AFTER], [6, BEFORE]],
      ["2026-08-01T03:00Z", true, [3, BEFORE], [3, AFTER]],
    ]
  ) {
    using log = createTempDirectory();
    const { answer, evidence } = await listAt(await writeLog(log.path, observations), time);
    assert.deepEqual([answer, evidence.times_in_order], ["changed", inOrder]);
  }
});

Deno.test("sdn at says how good the evidence is", async () => {
  const { code, stdout } = await runQuery("at", BASIC, "2026-08-01T15:00Z");
  assert.equal(code, 0);
  for (
    const part of [
      /list 1c1b06f5\w{56}, archive checked/,
      /ETag.*entry 4/,
      /gap.*6h/,
      /pending/,
      /local_only/,
    ]
  ) {
    assert.match(stdout, part);
  }
  const getTimestampStatus = async (name, time) =>
    (await listAt(testdata("sdn", name), time)).evidence.timestamp;
  assert.equal(await getTimestampStatus("ok-unstamped-tail", "2026-08-01T03:00Z"), "pending");
  assert.equal(await getTimestampStatus("ok-unstamped-tail", "2026-08-01T21:00Z"), "none");
  assert.equal(await getTimestampStatus("ok-upgraded-proofs", "2026-08-01T03:00Z"), "unchecked");
  assert.deepEqual((await listAt(testdata("sdn", "ok-chain-only"), "2026-08-01")).archived, []);
});

Deno.test("sdn at exits with 2 outside the span and without a zone, in text and JSON", async () => {
  const [text, json, zoneless] = await Promise.all([
    runQuery("at", BASIC, "2027-01-01"),
    runQuery("at", BASIC, "2027-01-01", "--json"),
    runQuery("at", BASIC, "2026-08-01T12:00"),
  ]);
  assert.deepEqual([text.code, json.code, zoneless.code], [2, 2, 2]);
  assert.match(text.stdout, /unknown on 2027-01-01/);
  assert.equal(JSON.parse(json.stdout).answer, "unknown");
  assert.match(zoneless.stderr, /no time zone\nhint: Add Z/);
});

Deno.test("no query succeeds on a tampered chain or archive", async () => {
  using directory = createTempDirectory();
  const swapped = await writeLog(directory.join("log"), [[0, BEFORE], [6, AFTER]]);
  const getArchivePath = (list) => join(swapped, "archive", `${sha256(list)}.xml.xz`);
  Deno.copyFileSync(getArchivePath(BEFORE), getArchivePath(AFTER));
  const edited = testdata("sdn", "bad-edited-field");
  for (
    const args of [
      ...[swapped, edited].flatMap((log) => [
        ["at", log, "2026-08-01T03:00Z"],
        ["extract", log, "2"],
        ["extract", log, "2", "-o", directory.join("out.xml")],
        ["diff", log, "1", "2", "--csv"],
      ]),
      ["when", edited, sha256(BEFORE)],
      ["diff", BASIC, edited],
    ]
  ) {
    const { code, stdout, classes } = await sealcheck(["sdn", ...args], { allow: ["-RW"] });
    assert.deepEqual([code, stdout, classes.length], [1, "", 1], args.join(" "));
  }
  assert.deepEqual(Array.from(Deno.readDirSync(directory.path), ({ name }) => name), ["log"]);
});

Deno.test("sdn extract gives the exact bytes for a time, an entry or a hash", async () => {
  using log = createTempDirectory();
  await writeLog(log.path, [[0, BEFORE], [6, AFTER], [24, AFTER], [48, AFTER]]);
  for (
    const selector of [
      "2",
      "latest",
      "2026-08-01T09:00Z",
      "20260802",
      sha256(AFTER).slice(0, 8).toUpperCase(),
    ]
  ) {
    assert.equal(
      sha256((await runQuery("extract", log.path, selector)).bytes),
      sha256(AFTER),
      selector,
    );
  }
  for (
    const [selector, message] of [
      ["2026-08-01T03:00Z", /changed around.*\nhint: .*entry 1 .* or entry 2 /],
      ["2026-09-01", /unknown\nhint: The log covers/],
      ["0", /no entry 0/],
      ["abcdef012", /No list in the log/],
      ["yesterday", /does not name a list/],
    ]
  ) {
    const { code, stdout, stderr } = await runQuery("extract", log.path, selector);
    assert.deepEqual([code, stdout], [2, ""]);
    assert.match(stderr, message);
  }
  assert.match(
    (await runQuery("extract", testdata("sdn", "ok-chain-only"), "1")).stderr,
    /no archive/,
  );
});

Deno.test("sdn extract replaces a file only with --force", async () => {
  using directory = createTempDirectory();
  const file = directory.write("list.xml", "mine");
  const runExtract = (...args) =>
    sealcheck(["sdn", "extract", BASIC, "1", "-o", file, ...args], { allow: ["-RW"] });
  assert.deepEqual([(await runExtract()).code, Deno.readTextFileSync(file)], [2, "mine"]);
  assert.equal((await runExtract("--force")).code, 0);
  assert.match(sha256(Deno.readFileSync(file)), /^1c1b06f5/);
});

Deno.test("sdn extract and sdn prove replace no part of their log, even with --force", async () => {
  using directory = createTempDirectory();
  const log = directory.join("log");
  cpSync(BASIC, log, { recursive: true });
  const chain = `${log}/corpus_chain.jsonl`;
  const archive = `${log}/archive/${readdirSync(`${log}/archive`)[0]}`;
  const excerpt = directory.join("excerpt.zip");
  const runWriter = (command, source, output) =>
    sealcheck(["sdn", command, source, "1", "-o", output, "--force"], { allow: ["-RW"] });
  assert.equal((await runWriter("prove", log, excerpt)).code, 0);
  const cases = [["extract", log, chain], ["prove", chain, archive], ["extract", excerpt, excerpt]];
  for (const [command, source, output] of cases) {
    const before = sha256(Deno.readFileSync(output));
    const { code, stderr } = await runWriter(command, source, output);
    assert.deepEqual([code, sha256(Deno.readFileSync(output))], [2, before]);
    assert.match(stderr, /a part of the log/);
  }
  assert.equal((await runWriter("extract", log, directory.write("log/list.xml", "old"))).code, 0);
});

Deno.test("sdn when gives every period in which a file was current", async () => {
  using log = createTempDirectory();
  await writeLog(log.path, [[0, BEFORE], [6, BEFORE], [12, AFTER], [18, BEFORE]]);
  const { code, stdout } = await runQuery(
    "when",
    log.path,
    log.write("copy.xml", BEFORE),
    "--json",
  );
  const periods = JSON.parse(stdout).periods
    .map(({ before, first, last, after }) => [before, first, last, after].map((seen) => seen?.seq));
  assert.deepEqual([code, periods], [0, [[undefined, 1, 2, 3], [3, 4, 4, undefined]]]);

  for (
    const [copy, hint] of [[`\ufeff${BEFORE}`, /byte order mark/], [`${BEFORE}\n`, /line ends/]]
  ) {
    const { code, stdout, stderr } = await runQuery("when", log.path, log.write("copy.xml", copy));
    assert.deepEqual([code, /never saw/.test(stdout)], [2, true]);
    assert.match(stderr, hint);
  }
});

Deno.test("listAt refuses headers that apply to no proof", { ignore: !HAS_SHARED }, async () => {
  const headers = shared("vectors", "ots", "headers.json");
  await assert.rejects(
    listAt(BASIC, "2026-08-01", { headers }),
    /No proof in the log names a block/,
  );
});
