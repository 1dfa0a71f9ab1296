import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { searchParties } from "../lib/formats/sdn/mod.ts";
import { verify } from "../mod.ts";
import { canRun, run, sealcheck } from "../testing/cli.ts";
import { createTempDirectory, testdata } from "../testing/files.ts";
import { forgeProof, splitLines } from "../testing/forge.ts";
import { AFTER, BEFORE, runObserve, sha256, writeLog } from "../testing/sdn.ts";

const LOG = testdata("sdn", "ok-upgraded-proofs");
const FIRST_LIST = "1c1b06f575fe404e9af92e9af098b33ae3efd163c2315e84831474c65fd87e57";
const schema = "sealcheck.policy/1";

const runProve = (...args) => sealcheck(["sdn", "prove", ...args], { allow: ["-RW"] });
const createPin = async (path) => ({
  schema,
  evidence: [{ path: ".", format: "sdn", anchor: (await verify(path)).results[0].anchor }],
});
const declareExcerpt = (directory, hash) =>
  directory.write(
    "excerpt.json",
    JSON.stringify({ schema: "sealcheck.sdn-excerpt/1", corpus_sha256: hash }),
  );

Deno.test("sdn prove bundles the chain, one proof and one archive, which verify as an excerpt", async (t) => {
  using directory = createTempDirectory();
  const zip = directory.join("proof.zip");
  const { code, stdout } = await runProve(LOG, "2026-08-01T09:00Z", "-o", zip);
  assert.equal(code, 0);
  assert.match(stdout, /proof of entry 4[^]*pass the header of block 960144 /);
  assert.doesNotMatch(stdout, /no proof dates/);

  const { verdict, results: [{ headline, details }], unclaimed } = await verify(zip);
  assert.deepEqual([verdict, details.excerpt, unclaimed], ["verified", FIRST_LIST, []]);
  assert.match(headline, /excerpt/);
  const policy = { schema, require: { archives: true } };
  assert.equal((await verify(zip, { policy })).verdict, "tampered");
  assert.equal((await verify(zip, { policy: await createPin(zip) })).verdict, "verified");
  assert.equal((await searchParties(zip, "example", { at: 2 })).lists[0].parties.length, 1);
  await assert.rejects(searchParties(zip, "example"), /no archive of list e796/);

  await t.step({
    name: "Python's zipfile reads it",
    ignore: !canRun("python3", "-V"),
    async fn() {
      const script =
        "import sys,zipfile; z=zipfile.ZipFile(sys.argv[1]); print(z.testzip(), *z.namelist())";
      assert.equal(
        (await run("python3", ["-c", script, zip])).stdout.trim(),
        `None excerpt.json corpus_chain.jsonl archive/${FIRST_LIST}.xml.xz heads/4.txt heads/4.txt.ots`,
      );
    },
  });
});

Deno.test("sdn prove gives notice of an undated list, and writes nothing for a damaged archive", async () => {
  using directory = createTempDirectory();
  const log = await writeLog(directory.join("log"), [[0, BEFORE], [6, AFTER]]);
  directory.write(`log/archive/${sha256(AFTER)}.xml.xz`, "damaged");
  const [undated, damaged] = await Promise.all(
    [1, 2].map((seq) => runProve(log, seq, "-o", directory.join(`${seq}.zip`))),
  );
  assert.match(undated.stdout, /no proof dates this list yet/);
  assert.deepEqual([undated.code, damaged.code, existsSync(directory.join("2.zip"))], [
    0,
    1,
    false,
  ]);
});

Deno.test("sdn prove bundles the proof that dates the list, when the named entry has none yet", async () => {
  using directory = createTempDirectory();
  const log = await writeLog(directory.join("log"), [[0, BEFORE], [6, AFTER], [12, AFTER]]);
  const lines = splitLines(Deno.readTextFileSync(`${log}/corpus_chain.jsonl`));
  const addProof = (seq) => {
    const head = `${JSON.parse(lines[seq - 1]).h}\n`;
    directory.write(`log/heads/${seq}.txt`, head);
    directory.write(`log/heads/${seq}.txt.ots`, forgeProof(head, seq));
  };
  const proveLatest = async () =>
    (await runProve(log, "latest", "-o", directory.join("a.zip"), "--force")).stdout;
  addProof(1);
  assert.match(await proveLatest(), /no proof dates this list yet/);
  addProof(2);
  assert.match(await proveLatest(), /with the proof of entry 2[^]*no proof dates entry 3 yet/);
});

Deno.test("a log with a deleted archive cannot pass for the complete log as an excerpt", async () => {
  using log = createTempDirectory();
  await writeLog(log.path, [[0, BEFORE], [6, AFTER]]);
  const pin = await createPin(log.path);
  const getVerdict = async (options) => (await verify(log.path, options)).verdict;
  Deno.removeSync(log.join("archive", `${sha256(BEFORE)}.xml.xz`));

  for (const hash of [sha256(BEFORE), sha256("another list"), "not a hash"]) {
    declareExcerpt(log, hash);
    assert.equal(await getVerdict(), "tampered", hash);
  }
  declareExcerpt(log, sha256(AFTER));
  assert.equal(await getVerdict(), "verified");
  assert.equal(await getVerdict({ policy: pin }), "tampered");
  assert.equal(await getVerdict({ policy: pin, chainOnly: true }), "verified");
  assert.equal(await getVerdict({ policy: { schema, require: { archives: true } } }), "tampered");
  assert.match((await runObserve(log.path, { url: "http://127.0.0.1:1/" })).stderr, /excerpt/);

  Deno.removeSync(log.join("archive"), { recursive: true });
  assert.equal(await getVerdict(), "tampered");
});
