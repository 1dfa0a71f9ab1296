/** The work that any thread can do: hashes bundles of entries, and compares them with level 0. */
import { encodeHex } from "../../../encoding/bytes.ts";
import type { FileSystemDescriptor } from "../../../fs/file_system.ts";
import { openFileSystem } from "../../../fs/open.ts";
import { getOrInsert } from "../../../platform/maps.ts";
import type { Task } from "../../../workers/task.ts";
import { computeRoot, hashLeaf } from "../merkle.ts";
import { LogDirectory } from "../read/directory.ts";
import { formatTilePath, getTile, splitHashes, TILE_WIDTH } from "../tiles.ts";
import { type EmitterKeys, EnvelopeReader } from "./envelope.ts";

export interface BundleSetup {
  fileSystem: FileSystemDescriptor;
  path: string;
  size: number;
  /** Present if the entries are behalf's envelopes. */
  envelopes?: { keys: EmitterKeys | undefined };
}

export interface BundleOutcome {
  /** The bundle's file, relative to the log. */
  name: string;
  /** How many of the expected entries the file has. Undefined if there is no file. */
  entryCount: number | undefined;
  isWellFormed: boolean;
  /** The root of those entries. */
  root: string;
  /** Present unless the tile on level 0 holds exactly their hashes. */
  difference?: {
    /** The root of the tile's hashes. Undefined if the tile is missing or malformed. */
    tileRoot: string | undefined;
    /** The indexes in the log of the entries that do not have their hash in the tile. */
    indexes: number[];
  };
  envelopeErrors: { index: number; message: string }[];
  /** The first entry that each key signed, by thumbprint. */
  emitters: Map<string, number>;
}

/** A job is a list of bundle indexes. */
export const task: Task<BundleSetup, number[], BundleOutcome[]> = {
  name: "tlog/bundles",
  prepare({ fileSystem, path, size, envelopes }) {
    const directory = new LogDirectory({ fileSystem: openFileSystem(fileSystem), path });
    const envelopeReader = new EnvelopeReader();

    /** `tileBytes` is the tile on level 0, unless that is missing or malformed. */
    function checkBundle(bundleIndex: number, tileBytes: Uint8Array | undefined): BundleOutcome {
      const tile = getTile(size, "entries", bundleIndex);
      const bundle = directory.readEntries(tile);
      const entries = bundle?.items ?? [];
      const firstIndex = bundleIndex * TILE_WIDTH;
      const hashes = entries.map(hashLeaf);
      const outcome: BundleOutcome = {
        name: bundle?.name ?? formatTilePath(tile),
        entryCount: bundle?.items.length,
        isWellFormed: bundle?.isWellFormed ?? false,
        root: computeRoot(hashes),
        envelopeErrors: [],
        emitters: new Map(),
      };
      for (const [offset, entry] of envelopes ? entries.entries() : []) {
        const index = firstIndex + offset;
        const envelope = envelopeReader.verify(entry, envelopes!.keys);
        if (typeof envelope === "string") outcome.envelopeErrors.push({ index, message: envelope });
        else if (envelopes!.keys) getOrInsert(outcome.emitters, envelope.keyId, () => index);
      }
      if (!tileBytes) outcome.difference = { tileRoot: undefined, indexes: [] };
      else if (encodeHex(tileBytes) !== hashes.join("")) {
        const stored = splitHashes(tileBytes);
        const indexes = hashes.flatMap((hash, offset) =>
          hash === stored[offset] ? [] : firstIndex + offset
        );
        outcome.difference = { tileRoot: computeRoot(stored), indexes };
      }
      return outcome;
    }

    return (bundleIndexes) => {
      // Consecutive reads are faster, since hashing a bundle evicts their code from the CPU caches.
      const tiles = bundleIndexes.map((index) => directory.readHashBytes(getTile(size, 0, index)));
      return bundleIndexes.map((index, offset) => checkBundle(index, tiles[offset]?.bytes));
    };
  },
};
