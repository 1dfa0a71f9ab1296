/**
 * A whole run, as a checklist. Every shard makes the same decisions up to the split, so that only
 * the relations are left for `mergeShards`.
 */
import { quote } from "../encoding/text.ts";
import type { Reason } from "../errors/refusal.ts";
import type { Inventory, Location, Target } from "../formats/claims.ts";
import { FORMAT_OPTIONS, type FormatOptions, getFormat, TRUST_INPUTS } from "../formats/mod.ts";
import { diskFileSystem } from "../fs/disk.ts";
import type { ReadOnlyFileSystem } from "../fs/file_system.ts";
import { fileUrlToPath } from "../platform/path.ts";
import { PolicyEnforcer } from "../policy/enforce.ts";
import type { LoggedPin } from "../policy/logged_pin.ts";
import { assertValidPatterns, type Pin, type Policy } from "../policy/policy.ts";
import { summarize, type Verification } from "../result/verification.ts";
import { type PoolOptions, WorkerPool } from "../workers/pool.ts";
import type { AnchorLog } from "./anchor_log.ts";
import { listLeftovers } from "./discover/leftovers.ts";
import { discoverContent, type Input, isContent, openContent } from "./input.ts";
import { type LocatedEvidence, locateEvidence, type PinnedNames } from "./locate.ts";
import { matchPins } from "./pins/match.ts";
import { matchLoggedPins, requestStreamAnchors } from "./pins/match_logged.ts";
import { applyRelations, type RelationOptions } from "./relations/apply.ts";
import { collectClaims, linkClaims } from "./relations/link.ts";
import { FILE_OVERHEAD_BYTES, TargetVerifier, type Verifiers } from "./target_verifier.ts";
import {
  listUnusedConstraints,
  readTrust,
  type Trust,
  type TrustOptions,
  type WrittenLog,
} from "./trust.ts";
import type { TrustInputs } from "./trust_inputs.ts";
import type { Settings } from "./verify_target.ts";
import {
  describeAbsentPins,
  listLoggedRunPins,
  listRunPins,
  listUnusedPatterns,
  type RunPin,
} from "./pins/selection.ts";

/** Options for {@linkcode verify}. */
export interface VerifyOptions extends TrustOptions, FormatOptions, PoolOptions {
  /** The format of every path given, instead of telling it from content and name. */
  format?: string;
  /** Patterns of files and directories that a search passes over, as in a policy's `exclude`. */
  exclude?: readonly string[];
  /** Patterns of pinned paths whose evidence need not be present in this run. */
  allowAbsent?: readonly string[];
  /** Verify only this part of the evidence. `index` counts from 1. */
  shard?: { index: number; count: number };
  /** Also give each result the SHA-256 of its file. This reads the file once more. */
  hashFiles?: boolean;
  /** What to call bytes or a stream in the result. */
  name?: string;
}

export interface RunOptions extends VerifyOptions, RelationOptions {
  /** Where the paths are. Trust inputs are never read through it. */
  fileSystem?: ReadOnlyFileSystem;
  /** How much of a log is one job. Results never depend on it. */
  blockBytes?: number;
  /** True while pins are being made, when evidence cannot be required to have one already. */
  isCreatingPins?: boolean;
  /** Patterns of pinned paths whose evidence is gone for good. */
  retire?: readonly string[];
  verifiers?: Verifiers;
  /** For the writer of a log of anchors: what it has already logged of the evidence that is found. */
  findLoggedPins?(inventory: Inventory): LoggedPin[];
  /** For that writer: its log, to which the trust inputs may apply. */
  writtenLog?: WrittenLog;
}

export interface Run {
  verification: Verification;
  /** Absent if no evidence was searched for. */
  inventory?: Inventory;
  /** What each result is of. */
  targets: Target[];
  pins: Map<Target, Pin[]>;
  absentPins: RunPin[];
  /** What each result's verifier returned. */
  statements: unknown[];
  /** Whether the trust inputs admit this key for the result at `index`. */
  isSignerAllowed(index: number, thumbprint: string): boolean;
  /** The policy's exclusions, relative to this run's root. */
  exclude: readonly string[];
  /** The name of this run's root in the policy, if some pins lie outside that root. */
  rootInPolicy?: string;
  policy: Policy | undefined;
  policyText: string | undefined;
  trustInputs: TrustInputs;
}

export async function run(input: Input, options: RunOptions = {}): Promise<Run> {
  await using content = isContent(input) ? openContent(input, options.signal) : undefined;
  using pool = new WorkerPool(options);
  const trust = await readTrust(options);

  const settings: Settings = {
    formatInputs: { ...pickFormatOptions(options), ...trust.inputs },
    hashFiles: options.hashFiles ?? false,
    blockBytes: options.blockBytes,
  };

  const logInput = TRUST_INPUTS.find(({ name, anchorLog }) => anchorLog && name in trust.inputs);
  const logPool = pool.selectPool([diskFileSystem]);
  const log = logInput && await (await import("./anchor_log.ts"))
    .readAnchorLog(logInput, trust.inputs, new TargetVerifier(settings, logPool, undefined));
  // Shards identify the log by its content, wherever each machine stores it.
  const shardTrust = logInput
    ? { ...trust, inputs: { ...trust.inputs, [logInput.name]: undefined } }
    : trust;
  if (log?.problem) return await createRunOfLog(log, log.problem, shardTrust, options);

  const policyPins = listRunPins(trust.policy, options);
  const policyNames: PinnedNames = {
    pins: policyPins,
    exclude: trust.policy?.exclude ?? [],
    loggedPins: listLoggedRunPins(log?.pins ?? [], policyPins, options),
  };
  const located = await locateInput(content ?? input as string | URL, policyNames, pool, options);
  const { discovery } = located;
  const targetPool = pool.selectPool(discovery.targets.map(({ fileSystem }) => fileSystem));
  const formatInputs = {
    ...settings.formatInputs,
    anchorLog: (log ?? options.writtenLog)?.identity,
  };
  const verifier = new TargetVerifier(
    { ...settings, formatInputs },
    targetPool,
    located.stream,
    options.verifiers,
  );
  const loggedPins = options.findLoggedPins?.(discovery) ?? located.loggedPins;
  if (located.stream) requestStreamAnchors(loggedPins, discovery.targets[0], verifier);

  const { pins, ...pinned } = await matchPins(
    located.pins,
    discovery,
    verifier,
    located.listExcludedTargets,
  );
  const logged = await matchLoggedPins(
    loggedPins,
    { ...discovery, targets: pinned.targets },
    verifier,
    located.listExcludedTargets,
  );
  const { claims, targets } = await collectClaims(
    { ...discovery, targets: logged.targets.sort(compareTargets) },
    verifier,
  );
  targets.sort(compareTargets);
  const { selected, shard } = options.shard
    ? (await import("./shards.ts")).selectShard(targets, options.shard, [
      shardTrust,
      log?.result.anchor,
      options.exclude,
      options.allowAbsent,
      pickFormatOptions(options),
    ])
    : { selected: targets, shard: undefined };

  const inspections = await verifier.verify(selected);
  // The workers' memory is then free for the results of a large run.
  pool[Symbol.dispose]();
  const enforcer = new PolicyEnforcer({
    ...trust,
    root: located.policyRoot,
    isCreatingPins: options.isCreatingPins,
    isLogging: options.findLoggedPins !== undefined,
  });
  const results = selected.map((target, index) =>
    enforcer.enforce(
      inspections[index],
      target.name,
      pins.get(target) ?? [],
      logged.pins.get(target) ?? (log && []),
    )
  );
  const relations = linkClaims(
    claims,
    targets,
    new Map(selected.map((target, index) => [target, inspections[index]])),
  );

  const { unrecognizedPaths, emptyDirectories, usedArchives } = listLeftovers(discovery, targets);
  const absentPins = [
    ...located.outsidePins.filter(({ absence }) => absence),
    ...pinned.absentPins,
  ];
  const problems = [
    ...located.problems,
    ...pinned.problems,
    ...logged.problems,
    ...listUnusedPatterns([...policyPins, ...policyNames.loggedPins], absentPins, options),
  ];
  if (targets.length === 0) problems.push(createNoEvidenceProblem(discovery));
  else {
    problems.push(
      ...emptyDirectories.map((directory) => createNoEvidenceProblem(discovery, directory)),
    );
    problems.push(
      ...await listUnusedConstraints(
        trust,
        targets,
        pins,
        results,
        log ? [log.target] : [],
        options.writtenLog,
      ),
    );
  }
  const verification = summarize({
    results: shard ? results : applyRelations(results, relations, options),
    problems,
    notices: [...located.notices, ...describeAbsentPins([...absentPins, ...logged.absentPins])],
    policy: trust.policySummary,
    unclaimed: unrecognizedPaths,
    excluded: discovery.excludedPaths,
    archives: options.hashFiles && usedArchives.length > 0
      ? (await import("./hash_archives.ts")).hashArchives(usedArchives)
      : undefined,
    shard: shard && claims.length > 0 ? { ...shard, relations } : shard,
  });
  return {
    verification,
    inventory: discovery,
    targets: selected,
    pins,
    absentPins,
    statements: inspections.map(({ statement }) => statement),
    isSignerAllowed: (index, thumbprint) =>
      enforcer.isSignerAllowed(pins.get(selected[index]) ?? [], thumbprint),
    exclude: located.exclude,
    rootInPolicy: located.rootInPolicy,
    policy: trust.policy,
    policyText: trust.policyText,
    trustInputs: trust.inputs,
  };
}

/** The outcome if the log that the evidence was to be held to cannot serve. */
async function createRunOfLog(
  { target, result }: AnchorLog,
  problem: Reason,
  trust: Trust,
  options: RunOptions,
): Promise<Run> {
  const { selected, shard } = options.shard
    ? (await import("./shards.ts")).selectShard([{ ...target, name: "." }], options.shard, trust)
    : { selected: [target], shard: undefined };
  return {
    verification: summarize({
      results: selected.map(() => result),
      shard,
      problems: [problem],
      unclaimed: [],
      excluded: [],
    }),
    targets: selected,
    pins: new Map(),
    absentPins: [],
    statements: selected.map(() => undefined),
    isSignerAllowed: () => false,
    exclude: [],
    policy: trust.policy,
    policyText: trust.policyText,
    trustInputs: trust.inputs,
  };
}

async function locateInput(
  input: AsyncIterator<Uint8Array> | string | URL | (string | URL)[],
  policyNames: PinnedNames,
  pool: WorkerPool,
  { fileSystem = diskFileSystem, exclude = [], name = "stream", signal, ...options }: RunOptions,
): Promise<LocatedEvidence> {
  assertValidPatterns([...exclude, ...options.allowAbsent ?? [], ...options.retire ?? []]);
  const format = options.format === undefined ? undefined : getFormat(options.format);
  if (typeof input === "object" && "next" in input) {
    const listExcludedTargets = (): Promise<Target[]> => Promise.resolve([]);
    const content = await discoverContent(input, fileSystem, name, format);
    if ("archive" in content) {
      const discoveryOptions = { fileSystem: content.archive, format, exclude, signal };
      return await locateEvidence([name], policyNames, discoveryOptions);
    }
    return {
      ...content,
      ...policyNames,
      outsidePins: [],
      policyRoot: ".",
      problems: [],
      notices: [],
      listExcludedTargets,
    };
  }
  const paths = [input].flat().map((path) => typeof path === "string" ? path : fileUrlToPath(path));
  // Workers then load while the search goes on.
  const searchPool = pool.selectPool([fileSystem]);
  const onListing = (entryCount: number): void =>
    searchPool.announceWork(entryCount * FILE_OVERHEAD_BYTES);
  return await locateEvidence(paths, policyNames, {
    fileSystem,
    format,
    exclude,
    signal,
    onListing,
  });
}

function pickFormatOptions(options: FormatOptions): Record<string, unknown> {
  return Object.fromEntries(
    FORMAT_OPTIONS.map(({ name }) => [name, options[name as keyof FormatOptions]]),
  );
}

function compareTargets(a: Target, b: Target): number {
  // Directory listings have no fixed order, and shards must agree on one.
  const [left, right] = a.name === b.name
    ? [`${a.format} ${a.path}`, `${b.format} ${b.path}`]
    : [a.name, b.name];
  return left < right ? -1 : Number(left > right);
}

function createNoEvidenceProblem({ unmarkedDirectories }: Inventory, directory?: Location): Reason {
  const message = `No evidence was found${directory ? ` in ${quote(directory.path)}` : ""}`;
  const content = unmarkedDirectories.find(({ name, isNamed, isIncidental }) =>
    !isIncidental && (directory ? name === directory.name : isNamed)
  );
  if (content) {
    const { formatSetupCommand } = getFormat(content.format).content!;
    const advice = content.fileSystem.descriptor.kind === "archive"
      ? `the notes in the archive ${quote(content.path)} have no index. ` +
        `Extract it, then run ${formatSetupCommand("DIR")}`
      : `run ${formatSetupCommand(content.path)} first`;
    return { code: "missing", message: `${message}; ${advice}` };
  }
  const hint = "A directory of notes becomes a workspace with `sealcheck workspace reindex DIR`";
  return { code: "missing", message, hint };
}
