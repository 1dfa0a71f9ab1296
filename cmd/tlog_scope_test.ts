import { cpSync } from "node:fs";
import { proveEntry, readEntry } from "../lib/anchoring/mod.ts";
import { readPolicy } from "../lib/policy/read.ts";
import { deepEqual, equal, match, rejects } from "../testing/assert.ts";
import { createBundle } from "../testing/bundle.ts";
import { sealcheck } from "../testing/cli.ts";
import {
  createEntries,
  createSigner,
  createWitness,
  forgeCheckpoint,
  forgeLog,
  formatWitnessPolicy,
  LOG_SIGNER,
  ORIGIN,
} from "../testing/forge_tlog.ts";
import { formatOutcome, toBytes } from "../testing/results.ts";
import { appendEvidence, cosignLog, openLogAt } from "../testing/tlog.ts";

const INNER = createSigner("example.org/inner");
const STRANGER = createSigner("example.org/stranger");
const ENTRIES = createEntries(3);

/** A bundle with the unwitnessed log `evidence/inner`, which `anchor` appends to the log `log`. */
function createNestedLogs() {
  const bundle = createBundle();
  const log = bundle.join("log");
  const witness = createWitness("witness", LOG_SIGNER.vkey);
  const formatPolicy = (...logs) => formatWitnessPolicy(logs, [witness]);
  function writeLog(entries, signer, { name = "evidence/inner", cosigners = [] } = {}) {
    forgeLog(bundle, name, entries, { origin: signer.name, signers: [signer, ...cosigners] });
    bundle.write(`${name}/keys/checkpoint.vkey`, `${signer.vkey}\n`);
  }
  const options = { log, witnessPolicy: toBytes(formatPolicy(LOG_SIGNER)) };
  writeLog(ENTRIES, INNER);
  bundle.write("key.pem", LOG_SIGNER.pem);
  bundle.write("witness.policy", options.witnessPolicy);
  return {
    ...bundle,
    witness,
    options,
    writeLog,
    listLogs: (...logs) => ({ witnessPolicy: toBytes(formatPolicy(...logs)) }),
    cosign: () => cosignLog(log, witness, formatPolicy(LOG_SIGNER)),
    async anchor() {
      await appendEvidence(log, [bundle.join("evidence")]);
      await this.cosign();
    },
    audit: (more) => bundle.verify("evidence", { ...options, ...more }),
    getAuditCode: (more) => bundle.getExitCode("evidence", { ...options, ...more }),
    run: (line) => sealcheck(line.split(" "), { cwd: bundle.path, allow: ["-RW"] }),
  };
}

const APPEND = `tlog append log evidence --sign key.pem --origin ${ORIGIN}`;

Deno.test("a log without witnesses is appended, verified and pinned with the inputs of LOG", async () => {
  using bundle = createNestedLogs();
  const flags =
    `--witness-policy witness.policy --log-key ${LOG_SIGNER.vkey} --log-origin ${ORIGIN}`;
  const appended = await bundle.run(`${APPEND} ${flags}`);
  deepEqual([appended.code, appended.stdout], [0, "0  anchor  tlog  inner\n"], appended.stderr);
  await bundle.cosign();
  const { code, stdout } = await bundle.run(`verify evidence --log log ${flags}`);
  equal(code, 0);
  match(stdout, /remote_witnessed/);

  const trust = { witness_policy: bundle.join("witness.policy"), log_origin: [ORIGIN] };
  const policy = { schema: "sealcheck.policy/1", trust };
  equal(await bundle.getAuditCode({ witnessPolicy: undefined, policy }), 0);
  equal(await bundle.getExitCode("evidence", await bundle.pin("evidence", bundle.options)), 0);
  // Without a log of anchors, the inputs bind all evidence.
  equal(await bundle.getAuditCode({ log: undefined }), 1);
});

Deno.test("an append still checks the inputs from which the evidence is exempt", async () => {
  using bundle = createNestedLogs();
  const wrongKey = createSigner(ORIGIN, { seed: "wrong" });
  const { code, stderr } = await bundle.run(`${APPEND} --log-key ${wrongKey.vkey}`);
  equal(code, 2);
  match(stderr, /not among the given log keys/);
  equal((await bundle.run(`${APPEND} --log-key ${STRANGER.vkey}`)).code, 2);
});

Deno.test("an exempt log is witnessed only through the entries of LOG that cover it", async () => {
  using bundle = createNestedLogs();
  await bundle.anchor();
  bundle.writeLog(createEntries(5), INNER, { cosigners: [bundle.witness] });
  const getWitnessedCount = async (more) => (await bundle.audit(more)).results[0].extent.witnessed;
  equal(await getWitnessedCount(), 3);
  equal(await getWitnessedCount({ logKey: INNER.vkey }), 5);
  bundle.writeLog(createEntries(5), INNER);
  equal(await getWitnessedCount({ logKey: INNER.vkey }), 3);
  const { trust_root } = await bundle.audit({ witnessPolicy: undefined, logKey: LOG_SIGNER.vkey });
  equal(trust_root, "local_only");
});

Deno.test("a rewritten or rolled-back log is exit 1, with any key or none", async () => {
  using bundle = createNestedLogs();
  await bundle.anchor();
  for (const entries of [createEntries(3, "rewritten"), createEntries(2)]) {
    for (const signer of [INNER, STRANGER]) {
      bundle.remove("evidence/inner");
      bundle.writeLog(entries, signer);
      equal(await bundle.getAuditCode(), 1);
      equal(await bundle.getAuditCode({ logKey: INNER.vkey }), 1);
      bundle.remove("evidence/inner/keys");
      equal(await bundle.getAuditCode(), 1);
    }
  }
  bundle.writeLog(ENTRIES, INNER);
  bundle.remove("evidence/inner/keys");
  equal(await bundle.getAuditCode(), 2);
});

Deno.test("a named log is bound to the given keys, and to the quorum if the policy lists it", async () => {
  using bundle = createNestedLogs();
  await bundle.anchor();
  const getOutcome = async (more) => formatOutcome((await bundle.audit(more)).results[0]);
  const byKey = { logKey: INNER.vkey };
  const byLine = bundle.listLogs(LOG_SIGNER, INNER);
  const byOrigin = { logOrigin: [ORIGIN, INNER.name] };
  equal(await getOutcome(byKey), "verified");
  equal(await getOutcome({ ...byKey, logOrigin: ORIGIN }), "verified");
  equal(await getOutcome(byLine), "tampered quorum:-1");
  equal(await getOutcome(byOrigin), "verified");

  bundle.writeLog(ENTRIES, createSigner(INNER.name, { seed: "replaced" }));
  for (const options of [byKey, byLine]) equal(await getOutcome(options), "tampered head:-1");
  bundle.writeLog(createEntries(4), STRANGER);
  for (const options of [byKey, byLine, byOrigin]) {
    equal(await bundle.getAuditCode(options), 2);
    match((await bundle.audit(options)).results[0].reason.message, /may have replaced .*inner/);
  }
});

Deno.test("a key whose name is not the origin binds the checkpoint that it signed", async () => {
  using bundle = createNestedLogs();
  bundle.write("evidence/note", forgeCheckpoint(["a"], { origin: "a tree", signers: [STRANGER] }));
  const logKey = [INNER.vkey, STRANGER.vkey];
  await appendEvidence(bundle.options.log, [bundle.join("evidence")], { logKey });
  await bundle.cosign();
  equal(await bundle.getAuditCode({ logKey }), 0);
  equal(await bundle.getAuditCode(bundle.listLogs(LOG_SIGNER, STRANGER)), 1);
  equal(await bundle.getAuditCode(), 2);
});

Deno.test("a copy of LOG cannot be replaced by a log of another origin", async () => {
  using bundle = createNestedLogs();
  await bundle.anchor();
  const { tree } = await openLogAt(bundle.options.log);
  const entries = Array.from(tree.readEntries(), ([, bytes]) => new TextDecoder().decode(bytes));
  const copyLog = () =>
    cpSync(bundle.options.log, bundle.join("evidence/copy"), { recursive: true });
  function replaceCopy(newEntries, signer, name = "evidence/copy") {
    bundle.remove("evidence/copy");
    bundle.writeLog(newEntries, signer, { name });
  }
  copyLog();
  equal(await bundle.getAuditCode(), 0);
  replaceCopy(entries, createSigner(ORIGIN, { seed: "replaced" }));
  equal(await bundle.getAuditCode(), 1);
  replaceCopy(["forged"], STRANGER);
  equal(await bundle.getAuditCode(), 2);
  // The relation between two logs of one origin confirms neither.
  bundle.writeLog(["forged"], STRANGER, { name: "evidence/twin" });
  deepEqual(
    (await bundle.audit()).results.map(({ verdict }) => verdict),
    ["unverifiable", "verified", "unverifiable"],
  );

  bundle.remove("evidence/twin");
  bundle.remove("evidence/copy");
  copyLog();
  await bundle.anchor();
  equal(await bundle.getAuditCode(), 0);
  replaceCopy([...entries, "forged"], STRANGER);
  equal(await bundle.getAuditCode(), 2);
  equal((await bundle.run(`${APPEND} --witness-policy witness.policy`)).code, 2);
});

Deno.test("only keys with the origin's name may sign, if one is given", async () => {
  using bundle = createNestedLogs();
  await bundle.anchor();
  forgeLog(bundle, "evidence/inner", createEntries(5), { origin: INNER.name });
  const logKey = [LOG_SIGNER.vkey, INNER.vkey];
  for (const log of [bundle.options.log, undefined]) {
    for (const logOrigin of [[ORIGIN, INNER.name], undefined]) {
      const { results } = await bundle.verify("evidence", { log, logKey, logOrigin });
      equal(formatOutcome(results[0]), "tampered head:-1");
    }
  }
  equal(await appendEvidence(bundle.options.log, [bundle.join("evidence")], { logKey }), undefined);
});

Deno.test("a log that only --log-origin names is checked with its embedded key", async () => {
  using bundle = createNestedLogs();
  await bundle.anchor();
  const logOrigin = [ORIGIN, INNER.name];
  const byKey = { logOrigin, witnessPolicy: undefined, logKey: LOG_SIGNER.vkey };
  for (const options of [{ logOrigin }, byKey]) equal(await bundle.getAuditCode(options), 0);
  const logKey = STRANGER.vkey;
  equal(await bundle.getAuditCode({ logKey, logOrigin: [...logOrigin, STRANGER.name] }), 0);
  // This key can be meant for no other origin.
  equal(await bundle.getAuditCode({ logKey, logOrigin }), 1);

  bundle.writeLog(["unlogged"], STRANGER, { name: "evidence/unlogged" });
  const { results } = await bundle.audit({ ...byKey, logOrigin: [...logOrigin, STRANGER.name] });
  match(results[1].reason.message, /has no entry/);
  bundle.remove("evidence/unlogged");
  bundle.remove("evidence/inner/keys");
  equal(await bundle.getAuditCode({ logOrigin }), 2);
});

Deno.test("a log without a key is exit 2, or exit 1 if it contradicts a pin", async () => {
  using bundle = createNestedLogs();
  const options = await bundle.pin("evidence");
  bundle.remove("evidence/inner/keys");
  equal(await bundle.getExitCode("evidence", options), 2);
  bundle.writeLog(createEntries(3, "rewritten"), INNER);
  bundle.remove("evidence/inner/keys");
  equal(await bundle.getExitCode("evidence", options), 1);
  equal(await bundle.getExitCode("evidence"), 2);
});

Deno.test("a checkpoint without a key does not make a verified log tampered", async () => {
  using bundle = createNestedLogs();
  bundle.write("evidence/note", forgeCheckpoint(["a"], { origin: INNER.name }));
  const { results } = await bundle.verify("evidence");
  deepEqual(results.map(({ verdict }) => verdict), ["verified", "unverifiable"]);
});

Deno.test("an append checks LOG's own checkpoint and proof with its key and tree", async () => {
  using bundle = createNestedLogs();
  const { log } = bundle.options;
  await bundle.anchor();
  bundle.write("evidence/own.checkpoint", bundle.read("log/checkpoint"));
  bundle.write("evidence/entry.tlog-proof", await proveEntry(log, 0));
  bundle.write("evidence/entry", await readEntry(log, 0));
  const append = (options) => appendEvidence(log, [bundle.join("evidence")], options);
  deepEqual((await append()).map(({ format }) => format), ["tlog-proof", "checkpoint"]);
  deepEqual(await append({ logKey: INNER.vkey }), []);
  await bundle.cosign();
  equal(await bundle.getAuditCode(), 0);

  bundle.remove("evidence/inner");
  const wrongKey = createSigner(ORIGIN, { seed: "wrong" });
  await rejects(append({ logKey: STRANGER.vkey }), /not among the given log keys/);
  equal(await append({ logKey: wrongKey.vkey }), undefined);
  for (const [signer, message] of [[wrongKey, /no signature of/], [LOG_SIGNER, /forked/]]) {
    bundle.write("evidence/forged", forgeCheckpoint(["a", "b"], { signers: [signer] }));
    const { code, stderr } = await bundle.run(APPEND);
    equal(code, 1);
    match(stderr, message);
  }
});

Deno.test("a policy from pin --log verifies the same evidence with the same log", async () => {
  using bundle = createNestedLogs();
  const { log } = bundle.options;
  await bundle.anchor();
  async function listStoredSettings(options) {
    const { policy } = await bundle.pin("evidence", { ...bundle.options, ...options });
    equal(await bundle.getExitCode("evidence", { log, policy }), 0);
    return Object.keys(readPolicy(policy).policy.trust ?? {});
  }
  deepEqual(await listStoredSettings({ logKey: INNER.vkey }), ["log_key", "witness_policy"]);
  deepEqual(await listStoredSettings({ logKey: [INNER.vkey, LOG_SIGNER.vkey] }), ["log_key"]);
  deepEqual(await listStoredSettings({ logOrigin: [INNER.name, ORIGIN] }), ["log_origin"]);
  deepEqual(await listStoredSettings(), []);
  const policy = { schema: "sealcheck.policy/1", require: { trust_root: "remote_witnessed" } };
  deepEqual(await listStoredSettings({ policy }), ["witness_policy"]);
  bundle.remove("log/keys");
  deepEqual(await listStoredSettings(), ["witness_policy"]);
});
