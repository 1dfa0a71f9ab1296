/** Pinning: a run, and the policy that holds later runs to what it found. */
import { formatTimestamp } from "../encoding/time.ts";
import { advancePins, type PinChange } from "./pins/advance.ts";
import { getFormat } from "../formats/mod.ts";
import { joinName } from "../fs/names.ts";
import { type Policy, POLICY_SCHEMA } from "../policy/policy.ts";
import type { Verification } from "../result/verification.ts";
import type { Input } from "./input.ts";
import { run, type VerifyOptions } from "./run.ts";
import { createTrustSettings } from "./trust_inputs.ts";
import { selectRetainedInputs } from "./trust_retention.ts";
import { Refusal } from "../errors/refusal.ts";

/** Options for {@linkcode pin}. `exclude` is added to the new policy. */
export interface PinOptions extends Omit<VerifyOptions, "shard"> {
  /** Pin the valid part of a log that is still being written. */
  allowIncomplete?: boolean;
  /** Patterns of pinned paths whose evidence is gone for good. Their pins move to `retired`. */
  retire?: readonly string[];
}

/** What {@linkcode pin} found and made. */
export interface Pinned {
  /** The run that the policy rests on. */
  verification: Verification;
  /** The policy as text with comments. Undefined unless all the evidence verified. */
  policy: string | undefined;
  /** What the new pins leave uncovered. */
  notices: string[];
  /** How the new policy differs from `options.policy`. Empty without one. */
  changes: PinChange[];
}

/**
 * Verifies evidence, then makes a policy of its anchors and signers. With `options.policy`, the
 * anchors move forward only if the old ones all hold, and the other settings are kept.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { pin, verify } from "@sealcheck/verify";
 *
 * const policy = new TextEncoder().encode((await pin("testdata/evidence")).policy);
 * assert.equal((await verify("testdata/evidence", { policy })).trust_root, "checkpoint_witnessed");
 * ```
 *
 * @throws {Refusal} If an option is wrong, or a policy, key or headers file cannot be used.
 */
export async function pin(input: Input, options: PinOptions = {}): Promise<Pinned> {
  const completed = await run(input, { ...options, shard: undefined, isCreatingPins: true });
  const { verification } = completed;
  if (!isPinnable(verification, options)) {
    return { verification, policy: undefined, notices: [], changes: [] };
  }
  const now = formatTimestamp(Date.now());
  const { evidence, retired, origins, changes } = advancePins(completed, now);
  const { policy: oldPolicy, policyText, rootInPolicy } = completed;
  const exclude = [
    ...new Set([
      ...rootInPolicy ? oldPolicy!.exclude ?? [] : completed.exclude,
      ...(options.exclude ?? []).map((pattern) =>
        rootInPolicy ? joinName(rootInPolicy, pattern) : pattern
      ),
    ]),
  ];
  const newPolicy: Policy = {
    schema: POLICY_SCHEMA,
    ...oldPolicy,
    pinned_at: now,
    trust: createTrustSettings(await selectRetainedInputs(completed, options)),
    exclude: exclude.length > 0 ? exclude : undefined,
    evidence,
    retired: retired.length > 0 ? retired : undefined,
  };
  // Such as two names that differ only in Unicode form: better refused now than at the next audit.
  const violation = (await import("../policy/read.ts")).checkPolicy(newPolicy);
  if (violation) {
    throw new Refusal(
      "usage",
      `${violation.message}, in the policy that would be printed`,
      violation,
    );
  }
  const predecessor = oldPolicy && { text: policyText!, policy: oldPolicy, origins };
  const policy = (await import("../policy/write.ts")).formatPolicy(newPolicy, predecessor);
  const notices = listUncoveredNotices(verification);
  return { verification, policy, notices, changes: oldPolicy ? changes : [] };
}

/** What the anchors of a pinnable run leave out. */
export function listUncoveredNotices({ results }: Verification): string[] {
  return results.flatMap((result) => {
    const uncovered = getFormat(result.format).anchors.describeUncovered?.(result);
    return uncovered ? `${result.path}: ${uncovered}` : [];
  });
}

/** Whether every result of a run has an anchor that later runs may be held to. */
export function isPinnable(
  { results, problems }: Verification,
  { allowIncomplete }: PinOptions,
): boolean {
  return problems.length === 0 &&
    results.every(({ verdict }) =>
      verdict === "verified" || verdict === "incomplete" && allowIncomplete
    );
}
