/** A run for the writer of a log of anchors: what is to be appended for the evidence as it is now. */
import { quote } from "../encoding/text.ts";
import { Refusal } from "../errors/refusal.ts";
import type { AnchorEntry } from "../formats/anchor_log.ts";
import type { Target } from "../formats/claims.ts";
import { diskFileSystem } from "../fs/disk.ts";
import { isDirectory } from "../fs/files.ts";
import { findCommonRoot, isWithin, toRelativeName } from "../fs/names.ts";
import { dirname } from "../platform/path.ts";
import {
  assertValidPatterns,
  createExclusionTest,
  listRequiredTrustRoots,
} from "../policy/policy.ts";
import type { Verification } from "../result/verification.ts";
import { isPinnable, type PinOptions } from "./create_policy.ts";
import { type EntryLookup, findLoggedPins } from "./pins/find_logged.ts";
import { getLastSegment, hashRunRoot } from "./pins/logged_roots.ts";
import { serializeAnchor } from "./pins/match_by_anchor.ts";
import { createPresenceTest } from "./pins/relocate.ts";
import { run, type RunOptions } from "./run.ts";
import { listUnusedConstraints, readTrust } from "./trust.ts";

/** There are no `entries` unless all evidence verified, and no `verification` without paths. */
export interface NewEntries {
  entries?: AnchorEntry[];
  verification?: Verification;
  /** Whether the policy has a `require.trust_root`, which only logged evidence can meet. */
  isTrustRootDeferred?: boolean;
}

export interface NewEntryOptions extends PinOptions, Pick<RunOptions, "writtenLog"> {
  /** The log's directory, which is no evidence even if it lies below one of the paths. */
  logPath: string;
}

export async function listNewEntries(
  paths: string[],
  log: EntryLookup,
  { logPath, retire = [], exclude = [], ...options }: NewEntryOptions,
): Promise<NewEntries> {
  assertValidPatterns(retire);
  if (paths.length === 0) {
    // A policy's signers and requirements are for evidence, which a retirement does not verify.
    const trust = { ...await readTrust(options), policy: undefined };
    const [unused] = await listUnusedConstraints(trust, [], new Map(), [], [], options.writtenLog);
    if (unused) throw new Refusal(unused.code, unused.message);
    return { entries: listRetirements(retire, [], log) };
  }
  const { verification, targets, policy, inventory } = await run(paths, {
    ...options,
    exclude: [...exclude, ...findLogName(paths, logPath)],
    isCreatingPins: true,
    findLoggedPins: (inventory) => findLoggedPins(inventory, log, retire),
  });
  if (!isPinnable(verification, options)) return { verification };
  const realLogPath = diskFileSystem.realPath(logPath);
  // A pin or a symbolic link leads to the log in spite of its exclusion.
  const isLog = ({ fileSystem, path, size }: Target): boolean =>
    size === undefined && fileSystem.realPath(path) === realLogPath;
  const root = hashRunRoot(inventory!);
  const anchors = verification.results.flatMap(({ format, anchor }, index): AnchorEntry[] =>
    isLog(targets[index])
      ? []
      : [{ root, path: targets[index].name, format, anchor: anchor!, isRetirement: false }]
  ).filter(({ format, path, anchor }) => {
    const entries = log.listEntries(format, path).map(([, entry]) => entry);
    // An entry binds evidence by its directory's name too, but not by where that is checked out.
    const newest = entries.findLast((entry) => getLastSegment(entry.root) === getLastSegment(root));
    return !newest || entries.at(-1)!.isRetirement ||
      serializeAnchor(newest.anchor) !== serializeAnchor(anchor);
  });
  return {
    entries: [...anchors, ...listRetirements(retire, targets, log)],
    verification,
    isTrustRootDeferred: listRequiredTrustRoots(policy).length > 0,
  };
}

function findLogName(paths: string[], logPath: string): string[] {
  const absoluteLogPath = diskFileSystem.resolve(logPath);
  const absolutePaths = paths.map((path) => diskFileSystem.resolve(path));
  // Otherwise the name would exclude other evidence, in an archive beside the log.
  if (!absolutePaths.some((path) => isWithin(path, absoluteLogPath))) return [];
  const root = findCommonRoot(
    absolutePaths.map((path) => isDirectory(diskFileSystem, path) ? path : dirname(path)),
  );
  return [toRelativeName(root, absoluteLogPath)];
}

function listRetirements(
  patterns: readonly string[],
  present: Target[],
  log: EntryLookup,
): AnchorEntry[] {
  if (patterns.length === 0) return [];
  const isPresent = createPresenceTest(present);
  const absent = log.listNewestEntries(createExclusionTest(patterns))
    .filter((entry) => !isPresent(entry));
  for (const pattern of patterns) {
    const matches = createExclusionTest([pattern]);
    if (absent.some(({ path }) => matches(path))) continue;
    throw new Refusal("usage", `--retire ${quote(pattern)} matches no logged record that is gone`);
  }
  return absent.filter(({ isRetirement }) => !isRetirement)
    .map((entry) => ({ ...entry, isRetirement: true }));
}
