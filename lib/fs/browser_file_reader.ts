/** Reads ranges of a `File` synchronously, which only a browser's worker can do. */
import { quote } from "../encoding/text.ts";
import { Refusal } from "../errors/refusal.ts";
import { LruCache } from "./lru_cache.ts";
import { readPages } from "./pages.ts";

declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };

/** Each read is a round trip to the browser's own process, so reads are large and cached. */
const BLOCK_BYTES = 4 * 2 ** 20;
const MAX_CACHED_BYTES = 64 * 2 ** 20;

export class BrowserFileReader {
  readonly #blocks = new LruCache<string, Uint8Array>(MAX_CACHED_BYTES);

  /** Returns the filled part of `target`. `path` identifies `file` among those of this reader. */
  readAt(path: string, file: File, offset: number, target: Uint8Array): Uint8Array {
    const readBlock = (index: number): Uint8Array => {
      const key = `${index} ${path}`;
      const block = this.#blocks.get(key) ??
        readBlob(file.slice(index * BLOCK_BYTES, (index + 1) * BLOCK_BYTES), file.name);
      this.#blocks.set(key, block, block.length);
      return block;
    };
    return readPages(getFileSize(file), offset, target, readBlock, BLOCK_BYTES);
  }
}

/** Chromium reports size 0 for a file that was gone at its first use, and only a read fails. */
export function getFileSize(file: File): number {
  if (file.size === 0) readBlob(file, file.name);
  return file.size;
}

function readBlob(blob: Blob, name: string): Uint8Array {
  try {
    return new Uint8Array(new FileReaderSync().readAsArrayBuffer(blob));
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
    throw new Refusal("io", `The browser cannot read ${quote(name)} (${error.name})`, {
      hint: "If the file has changed or moved since you chose it, choose it again",
    });
  }
}
