/** The files of a log, as they are stored. Nothing is verified here. */
import { ScratchBuffer } from "../../../encoding/bytes.ts";
import { quote } from "../../../encoding/text.ts";
import { assertNotLfsPointer } from "../../../encoding/transport.ts";
import { Refusal } from "../../../errors/refusal.ts";
import type { ReadOnlyFileSystem } from "../../../fs/file_system.ts";
import { findFileIn, isDirectory, listNames, readFile, resolveInside } from "../../../fs/files.ts";
import type { Source } from "../../../fs/source.ts";
import { ignoreNotFound } from "../../../platform/errors.ts";
import { basename, dirname, join } from "../../../platform/path.ts";
import { type Checkpoint, decodeLines, MAX_TEXT_BYTES, parseCheckpoint } from "../checkpoint.ts";
import { CHECKPOINT_FILE, LOG_KEY_FILE, WITNESSED_FILE } from "../format.ts";
import { parseVerifierKeys, type VerifierKey } from "../keys.ts";
import { HASH_BYTES } from "../merkle.ts";
import {
  formatPartialsPath,
  formatTilePath,
  splitEntries,
  splitHashes,
  type Tile,
  TILE_WIDTH,
} from "../tiles.ts";

/** A bundle of the longest entries is just over half of this. */
const MAX_TILE_BYTES = 32 * 2 ** 20;

/** The items of a tile, as far as the file that holds them can be read. */
export interface StoredTile<Item> {
  /** The file's path, relative to the log. */
  name: string;
  items: Item[];
  /** Whether the file has exactly as many items as its name says. */
  isWellFormed: boolean;
}

export class LogDirectory {
  readonly fileSystem: ReadOnlyFileSystem;
  readonly path: string;
  readonly #realPath: string;
  readonly #realDirectories = new Map<string, string>();
  readonly #bundleBuffer = new ScratchBuffer();

  constructor({ fileSystem, path }: Source) {
    if (!isDirectory(fileSystem, path)) {
      throw new Refusal("missing", `There is no log directory ${quote(path)}`);
    }
    this.fileSystem = fileSystem;
    this.path = path;
    this.#realPath = fileSystem.realPath(path);
    this.#realDirectories.set(".", this.#realPath);
  }

  /** The current checkpoint, and the last one that met a quorum if that is kept. */
  readCheckpoints(): { checkpoint: Checkpoint; witnessed: Checkpoint | undefined } {
    // In this order, a concurrent writer cannot make the witnessed one the larger.
    const witnessed = this.#readCheckpoint(WITNESSED_FILE);
    const checkpoint = this.#readCheckpoint(CHECKPOINT_FILE);
    if (checkpoint) return { checkpoint, witnessed };
    throw new Refusal("missing", `${quote(join(this.path, CHECKPOINT_FILE))} does not exist`);
  }

  async readEmbeddedKeys(): Promise<VerifierKey[]> {
    const text = this.readText(LOG_KEY_FILE);
    if (text === undefined) return [];
    return await parseVerifierKeys(text).catch((error) => throwInFile(error, LOG_KEY_FILE));
  }

  readText(name: string, maxBytes: number = MAX_TEXT_BYTES): string | undefined {
    const bytes = this.#readFile(name, maxBytes);
    return bytes && decodeLines(bytes);
  }

  readHashes(tile: Tile): StoredTile<string> | undefined {
    const stored = this.readHashBytes(tile);
    if (!stored) return undefined;
    const { name, bytes } = stored;
    return { name, items: bytes ? splitHashes(bytes) : [], isWellFormed: !!bytes };
  }

  /** `bytes` is undefined unless the file has exactly as many hashes as its name says. */
  readHashBytes(tile: Tile): { name: string; bytes: Uint8Array | undefined } | undefined {
    const file = this.#readTileFile(tile);
    if (!file) return undefined;
    const isExact = file.bytes.length === file.width * HASH_BYTES;
    if (!isExact) assertOriginalBytes(file);
    const bytes = isExact ? file.bytes.subarray(0, tile.width * HASH_BYTES) : undefined;
    return { name: file.name, bytes };
  }

  /** The entries are views of one buffer, which the next call overwrites. */
  readEntries(tile: Tile): StoredTile<Uint8Array> | undefined {
    const file = this.#readTileFile(
      tile,
      (size) => this.#bundleBuffer.take(size),
    );
    if (!file) return undefined;
    const { entries, isExact } = splitEntries(file.bytes, file.width);
    if (!isExact) assertOriginalBytes(file);
    return { name: file.name, items: entries.slice(0, tile.width), isWellFormed: isExact };
  }

  /** The largest width in which `tile` is stored, or 0. */
  findLargestWidth(tile: Tile): number {
    const resolve = (name: string): string | undefined =>
      resolveInside(this.fileSystem, this.#realPath, name);
    const directory = resolve(formatPartialsPath(tile));
    const widths = (directory ? listNames(this.fileSystem, directory) : [])
      .filter((name) => /^[1-9]\d*$/.test(name)).map(Number).filter((width) => width < TILE_WIDTH);
    // Last, since a concurrent writer removes the partial tiles once it has written the full one.
    const isFull = resolve(formatTilePath({ ...tile, width: TILE_WIDTH }));
    return isFull ? TILE_WIDTH : Math.max(0, ...widths);
  }

  /** The refusal of a command that meets damage, which it does not look into. */
  createDamageError(problem: string): Refusal {
    return new Refusal("malformed", `${problem}, in the log ${quote(this.path)}`, {
      hint: "`sealcheck verify LOG` checks the whole log",
    });
  }

  /** The file of exactly this tile, or else of a wider one, which starts with the same items. */
  #readTileFile(
    tile: Tile,
    allocate?: (size: number) => Uint8Array,
  ): { name: string; width: number; bytes: Uint8Array } | undefined {
    const name = formatTilePath(tile);
    const bytes = this.#readFile(name, MAX_TILE_BYTES, allocate);
    if (bytes) return { name, width: tile.width, bytes };
    const width = this.findLargestWidth(tile);
    return width > tile.width ? this.#readTileFile({ ...tile, width }, allocate) : undefined;
  }

  #readCheckpoint(name: string): Checkpoint | undefined {
    const text = this.readText(name);
    try {
      return text === undefined ? undefined : parseCheckpoint(text);
    } catch (error) {
      throwInFile(error, name);
    }
  }

  #readFile(
    name: string,
    maxBytes: number,
    allocate?: (size: number) => Uint8Array,
  ): Uint8Array | undefined {
    const directory = this.#resolveDirectory(dirname(name));
    const file = directory &&
      findFileIn(this.fileSystem, directory, basename(name), this.#realPath);
    // A concurrent writer may just have removed a partial tile.
    return file
      ? ignoreNotFound(() => readFile(this.fileSystem, file, maxBytes, allocate))
      : undefined;
  }

  /** Up to a thousand tiles share a directory, so one that exists is resolved once. */
  #resolveDirectory(name: string): string | undefined {
    const path = this.#realDirectories.get(name) ??
      resolveInside(this.fileSystem, this.#realPath, name);
    if (path !== undefined) this.#realDirectories.set(name, path);
    return path;
  }
}

/** Refuses a malformed tile that the way it was copied explains. */
function assertOriginalBytes({ name, bytes }: { name: string; bytes: Uint8Array }): void {
  assertNotLfsPointer(bytes, quote(name));
  if (bytes[0] !== 0x1f || bytes[1] !== 0x8b || bytes[2] !== 0x08) return;
  throw new Refusal("unsupported", `${quote(name)} is compressed with gzip`, {
    hint: "Download it again with `curl --compressed`",
  });
}

function throwInFile(error: unknown, name: string): never {
  if (!(error instanceof Refusal)) throw error;
  throw new Refusal(error.code, `${error.message}, in ${quote(name)}`);
}
