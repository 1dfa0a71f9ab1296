import { cpSync } from "node:fs";
import { deepEqual, equal, match, ok, rejects } from "../../testing/assert.ts";
import { HAS_ARCHIVERS, runShell } from "../../testing/archives.ts";
import { testdata } from "../../testing/files.ts";
import {
  createSteps,
  forgeChain,
  forgeExport,
  forgeProof,
  forgeReceipts,
  forgeTrace,
  sha256,
} from "../../testing/forge.ts";
import {
  createEntries,
  createSigner,
  forgeCheckpoint,
  forgeLog,
  forgeLogProof,
  formatWitnessPolicy,
  LOG_SIGNER,
} from "../../testing/forge_tlog.ts";
import { commitAll, HAS_GIT } from "../../testing/git.ts";
import { formatOutcome, toBytes } from "../../testing/results.ts";
import { appendEvidence, createLoggedBundle, OTHER_LOG } from "../../testing/tlog.ts";
import { proveEvent } from "../formats/trace/inclusion/prove.ts";
import { FORMATS } from "../formats/mod.ts";
import { formatVerification } from "../render/summary.ts";
import { mergeShards, verify } from "../../mod.ts";

const WITNESSED_AT = "2026-09-21T14:13:20Z";

const listOutcomes = ({ results }) => results.map(formatOutcome);

/** For each format, writes a record that is consistent with itself and depends on `note`. */
const WRITERS = {
  behalf: (bundle, note) => void bundle.writeExport("run_1.jsonl", 3, note),
  trace: (bundle, note) =>
    void bundle.write("evidence/trace.jsonl", forgeTrace(createSteps(3, note))),
  async inclusion(bundle, note) {
    const proof = await proveEvent(
      bundle.write("trace.jsonl", forgeTrace(createSteps(3, note))),
      2,
      {},
    );
    bundle.write("evidence/proof.json", proof);
    return { root: JSON.parse(proof).merkle_root };
  },
  sdn(bundle, note) {
    bundle.write("evidence/sdn/corpus_chain.jsonl", forgeChain(3, () => ({ etag: note })));
    return { chainOnly: true };
  },
  ots(bundle, note) {
    // The first block's root is the double hash of its transaction, so two files lead to it.
    const transaction = Deno.readFileSync(testdata("ots", "genesis.bin"));
    const [content, proof] = note === "original"
      ? [transaction, Deno.readFileSync(testdata("ots", "genesis.bin.ots"))]
      : [sha256(transaction), forgeProof(sha256(transaction), 0)];
    bundle.write("evidence/a", content);
    bundle.write("evidence/a.ots", proof);
    return { headers: testdata("ots", "headers.txt") };
  },
  workspace: (bundle, note) => bundle.writeNotes("evidence/notes", { text: note }),
  async report(bundle, note) {
    bundle.writeNotes("notes", { text: note });
    await bundle.writeReport("evidence/report.json", "notes");
  },
  async attestation(bundle, note) {
    bundle.write("trace.jsonl", forgeTrace(createSteps(3, note)));
    await bundle.writeAttestation("evidence/attestation.json", "trace.jsonl");
  },
  tlog(bundle, note) {
    forgeLog(bundle, "evidence/other", createEntries(3, note), bundle.otherLog);
    return { logKey: OTHER_LOG.vkey };
  },
  checkpoint(bundle, note) {
    bundle.write("evidence/checkpoint", forgeCheckpoint([note], bundle.otherLog));
    return { logKey: OTHER_LOG.vkey };
  },
  "tlog-proof"(bundle, note) {
    bundle.write("evidence/a.tlog-proof", forgeLogProof([note], 0, bundle.otherLog));
    return { logKey: OTHER_LOG.vkey, entry: toBytes(note) };
  },
};

for (const { name } of FORMATS) {
  Deno.test(`a consistent rewrite of ${name} evidence fails against the witnessed log`, async () => {
    using bundle = createLoggedBundle();
    const original = await WRITERS[name](bundle, "original");
    equal((await bundle.append(original)).length, 1);
    await bundle.cosign();
    const { verdict, results: [result] } = await bundle.audit(original);
    deepEqual(
      [verdict, result.format, result.trust_root, result.witnessed_at],
      ["verified", name, "remote_witnessed", WITNESSED_AT],
    );

    const rewritten = await WRITERS[name](bundle, "rewritten");
    equal((await bundle.verify("evidence", rewritten)).verdict, "verified");
    match(listOutcomes(await bundle.audit(rewritten)).join(), /^tampered fork:-?\d$/);
    equal(await bundle.append(rewritten), undefined);
  });
}

Deno.test("evidence is trusted through the last entry that the witnesses or a checkpoint cover", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("run_1.jsonl", 2);
  await bundle.append();
  await bundle.cosign();
  bundle.writeExport("run_1.jsonl", 4);
  await bundle.append();
  const checkpoint = toBytes(bundle.read("log/checkpoint"));
  bundle.writeExport("run_1.jsonl", 6);
  bundle.writeExport("run_2.jsonl", 1, "late");
  await bundle.append();
  deepEqual(await bundle.append(), []);
  bundle.writeExport("run_1.jsonl", 8);
  bundle.writeExport("run_3.jsonl", 1, "unlogged");

  const listTrust = async (options) =>
    (await bundle.audit(options)).results.map(({ trust_root, extent }) =>
      `${trust_root} ${extent.witnessed} ${extent.pinned}`
    );
  const untrusted = "local_only undefined undefined";
  deepEqual(await listTrust({ checkpoint }), ["remote_witnessed 2 4", untrusted, untrusted]);
  equal(
    (await listTrust({ checkpoint, witnessPolicy: undefined }))[0],
    "checkpoint_witnessed undefined 4",
  );
  equal((await listTrust({ witnessPolicy: undefined }))[0], untrusted);
  deepEqual((await bundle.audit()).results[2].notices, ["the log has no entry for this evidence"]);
  equal(await bundle.getExitCode("evidence", bundle.options), 0);

  const policy = { schema: "sealcheck.policy/1", require: { trust_root: "remote_witnessed" } };
  deepEqual(listOutcomes(await bundle.audit({ policy })), [
    "verified",
    ...Array(2).fill("tampered trust_root:-1"),
  ]);
  // An entry that no witness has seen still binds.
  bundle.writeExport("run_1.jsonl", 5);
  equal(listOutcomes(await bundle.audit())[0], "tampered rollback:5");
  equal(await bundle.getExitCode("evidence", bundle.options), 1);
});

Deno.test("a later entry does not replace an earlier one, for any writer of the log", async () => {
  using bundle = createLoggedBundle();
  const entries = ["another program's entry"];
  for (const note of ["original", "rewritten"]) {
    bundle.writeExport("run_1.jsonl", 3, note);
    const { format, anchor } = (await bundle.verify("evidence")).results[0];
    const fields = { path: "run_1.jsonl", format, anchor };
    entries.push(
      ...["anchor", "retirement"].map((kind) =>
        JSON.stringify({ schema: `sealcheck.${kind}/1`, ...fields })
      ),
    );
  }
  const audit = (list, forgeOptions, options) =>
    bundle.verify("evidence", {
      log: forgeLog(bundle, "log", list, forgeOptions),
      logKey: LOG_SIGNER.vkey,
      ...options,
    });
  match((await audit(entries)).results[0].findings[0].message, /forked.*\(log entry 1\)$/);

  const valid = entries[3];
  equal((await audit([valid])).verdict, "verified");
  equal((await audit([valid], { origin: "second history" })).verdict, "unverifiable");
  equal(
    (await audit([valid], { origin: "second history" }, { logOrigin: "second history" })).verdict,
    "verified",
  );
  const unreadable = [
    valid.replace("anchor/1", "anchor/2"),
    valid.replace("behalf", "unknown"),
    valid.replace("run_1", "a/".repeat(256) + "run_1"),
    valid.replace('"path"', '"root":1,"path"'),
    valid.replace("run_1", "../run_1"),
    valid.replace('"count":3', '"count":-1'),
    valid.replace(/}$/, ',"path":"other"}'),
  ];
  for (const entry of unreadable) {
    equal((await audit([valid, entry])).verdict, "unverifiable", entry);
  }
  equal((await audit([entries[0]])).verdict, "unverifiable");
});

Deno.test("a log that fails is the run's result, and no evidence passes", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("run_1.jsonl", 2);
  await bundle.append();
  deepEqual(listOutcomes(await bundle.audit()), ["tampered quorum:-1"]);
  await bundle.cosign();
  const path = "log/tile/entries/000.p/1";
  const bytes = Deno.readFileSync(bundle.join(path));
  bundle.write(path, bytes.with(40, bytes[40] ^ 1));
  deepEqual(listOutcomes(await bundle.audit()), ["tampered content:0"]);
  match(formatVerification(await bundle.audit()).at(-1), /^✖ No evidence was checked/);
  equal((await bundle.audit({ log: bundle.join("absent") })).verdict, "unverifiable");
});

Deno.test("logged evidence may move, but only the verifier's policy lets it go", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("run_1.jsonl", 2, "kept");
  bundle.writeExport("run_2.jsonl", 2);
  await bundle.append();
  const earlyPolicy = await bundle.pin("evidence");
  bundle.writeExport("run_2.jsonl", 3);
  await bundle.append();
  await bundle.cosign();
  const latePolicy = await bundle.pin("evidence", bundle.options);
  equal((await bundle.verify("evidence", latePolicy)).verdict, "verified");
  equal((await bundle.verify(".", bundle.options)).verdict, "verified");
  bundle.move("evidence/run_2.jsonl", "evidence/old/renamed.jsonl");
  equal((await bundle.audit()).trust_root, "remote_witnessed");

  bundle.remove("evidence/old");
  deepEqual(listOutcomes(await bundle.audit()), ["verified", "tampered missing:-1"]);
  equal((await bundle.audit({ allowAbsent: ["run_2.jsonl"] })).verdict, "verified");
  deepEqual((await bundle.append({ retire: ["run_*"] })).map(({ path }) => path), ["run_2.jsonl"]);
  const [{ message, hint }] = (await bundle.audit()).results[1].findings;
  match(message, /retired it in entry 3$/);

  const retire = (options) => bundle.pin("evidence", { ...options, retire: ["run_2.jsonl"] });
  equal((await bundle.audit(await retire(earlyPolicy))).verdict, "tampered");
  equal(
    (await bundle.audit(await retire({ ...latePolicy, ...bundle.options }))).verdict,
    "verified",
  );
  const policy = {
    schema: "sealcheck.policy/1",
    retired: [JSON.parse(hint.slice(hint.indexOf("{")))],
  };
  equal((await bundle.audit({ policy })).verdict, "verified");

  bundle.writeExport("run_2.jsonl", 3, "replaced");
  equal(await bundle.append(), undefined);
  equal((await bundle.audit({ policy })).verdict, "tampered");
});

Deno.test("a workspace is held to each logged commit, with or without its index", {
  ignore: !HAS_GIT,
}, async () => {
  using bundle = createLoggedBundle();
  bundle.writeNotes("evidence/notes", { isCommitted: true });
  await bundle.append();
  await bundle.cosign();
  bundle.write("evidence/notes/later.md", "Later.\n");
  commitAll(bundle.join("evidence/notes"));
  bundle.remove("evidence/notes/.sealcheck");
  equal((await bundle.append()).length, 1);
  const { results: [{ trust_root, notices }] } = await bundle.audit();
  equal(trust_root, "remote_witnessed");
  ok(notices.includes("as of log entry 0: the notes have changed since the anchored commit"));
});

Deno.test("evidence that is renamed and appended again is held to the entries of each name", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("first.jsonl", 2);
  await bundle.append();
  await bundle.cosign();
  for (const [oldName, name, count] of [["first", "second", 2], ["second", "third", 4]]) {
    bundle.remove(`evidence/${oldName}.jsonl`);
    bundle.writeExport(`${name}.jsonl`, count);
    equal((await bundle.append()).length, 1);
  }
  const { verdict, results: [{ extent, notices }] } = await bundle.audit();
  deepEqual([verdict, extent.witnessed, notices.length], ["verified", 2, 2]);

  bundle.remove("evidence/third.jsonl");
  bundle.writeExport("fourth.jsonl", 4, "rewritten");
  await bundle.append();
  deepEqual(listOutcomes(await bundle.audit()).sort(), [
    ...Array(3).fill("tampered missing:-1"),
    "verified",
  ]);
});

Deno.test("a stream is held to every logged anchor, although it is read once", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("other.jsonl", 1, "other");
  for (const count of [2, 4]) {
    bundle.writeExport("run_1.jsonl", count);
    await bundle.append();
  }
  await bundle.cosign();
  for (const pinned of [{}, await bundle.pin("evidence")]) {
    const options = { ...bundle.options, ...pinned, allowAbsent: ["other.jsonl"] };
    const { verdict, results } = await verify(toBytes(forgeExport(forgeReceipts(5))), options);
    deepEqual([verdict, results[0].extent.witnessed], ["verified", 4]);
  }
});

Deno.test("a stream that is one pin's evidence does not show that the others are gone", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("other.jsonl", 1, "other");
  bundle.writeExport("run_1.jsonl", 2);
  await bundle.append();
  await bundle.cosign();
  for (const options of [bundle.options, await bundle.pin("evidence")]) {
    const intact = await verify(toBytes(forgeExport(forgeReceipts(2))), options);
    deepEqual([intact.verdict, listOutcomes(intact)], ["unverifiable", ["verified"]]);
    match(intact.problems[0].message, /"other.jsonl" is not among the paths/);
    const rewritten = await verify(toBytes(forgeExport(forgeReceipts(2, "edited"))), options);
    equal(rewritten.verdict, "tampered");
  }
});

Deno.test("shards merge to the verdict of one run, from copies of a log or a failing log", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("run_1.jsonl", 2);
  bundle.writeExport("run_2.jsonl", 2, "other");
  await bundle.append();
  const mergeRuns = async (...logs) =>
    mergeShards(
      await Array.fromAsync(
        logs,
        (name, index) =>
          bundle.audit({ log: bundle.join(name), shard: { index: index + 1, count: 2 } }),
      ),
    );
  cpSync(bundle.join("log"), bundle.join("copy"), { recursive: true });
  deepEqual(listOutcomes(await mergeRuns("log", "copy")), ["tampered quorum:-1"]);
  await bundle.cosign();
  cpSync(bundle.join("log"), bundle.join("copy"), { recursive: true });
  equal((await mergeRuns("log", "copy")).verdict, "verified");
});

Deno.test("a result names the log and its witnesses, and a quorum needs a chosen origin", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("run_1.jsonl", 2);
  await bundle.append();
  await bundle.cosign();
  match(
    (await bundle.audit()).results[0].facts.join("\n"),
    /of the log "example.org\/log".*\n.*witnessed by .*: witness\+[\da-f]{8}/,
  );
  const witnessPolicy = toBytes(formatWitnessPolicy([], [createSigner("witness", { time: 1 })]));
  equal((await bundle.audit({ witnessPolicy })).verdict, "unverifiable");
  const { trust_root } = await bundle.audit({ witnessPolicy, logOrigin: LOG_SIGNER.name });
  equal(trust_root, "remote_witnessed");
});

Deno.test(
  "the log may be an archive with a wrapper directory",
  { ignore: !HAS_ARCHIVERS },
  async () => {
    using bundle = createLoggedBundle();
    bundle.writeExport("run_1.jsonl", 2);
    await bundle.append();
    await bundle.cosign();
    await runShell(bundle.join("."), "tar czf log.tar.gz log && rm -r log");
    equal((await bundle.audit({ log: bundle.join("log.tar.gz") })).trust_root, "remote_witnessed");
  },
);

Deno.test("a checkpoint, proof or log among the evidence is compared with the log of anchors", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("run_1.jsonl", 2);
  await bundle.append();
  const options = { log: bundle.options.log, logKey: LOG_SIGNER.vkey };
  const audit = async (more) =>
    (await bundle.verify("evidence", { ...options, ...more })).results[0];
  bundle.write("evidence/a", bundle.read("log/checkpoint"));
  const { verdict, notices } = await audit();
  deepEqual([verdict, notices], ["verified", ["the log has no entry for this evidence"]]);

  bundle.write("evidence/a", forgeCheckpoint(createEntries(2)));
  equal(formatOutcome(await audit()), "tampered rollback:1");
  bundle.write("evidence/a", forgeCheckpoint(["fork"]));
  equal(formatOutcome(await audit()), "tampered fork:-1");
  bundle.write("evidence/a", forgeLogProof(["fork"], 0));
  equal(formatOutcome(await audit({ entry: toBytes("fork") })), "tampered fork:-1");
  bundle.remove("evidence/a");
  forgeLog(bundle, "evidence/a", ["fork"]);
  equal(formatOutcome(await audit()), "tampered fork:-1");
});

Deno.test("a trace and its compact view stay witnessed when renamed and appended again", async () => {
  using bundle = createLoggedBundle();
  cpSync(testdata("evidence", "agent"), bundle.join("evidence/first"), { recursive: true });
  await bundle.append();
  await bundle.cosign();
  bundle.move("evidence/first", "evidence/second");
  equal((await bundle.append()).length, 2);
  deepEqual(
    (await bundle.audit()).results.map(({ verdict, trust_root }) => [verdict, trust_root]),
    Array(2).fill(["verified", "remote_witnessed"]),
  );
});

Deno.test("an archive stands for the only log in it", { ignore: !HAS_ARCHIVERS }, async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("run_1.jsonl", 2);
  await bundle.append();
  await bundle.cosign();
  await runShell(
    bundle.path,
    "zip -qr one.zip evidence log; cp -r log old; zip -qr two.zip log old",
  );
  const options = { ...bundle.options, log: bundle.join("one.zip") };
  equal((await bundle.verify("one.zip", options)).trust_root, "remote_witnessed");
  await rejects(bundle.audit({ log: bundle.join("two.zip") }), /has 2 logs/);
});

Deno.test("an archive's directory is logged although it has the log's name", {
  ignore: !HAS_ARCHIVERS,
}, async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("run_1.jsonl", 2);
  bundle.writeExport("log/run_2.jsonl", 2, "other");
  await runShell(bundle.join("evidence"), "zip -qr ../delivery.zip .");
  const entries = await appendEvidence(bundle.options.log, [bundle.join("delivery.zip")]);
  deepEqual(entries.map(({ path }) => path), ["log/run_2.jsonl", "run_1.jsonl"]);
});
