/** Holds verified evidence to its pins, the pinned signers and the policy's requirements. */
import { formatCount, quote } from "../encoding/text.ts";
import { describeReason } from "../errors/refusal.ts";
import type { Requirement } from "../formats/constraints.ts";
import type { Format } from "../formats/format.ts";
import { FORMATS, getFormat } from "../formats/mod.ts";
import { ResultBuilder } from "../result/builder.ts";
import type { Inspection } from "../result/comparison.ts";
import {
  type Finding,
  POLICY_HEADLINE,
  type Result,
  TRUST_ROOTS,
  type TrustRoot,
} from "../result/result.ts";
import { checkLoggedPin, type LoggedPin } from "./logged_pin.ts";
import type { Pin, Policy, Requirements } from "./policy.ts";
import { listAncestors } from "../fs/names.ts";

const TRUST_ROOT: Omit<Requirement<TrustRoot>, "unusedMessage"> = {
  name: "trust_root",
  findingClass: "trust_root",
  check: (minimum, { trust_root: found }) => ({
    isMet: TRUST_ROOTS.indexOf(found) >= TRUST_ROOTS.indexOf(minimum),
    expected: `trust root ${minimum}`,
    found,
  }),
};

export interface EnforcerOptions {
  policy?: Policy;
  keys?: string[];
  /** The name of the directory that the policy covers. */
  root: string;
  /** True while pins are being made, when evidence cannot be required to have one already. */
  isCreatingPins?: boolean;
  /** True while evidence is being appended to a log, which is how it gets witnesses. */
  isLogging?: boolean;
}

export class PolicyEnforcer {
  readonly #policy: Policy | undefined;
  readonly #keys: string[] | undefined;
  readonly #root: string;
  readonly #isCreatingPins: boolean;
  readonly #isLogging: boolean;
  /** Who may sign evidence that has no pin. Anyone could otherwise add a record to a pinned directory. */
  readonly #newEvidenceSigners: string[] | undefined;
  readonly #hasPins: boolean;
  readonly #now = Date.now();

  constructor({ policy, keys, root, isCreatingPins = false, isLogging = false }: EnforcerOptions) {
    this.#root = root;
    this.#policy = policy;
    this.#keys = keys;
    this.#isCreatingPins = isCreatingPins;
    this.#isLogging = isLogging;
    const pins = [...policy?.evidence ?? [], ...policy?.retired ?? []];
    const pinnedSigners = [...new Set(pins.flatMap(({ signers = [] }) => signers))];
    // A policy may only accept the retirement of logged evidence, and so pin nothing.
    this.#hasPins = (policy?.evidence ?? []).length > 0;
    this.#newEvidenceSigners = policy?.signers ??
      (pinnedSigners.length > 0 || this.#hasPins && !keys ? pinnedSigners : undefined);
  }

  /** `name` is the evidence's name in this run. `loggedPins` is undefined if the run has no log. */
  enforce(inspection: Inspection, name: string, pins: Pin[], loggedPins?: LoggedPin[]): Result {
    const { result, history } = inspection;
    if (!this.#policy && !this.#keys && !loggedPins) return result;
    const format = FORMATS.find((format) => format.name === result.format);
    const isSigned = format?.isSigned === "optional"
      ? result.signers || pins.some(({ signers }) => signers)
      : format?.isSigned;
    const signerLists = isSigned ? this.#listSigners(pins) : [];
    const builder = ResultBuilder.from(result);
    const [ownPin] = pins;
    if (ownPin && ownPin.path !== name && ownPin.path !== format?.getPinAlias?.(name)) {
      builder.addNotice(`held to the pin of ${quote(ownPin.path)}, as if moved or renamed`);
    }
    if (format && history.size > 0) {
      for (const pin of pins) checkAnchor(pin, name, format, inspection, builder);
    }
    for (const pin of loggedPins ?? []) {
      checkLoggedPin(pin, name, getFormat(pin.format).anchors, inspection, builder);
    }
    if (format?.isConfirmedOnlyByPins) builder.settleConfirmation(builder.hasFailed);
    // Evidence that contradicts itself has its verdict, and its signers and dates mean nothing.
    if (result.verdict === "tampered") return builder.build();
    if (result.reason) {
      if (!builder.hasFailed) {
        checkReadable(pins.length > 0, signerLists.flat().length > 0, builder);
      }
      return builder.build();
    }
    if (!ownPin && ![name, ...listAncestors(name)].includes(this.#root)) {
      this.#checkOutsider(result, builder);
    } else if (signerLists.length > 0) checkSigners(signerLists, result, builder);
    if (!builder.reason) this.#checkRequirements(pins, format!, result, builder);
    if (loggedPins?.length === 0) builder.addNotice("the log has no entry for this evidence");
    if (!ownPin && this.#hasPins) builder.addNotice("the policy has no pin for this evidence");
    return builder.build();
  }

  isSignerAllowed(pins: Pin[], thumbprint: string): boolean {
    return this.#listSigners(pins).every((list) => list.includes(thumbprint));
  }

  /** Every signer must be in each of these lists. */
  #listSigners(pins: Pin[]): string[][] {
    const policyLists = pins.length > 0
      ? pins.map(({ signers }) => signers ?? this.#policy?.signers)
      : [this.#newEvidenceSigners];
    return [this.#keys, ...policyLists].filter((list) => list !== undefined);
  }

  /** Naming a directory above the pinned one takes in evidence that the policy was not written for. */
  #checkOutsider(result: Result, builder: ResultBuilder): void {
    if (!result.signers) return;
    if (this.#keys) checkSigners([this.#keys], result, builder);
    const admitted = this.#newEvidenceSigners;
    if (!admitted || result.signers.every(({ thumbprint }) => admitted.includes(thumbprint))) {
      return;
    }
    builder.setError({
      code: "usage",
      message: `It lies outside ${
        quote(this.#root)
      }, which the policy covers, and its key is not pinned`,
      hint:
        "Name the same files or directory as when the policy was made, or add the key to its signers",
    });
  }

  #checkRequirements(pins: Pin[], format: Format, result: Result, builder: ResultBuilder): void {
    const settingsByPin: Requirements[] = (pins.length > 0 ? pins : [undefined]).map((pin) => {
      const settings = { ...this.#policy?.require, ...pin?.require };
      const gainsPin = this.#isCreatingPins && !pin?.anchor;
      const gainsTrustRoot = this.#isLogging ||
        gainsPin && settings.trust_root === "checkpoint_witnessed";
      if (builder.hasFailed || gainsTrustRoot) delete settings.trust_root;
      return settings;
    });
    const witnessed = { ...result, trust_root: builder.trustRoot };
    for (const requirement of [TRUST_ROOT, ...format.requirements ?? []]) {
      const { name, findingClass } = requirement;
      for (const setting of new Set(settingsByPin.map((settings) => settings[name]))) {
        if (!setting) continue;
        if (requirement !== TRUST_ROOT) builder.markInputUsed(name);
        const { isMet, expected, found } = requirement.check(
          setting as never,
          witnessed,
          this.#now,
        );
        const message = `the policy requires ${expected}; found ${found}`;
        if (isMet) builder.pass(`require.${name}`, found);
        else failPolicy(builder, `require.${name}`, { class: findingClass, message });
      }
    }
  }
}

function failPolicy(
  builder: ResultBuilder,
  checkId: string,
  finding: Omit<Finding, "index"> & Partial<Finding>,
): void {
  builder.fail(checkId, { index: -1, ...finding }, POLICY_HEADLINE);
}

/** Pinned evidence once verified, so destroying it must not turn exit 1 into exit 2. */
function checkReadable(isPinned: boolean, hasPinnedSigners: boolean, builder: ResultBuilder): void {
  const { code, line, hint } = builder.reason!;
  const cause = describeReason(builder.reason!);
  if (code === "unsigned" && (isPinned || hasPinnedSigners)) {
    const message = `a pinned signature or proof has been stripped: ${cause}`;
    failPolicy(builder, "signers", { class: "stripped", message, line });
  } else if (isPinned && (code === "missing" || code === "malformed")) {
    const message = `pinned evidence is gone: ${cause}`;
    failPolicy(builder, "pin", { class: "missing", message, line, hint });
  }
}

function checkAnchor(
  { anchor, path }: Pin,
  name: string,
  { anchors: { compare, checkId } }: Format,
  inspection: Inspection,
  builder: ResultBuilder,
): void {
  if (!anchor) return;
  const comparison = compare(anchor, inspection);
  if (comparison.status === "incomparable") {
    const { message, ...reason } = comparison.reason;
    return builder.setError({ ...reason, message: `The pin cannot be checked: ${message}` });
  }
  builder.settleConfirmation(true);
  if (comparison.status === "mismatch") {
    const { finding, isRewritten } = comparison;
    if (isRewritten) builder.updateExtent({ sound: 0 });
    const message = finding.message + (path === name ? "" : ` (the pin is of ${quote(path)})`);
    return failPolicy(builder, checkId, { ...finding, message });
  }
  const { evidence, coveredCount = 0, isEmpty, notice, fact, details } = comparison;
  builder.pass(checkId, evidence);
  builder.updateExtent({ pinned: Math.max(coveredCount, builder.extent?.pinned ?? 0) });
  if (!isEmpty) builder.raiseTrustRoot("checkpoint_witnessed");
  if (notice) builder.addNotice(notice);
  if (fact) builder.addFact(fact);
  if (details) builder.addDetails(details);
}

function checkSigners(
  lists: string[][],
  { signers = [], extent }: Result,
  builder: ResultBuilder,
): void {
  if (signers.length === 0 && lists.flat().length === 0) return;
  builder.markInputUsed("key");
  if (signers.length === 0) {
    const message = "a signer is pinned, but there is no signature";
    return failPolicy(builder, "signers", { class: "stripped", message });
  }
  const checked = signers.map((signer) => (
    { ...signer, pinned: lists.every((list) => list.includes(signer.thumbprint)) }
  ));
  builder.setSigners(checked);
  for (const { thumbprint, index } of checked.filter(({ pinned }) => !pinned)) {
    const part = !extent ? "the document" : index < 0 ? "the head" : `${extent.unit} ${index}`;
    failPolicy(builder, "signers", {
      class: "signer",
      index,
      message: `${part} is signed by key ${thumbprint}, which is not pinned`,
      hint: "If you trust that key, add it to the policy's signers",
    });
  }
  builder.pass("signers", `${formatCount(signers.length, "key")}, all pinned`);
}
