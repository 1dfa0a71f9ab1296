/** A policy: what the person verifying holds evidence to. `schemas/policy.schema.json` defines it. */
import type { Anchor, TrustRoot } from "../result/result.ts";
import { quote } from "../encoding/text.ts";
import { Refusal } from "../errors/refusal.ts";

export const POLICY_SCHEMA = "sealcheck.policy/1";

/** What a policy demands beyond pins. Formats define the other settings, such as `max_age: "12h"`. */
export interface Requirements {
  /** The weakest acceptable trust root. */
  trust_root?: TrustRoot;
  /** A setting that a format defines. */
  [setting: string]: string | boolean | undefined;
}

/** What a policy can demand of all evidence, or of one piece in place of that. */
export interface Rules {
  /** The thumbprints of the only keys that may sign. */
  signers?: string[];
  /** Further demands. */
  require?: Requirements;
}

/** One piece of evidence that must be present. */
export interface Pin extends Rules {
  /** Relative to the directory that is verified, with `/`, in NFC. */
  path: string;
  /** The name of its format. */
  format: string;
  /** When its anchor was pinned, in UTC. */
  pinned_at?: string;
  /** When it was retired, in UTC. */
  retired_at?: string;
  /** What it must equal or extend. */
  anchor?: Anchor;
}

/** A policy as a value. */
export interface Policy extends Rules {
  /** The version of this shape. */
  schema: "sealcheck.policy/1";
  /** When `sealcheck pin` last wrote it, in UTC. */
  pinned_at?: string;
  /** The pins. */
  evidence?: Pin[];
  /** Pins whose evidence may be absent. Evidence at such a path is still held to its pin. */
  retired?: Pin[];
  /** Trust inputs by setting name. Each is a value, a file's content, or a path from the policy. */
  trust?: Record<string, string | string[]>;
  /** Patterns of names that a search passes over. */
  exclude?: string[];
}

const WILDCARDS: Record<string, string> = {
  "**/": "(?:[^/]+/)*",
  "**": ".*",
  "*": "[^/]*",
  "?": "[^/]",
};

/** Refuses a pattern that no name can match. */
export function assertValidPatterns(patterns: readonly string[]): void {
  const invalid = patterns.find((pattern) => /^$|^\/|\\|^\.\.\//.test(pattern));
  if (invalid === undefined) return;
  throw new Refusal("usage", `Invalid exclusion pattern ${quote(invalid)}`, {
    hint: 'Write it relative to the directory that is verified, with /, such as "logs/*.jsonl"',
  });
}

/** Tests whether a name, or a directory above it, matches one of the patterns. */
export function createExclusionTest(patterns: readonly string[]): (name: string) => boolean {
  const expressions = patterns.map((pattern) => {
    const source = normalizeName(pattern).replace(
      /\*\*\/?|[^]/gu,
      (part) => WILDCARDS[part] ?? RegExp.escape(part),
    );
    return new RegExp(`^${source}(?:/|$)`, "su");
  });
  return (name) => expressions.some((expression) => expression.test(name));
}

/** A path as somebody typed it into a policy, as the name that evidence has. */
export function normalizeName(path: string): string {
  return path.normalize("NFC").replace(/^(\.\/)+(?=.)|\/+$/g, "");
}

/** The trust roots that a policy requires, of all evidence or of single pins. */
export function listRequiredTrustRoots(policy: Policy | undefined): string[] {
  return [policy, ...policy?.evidence ?? []].flatMap((rules) => rules?.require?.trust_root ?? []);
}
