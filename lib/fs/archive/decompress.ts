/** Decodes a gzip or xz file to its end, which checks it and gives its size. */
import { formatMebibytes } from "../../encoding/text.ts";
import { detectContainer } from "../containers.ts";
import type { ReadOnlyFile } from "../file_system.ts";
import { MAX_BUFFERED_BYTES } from "../source.ts";
import { createCorruptionError } from "./errors.ts";
import { inflateChunks } from "./inflater.ts";
import { assertExpansionWithinLimit, createLimitError, type ExpansionQuota } from "./limits.ts";
import { PAGE_BYTES, PageWriter } from "../pages.ts";

/** A gzipped archive is read out of order, which is faster from memory while it fits. */
const MAX_CACHED_GZIP_BYTES = 96 * 2 ** 20;
const XZ_INPUT_BYTES = 32 * 1024;

export interface Decompressed {
  size: number;
  /** The content, if it is held in memory. */
  pages?: Uint8Array[];
}

export interface DecompressOptions {
  quota: ExpansionQuota;
  /** How much the run already holds in memory. */
  heldBytes: number;
  signal?: AbortSignal;
}

export function scanGzip(
  file: ReadOnlyFile,
  compressedSize: number,
  { quota, heldBytes, signal }: DecompressOptions,
): Decompressed {
  let [size, inputOffset] = [0, 0];
  let writer: PageWriter | undefined;
  const readAt: ReadOnlyFile["readAt"] = (offset, target) =>
    file.readAt(inputOffset = offset, target);
  const source = { format: "gzip" as const, size: compressedSize, readAt };
  for (const chunk of inflateChunks(source, new Uint8Array(PAGE_BYTES))) {
    signal?.throwIfAborted();
    if (size === 0 && detectContainer(chunk)) writer = new PageWriter();
    quota.addBytes(chunk.length);
    // The ratio so far shows a bomb long before the quota for the whole file is used up.
    assertExpansionWithinLimit(inputOffset, size += chunk.length);
    if (heldBytes + size > MAX_CACHED_GZIP_BYTES) writer = undefined;
    writer?.write(chunk);
  }
  return { size, pages: writer?.pages };
}

/** The xz decoder cannot resume from a saved state, so the content is held in memory. */
export async function decompressXz(
  file: ReadOnlyFile,
  compressedSize: number,
  { quota, heldBytes, signal }: DecompressOptions,
): Promise<Decompressed> {
  const { CorruptXzError, decodeXz } = await import("../../encoding/xz/decode.ts");
  let [size, inputOffset] = [0, 0];
  function* readInput(): Generator<Uint8Array> {
    const buffer = new Uint8Array(XZ_INPUT_BYTES);
    for (; inputOffset < compressedSize; inputOffset += buffer.length) {
      yield file.readAt(inputOffset, buffer);
    }
  }
  const writer = new PageWriter();
  try {
    for (const chunk of decodeXz(readInput())) {
      signal?.throwIfAborted();
      quota.addBytes(chunk.length);
      assertExpansionWithinLimit(inputOffset, size += chunk.length);
      if (heldBytes + size > MAX_BUFFERED_BYTES) {
        const limit = formatMebibytes(MAX_BUFFERED_BYTES);
        throw createLimitError(`The xz files of this run expand past the limit of ${limit}`);
      }
      writer.write(chunk);
    }
  } catch (error) {
    throw error instanceof CorruptXzError ? createCorruptionError(`it ${error.message}`) : error;
  }
  return { size, pages: writer.pages };
}
