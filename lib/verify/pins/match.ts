/** Finds the evidence of each pin: by path, then by anchor, then by the end of its path. */
import { quote } from "../../encoding/text.ts";
import type { Reason } from "../../errors/refusal.ts";
import type { Target, UnmarkedDirectory } from "../../formats/claims.ts";
import { getFormat } from "../../formats/mod.ts";
import { groupByAncestor, listSplits } from "../../fs/names.ts";
import type { Pin } from "../../policy/policy.ts";
import type { Discovery } from "../discover/discover.ts";
import type { TargetVerifier } from "../target_verifier.ts";
import { findMatchingDirectory, isUnmarked, listPossibleRoots } from "../unmarked.ts";
import { findExtensions, matchByAnchor } from "./match_by_anchor.ts";
import {
  createAmbiguousRootProblem,
  createOtherPathsProblem,
  findLinkOnPath,
  mayHideEvidence,
  wasLeftOut,
} from "./missing.ts";
import { toPinKey } from "./relocate.ts";
import { appendToGroup } from "../../platform/maps.ts";
import type { RunPin } from "./selection.ts";

export interface PinMatches {
  /** The run's targets, with those that only a pin made evidence and those that are gone. */
  targets: Target[];
  /** The pins that each target is held to, its own first. */
  pins: Map<Target, Pin[]>;
  /** The pins whose evidence is absent, and may be. */
  absentPins: RunPin[];
  problems: Reason[];
}

/**
 * `listExcludedTargets` is called only if pinned evidence may have moved behind an exclusion. With
 * `allowSharedTargets`, evidence that has its own pin also satisfies any other pin that it extends.
 */
export async function matchPins(
  pins: readonly RunPin[],
  discovery: Discovery,
  verifier: TargetVerifier,
  listExcludedTargets: () => Promise<Target[]>,
  { allowSharedTargets = false } = {},
): Promise<PinMatches> {
  if (pins.length === 0) {
    return { targets: [...discovery.targets], pins: new Map(), absentPins: [], problems: [] };
  }
  const matcher = new PinMatcher(pins, discovery, verifier);
  matcher.matchByPath();
  await matcher.matchUnmarkedDirectories();
  matcher.matchAliases();
  await matcher.matchOutsidePins(pins.filter(({ mayBeInPlace }) => mayBeInPlace));
  matcher.matchLoneTarget();
  await matcher.matchByAnchor(listExcludedTargets);
  if (allowSharedTargets) await matcher.matchSharedTargets();
  matcher.matchBySuffix();
  return await matcher.finish();
}

class PinMatcher {
  readonly #allPins: Map<string, RunPin>;
  readonly #activePinCount: number;
  readonly #unmatched: Set<RunPin>;
  readonly #discovery: Discovery;
  readonly #verifier: TargetVerifier;
  readonly #matches = new Map<Target, Pin[]>();
  readonly #problems: Reason[] = [];
  /** The unpinned evidence that was searched for anchors. */
  #candidates: Target[] = [];

  constructor(pins: readonly RunPin[], discovery: Discovery, verifier: TargetVerifier) {
    this.#allPins = new Map(
      pins.filter(({ isOutside }) => !isOutside).map((
        pin,
      ) => [toPinKey(pin.format, pin.path), pin]),
    );
    // A retired pin binds only evidence at its path, and is not searched for.
    this.#unmatched = new Set(pins.filter(({ absence }) => absence !== "retired"));
    this.#activePinCount = this.#unmatched.size;
    this.#discovery = discovery;
    this.#verifier = verifier;
  }

  matchByPath(): void {
    for (const target of this.#discovery.targets) {
      const pin = this.#findPin(target.format, target.name);
      if (pin) this.#hold(target, pin);
    }
  }

  async matchUnmarkedDirectories(): Promise<void> {
    let targetsByAncestor: Map<string, Target[]> | undefined;
    for (const directory of this.#discovery.unmarkedDirectories) {
      const pin = this.#findPin(directory.format, directory.name);
      if (!pin) continue;
      const matching = await this.#findMatch(directory, pin);
      if (matching) this.#hold(matching, pin);
      if (matching || directory.isIncidental) continue;
      targetsByAncestor ??= groupByAncestor(this.#listCandidates());
      const inner = targetsByAncestor.get(directory.name) ?? [];
      const [[copy] = []] = await matchByAnchor([pin], inner, this.#verifier);
      if (!copy) this.#hold(directory, pin);
      else {
        // Either a wrapper with files of its own, or edited evidence around an intact copy.
        this.#unmatched.delete(pin);
        this.#problems.push({
          code: "unproven",
          message: `${quote(directory.path)} differs from its pin, but ${quote(copy.path)} matches`,
          hint: `If the second is the pinned ${pin.format}, name it or exclude the other files`,
        });
      }
    }
  }

  /** Some evidence can stand for other evidence, as a compact view does for its trace. */
  matchAliases(): void {
    for (const target of new Set([...this.#discovery.targets, ...this.#matches.keys()])) {
      const [ownPin] = this.#matches.get(target) ?? [];
      const alias = target.format &&
        getFormat(target.format).getPinAlias?.(ownPin?.path ?? target.name);
      const pin = alias ? this.#findPin(target.format, alias) : undefined;
      if (pin && (!ownPin || this.#unmatched.has(pin))) this.#hold(target, pin);
    }
  }

  /**
   * The run's root may be the root of these pins too. Evidence at the path of one must therefore
   * extend it, even if that pin is optional or matches a copy.
   */
  async matchOutsidePins(pins: RunPin[]): Promise<void> {
    const targets = new Map(
      [...this.#discovery.targets, ...this.#matches.keys()]
        .map((target) => [toPinKey(target.format, target.name), target]),
    );
    const findTarget = ({ format, path }: Pin): Target | undefined =>
      targets.get(toPinKey(format, path));
    const conflicting = new Set(pins.filter(findTarget));
    const candidates = Array.from(conflicting, (pin) => findTarget(pin)!);
    for (
      const [target, pin] of await findExtensions([...conflicting], candidates, this.#verifier)
    ) {
      if (target === findTarget(pin) && conflicting.delete(pin)) this.#hold(target, pin);
    }
    for (const pin of conflicting) this.#unmatched.delete(pin);
    const [pin] = conflicting;
    if (pin) this.#problems.push(createAmbiguousRootProblem(pin, this.#discovery.root));
  }

  /** One record that is named with a policy of one pin is meant to match it, whatever its name. */
  matchLoneTarget(): void {
    const [[target, ...otherTargets], [pin]] = [this.#discovery.targets, [...this.#unmatched]];
    const isLone = target?.isNamed && otherTargets.length === 0 && this.#activePinCount === 1;
    if (isLone && pin && !pin.absence && pin.format === (target.format ?? pin.format)) {
      this.#hold(target, pin);
    }
  }

  async matchByAnchor(listExcludedTargets: () => Promise<Target[]>): Promise<void> {
    if (this.#unmatched.size === 0) return;
    this.#candidates = this.#listCandidates();
    await this.#holdAnchorMatches(this.#candidates);
    if (this.#unmatched.size > 0) await this.#holdAnchorMatches(await listExcludedTargets());
  }

  async matchSharedTargets(): Promise<void> {
    const pins = [...this.#unmatched].filter(({ absence }) => !absence);
    const matches = await findExtensions(pins, [...this.#matches.keys()], this.#verifier);
    for (const [target, pin] of matches) this.#hold(target, pin);
  }

  /** Changed evidence that has also moved gets its pin's findings, rather than being called gone. */
  matchBySuffix(): void {
    if (this.#unmatched.size === 0) return;
    const addedPrefixes = this.#listAddedPrefixes();
    const candidatesByPin = new Map<RunPin, { target: Target; prefix: string }[]>();
    for (const target of this.#listUnpinnedTargets()) {
      for (const [prefix, suffix] of listSplits(target.name)) {
        const pin = this.#findPin(target.format, suffix);
        if (pin && this.#unmatched.has(pin)) {
          appendToGroup(candidatesByPin, pin, { target, prefix });
        }
      }
    }
    for (const [pin, candidates] of candidatesByPin) {
      const moved = candidates.filter(({ prefix }) => addedPrefixes.has(prefix));
      // Where the pinned evidence may be absent, new evidence may share its bare file name.
      const isBareName = pin.absence && !pin.path.includes("/");
      const selected = moved.length > 0 || isBareName ? moved : candidates;
      if (selected.length === 1) this.#hold(selected[0].target, pin);
    }
  }

  async finish(): Promise<PinMatches> {
    const { fileSystem, root, targets, isStream } = this.#discovery;
    const obstacles = new Map<string, Target | undefined>();
    const heldPins = new Set([...this.#matches.values()].flat());
    const absentPins = [...this.#allPins.values()].filter((pin) =>
      pin.absence === "retired" && !heldPins.has(pin)
    );
    let leftOutPin: Pin | undefined;
    for (const pin of this.#unmatched) {
      const { path, format } = pin;
      if (!obstacles.has(format)) obstacles.set(format, await this.#findObstacle(format));
      const link = findLinkOnPath(pin, this.#discovery);
      const obstacle: { path: string } | undefined = link ?? obstacles.get(format);
      // A stream that is one pin's evidence says nothing about that of the others.
      const isLeftOut = pin.isOutside ||
        (isStream ? heldPins.size > 0 : wasLeftOut(pin, this.#discovery));
      if (pin.absence === "allowed" ? !link : pin.absence && !isLeftOut && !obstacle) {
        absentPins.push(pin);
        continue;
      }
      if (isLeftOut) {
        leftOutPin ??= pin;
        continue;
      }
      const reason: Reason = obstacle
        ? {
          code: "unproven",
          message: `The pinned ${format} evidence is not at this path, and may be in ${
            quote(obstacle.path)
          }, which could not be checked`,
        }
        : { code: "missing", message: `There is no ${format} evidence at this path` };
      const absolutePath = fileSystem.resolve(`${root}/${path}`);
      const location = { fileSystem, path, absolutePath, name: path, isNamed: false };
      this.#hold({ ...location, format, size: 0, reason }, pin);
    }
    if (leftOutPin) this.#problems.push(createOtherPathsProblem(leftOutPin, root));
    return {
      targets: [...new Set([...targets, ...this.#matches.keys()])],
      pins: this.#matches,
      absentPins,
      problems: this.#problems,
    };
  }

  async #holdAnchorMatches(candidates: Target[]): Promise<void> {
    const matches = await matchByAnchor([...this.#unmatched], candidates, this.#verifier);
    for (const [target, pin] of matches) this.#hold(target, pin);
    this.matchAliases();
  }

  async #findObstacle(format: string): Promise<Target | undefined> {
    const candidates = this.#candidates.filter((target) =>
      (target.format ?? format) === format && !this.#matches.has(target)
    );
    const inspections = await this.#verifier.verify(candidates);
    return candidates.find((target, index) =>
      target.isUnreadArchive ||
      mayHideEvidence(inspections[index]) && !(isUnmarked(target) && target.isIncidental)
    );
  }

  async #findMatch(directory: UnmarkedDirectory, { anchor }: Pin): Promise<Target | undefined> {
    const { compare } = getFormat(directory.format).anchors;
    return anchor &&
      await findMatchingDirectory(
        directory,
        anchor,
        (found) => compare(anchor, found),
        this.#verifier,
      );
  }

  #findPin(format: string | undefined, name: string): RunPin | undefined {
    return this.#allPins.get(toPinKey(format, name));
  }

  /** The directories below which pinned evidence was found at its pinned path. */
  #listAddedPrefixes(): Set<string> {
    return new Set(
      [...this.#matches].flatMap(([{ name }, [pin]]) =>
        listSplits(name).flatMap(([prefix, suffix]) => suffix === pin.path ? prefix : [])
      ),
    );
  }

  /** Where evidence that has left its pinned path may be. */
  #listCandidates(): Target[] {
    const directories = listPossibleRoots(
      this.#discovery.unmarkedDirectories,
      (target) => this.#matches.has(target),
    );
    return [...this.#listUnpinnedTargets(), ...directories];
  }

  #listUnpinnedTargets(): Target[] {
    return this.#discovery.targets.filter((target) => !this.#matches.has(target));
  }

  #hold(target: Target, pin: Pin): void {
    appendToGroup(this.#matches, target, pin);
    this.#unmatched.delete(pin);
    if (pin.anchor) this.#verifier.requestAnchors(pin.format, [target], [pin.anchor]);
  }
}
