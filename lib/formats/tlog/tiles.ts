/** Where a tree's tiles are, and what their bytes mean. */
import { encodeHex } from "../../encoding/bytes.ts";
import { HASH_BYTES } from "./merkle.ts";

export const TILE_WIDTH = 256;
export const LENGTH_BYTES = 2;
export const MAX_ENTRY_BYTES = 0xffff;

/** A tile of hashes on a level, or a bundle of entries. */
export interface Tile {
  level: number | "entries";
  index: number;
  /** How many hashes or entries it has. */
  width: number;
}

/** How many items a tree of `size` has on `level`. Above level 0, each is the root of a full tile. */
export function countItems(size: number, level: Tile["level"]): number {
  return level === "entries" ? size : Math.floor(size / TILE_WIDTH ** level);
}

/** How many tiles a tree of `size` has on `level`, a partial one included. */
export function countTiles(size: number, level: Tile["level"]): number {
  return Math.ceil(countItems(size, level) / TILE_WIDTH);
}

/** Tile `index` on `level`, with the width that it has in a tree of `size`. */
export function getTile(size: number, level: Tile["level"], index: number): Tile {
  const width = Math.min(TILE_WIDTH, countItems(size, level) - index * TILE_WIDTH);
  return { level, index, width };
}

/** Relative to the log's directory, such as `tile/0/x001/234.p/5`. */
export function formatTilePath(tile: Tile): string {
  if (tile.width < TILE_WIDTH) return `${formatPartialsPath(tile)}/${tile.width}`;
  const digits = `${tile.index}`;
  const padded = digits.padStart(Math.ceil(digits.length / 3) * 3, "0");
  return `tile/${tile.level}/${padded.replace(/\d{3}(?=\d)/g, "x$&/")}`;
}

/** The directory that holds the partial forms of `tile`. */
export function formatPartialsPath(tile: Tile): string {
  return `${formatTilePath({ ...tile, width: TILE_WIDTH })}.p`;
}

/** The hashes in a tile, in hex. */
export function splitHashes(bytes: Uint8Array): string[] {
  const hex = encodeHex(bytes);
  const digitCount = 2 * HASH_BYTES;
  const hashes: string[] = [];
  for (let start = 0; start < hex.length; start += digitCount) {
    hashes.push(hex.slice(start, start + digitCount));
  }
  return hashes;
}

/** Up to `width` whole entries from the start of a bundle, and whether it has exactly those. */
export function splitEntries(
  bytes: Uint8Array,
  width: number,
): { entries: Uint8Array[]; isExact: boolean } {
  const entries: Uint8Array[] = [];
  let offset = 0;
  while (entries.length < width && offset + LENGTH_BYTES <= bytes.length) {
    const end = offset + LENGTH_BYTES + (bytes[offset] << 8 | bytes[offset + 1]);
    if (end > bytes.length) break;
    entries.push(bytes.subarray(offset + LENGTH_BYTES, end));
    offset = end;
  }
  return { entries, isExact: entries.length === width && offset === bytes.length };
}
