/** The trust inputs of transparency logs. Their parsers are loaded only when one is given. */
import type { TrustInputDefinition } from "../constraints.ts";
import type { Checkpoint } from "./checkpoint.ts";
import type { VerifierKey } from "./keys.ts";
import type { WitnessPolicy } from "./witness_policy.ts";

/** The options of transparency logs. A file is given as its path, or as its content in bytes. */
export interface TlogOptions {
  /** The keys that may sign a log's checkpoints. Each is a verifier key, or a file of them. */
  logKey?: string | Uint8Array | readonly (string | Uint8Array)[];
  /** The only origins that a checkpoint may have. */
  logOrigin?: string | readonly string[];
  /** A C2SP witness policy, whose quorum every checkpoint must meet. `log` narrows that scope. */
  witnessPolicy?: string | Uint8Array;
  /** Earlier checkpoints, which the log of the same origin must extend. */
  checkpoint?: string | Uint8Array | readonly (string | Uint8Array)[];
  /** The entry that a `.tlog-proof` is of. */
  entry?: string | Uint8Array;
  /** The directory of a log of anchors, to all of which the evidence is held. */
  log?: string;
}

/** The values of those options, as verifiers get them. */
export interface TlogInputs {
  logKey?: VerifierKey[][];
  logOrigin?: string[];
  witnessPolicy?: WitnessPolicy;
  checkpoint?: Checkpoint[];
  entry?: GivenEntry;
  log?: string;
  /** Set by the run, for the evidence that it holds to a log of anchors or appends to one. */
  anchorLog?: AnchorLogIdentity;
}

/** What distinguishes a log of anchors, and the trust inputs for it, from other logs. */
export interface AnchorLogIdentity {
  origin: string;
  /** `NAME+ID` of the key that signs it. */
  keyLabel: string;
  /** Undefined if the log is empty. */
  firstLeafHash: string | undefined;
  /** True during an append, when new evidence cannot have an entry yet. */
  isAppending: boolean;
  /** During an append, the public half of the signing key. */
  writerKey?: VerifierKey;
  /** During an append, the log's directory if it has a checkpoint. */
  writerPath?: string;
}

export interface GivenEntry {
  leafHash: string;
  /** The leaf hashes of what the entry may have been before it was saved as text. */
  textVariantHashes: string[];
}

const loadReaders = (): Promise<typeof import("./read/inputs.ts")> => import("./read/inputs.ts");

/** Tells a verifier key from the path of a file that holds one. */
export function isVerifierKeyText(text: string): boolean {
  return /^\s*[^+\s]+\+[0-9a-f]{8}\+/.test(text);
}

const LOG_KEY_INPUT: TrustInputDefinition<VerifierKey[]> = {
  name: "logKey",
  valueName: "VKEY|FILE",
  help: "Accept a transparency log that this key signed; may be repeated",
  unusedMessage: "A log key is given, but there is no log, checkpoint or proof",
  repetition: "any",
  setting: {
    isLiteral: isVerifierKeyText,
    format: (keys) => keys.map(({ text }) => text).join("\n"),
  },
  read: async (option) => (await loadReaders()).readLogKeys(option),
};

const LOG_ORIGIN_INPUT: TrustInputDefinition<string> = {
  name: "logOrigin",
  valueName: "NAME",
  help: "Accept only a transparency log of this origin; may be repeated",
  unusedMessage: "A log origin is given, but there is no log, checkpoint or proof",
  repetition: "any",
  setting: { isLiteral: () => true, format: (origin) => origin },
  read: async (option) => (await loadReaders()).readOrigin(option),
};

const WITNESS_POLICY_INPUT: TrustInputDefinition<WitnessPolicy> = {
  name: "witnessPolicy",
  valueName: "FILE",
  help: "The logs to accept, and the witnesses that must have cosigned",
  unusedMessage: "A witness policy is given, but there is no log, checkpoint or proof",
  setting: { format: ({ text }) => text },
  read: async (option) => (await loadReaders()).readWitnessPolicy(option),
};

const CHECKPOINT_INPUT: TrustInputDefinition<Checkpoint> = {
  name: "checkpoint",
  valueName: "FILE",
  help: "An earlier checkpoint that the log must extend; may be repeated",
  unusedMessage: "An earlier checkpoint is given, but there is no log of its origin",
  repetition: "all",
  setting: { format: ({ note }) => note },
  read: async (option) => (await loadReaders()).readEarlierCheckpoint(option),
};

export const ENTRY_INPUT: TrustInputDefinition<TlogInputs["entry"]> = {
  name: "entry",
  valueName: "FILE",
  help: "The entry that a .tlog-proof is of",
  unusedMessage: "An entry is given, but there is no .tlog-proof",
  read: async (option) => (await loadReaders()).readEntry(option),
};

export const LOG_INPUT: TrustInputDefinition<string> = {
  name: "log",
  valueName: "LOG",
  help: "Hold the evidence to every anchor in this log, as `tlog append` writes it",
  unusedMessage: "A log is given, but none of its entries is an anchor",
  anchorLog: { format: "tlog", load: () => import("./read/anchors.ts") },
  read: (option) => `${option}`,
};

export const CHECKPOINT_INPUTS: readonly TrustInputDefinition[] = [
  LOG_KEY_INPUT,
  LOG_ORIGIN_INPUT,
  WITNESS_POLICY_INPUT,
  CHECKPOINT_INPUT,
];
