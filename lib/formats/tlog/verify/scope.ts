/**
 * Which keys, origins and quorum bind a checkpoint. Without a log of anchors, all of them do. With
 * one, they may be meant for that log alone, so evidence of another origin can be exempt.
 */
import { quote } from "../../../encoding/text.ts";
import type { Reason } from "../../../errors/refusal.ts";
import type { Checkpoint } from "../checkpoint.ts";
import type { TlogInputs } from "../inputs.ts";
import { formatKeyLabel, type VerifierKey } from "../keys.ts";

export const SCOPED_INPUT_NAMES = ["logKey", "logOrigin", "witnessPolicy"] as const;

export interface TrustScope {
  /** The inputs that bind the checkpoint. The others are undefined. */
  inputs: Pick<TlogInputs, typeof SCOPED_INPUT_NAMES[number]>;
  /** The keys that may sign it. If there are none, the evidence's embedded keys are used. */
  keys: VerifierKey[];
  /** A quorum that is not required, but raises the trust root if it is met. */
  optionalWitnessPolicy?: TlogInputs["witnessPolicy"];
  /** Whether it escapes some given input because it is not of the log of anchors. */
  isExempt: boolean;
  /** Why the checkpoint cannot pass: it may have replaced a log that the inputs name. */
  reason?: Reason;
}

export function resolveTrustScope(checkpoint: Checkpoint, inputs: TlogInputs): TrustScope {
  const { anchorLog, logKey, logOrigin, witnessPolicy } = inputs;
  const { origin, signatures } = checkpoint;
  const givenKeys = listGivenKeys(inputs);
  // Otherwise the key of one log could sign in place of another's.
  const originKeys = givenKeys.filter(({ name }) => name === origin);
  const keys = originKeys.length > 0 ? originKeys : givenKeys;
  if (anchorLog?.writerKey?.name === origin && originKeys.length === 0) {
    return { inputs: { logOrigin, witnessPolicy }, keys: [anchorLog.writerKey], isExempt: false };
  }
  if (!anchorLog || origin === anchorLog.origin) return { inputs, keys, isExempt: false };

  // A key whose name is not the origin is recognized by its signature line.
  const matchesKey = ({ name, id }: VerifierKey): boolean =>
    name === origin || signatures.some((line) => line.name === name && line.keyId === id);
  const isAnchorLogKey = (key: VerifierKey): boolean =>
    key.name === anchorLog.origin || formatKeyLabel(key) === anchorLog.keyLabel;
  if (keys.filter(isAnchorLogKey).some(matchesKey)) return { inputs, keys, isExempt: false };

  const otherKeys = keys.filter((key) => !isAnchorLogKey(key));
  const otherOrigins = logOrigin?.filter((name) => name !== anchorLog.origin) ?? [];
  if (otherKeys.some(matchesKey) || otherOrigins.includes(origin)) {
    const isListed = witnessPolicy?.logs.some(matchesKey);
    // A key that is named after no given origin may be this log's, with its signature removed.
    const scopedKeys = otherKeys.filter((key) => matchesKey(key) || !logOrigin?.includes(key.name));
    const scoped = {
      logKey: scopedKeys.length > 0 ? logKey : undefined,
      logOrigin: otherOrigins.length > 0 ? logOrigin : undefined,
      witnessPolicy: isListed ? witnessPolicy : undefined,
    };
    return {
      inputs: scoped,
      keys: scopedKeys,
      optionalWitnessPolicy: isListed ? undefined : witnessPolicy,
      isExempt: SCOPED_INPUT_NAMES.some((name) => scoped[name] !== inputs[name]),
    };
  }
  const [otherName] = [...otherOrigins, ...otherKeys.map(({ name }) => name)];
  return {
    inputs: {},
    keys: [],
    isExempt: SCOPED_INPUT_NAMES.some((name) => inputs[name]),
    reason: otherName === undefined ? undefined : createReplacementReason(origin, otherName),
  };
}

/** Whether the trust input `name` is in the scope of a checkpoint, which is read only if needed. */
export function isInputInScope(
  name: string,
  inputs: TlogInputs,
  readCheckpoint: () => Checkpoint,
): boolean {
  const scopedName = SCOPED_INPUT_NAMES.find((candidate) => candidate === name);
  if (!scopedName || !inputs.anchorLog) return true;
  return resolveTrustScope(readCheckpoint(), inputs).inputs[scopedName] !== undefined;
}

export function listGivenKeys({ logKey = [], witnessPolicy }: TlogInputs): VerifierKey[] {
  const keys = [...logKey.flat(), ...witnessPolicy?.logs ?? []];
  return [...new Map(keys.map((key) => [key.text, key])).values()];
}

export function createReplacementReason(origin: string, replacedName: string): Reason {
  return {
    code: "unproven",
    message: `No given key names ${quote(origin)}, ` +
      `which may have replaced the log ${quote(replacedName)}`,
    hint: "If you expect this log, pass its verifier key as another --log-key",
  };
}
