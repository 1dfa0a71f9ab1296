import { existsSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { deepEqual, equal, match, rejects } from "../../testing/assert.ts";
import { createBundle } from "../../testing/bundle.ts";
import { createSteps, forgeTrace } from "../../testing/forge.ts";
import { createWitness, formatWitnessPolicy, LOG_SIGNER } from "../../testing/forge_tlog.ts";
import { commitAll, HAS_GIT, initRepository } from "../../testing/git.ts";
import { toBytes } from "../../testing/results.ts";
import { reindex } from "../formats/workspace/reindex/mod.ts";
import { verify } from "../../mod.ts";
import {
  addCosignatures,
  appendEvidence,
  createWitnessRequest,
  proveEntry,
  readEntry,
  Refusal,
} from "./mod.ts";

function createOperator() {
  const bundle = createBundle();
  const log = bundle.join("log");
  const append = (options) =>
    appendEvidence(log, [bundle.join("evidence")], { signingKey: bundle.key, ...options });
  return { ...bundle, log, append };
}

Deno.test("evidence is appended, cosigned and proven through the library", async () => {
  using operator = createOperator();
  const { log, append } = operator;
  operator.write("evidence/a.jsonl", forgeTrace(createSteps(2)));
  const { entries, size, verifierKey } = await append();
  deepEqual([entries, size], [
    [{ index: 0, path: "a.jsonl", format: "trace", isRetirement: false }],
    1,
  ]);
  deepEqual((await append()).entries, []);

  const witness = createWitness("witness", verifierKey);
  const witnessPolicy = toBytes(formatWitnessPolicy([{ vkey: verifierKey }], [witness]));
  const { body } = witness.addCheckpoint(await createWitnessRequest(log));
  deepEqual(await addCosignatures(log, body, witnessPolicy), {
    size: 1,
    witnesses: ["w0"],
    isQuorumMet: true,
  });
  const options = { entry: await readEntry(log, 0), witnessPolicy };
  equal((await verify(toBytes(await proveEntry(log, 0)), options)).trust_root, "remote_witnessed");

  operator.write("evidence/a.jsonl", forgeTrace(createSteps(2, "rewritten")));
  const refused = await append();
  deepEqual([refused.entries, refused.verification.verdict], [undefined, "tampered"]);
  await rejects(append({ log }), /option log is not allowed/);
  await rejects(appendEvidence(log, [], { signingKey: operator.key }), /Missing paths/);
  for (const read of [proveEntry, readEntry, createWitnessRequest]) {
    for (const index of [-1, 0.5, NaN]) await rejects(read(log, index), /non-negative integer/);
  }
});

Deno.test(
  "a workspace without a commit is logged with a notice, and the hint after an edit works",
  {
    ignore: !HAS_GIT,
  },
  async () => {
    using operator = createOperator();
    const { log, append } = operator;
    operator.writeNotes("evidence/notes");
    match((await append()).notices.join(), /^workspace "notes": logged without a git commit/);
    deepEqual((await append()).notices, []);

    operator.writeNotes("evidence/notes", { text: "Edited." });
    for (
      const { results } of [
        (await append()).verification,
        await operator.verify("evidence", { log }),
      ]
    ) {
      match(results[0].findings[0].hint, /logged without a git commit.*--retire OLD_NAME/);
    }
    operator.move("evidence/notes", "evidence/vault");
    commitAll(initRepository(operator.join("evidence/vault")));
    reindex(operator.join("evidence/vault"));
    const { entries, notices } = await append({ retire: ["notes"] });
    deepEqual([entries.map(({ path }) => path), notices], [["vault", "notes"], []]);
    equal(await operator.getExitCode("evidence", { log }), 1);
    equal(await operator.getExitCode("evidence", { log, allowAbsent: ["notes"] }), 0);
  },
);

Deno.test("appendEvidence accepts a path, a file: URL or an array of them", async () => {
  using operator = createOperator();
  const path = operator.join("evidence");
  const url = pathToFileURL(path);
  for (const [index, paths] of [path, url, [url]].entries()) {
    operator.write(`evidence/${index}.jsonl`, forgeTrace(createSteps(1, `${index}`)));
    const { entries } = await appendEvidence(operator.log, paths, { signingKey: operator.key });
    deepEqual(entries.map(({ path }) => path), [`${index}.jsonl`]);
  }
});

Deno.test("appendEvidence refuses invalid arguments before it creates the log", async () => {
  using operator = createOperator();
  const { log, append, key } = operator;
  const assertRefused = (promise, message) =>
    rejects(promise, (error) => error instanceof Refusal && message.test(error.message));
  for (const signingKey of [undefined, null, LOG_SIGNER.pem, { x: key.x }]) {
    await assertRefused(append({ signingKey }), /option signingKey/);
  }
  await assertRefused(appendEvidence(log, "evidence"), /option signingKey/);
  await assertRefused(append({ shard: { index: 1, count: 2 } }), /option shard/);
  for (const paths of [undefined, toBytes("content"), [1], new URL("data:,content")]) {
    await assertRefused(appendEvidence(log, paths, { signingKey: key }), /argument paths/);
  }
  equal(existsSync(log), false);
});
