/** Indexes a zip with zip.js, and checks every entry's data as `unzip -t` does. */
import {
  type Entry,
  ERR_AMBIGUOUS_ARCHIVE,
  ERR_ENCRYPTED_CENTRAL_DIRECTORY,
  ERR_SPLIT_ZIP_FILE,
  type FileEntry,
  Reader,
  ZipReader,
} from "@zip.js/zip.js/lib/zip-core-custom.js";
import crc32 from "crc-32";
import { decodeUtf8 } from "../../encoding/bytes.ts";
import { quote } from "../../encoding/text.ts";
import { Refusal } from "../../errors/refusal.ts";
import { getSystemErrorCode } from "../../platform/errors.ts";
import type { ReadOnlyFile } from "../file_system.ts";
import { type Chunks, readStream } from "../source.ts";
import { createExtentSource, type Extent, MIN_STREAMED_BYTES } from "./archive_file_system.ts";
import { createAmbiguityError, createCorruptionError, createUnsupportedError } from "./errors.ts";
import { type IndexBuilder, MAX_PATH_LENGTH } from "./index_builder.ts";
import { inflateChunks, inflateNatively } from "./inflater.ts";
import { createLimitError, type ExpansionQuota } from "./limits.ts";
import { PAGE_BYTES } from "../pages.ts";
import { ZipNameDecoder } from "./zip_names.ts";

const STORED = 0;
const DEFLATED = 8;
/** A zip64 data descriptor. No local header fits into a gap of this size. */
const MAX_GAP_BYTES = 24;
const MAX_CENTRAL_DIRECTORY_BYTES = 64 * 2 ** 20;

const UNUSED_SINK = new WritableStream();

type ByteRange = [start: number, end: number];

interface Member extends Pick<Entry, "filename" | "directory" | "symlink"> {
  checksum: number;
  extent: Extent;
}

class FileReader extends Reader<ReadOnlyFile> {
  readonly #file: ReadOnlyFile;

  constructor(file: ReadOnlyFile, size: number) {
    super(file);
    this.#file = file;
    this.size = size;
  }

  override readUint8Array(offset: number, length: number): Promise<Uint8Array<ArrayBuffer>> {
    const byteCount = Math.max(0, Math.min(length, this.size - offset));
    if (byteCount > MAX_CENTRAL_DIRECTORY_BYTES) {
      throw createLimitError("The zip's central directory is larger than the limit of 64 MiB");
    }
    const bytes = this.#file.readAt(offset, new Uint8Array(byteCount));
    return Promise.resolve(bytes as Uint8Array<ArrayBuffer>);
  }
}

export async function indexZip(
  file: ReadOnlyFile,
  size: number,
  builder: IndexBuilder,
  quota: ExpansionQuota,
  signal?: AbortSignal,
): Promise<void> {
  const buffer = new Uint8Array(PAGE_BYTES);
  const readData = (member: Member): Chunks => readMember(file, member.extent, buffer);
  const members: Member[] = [];
  for await (const member of listMembers(new FileReader(file, size), quota, signal)) {
    const { filename, extent } = member;
    quota.addBytes(extent.size);
    if (member.directory) builder.addDirectory(filename);
    else if (!member.symlink) builder.addFile(filename, extent);
    else {
      const target = await readStream(readData(member), MAX_PATH_LENGTH);
      builder.addSymlink(filename, decodeUtf8(target));
    }
    members.push(member);
  }
  // Damage in transport must be found now, or a verifier would report it as tampering.
  for (const member of members) await checkData(member, readData(member), signal);
}

async function* listMembers(
  reader: FileReader,
  quota: ExpansionQuota,
  signal?: AbortSignal,
): AsyncGenerator<Member> {
  const zip = new ZipReader(reader, {
    strictness: "strict",
    // `IndexBuilder` applies one rule to the names of zip and tar.
    filenameValidation: "tolerant",
    signal,
  });
  const ranges: ByteRange[] = [];
  const names = new ZipNameDecoder();
  try {
    quota.assertEntriesFit(await readEntryCount(zip));
    for await (const entry of zip.getEntriesGenerator()) {
      const member = await describeEntry(entry, names.decodeName(entry));
      const { offset, size, compressedSize = size } = member.extent;
      ranges.push([entry.offset, offset + compressedSize]);
      // zip.js keeps 10 kB for each entry to find overlaps, which `assertContiguous` finds too.
      const readRanges = { indexes: new Set(), sortedRanges: [], pendingRanges: [] };
      Object.assign(zip, { readRanges });
      yield member;
    }
  } catch (error) {
    signal?.throwIfAborted();
    throw translateError(error);
  }
  assertContiguous([...ranges, [zip.directoryOffset!, Infinity]]);
}

/** zip.js gives the count only to a progress listener. */
async function readEntryCount(zip: ZipReader<unknown>): Promise<number> {
  let entryCount = 0;
  await zip.getEntriesGenerator({ onprogress: (_, total) => void (entryCount = total) }).next();
  return entryCount;
}

function assertContiguous(ranges: ByteRange[]): void {
  let previousEnd = 0;
  for (const [start, end] of ranges.sort(([a], [b]) => a - b)) {
    if (start < previousEnd) throw createAmbiguityError("its entries overlap");
    // An extractor that streams would find a local header that the central directory omits.
    if (start - previousEnd > MAX_GAP_BYTES) {
      throw createAmbiguityError("it has data that belongs to no entry");
    }
    previousEnd = end;
  }
}

async function describeEntry(entry: Entry, filename: string): Promise<Member> {
  const { directory, symlink, compressionMethod, compressedSize, uncompressedSize: size } = entry;
  if (entry.encrypted) throw createUnsupportedError(`${quote(filename)} is encrypted`);
  if (compressionMethod !== STORED && compressionMethod !== DEFLATED) {
    throw createUnsupportedError(
      `${quote(filename)} has compression method ${compressionMethod}, not stored or deflated`,
    );
  }
  const isDirectory = directory || filename.endsWith("/");
  if (isDirectory && size > 0) throw createAmbiguityError(`directory ${quote(filename)} has data`);
  if (compressionMethod === STORED && compressedSize !== size) {
    throw createAmbiguityError(`the stored entry ${quote(filename)} has two sizes`);
  }
  // This compares the local header and the data descriptor with the central header.
  await (entry as FileEntry).getData(UNUSED_SINK, { checkOverlappingEntryOnly: true });
  const extent: Extent = { offset: entry.localDirectory!.dataOffset, size };
  if (compressionMethod === DEFLATED && compressedSize + size > 0) {
    extent.compressedSize = compressedSize;
  }
  return { filename, directory: isDirectory, symlink, checksum: entry.crc32!, extent };
}

function translateError(error: unknown): unknown {
  if (!(error instanceof Error) || error instanceof Refusal || getSystemErrorCode(error)) {
    return error;
  }
  switch (error.message) {
    case ERR_AMBIGUOUS_ARCHIVE:
      return createAmbiguityError((error as Error & { reason: string }).reason);
    case ERR_ENCRYPTED_CENTRAL_DIRECTORY:
      return createUnsupportedError("its central directory is encrypted");
    case ERR_SPLIT_ZIP_FILE:
      return createUnsupportedError("it is split over several files");
    default:
      return createCorruptionError(error.message);
  }
}

function readMember(file: ReadOnlyFile, extent: Extent, buffer: Uint8Array): Chunks {
  const source = createExtentSource((offset, target) => file.readAt(offset, target), extent);
  if (extent.compressedSize !== undefined) {
    return extent.size < MIN_STREAMED_BYTES
      ? inflateChunks(source, buffer)
      : inflateNatively(source);
  }
  return (function* (): Generator<Uint8Array> {
    for (let offset = 0; offset < extent.size; offset += buffer.length) {
      yield source.readAt(offset, buffer);
    }
  })();
}

async function checkData(member: Member, chunks: Chunks, signal?: AbortSignal): Promise<void> {
  let [size, checksum] = [0, 0];
  for await (const chunk of chunks) {
    signal?.throwIfAborted();
    if ((size += chunk.length) > member.extent.size) break;
    checksum = crc32.buf(chunk, checksum);
  }
  if (size !== member.extent.size || checksum >>> 0 !== member.checksum) {
    throw createCorruptionError(`${quote(member.filename)} has the wrong size or CRC-32`);
  }
}
