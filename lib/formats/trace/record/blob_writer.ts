/** Moving large fields into a store's blobs. */
import { basename, dirname, join } from "../../../platform/path.ts";
import { encodeUtf8, getUtf8Length } from "../../../encoding/bytes.ts";
import {
  AtomicFile,
  ensureDirectory,
  syncDirectory,
  syncDirectoryAsync,
} from "../../../write/durable.ts";
import { readChunks } from "../../../fs/files.ts";
import { diskFileSystem } from "../../../fs/disk.ts";
import { hashChunks, sha256Digest } from "../../../crypto/hash.ts";
import { encodeCanonicalJson, sortNames } from "../../../json/canonical.ts";
import { Refusal } from "../../../errors/refusal.ts";
import { formatMebibytes } from "../../../encoding/text.ts";
import { BLOBS, findStore, getBlobPath, MAX_BLOB_BYTES } from "../verify/blobs.ts";
import { DIGEST_PREFIX, getReferencedBlob } from "../event.ts";
import { MAX_FIELD_DEPTH } from "../values/encode.ts";
import { fileWriting } from "../../../platform/file_writing.ts";

export const RUNS = "runs";
const MAX_INLINE_BYTES = 4096;
const MAX_CACHED_DIGESTS = 50_000;
/** macOS allows a process 256 by default. */
const MAX_OPEN_FILES = 64;

export interface NewBlob {
  digest: string;
  bytes: Uint8Array;
}

interface BlobFile {
  path: string;
  /** Absent if `path` has the blob already. */
  file?: AtomicFile;
}

/** A field whose canonical JSON is needed before the event is written, and is computed once. */
export class SerializedField {
  readonly json: string;

  constructor(value: unknown) {
    this.json = encodeCanonicalJson(value, MAX_FIELD_DEPTH);
  }
}

export function formatBlobReference(digest: string): string {
  return `{"blob":"${digest}"}`;
}

/** A field as a line holds it. If that is a reference, the blob is added to `blobs`. */
export function serializeField(value: unknown, blobs: NewBlob[]): string {
  const json = value instanceof SerializedField
    ? value.json
    : encodeCanonicalJson(value, MAX_FIELD_DEPTH);
  const isSmall = json.length * 3 <= MAX_INLINE_BYTES ||
    getUtf8Length(json) <= MAX_INLINE_BYTES;
  // A value that looks like a reference would be read as one.
  if (isSmall && !(json.startsWith('{"blob":') && getReferencedBlob(JSON.parse(json)))) return json;
  const bytes = encodeUtf8(json);
  if (bytes.length > MAX_BLOB_BYTES) {
    throw new Refusal(
      "limit",
      `A field is larger than the limit of ${formatMebibytes(MAX_BLOB_BYTES)}`,
    );
  }
  const digest = sha256Digest(bytes);
  blobs.push({ digest, bytes });
  return formatBlobReference(digest);
}

/** An event's `data` as its line holds it. */
export function serializeData(data: Record<string, unknown>, blobs: NewBlob[]): string {
  let members = "";
  for (const name of sortNames(Object.keys(data))) {
    const value = data[name];
    if (value === undefined) continue;
    members += `${members && ","}${encodeCanonicalJson(name)}:${serializeField(value, blobs)}`;
  }
  return `{${members}}`;
}

/** Not to be used again after it has thrown. */
export class BlobWriter {
  readonly #traceDirectory: string;
  readonly #directory: string;
  /** Without earlier blobs, a lookup would fail, which takes as long as creating a file. */
  readonly #hasEarlierBlobs: boolean;
  readonly #storedDigests = new Set<string>();
  /** Those of `#directory` that are known to exist. */
  readonly #subdirectories = new Set<string>();

  /** Writes where a reader of the existing trace at `tracePath` will look. */
  constructor(tracePath: string) {
    const directory = this.#traceDirectory = dirname(diskFileSystem.realPath(tracePath));
    const isInStore = basename(dirname(directory)) === RUNS;
    const store = findStore(diskFileSystem, tracePath) ??
      (isInStore ? dirname(dirname(directory)) : directory);
    this.#directory = join(store, BLOBS);
    this.#hasEarlierBlobs = diskFileSystem.stat(this.#directory) !== undefined;
  }

  /** Makes blobs durable. An existing one is checked, and replaced if it is damaged. */
  writeBlobs(blobs: NewBlob[]): void {
    for (const batch of this.#listBatches(blobs)) {
      using openFiles = new DisposableStack();
      const files = this.#writeTemporaryFiles(batch, openFiles);
      for (const { file } of files) file?.sync();
      this.#renameFiles(files).forEach(syncDirectory);
      for (const { digest } of batch) this.#storedDigests.add(digest);
    }
  }

  /** As {@linkcode writeBlobs}, but concurrent syncs share a commit of the file system's journal. */
  async writeBlobsAsync(blobs: NewBlob[]): Promise<void> {
    for (const batch of this.#listBatches(blobs)) {
      using openFiles = new DisposableStack();
      const files = this.#writeTemporaryFiles(batch, openFiles);
      await Promise.all(files.map(({ file }) => file?.syncAsync()));
      await Promise.all(this.#renameFiles(files).map(syncDirectoryAsync));
      for (const { digest } of batch) this.#storedDigests.add(digest);
    }
  }

  /** The distinct blobs that this writer has not stored, in batches that can be open at once. */
  *#listBatches(blobs: NewBlob[]): Generator<NewBlob[]> {
    if (this.#storedDigests.size >= MAX_CACHED_DIGESTS) this.#storedDigests.clear();
    const unique = new Map(blobs.map((blob) => [blob.digest, blob]));
    const uncached = [...unique.values()].filter(({ digest }) => !this.#storedDigests.has(digest));
    for (let start = 0; start < uncached.length; start += MAX_OPEN_FILES) {
      yield uncached.slice(start, start + MAX_OPEN_FILES);
    }
  }

  #writeTemporaryFiles(blobs: NewBlob[], openFiles: DisposableStack): BlobFile[] {
    return blobs.map(({ digest, bytes }) => {
      const path = join(this.#directory, getBlobPath(digest));
      const isStored = this.#hasEarlierBlobs &&
        diskFileSystem.stat(path, { followLinks: false })?.kind === "file" &&
        DIGEST_PREFIX + hashChunks(readChunks(diskFileSystem, path)) === digest;
      if (isStored) return { path };
      const file = openFiles.use(this.createBlobFile());
      file.write(bytes);
      return { path, file };
    });
  }

  /** Starts a blob beside the trace, so that what a kill leaves behind has one owner. */
  createBlobFile(): AtomicFile {
    return new AtomicFile(join(this.#traceDirectory, "blob"));
  }

  commitBlobFile(file: AtomicFile, digest: string): void {
    const path = join(this.#directory, getBlobPath(digest));
    this.#renameFiles([{ file, path }]).forEach(syncDirectory);
  }

  /** Returns the directories to sync. An existing blob's too: its writer may not have done so yet. */
  #renameFiles(files: BlobFile[]): string[] {
    const directories = new Set(files.map(({ path }) => dirname(path)));
    for (const directory of directories.difference(this.#subdirectories)) {
      if (this.#subdirectories.size === 0) ensureDirectory(this.#directory);
      fileWriting.createDirectory(directory);
      this.#subdirectories.add(directory);
      directories.add(this.#directory);
    }
    for (const { file, path } of files) file?.rename(path, true);
    return [...directories];
  }
}
