/** The checks of a checkpoint's signatures, which a log, a lone checkpoint and a proof share. */
import { formatCount, quote } from "../../../encoding/text.ts";
import { formatTimestamp } from "../../../encoding/time.ts";
import { type Reason, Refusal } from "../../../errors/refusal.ts";
import type { Finding } from "../../../result/result.ts";
import type { Checkpoint } from "../checkpoint.ts";
import type { TlogFindingClass, TlogResultBuilder } from "../format.ts";
import type { TlogInputs } from "../inputs.ts";
import { formatKeyLabel, isSignedBy, type VerifierKey, verifySignatures } from "../keys.ts";
import { assessWitnesses, type Witnessing } from "../quorum.ts";
import {
  createReplacementReason,
  listGivenKeys,
  resolveTrustScope,
  SCOPED_INPUT_NAMES,
  type TrustScope,
} from "./scope.ts";

const KEY_HEADLINE = "NOT SIGNED BY THE LOG'S KEY";
const ORIGIN_HEADLINE = "NOT THE GIVEN ORIGIN";
const QUORUM_HEADLINE = "WITNESS QUORUM NOT MET";
const NO_KEY: Reason = {
  code: "unproven",
  message: "There is no key to check the checkpoint's signature with",
  hint: "Pass the log's verifier key as --log-key, or a --witness-policy that lists the log",
};

/** Checks the checkpoints of one piece of evidence, and records the outcomes in its result. */
export class SignatureChecker {
  readonly #checkpoint: Checkpoint;
  readonly #scope: TrustScope;
  readonly #inputs: TlogInputs;
  readonly #result: TlogResultBuilder;
  #logKeys: VerifierKey[];
  /** Whether the person verifying chose the origin, by itself or as the name of a key. */
  #isOriginChosen = false;

  /** `checkpoint` is the evidence's newest, and decides which of `inputs` bind. */
  constructor(checkpoint: Checkpoint, inputs: TlogInputs, result: TlogResultBuilder) {
    this.#checkpoint = checkpoint;
    this.#scope = resolveTrustScope(checkpoint, inputs);
    this.#inputs = inputs;
    this.#result = result;
    this.#logKeys = this.#scope.keys;
  }

  get hasKeys(): boolean {
    return this.#logKeys.length > 0;
  }

  get #areKeysGiven(): boolean {
    return this.#scope.keys.length > 0;
  }

  /**
   * Checks the log's signature and the origin. Returns false if either fails. `readEmbeddedKeys`
   * returns the keys in the evidence, which are used only if no given key is in scope.
   */
  async checkLog(readEmbeddedKeys?: () => Promise<VerifierKey[]>): Promise<boolean> {
    const checkpoint = this.#checkpoint;
    const { origin, size, root } = checkpoint;
    const result = this.#result;
    if (!this.#areKeysGiven) this.#logKeys = await readEmbeddedKeys?.() ?? [];
    this.#recordScope();
    result.addDetails({ origin, size, root });
    if (!this.hasKeys) {
      // Verification continues, so that removing the key does not hide a rewrite of pinned evidence.
      result.setError(NO_KEY);
      result.skip("signature", "there is no key");
      return true;
    }
    const key = await this.findSigner(checkpoint);
    if (!key) return false;
    const source = this.#areKeysGiven ? "given" : "only embedded in the log, not given";
    result.pass("signature", `by log key ${formatKeyLabel(key)}`);
    result.addFact(`  origin ${quote(origin)}, signed by ${formatKeyLabel(key)} (${source})`);

    const { logOrigin } = this.#scope.inputs;
    const isExpected = logOrigin ? logOrigin.includes(origin) : origin === key.name;
    this.#isOriginChosen = isExpected && (!!logOrigin || this.#areKeysGiven);
    result.addDetails({ log_key: formatKeyLabel(key), origin_expected: isExpected });
    if (isExpected) result.pass("origin", quote(origin));
    else if (logOrigin) {
      const message = `the origin is ${quote(origin)}, not ${logOrigin.map(quote).join(" or ")}`;
      result.fail("origin", { class: "origin", index: -1, message }, ORIGIN_HEADLINE);
      return false;
    } else result.skip("origin", `${quote(origin)} is not the key's name, and none is given`);
    return true;
  }

  /** The log key that signed `checkpoint`. Without one, the check fails. */
  async findSigner(checkpoint: Checkpoint, file?: string): Promise<VerifierKey | undefined> {
    const signatures = await verifySignatures(checkpoint, this.#logKeys);
    const invalid = signatures.find(({ isValid }) => !isValid);
    if (invalid) {
      const message = `the signature of log key ${formatKeyLabel(invalid.key)} does not verify`;
      return void this.#result.fail("signature", createFinding("head", message, file));
    }
    if (signatures.length === 0) {
      const labels = this.#logKeys.map(formatKeyLabel).join(" or ");
      const finding = createFinding("head", `the checkpoint has no signature of ${labels}`, file);
      return void this.#result.fail("signature", finding, KEY_HEADLINE);
    }
    return (signatures.find(({ key }) => key.name === checkpoint.origin) ?? signatures[0]).key;
  }

  /** Refuses an earlier checkpoint that is not the log's own statement, and so contradicts nothing. */
  async assertSignedByLog(earlier: Checkpoint): Promise<void> {
    if (await isSignedBy(earlier, this.#logKeys)) return;
    throw new Refusal("unproven", "The earlier checkpoint is not signed by the log's key", {
      hint: "Either that file is damaged or the key was replaced. Pass each key as --log-key",
    });
  }

  /** Checks the cosignatures of `checkpoints`, newest first. The first with a quorum counts. */
  async checkWitnesses(checkpoints: Checkpoint[]): Promise<void> {
    const { inputs, optionalWitnessPolicy, isExempt } = this.#scope;
    const policy = inputs.witnessPolicy ?? optionalWitnessPolicy;
    const result = this.#result;
    if (!policy) {
      return result.skip("witnesses", `no witness policy ${isExempt ? "applies" : "is given"}`);
    }
    // No log's key counts as a witness, even if it may not sign this checkpoint.
    const logKeys = [...this.#logKeys, ...listGivenKeys(this.#inputs)];
    const assessments = await Promise.all(
      checkpoints.map((checkpoint) => assessWitnesses(checkpoint, policy, logKeys)),
    );
    for (const key of new Set(assessments.flatMap(({ invalidKeys }) => invalidKeys))) {
      const message = `the cosignature of witness ${formatKeyLabel(key)} does not verify`;
      result.fail("witnesses", createFinding("head", message));
    }
    if (policy.quorum === undefined) {
      return result.skip("witnesses", "the witness policy requires no quorum");
    }
    const index = assessments.findIndex(({ quorumTime }) => quorumTime !== undefined);
    if (index < 0 && optionalWitnessPolicy) {
      return result.skip("witnesses", "no quorum, and the witness policy does not list this log");
    }
    if (index < 0) {
      const message = `the quorum ${quote(policy.quorum)} is not met: ` +
        `cosigned by ${listNames(assessments[0]) || "none of the policy's witnesses"}`;
      return result.fail("witnesses", createFinding("quorum", message), QUORUM_HEADLINE);
    }
    if (!result.hasFailed) this.#recordQuorum(checkpoints[index], assessments[index]);
  }

  /**
   * Sets an error if an exempt log without a given key has the first leaf of the log of anchors. It
   * may be a copy that was signed again under another origin, to escape the keys and the quorum.
   */
  checkFirstLeaf(readFirstLeafHash: () => string): void {
    const { isExempt } = this.#scope;
    if (!isExempt || this.#areKeysGiven || this.#checkpoint.size === 0) return;
    const { origin, firstLeafHash } = this.#inputs.anchorLog!;
    if (readFirstLeafHash() !== firstLeafHash) return;
    this.#result.setError(createReplacementReason(this.#checkpoint.origin, origin));
  }

  #recordScope(): void {
    const { inputs, isExempt, reason } = this.#scope;
    const result = this.#result;
    for (const name of SCOPED_INPUT_NAMES) if (inputs[name]) result.markInputUsed(name);
    if (reason) result.setError(reason);
    if (!isExempt || this.#inputs.anchorLog!.isAppending) return;
    result.requireConfirmation({
      code: "unproven",
      message: `The log ${quote(this.#inputs.anchorLog!.origin)} has no entry for this evidence, ` +
        `and not all given keys, origins and witnesses apply to ${quote(this.#checkpoint.origin)}`,
      hint: "Log it with `sealcheck tlog append`, or --exclude it and verify it without --log",
    });
  }

  #recordQuorum(checkpoint: Checkpoint, witnessing: Witnessing): void {
    const result = this.#result;
    result.markInputUsed("witnessPolicy");
    const time = formatTimestamp(witnessing.quorumTime! * 1000);
    const evidence = `${formatCount(checkpoint.size, "entry")} cosigned by ${time}`;
    result.pass("witnesses", `${evidence}: ${listNames(witnessing)}`);
    const witnesses = witnessing.cosigners.map(({ name, key, time }) => (
      { name, key: formatKeyLabel(key), time: formatTimestamp(time * 1000) }
    ));
    result.addDetails({ witnesses });
    result.addFact(
      ...witnesses.map(({ name, key, time }) => `  cosigned by ${name} (${key}) at ${time}`),
    );
    if (!this.#isOriginChosen) {
      result.addNotice(
        "the quorum adds no trust, since a second history could be witnessed under another " +
          `origin; if this is the log that you mean, pass --log-origin ${quote(checkpoint.origin)}`,
      );
    } else result.setWitnessed(time, checkpoint.size);
  }
}

function listNames({ cosigners }: Witnessing): string {
  return cosigners.map(({ name }) => name).join(", ");
}

function createFinding(
  findingClass: TlogFindingClass,
  message: string,
  file?: string,
): Finding<TlogFindingClass> {
  return { class: findingClass, index: -1, message, ...(file && { file }) };
}
