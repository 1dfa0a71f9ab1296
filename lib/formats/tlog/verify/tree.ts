/**
 * Checks every entry and tile against the signed root. The roots of the bundles are computed from
 * the entries, and also stored on levels 0 and 1. Whichever of those three rows gives the signed
 * root is authentic, and shows where the others were altered.
 */
import { formatCount, quote } from "../../../encoding/text.ts";
import { getOrInsert } from "../../../platform/maps.ts";
import { join } from "../../../platform/path.ts";
import type { WorkerPool } from "../../../workers/pool.ts";
import type { TlogFindingClass, TlogResultBuilder } from "../format.ts";
import { computeRoot, type TreeHead } from "../merkle.ts";
import type { LogDirectory } from "../read/directory.ts";
import { countTiles, formatTilePath, getTile, type Tile, TILE_WIDTH } from "../tiles.ts";
import { type BundleOutcome, type BundleSetup, task } from "./bundles.ts";

/** Each job costs two messages, but with few jobs some threads would be idle at the end. */
const PREFERRED_JOB_COUNT = 128;
const MAX_BUNDLES_PER_JOB = 16;
/** Hashing an entry and its share of the tree takes about as long as this many bytes of a log. */
const WORK_BYTES_PER_ENTRY = 128;

export class TreeChecker {
  /** The first entry that each emitter signed, by thumbprint. */
  readonly emitters = new Map<string, number>();
  readonly #directory: LogDirectory;
  readonly #head: TreeHead;
  readonly #result: TlogResultBuilder;
  /** The root of each bundle's entries. */
  readonly #entryRoots: string[] = [];
  /** The outcomes that hold a failure, by bundle index. */
  readonly #suspects = new Map<number, BundleOutcome>();

  constructor(directory: LogDirectory, head: TreeHead, result: TlogResultBuilder) {
    this.#directory = directory;
    this.#head = head;
    this.#result = result;
  }

  async check(pool: WorkerPool, envelopes: BundleSetup["envelopes"]): Promise<void> {
    if (!await this.#hashBundles(pool, envelopes)) return;
    const authenticRoots = this.#findAuthenticRoots();
    if (!authenticRoots) {
      const message = "neither the entries nor the tiles give the signed root";
      const [expected, found] = [this.#head.root, computeRoot(this.#entryRoots)];
      this.#result.updateExtent({ sound: 0 });
      return this.#result.fail("entries", { class: "chain", index: -1, message, expected, found });
    }
    authenticRoots.forEach((root, index) => this.#checkBundle(index, root));
    this.#checkUpperTiles(authenticRoots);
    const entries = formatCount(this.#head.size, "entry");
    this.#result.pass("entries", `${entries} give the signed root ${this.#head.root}`);
    this.#result.pass("tiles", "every tile that the checkpoint implies holds the tree's hashes");
  }

  /** Returns false at a missing bundle, since a checkpoint can claim any number of them. */
  async #hashBundles(pool: WorkerPool, envelopes: BundleSetup["envelopes"]): Promise<boolean> {
    const { fileSystem, path } = this.#directory;
    const { size } = this.#head;
    const bundleCount = countTiles(size, "entries");
    const jobSize = Math.min(
      1 + Math.floor(bundleCount / PREFERRED_JOB_COUNT),
      MAX_BUNDLES_PER_JOB,
    );
    function* listJobs(): Generator<number[]> {
      for (let start = 0; start < bundleCount; start += jobSize) {
        const length = Math.min(jobSize, bundleCount - start);
        yield Array.from({ length }, (_, offset) => start + offset);
      }
    }
    pool.announceWork(size * WORK_BYTES_PER_ENTRY);
    const setup = { fileSystem: fileSystem.descriptor, path, size, envelopes };
    const jobCount = Math.ceil(bundleCount / jobSize);
    for await (const outcomes of pool.map(task, setup, listJobs(), jobCount)) {
      for (const outcome of outcomes) {
        const index = this.#entryRoots.push(outcome.root) - 1;
        if (outcome.entryCount === undefined) {
          this.#failTruncated(index * TILE_WIDTH, outcome.name, "is missing");
          // The entries before it cannot be tied to the root without the rest.
          this.#result.updateExtent({ sound: 0 });
          return false;
        }
        for (const [keyId, first] of outcome.emitters) {
          getOrInsert(this.emitters, keyId, () => first);
        }
        if (!outcome.isWellFormed || outcome.difference || outcome.envelopeErrors.length > 0) {
          this.#suspects.set(index, outcome);
        }
      }
    }
    return true;
  }

  #findAuthenticRoots(): string[] | undefined {
    const { size, root } = this.#head;
    if (computeRoot(this.#entryRoots) === root) return this.#entryRoots;
    const level0Roots = this.#entryRoots.map((entryRoot, index) =>
      this.#suspects.get(index)?.difference?.tileRoot ?? entryRoot
    );
    const level1 = Array.from(
      { length: countTiles(size, 1) },
      (_, index) => this.#directory.readHashes(getTile(size, 1, index))?.items ?? [],
    ).flat();
    // Level 1 has no hash for a partial bundle.
    return [level0Roots, level0Roots.map((tileRoot, index) => level1[index] ?? tileRoot)]
      .find((roots) => computeRoot(roots) === root);
  }

  #checkBundle(bundleIndex: number, authenticRoot: string): void {
    const outcome = this.#suspects.get(bundleIndex);
    const hasAuthenticEntries = this.#entryRoots[bundleIndex] === authenticRoot;
    if (hasAuthenticEntries && !outcome) return;
    const tile = getTile(this.#head.size, "entries", bundleIndex);
    const { name = formatTilePath(tile), entryCount = tile.width, difference } = outcome ?? {};
    const firstIndex = bundleIndex * TILE_WIDTH;
    if (hasAuthenticEntries) {
      if (difference) this.#failTile({ ...tile, level: 0 });
      if (outcome && !outcome.isWellFormed) {
        const message = `${quote(name)} has stray bytes after the signed entries`;
        this.#fail("tiles", "tile", -1, message, name);
      }
      for (const { index, message } of outcome?.envelopeErrors ?? []) {
        this.#fail("emitters", "content", index, `entry ${index}: ${message}`, name);
      }
    } else if (difference?.tileRoot === authenticRoot) {
      // After an altered length, no later entry of the bundle starts where it should.
      const indexes = outcome!.isWellFormed ? difference.indexes : difference.indexes.slice(0, 1);
      for (const index of indexes) {
        const message = `entry ${index}: its hash is not the one that the checkpoint signs`;
        this.#fail("entries", "content", index, message, name);
      }
      if (indexes.length === 0) this.#failTruncated(firstIndex + entryCount, name, "ends early");
    } else {
      const message = `one or more of entries ${firstIndex} to ${firstIndex + tile.width - 1} ` +
        "are altered, and so are their hashes";
      this.#fail("entries", "content", firstIndex, message, name);
    }
  }

  #checkUpperTiles(bundleRoots: string[]): void {
    const { size } = this.#head;
    for (let level = 1, row = bundleRoots; countTiles(size, level) > 0; level++) {
      row = Array.from({ length: countTiles(size, level) }, (_, index) => {
        const tile = getTile(size, level, index);
        const expected = row.slice(index * TILE_WIDTH, index * TILE_WIDTH + tile.width);
        const stored = this.#directory.readHashes(tile);
        if (stored?.items.join() !== expected.join()) this.#failTile(tile);
        return computeRoot(expected);
      });
    }
  }

  #failTile(tile: Tile): void {
    const name = this.#directory.readHashes(tile)?.name;
    const message = name
      ? `${quote(name)} does not hold the hashes of the signed tree`
      : `${quote(formatTilePath(tile))} is missing`;
    this.#fail("tiles", "tile", -1, message, name ?? formatTilePath(tile));
  }

  #failTruncated(index: number, name: string, problem: string): void {
    const message = `entry ${index} of ${this.#head.size} is absent: ${quote(name)} ${problem}`;
    this.#fail("entries", "truncation", index, message, name);
  }

  #fail(
    checkId: string,
    findingClass: TlogFindingClass,
    index: number,
    message: string,
    name: string,
  ): void {
    const file = join(this.#directory.path, name);
    this.#result.fail(checkId, { class: findingClass, index, message, file });
    if (index >= 0) {
      this.#result.updateExtent({ sound: Math.min(index, this.#result.extent!.sound) });
    }
  }
}
