/** Stores a witness's reply in a log. */
import { encodeUtf8 } from "../encoding/bytes.ts";
import { decodeLines } from "../formats/tlog/checkpoint.ts";
import { readWitnessPolicy } from "../formats/tlog/read/inputs.ts";
import { addCosignatures as storeCosignatures } from "../formats/tlog/write/cosignatures.ts";

/** The state of a log's checkpoint after {@linkcode addCosignatures}. */
export interface CosignatureStatus {
  /** The number of entries that the checkpoint covers. */
  size: number;
  /** The policy's names of all witnesses that have cosigned it. */
  witnesses: string[];
  /** Undefined if the policy requires no quorum. */
  isQuorumMet: boolean | undefined;
}

/**
 * Verifies `reply`, the body of a witness's response to {@linkcode createWitnessRequest}, and stores
 * its cosignatures. `witnessPolicy` is the path of a C2SP witness policy, or its content as bytes.
 *
 * @throws {Refusal} If `reply` has no valid cosignature of the checkpoint by a witness in the policy.
 */
export async function addCosignatures(
  logPath: string,
  reply: string | Uint8Array,
  witnessPolicy: string | Uint8Array,
): Promise<CosignatureStatus> {
  const policy = await readWitnessPolicy(witnessPolicy);
  const text = decodeLines(typeof reply === "string" ? encodeUtf8(reply) : reply);
  const { size, cosigners, quorumTime } = await storeCosignatures(logPath, text, policy);
  return {
    size,
    witnesses: cosigners.map(({ name }) => name),
    isQuorumMet: policy.quorum === undefined ? undefined : quorumTime !== undefined,
  };
}
