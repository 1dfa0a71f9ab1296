/** Turns what a caller passes to `verify` into the run's inventory. */
import type { Location, Target } from "../formats/claims.ts";
import type { Format } from "../formats/format.ts";
import { detectContainer, toReadableKind } from "../fs/containers.ts";
import type { ReadOnlyFileSystem } from "../fs/file_system.ts";
import { MemoryFileSystem } from "../fs/memory.ts";
import { type Chunks, MAX_BUFFERED_BYTES, readStream } from "../fs/source.ts";
import { createContainerReason } from "./discover/classify.ts";
import type { Discovery } from "./discover/discover.ts";
import {
  createUnknownFormatReason,
  createWrongFormatReason,
  findFormatByFileName,
  recognizeStream,
} from "./discover/probe.ts";

/** Files and directories by path or `file:` URL, or the bytes of one file, whole or as a stream. */
export type Input =
  | string
  | URL
  | readonly (string | URL)[]
  | Uint8Array
  | AsyncIterable<Uint8Array>;

export function isContent(input: Input): input is Uint8Array | AsyncIterable<Uint8Array> {
  return input instanceof Uint8Array || typeof input === "object" && Symbol.asyncIterator in input;
}

/** Opens content as an iterator. Disposing of it cancels a stream, even one that was never read. */
export function openContent(
  content: Uint8Array | AsyncIterable<Uint8Array>,
  signal: AbortSignal | undefined,
): AsyncIterator<Uint8Array> & AsyncDisposable {
  // Unlike its iterator, a stream's reader can cancel a read that is still waiting.
  const reader =
    (content instanceof ReadableStream
      ? content as ReadableStream<Uint8Array>
      : ReadableStream.from(content instanceof Uint8Array ? [content] : content)).getReader();
  const cancel = (): void => void reader.cancel().catch(() => {});
  signal?.addEventListener("abort", cancel);
  return {
    async next(): Promise<IteratorResult<Uint8Array>> {
      signal?.throwIfAborted();
      const next = await reader.read();
      signal?.throwIfAborted();
      return next as IteratorResult<Uint8Array>;
    },
    async [Symbol.asyncDispose](): Promise<void> {
      signal?.removeEventListener("abort", cancel);
      if (!signal?.aborted) await reader.cancel().catch(() => {});
      else cancel();
      reader.releaseLock();
    },
  };
}

/**
 * The inventory of a run over one stream, and a stream that gives all of its bytes. An archive
 * needs random access, so it is returned as the file `name` of a file system in memory.
 */
export async function discoverContent(
  chunks: AsyncIterator<Uint8Array>,
  fileSystem: ReadOnlyFileSystem,
  name: string,
  forced: Format | undefined,
): Promise<{ discovery: Discovery; stream: Chunks } | { archive: ReadOnlyFileSystem }> {
  const { format: recognized, start, stream } = await recognizeStream(chunks);
  const format = forced ?? recognized ?? findFormatByFileName(name);
  const container = detectContainer(start);
  if (toReadableKind(container)) {
    const archive = new MemoryFileSystem();
    archive.addFile(name, await readStream(stream, MAX_BUFFERED_BYTES));
    return { archive };
  }
  const reason = container
    ? createContainerReason(container, name)
    : !format
    ? createUnknownFormatReason(start)
    : recognized && recognized !== format
    ? createWrongFormatReason(format.name, recognized.name)
    : undefined;
  const file: Location = { fileSystem, path: name, absolutePath: name, name, isNamed: true };
  const target: Target = { ...file, format: format?.name, size: 0, reason };
  return {
    stream,
    discovery: {
      fileSystem,
      root: ".",
      isStream: true,
      targets: [target],
      unmarkedDirectories: [],
      namedDirectories: [],
      unrecognizedFiles: [],
      vendoredDirectories: [],
      archives: [],
      excludedPaths: [],
    },
  };
}
