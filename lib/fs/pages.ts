/** Content that is divided into pages of equal size. */

export const PAGE_BYTES = 128 * 1024;

/** Reads from `offset` of content of `size` bytes. Returns the filled part of `target`. */
export function readPages(
  size: number,
  offset: number,
  target: Uint8Array,
  getPage: (pageIndex: number) => Uint8Array,
  pageBytes: number = PAGE_BYTES,
): Uint8Array {
  const length = Math.max(0, Math.min(target.length, size - offset));
  for (let filled = 0; filled < length;) {
    const start = (offset + filled) % pageBytes;
    const page = getPage(Math.floor((offset + filled) / pageBytes));
    const part = page.subarray(start, start + length - filled);
    target.set(part, filled);
    filled += part.length;
  }
  return target.subarray(0, length);
}

/** Collects chunks in pages that workers share rather than copy. */
export class PageWriter {
  readonly pages: Uint8Array[] = [];
  #size = 0;

  write(chunk: Uint8Array): void {
    while (chunk.length > 0) {
      const start = this.#size % PAGE_BYTES;
      // A browser has no `SharedArrayBuffer` unless the page is cross-origin isolated.
      const PageBuffer = globalThis.SharedArrayBuffer ?? ArrayBuffer;
      if (start === 0) this.pages.push(new Uint8Array(new PageBuffer(PAGE_BYTES)));
      const part = chunk.subarray(0, PAGE_BYTES - start);
      this.pages.at(-1)!.set(part, start);
      this.#size += part.length;
      chunk = chunk.subarray(part.length);
    }
  }
}
