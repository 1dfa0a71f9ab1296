import { cpSync } from "node:fs";
import { parseSigningKey } from "../lib/crypto/keys.ts";
import { readWitnessPolicy } from "../lib/formats/tlog/read/inputs.ts";
import { createWitnessRequest, proveEntry } from "../lib/formats/tlog/read/proofs.ts";
import { addCosignatures } from "../lib/formats/tlog/write/cosignatures.ts";
import { LogWriter } from "../lib/formats/tlog/write/log_writer.ts";
import { deepEqual, equal, match, ok, rejects, throws } from "../testing/assert.ts";
import { sealcheck } from "../testing/cli.ts";
import { createTempDirectory } from "../testing/files.ts";
import { createSteps, forgeTrace } from "../testing/forge.ts";
import {
  createEntries,
  createSigner,
  createWitness,
  forgeCheckpoint,
  forgeLogProof,
  formatWitnessPolicy,
  LOG_SIGNER,
  ORIGIN,
} from "../testing/forge_tlog.ts";
import { commitAll, HAS_GIT, initRepository } from "../testing/git.ts";
import { FUZZ } from "../testing/property.ts";
import { toBytes } from "../testing/results.ts";
import { appendEvidence, openLogAt, openWriter } from "../testing/tlog.ts";
import { pin, verify } from "../mod.ts";

const APPEND = `tlog append log evidence --sign key.pem --origin ${ORIGIN}`;

function createOperator() {
  const directory = createTempDirectory();
  directory.write("key.pem", LOG_SIGNER.pem);
  return {
    ...directory,
    writeTrace: (name, note = name) =>
      directory.write(`evidence/${name}.jsonl`, forgeTrace(createSteps(2, note))),
    run: (line, options) =>
      sealcheck(line.split(" "), { cwd: directory.path, allow: ["-RW"], ...options }),
  };
}

Deno.test("evidence is appended, witnessed after a 409, verified and proven", async () => {
  using operator = createOperator();
  const witnesses = ["first", "second"].map((name) => createWitness(name, LOG_SIGNER.vkey));
  operator.write("policy", formatWitnessPolicy([LOG_SIGNER], witnesses));
  const runReadOnly = (line) => operator.run(line, { allow: ["-R"] });
  async function requestCosignature(witness, flags = "") {
    const { body } = witness.addCheckpoint(
      (await runReadOnly(`tlog witness-request log${flags}`)).stdout,
    );
    return await operator.run("tlog add-cosignatures log --witness-policy policy", { stdin: body });
  }

  operator.writeTrace("a");
  equal((await operator.run(APPEND)).stdout, "0  anchor  trace  a.jsonl\n");
  equal(Deno.readTextFileSync(operator.join("log/keys/checkpoint.vkey")), `${LOG_SIGNER.vkey}\n`);
  match((await requestCosignature(witnesses[0])).stderr, /quorum is not met yet/);
  operator.writeTrace("b");
  await appendEvidence(operator.join("log"), [operator.join("evidence")]);
  const conflict = await requestCosignature(witnesses[0]);
  deepEqual([conflict.code, /--old-size \d+/.exec(conflict.stderr)[0]], [2, "--old-size 1"]);
  equal((await requestCosignature(witnesses[0], " --old-size 1")).code, 0);
  match((await requestCosignature(witnesses[1])).stderr, /quorum is met/);

  const [verified, proof, entry] = await Promise.all(
    ["evidence --log log --witness-policy policy", "tlog prove log 1", "tlog entry log 1"].map(
      runReadOnly,
    ),
  );
  equal(verified.code, 0);
  match(verified.stdout, /remote_witnessed by 2026-09-21T14:13:20Z .* evidence.b\.jsonl/);
  const options = { entry: entry.bytes, witnessPolicy: operator.join("policy") };
  equal((await verify(proof.bytes, options)).trust_root, "remote_witnessed");
});

Deno.test("what is refused leaves the checkpoint as it is", async () => {
  using operator = createOperator();
  operator.writeTrace("a");
  await appendEvidence(operator.join("log"), [operator.join("evidence")]);
  operator.writeTrace("a", "rewritten");
  const witness = createSigner("witness", { time: 1 });
  operator.write("policy", formatWitnessPolicy([], [witness]));
  const checkpoint = Deno.readTextFileSync(operator.join("log/checkpoint"));
  const cosign = "tlog add-cosignatures log --witness-policy policy";
  const cases = [
    [APPEND, 1, /AGAINST THE LOG[^]*it needs a new name[^]*Nothing was appended/],
    ["tlog append key.pem evidence --sign key.pem", 2, /"key.pem" is not a directory/],
    ["tlog append evidence log --sign key.pem", 2, /"evidence" is not a log/],
    [cosign, 2, /not of this checkpoint/, witness.signBody("another\n")],
  ];
  await Promise.all(cases.map(async ([line, expectedCode, message, stdin]) => {
    const { code, stdout, stderr } = await operator.run(line, { stdin });
    deepEqual([code, stdout], [expectedCode, ""], line);
    match(stderr, message);
  }));

  const logPath = operator.join("log");
  const openWith = ({ pem }, origin) => LogWriter.open(logPath, parseSigningKey(pem), origin);
  await rejects(openWith(createSigner("other")), /not signed by this key/);
  await rejects(openWith(LOG_SIGNER, "other"), /origin is "example.org\/log"/);
  await rejects(appendEvidence(logPath, [], { retire: ["b.jsonl"] }), /matches no logged record/);
  const log = await openLogAt(logPath);
  throws(() => proveEntry(log, 1), /There is no entry 1/);
  throws(() => createWitnessRequest(log, 2), /exceeds the log's/);
  const reply = createSigner("stranger", { time: 1 }).signBody("a\n");
  const policy = await readWitnessPolicy(operator.join("policy"));
  await rejects(addCosignatures(logPath, reply, policy), /no cosignature of a witness/);
  equal(Deno.readTextFileSync(operator.join("log/checkpoint")), checkpoint);
});

Deno.test("a policy that requires witnesses still lets new evidence be logged", async () => {
  using operator = createOperator();
  const witness = createWitness("first", LOG_SIGNER.vkey);
  operator.write("witness.policy", formatWitnessPolicy([LOG_SIGNER], [witness]));
  async function requestCosignature() {
    const { body } = witness.addCheckpoint((await operator.run("tlog witness-request log")).stdout);
    await operator.run("tlog add-cosignatures log --witness-policy witness.policy", {
      stdin: body,
    });
  }
  operator.writeTrace("a");
  await operator.run(APPEND);
  await requestCosignature();
  const { stdout } = await operator.run("pin evidence --log log --witness-policy witness.policy");
  const requirement = '"require": { "trust_root": "remote_witnessed" }';
  operator.write("policy.jsonc", stdout.replace('"evidence":', `${requirement}, "evidence":`));

  operator.writeTrace("b");
  const verifyAll = () =>
    operator.run("evidence --log log --witness-policy witness.policy --policy policy.jsonc");
  equal((await verifyAll()).code, 1);
  const appended = await operator.run(`${APPEND} --policy policy.jsonc`);
  deepEqual([appended.code, appended.stdout], [0, "1  anchor  trace  b.jsonl\n"], appended.stderr);
  match(appended.stderr, /require.trust_root was not checked/);
  equal((await verifyAll()).code, 1);
  await requestCosignature();
  equal((await verifyAll()).code, 0);
});

Deno.test("trust inputs that apply to no evidence apply to the log that is appended to", async () => {
  using operator = createOperator();
  const witness = createWitness("first", LOG_SIGNER.vkey);
  operator.writeTrace("a");
  await operator.run(APPEND);
  operator.write("witness.policy", formatWitnessPolicy([LOG_SIGNER], [witness]));
  operator.write("seen", Deno.readFileSync(operator.join("log/checkpoint")));
  operator.write("fork", forgeCheckpoint(["fork"]));
  operator.write("other", forgeCheckpoint([], { origin: "other" }));
  const trust = { witness_policy: "witness.policy", log_origin: [ORIGIN], checkpoint: ["seen"] };
  operator.write("policy.json", JSON.stringify({ schema: "sealcheck.policy/1", trust }));

  operator.writeTrace("b");
  for (
    const [option, expected] of [
      [`--log-key ${createSigner("other").vkey}`, /not among the given log keys/],
      ["--log-origin other", /origin "example.org\/log" is not among/],
      ["--checkpoint fork", /does not extend the earlier checkpoint of 1 entry/],
      ["--checkpoint other", /no log of its origin/],
    ]
  ) {
    const { code, stderr } = await operator.run(`${APPEND} ${option}`);
    equal(code, 2, option);
    match(stderr, expected);
  }
  const retirement = "tlog append log --sign key.pem --retire a.jsonl";
  match((await operator.run(`${retirement} --checkpoint fork`)).stderr, /does not extend the/);
  match((await operator.run(`${retirement} --key key.pem`)).stderr, /apply to no signed evidence/);
  const otherOrigin = await operator.run(`${retirement} --checkpoint seen --checkpoint other`);
  match(otherOrigin.stderr, /no log of its origin/);
  const { code, stdout, stderr } = await operator.run(`${APPEND} --policy policy.json`);
  deepEqual([code, stdout], [0, "1  anchor  trace  b.jsonl\n"], stderr);
  const rules = { schema: "sealcheck.policy/1", trust, require: { max_age: "1d" } };
  operator.write("policy.json", JSON.stringify(rules));
  equal((await operator.run(`${retirement} --policy policy.json`)).code, 0);
});

Deno.test("an unreadable entry and a proof in a legacy code page are named as the cause", async () => {
  using operator = createOperator();
  const proof = forgeLogProof(["entry"], 0);
  operator.write("a", "entry");
  operator.write("a.tlog-proof", proof);
  operator.write("b.tlog-proof", proof.replace("—", "ΓÇö"));
  for (const [name, expected] of [["a", /--allow-read does not include "a"/], ["b", /em dash/]]) {
    const { code, stdout } = await operator.run(`${name}.tlog-proof --log-key ${LOG_SIGNER.vkey}`, {
      allow: [`--allow-read=${name}.tlog-proof`],
    });
    equal(code, 2);
    match(stdout, expected);
  }
});

Deno.test(
  "an append says that uncommitted notes are not logged",
  { ignore: !HAS_GIT },
  async () => {
    using operator = createOperator();
    operator.write("evidence/inbox.md", "Committed.\n");
    commitAll(initRepository(operator.join("evidence")));
    operator.write("evidence/inbox.md", "Edited.\n");
    await operator.run("workspace reindex evidence");
    const { code, stderr } = await operator.run(APPEND);
    equal(code, 0);
    match(stderr, /⚠ evidence: .*does not cover the edits that are not committed/);
  },
);

Deno.test("raced appends to a new log all succeed", async () => {
  using operator = createOperator();
  const names = ["a", "b", "c", "d"];
  for (const name of names) operator.writeTrace(name);
  const outputs = await Promise.all(
    names.map((name) => operator.run(`tlog append log evidence/${name}.jsonl --sign key.pem`)),
  );
  deepEqual(outputs.map(({ code, stdout }) => `${code} ${stdout[0]}`).sort(), [
    "0 0",
    "0 1",
    "0 2",
    "0 3",
  ]);
  const { results } = await verify(operator.join("evidence"), { log: operator.join("log") });
  deepEqual(
    results.map(({ verdict, notices }) => [verdict, ...notices]),
    Array(4).fill(["verified"]),
  );
});

Deno.test("a log inside the evidence does not log itself", async () => {
  using operator = createOperator();
  operator.writeTrace("a");
  const appendAll = (options) =>
    appendEvidence(operator.join("evidence/log"), [operator.join("evidence")], options);
  deepEqual([(await appendAll()).length, (await appendAll()).length], [1, 0]);
  const { policy } = await pin(operator.join("evidence"));
  deepEqual(await appendAll({ policy: toBytes(policy) }), []);
});

Deno.test("after a kill at any step, the next append extends all that was signed", async () => {
  using template = createOperator();
  {
    using writer = await openWriter(template.join("log"));
    writer.append(createEntries(255).map(toBytes));
  }
  let signedCount = 0;
  // Only a rename changes a file outside `.state`, so the other steps are left to fuzzing.
  const filter = FUZZ ? "" : "&only=renameSync";
  for (let step = 1, code; code !== 0; step++) {
    using operator = createOperator();
    const log = operator.join("log");
    cpSync(template.join("log"), log, { recursive: true });
    operator.writeTrace("b");
    const crash = `--preload=${import.meta.resolve("../testing/crash.ts")}?step=${step}${filter}`;
    ({ code } = await operator.run(APPEND, { allow: ["-RW", crash] }));
    ok(code === 0 || code === 137);
    equal((await verify(log)).verdict, "verified", `step ${step}`);
    // A checkpoint that was signed but never renamed binds the log too.
    const checkpoint = [...Deno.readDirSync(`${log}/.state`)]
      .filter(({ name }) => name.startsWith(".checkpoint."))
      .map(({ name }) => `${log}/.state/${name}`).concat(`${log}/checkpoint`)
      .map((path) => Deno.readTextFileSync(path)).filter((text) =>
        text.endsWith("=\n") && text.includes("—")
      )
      .map(toBytes);
    signedCount += checkpoint.length - 1;

    operator.writeTrace("a");
    await appendEvidence(log, [operator.join("evidence")]);
    const { verdict, unclaimed, results } = await verify(log, { checkpoint });
    deepEqual([verdict, unclaimed, results[0].anchor.count], ["verified", [], 257], `step ${step}`);
  }
  ok(signedCount > 0);
});
