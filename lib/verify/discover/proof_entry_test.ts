import { deepEqual } from "../../../testing/assert.ts";
import { createBundle } from "../../../testing/bundle.ts";
import { createSteps, forgeTrace } from "../../../testing/forge.ts";
import { forgeLogProof, LOG_SIGNER } from "../../../testing/forge_tlog.ts";

const VERSION = "behalf.sh/envelope/v1";

/** Searches a directory that holds `entry` beside its proof. */
async function listVerdicts(entry) {
  using bundle = createBundle();
  bundle.write("evidence/entry", entry);
  bundle.write("evidence/entry.tlog-proof", forgeLogProof([entry, "other"], 0));
  const { results, unclaimed } = await bundle.verify("evidence", { logKey: LOG_SIGNER.vkey });
  deepEqual(unclaimed, []);
  return results.map(({ format, verdict }) => `${format} ${verdict}`);
}

Deno.test("a behalf envelope beside its proof is only that proof's entry", async () => {
  for (const length of [0, 10_000]) {
    const payload = { note: "x".repeat(length) };
    const envelope = { v: VERSION, payloadType: "receipt", payload, sig: { keyid: "", sig: "" } };
    deepEqual(await listVerdicts(JSON.stringify(envelope)), ["tlog-proof verified"]);
  }
});

Deno.test("an entry that is evidence is verified beside its proof", async () => {
  using bundle = createBundle();
  const trace = forgeTrace(createSteps(2));
  deepEqual(await listVerdicts(trace), ["trace verified", "tlog-proof verified"]);

  bundle.write("run.jsonl", trace);
  await bundle.writeAttestation("attestation.json", "run.jsonl");
  const forged = { ...JSON.parse(bundle.read("attestation.json")), signatures: [{ sig: "" }] };
  for (const members of [{}, { v: VERSION }, { v: VERSION, padding: "x".repeat(10_000) }]) {
    deepEqual(
      await listVerdicts(JSON.stringify({ ...members, ...forged })),
      ["attestation tampered", "tlog-proof verified"],
    );
  }
});
