/**
 * Anchor evidence in a C2SP transparency log, have witnesses cosign it, and prove its entries.
 * Each function does what the `sealcheck tlog` command of the same purpose does.
 *
 * @module
 */
export {
  type AppendedEntry,
  appendEvidence,
  type AppendOptions,
  type AppendResult,
} from "./append.ts";
export { addCosignatures, type CosignatureStatus } from "./cosignatures.ts";
export { createWitnessRequest, proveEntry, readEntry } from "./proofs.ts";
export { parseSigningKey, readSigningKey, type SigningKey } from "../crypto/keys.ts";
export { type Reason, Refusal, type RefusalCode } from "../errors/refusal.ts";
