/** Decides which of a run's trust inputs a new policy stores. */
import { formatInputName } from "../formats/constraints.ts";
import { TRUST_INPUTS } from "../formats/mod.ts";
import { diskFileSystem } from "../fs/disk.ts";
import { listRequiredTrustRoots } from "../policy/policy.ts";
import { type PoolOptions, WorkerPool } from "../workers/pool.ts";
import type { Run } from "./run.ts";
import { TargetVerifier } from "./target_verifier.ts";
import type { TrustInputs } from "./trust_inputs.ts";

/**
 * An input that bound only the log of anchors is omitted, so that the policy also works without
 * that log. All are retained if the policy would otherwise fail with the log.
 */
export async function selectRetainedInputs(
  { trustInputs, verification, policy }: Run,
  options: PoolOptions,
): Promise<TrustInputs> {
  const usedNames = new Set<string>(verification.results.flatMap((result) => result.trust_inputs));
  const omittedNames = TRUST_INPUTS.filter((input) =>
    input.setting && input.name in trustInputs && !usedNames.has(input.name) &&
    !(formatInputName(input, "_") in (policy?.trust ?? {}))
  ).map(({ name }) => name);
  const requiresWitnesses = listRequiredTrustRoots(policy).includes("remote_witnessed");
  if (omittedNames.length === 0 || requiresWitnesses) return trustInputs;
  const retained = Object.fromEntries(
    Object.entries(trustInputs).filter(([name]) => !omittedNames.includes(name)),
  );
  return await isAnchorLogUsable(retained, options) ? retained : trustInputs;
}

/** True if `inputs` name no log of anchors. */
async function isAnchorLogUsable(inputs: TrustInputs, options: PoolOptions): Promise<boolean> {
  const logInput = TRUST_INPUTS.find(({ name, anchorLog }) => anchorLog && name in inputs);
  if (!logInput) return true;
  using pool = new WorkerPool(options);
  const settings = { formatInputs: inputs, hashFiles: false };
  const verifier = new TargetVerifier(settings, pool.selectPool([diskFileSystem]), undefined);
  const { readAnchorLog } = await import("./anchor_log.ts");
  return !(await readAnchorLog(logInput, inputs, verifier)).problem;
}
