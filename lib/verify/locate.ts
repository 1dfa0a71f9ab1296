/** The first step of a run: the inventory, and the policy's names relative to that. */
import { quote } from "../encoding/text.ts";
import type { Reason } from "../errors/refusal.ts";
import type { Target } from "../formats/claims.ts";
import { Mounts } from "../fs/mounts.ts";
import type { Chunks } from "../fs/source.ts";
import { applyRetirements, type LoggedRunPin, type RunPin } from "./pins/selection.ts";
import { discover, type Discovery, type DiscoveryOptions } from "./discover/discover.ts";
import { createOtherPathsProblem } from "./pins/missing.ts";
import { findRelocation, relocatePatterns, relocatePins, toPinKey } from "./pins/relocate.ts";
import { listPossibleRoots } from "./unmarked.ts";

export interface LocatedEvidence {
  discovery: Discovery;
  /** The policy's pins and exclusions, relative to the run's root. */
  pins: RunPin[];
  exclude: readonly string[];
  /** What a log of anchors demands, relative to the same root. */
  loggedPins: LoggedRunPin[];
  /** The pins above that root. */
  outsidePins: RunPin[];
  /** The name of that root in the policy, if there are such pins. */
  rootInPolicy?: string;
  /** The name of the directory that the policy covers. */
  policyRoot: string;
  problems: Reason[];
  notices: string[];
  /** The content of the only target, if that is not a file. */
  stream?: Chunks;
  /** The evidence that the exclusions hide. */
  listExcludedTargets(): Promise<Target[]>;
}

export type PinnedNames = Pick<LocatedEvidence, "pins" | "exclude" | "loggedPins">;

export async function locateEvidence(
  paths: string[],
  { pins, exclude, loggedPins }: PinnedNames,
  options: Omit<DiscoveryOptions, "pins">,
): Promise<LocatedEvidence> {
  const mounts = new Mounts(options.signal);
  const search = (patterns: readonly string[]): Promise<Discovery> =>
    discover(paths, {
      ...options,
      mounts,
      pins: [...loggedPins.filter(({ isOutside }) => !isOutside), ...pins],
      exclude: patterns,
    });
  const searchIncluded = (): Promise<Discovery> => search([...exclude, ...options.exclude]);
  const problems: Reason[] = [];
  const notices: string[] = [];
  let outsidePins: RunPin[] = [];

  let discovery = await searchIncluded();
  const relocation = findRelocation(pins.filter(({ absence }) => absence !== "retired"), discovery);
  if (relocation) {
    ({ inside: pins, outside: outsidePins } = relocatePins(pins, relocation));
    exclude = relocatePatterns(exclude, relocation);
    if (relocation.addedPrefix !== ".") {
      notices.push(`the pinned evidence has moved below ${quote(relocation.addedPrefix)}`);
    }
  }
  const loggedPaths = new Set(loggedPins.map(({ path }) => path));
  if (loggedPins.length > 0) {
    // A log may have been written from other roots than the policy.
    const { relocateLoggedPins } = await import("./pins/relocate_logged.ts");
    loggedPins = applyRetirements(relocateLoggedPins(loggedPins, discovery), pins);
  }
  // Pins and exclusions steer the search, and now apply to other names.
  if (relocation || loggedPins.some(({ path, isOutside }) => isOutside || !loggedPaths.has(path))) {
    discovery = await searchIncluded();
  }
  const outsidePin = outsidePins.find(({ absence }) => !absence || absence === "retiring");
  if (outsidePin) problems.push(createOtherPathsProblem(outsidePin, discovery.root));

  async function listExcludedTargets(): Promise<Target[]> {
    if (discovery.excludedPaths.length === 0) return [];
    const toKey = ({ format, absolutePath }: Target): string => toPinKey(format, absolutePath);
    const listAll = ({ targets, unmarkedDirectories }: Discovery): Target[] => [
      ...targets,
      ...listPossibleRoots(unmarkedDirectories, () => false),
    ];
    const includedKeys = new Set(listAll(discovery).map(toKey));
    return listAll(await search([])).filter((target) => !includedKeys.has(toKey(target)));
  }
  const policyRoot = relocation?.addedPrefix ?? ".";
  return {
    discovery,
    pins,
    exclude,
    loggedPins,
    outsidePins,
    rootInPolicy: outsidePins.length > 0 ? relocation?.removedPrefix : undefined,
    policyRoot,
    problems,
    notices,
    listExcludedTargets,
  };
}
