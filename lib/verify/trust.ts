/** Reads what the person verifying supplies, and makes sure that none of it goes unused. */
import { type Reason, toReason } from "../errors/refusal.ts";
import type { Target } from "../formats/claims.ts";
import type { Format } from "../formats/format.ts";
import { FORMATS, type FormatTrustOptions, getFormat, TRUST_INPUTS } from "../formats/mod.ts";
import { dirname } from "../platform/path.ts";
import type { Pin, Policy, Rules } from "../policy/policy.ts";
import type { Result } from "../result/result.ts";
import type { PolicySummary } from "../result/verification.ts";
import { readTrustInputs, type TrustInputs } from "./trust_inputs.ts";

/** What a verdict may rest on besides the evidence. Nothing is ever taken from beside it. */
export interface TrustOptions extends FormatTrustOptions {
  /** A policy, such as `sealcheck pin` prints: its path, its content as bytes, or its value. */
  policy?: string | Uint8Array | Policy;
  /**
   * The only keys that may have signed. Each is an RFC 7638 thumbprint, the path of a PEM or JWK
   * file, such a file's content as bytes, or a JWK.
   */
  keys?: readonly (string | Uint8Array | JsonWebKey)[];
}

export interface Trust {
  policy?: Policy;
  policyText?: string;
  policySummary?: PolicySummary;
  keys?: string[];
  /** The values of the formats' own trust inputs, by name. */
  inputs: TrustInputs;
}

export async function readTrust(options: TrustOptions): Promise<Trust> {
  const { policy, keys } = options;
  const read = policy === undefined
    ? undefined
    : (await import("../policy/read.ts")).readPolicy(policy);
  const policyDirectory = typeof policy === "string" ? dirname(policy) : ".";
  return {
    ...read,
    keys: keys?.map((await import("../crypto/keys.ts")).resolveThumbprint),
    inputs: await readTrustInputs(options, read?.policy.trust, policyDirectory),
  };
}

/** The log of anchors that a run's evidence is about to be appended to. */
export interface WrittenLog {
  /** What verifiers get as `context.anchorLog`. */
  identity: object;
  /** Whether the trust input `name`, which applies to no evidence, applies to this log. */
  usesTrustInput(inputs: TrustInputs, name: string): boolean;
}

const UNUSED_SIGNERS_MESSAGE = "Signers are pinned, but they apply to no signed evidence";

/** The constraints that apply to nothing in the whole run, of which `results` may be one shard. */
export async function listUnusedConstraints(
  trust: Trust,
  targets: Target[],
  pins: Map<Target, Pin[]>,
  results: Result[],
  anchorLogs: Target[],
  writtenLog: WrittenLog | undefined,
): Promise<Reason[]> {
  const formats = [...new Set(targets.flatMap(({ format }) => format ? getFormat(format) : []))];
  const messages = [
    ...listUnusedRequirements(trust.policy ?? {}, formats),
    ...[...pins.values()].flat().flatMap((pin) => {
      const format = getFormat(pin.format);
      const unused = listUnusedRequirements(pin, [format]);
      return pin.signers && !format.isSigned ? [UNUSED_SIGNERS_MESSAGE, ...unused] : unused;
    }),
  ];
  const hasUnusedSigners = (trust.keys || trust.policy?.signers) &&
    !formats.some(({ isSigned }) => isSigned === true) &&
    !await appliesToAny("key", trust.inputs, targets, ({ isSigned }) => !!isSigned);
  if (hasUnusedSigners) messages.unshift(UNUSED_SIGNERS_MESSAGE);
  const usedNames = new Set<string>(results.flatMap(({ trust_inputs }) => trust_inputs));
  for (const input of TRUST_INPUTS) {
    const { name, repetition } = input;
    if (!(name in trust.inputs)) continue;
    const value = trust.inputs[name];
    const bindingValues = repetition === "all" ? (value as unknown[]).map((one) => [one]) : [value];
    if (bindingValues.length === 1 && usedNames.has(name)) continue;
    const isDeclared = ({ trustInputs = [] }: Format): boolean => trustInputs.includes(input);
    for (const binding of bindingValues) {
      const inputs = { ...trust.inputs, [name]: binding, anchorLog: writtenLog?.identity };
      if (await appliesToAny(name, inputs, [...anchorLogs, ...targets], isDeclared)) continue;
      if (!writtenLog?.usesTrustInput(inputs, name)) messages.push(input.unusedMessage);
    }
  }
  return Array.from(new Set(messages), (message) => ({ code: "usage", message }));
}

function listUnusedRequirements({ require = {} }: Rules, formats: Format[]): string[] {
  const applicable = formats.flatMap(({ requirements = [] }) => requirements);
  return FORMATS.flatMap(({ requirements = [] }) => requirements)
    .filter((requirement) => require[requirement.name] && !applicable.includes(requirement))
    .map(({ unusedMessage }) => unusedMessage);
}

async function appliesToAny(
  name: string,
  inputs: TrustInputs,
  targets: Target[],
  isDeclared: (format: Format) => boolean,
): Promise<boolean> {
  for (const target of targets) {
    const format = target.format === undefined ? undefined : getFormat(target.format);
    if (!format || !isDeclared(format)) continue;
    const { usesTrustInput } = await format.load();
    try {
      if (!usesTrustInput || usesTrustInput(target, inputs, name)) return true;
    } catch (error) {
      // Its own result reports evidence that cannot be read.
      toReason(error);
    }
  }
  return false;
}
