/** Writes and witnesses a log of anchors in this process. */
import * as anchoring from "../lib/anchoring/mod.ts";
import { parseSigningKey } from "../lib/crypto/keys.ts";
import { parseAnchorEntry } from "../lib/formats/tlog/anchor_entry.ts";
import { LogDirectory } from "../lib/formats/tlog/read/directory.ts";
import { openLog } from "../lib/formats/tlog/read/proofs.ts";
import { LogWriter } from "../lib/formats/tlog/write/log_writer.ts";
import { diskFileSystem } from "../lib/fs/disk.ts";
import { equal } from "./assert.ts";
import { createBundle } from "./bundle.ts";
import { forgeExport, forgeReceipts } from "./forge.ts";
import {
  createSigner,
  createWitness,
  formatWitnessPolicy,
  LOG_SIGNER,
  ORIGIN,
} from "./forge_tlog.ts";
import { toBytes } from "./results.ts";

export const OTHER_LOG = createSigner("example.org/other");

export const openWriter = (path) => LogWriter.open(path, parseSigningKey(LOG_SIGNER.pem), ORIGIN);
export const openLogAt = (path) => openLog(new LogDirectory({ fileSystem: diskFileSystem, path }));

/** Returns the entries that were appended, which are undefined if the evidence was refused. */
export async function appendEvidence(logPath, paths, options) {
  const { entries } = await anchoring.appendEvidence(logPath, paths, {
    signingKey: parseSigningKey(LOG_SIGNER.pem),
    origin: ORIGIN,
    ...options,
  });
  const readEntry = async ({ index }) =>
    parseAnchorEntry(await anchoring.readEntry(logPath, index), index);
  return entries && await Array.fromAsync(entries, readEntry);
}

export async function cosignLog(logPath, witness, policyText) {
  const { status, body } = witness.addCheckpoint(await anchoring.createWitnessRequest(logPath));
  equal(status, 200, body);
  await anchoring.addCosignatures(logPath, body, toBytes(policyText));
}

/** A bundle whose directory `evidence` is anchored in the witnessed log `log`. */
export function createLoggedBundle() {
  const bundle = createBundle();
  const log = bundle.join("log");
  const witness = createWitness("witness", LOG_SIGNER.vkey);
  const policy = formatWitnessPolicy([LOG_SIGNER, OTHER_LOG], [witness]);
  const options = { log, witnessPolicy: toBytes(policy) };
  return {
    ...bundle,
    options,
    otherLog: { origin: OTHER_LOG.name, signers: [OTHER_LOG, witness] },
    append: (more) => appendEvidence(log, [bundle.join("evidence")], more),
    cosign: () => cosignLog(log, witness, policy),
    audit: (more) => bundle.verify("evidence", { ...options, ...more }),
    writeExport: (name, count, note) =>
      bundle.write(`evidence/${name}`, forgeExport(forgeReceipts(count, note))),
  };
}
