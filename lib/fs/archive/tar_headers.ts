/** Refuses the tar headers that the decoder accepts by choosing one of several readings. */
import type { TarHeader } from "modern-tar";
import { quote } from "../../encoding/text.ts";
import { createAmbiguityError, createUnsupportedError } from "./errors.ts";

/** File, hard link, symbolic link, devices, directory and FIFO. The decoder takes others for files. */
const ENTRY_TYPES = ["\0", ..."0123456"];
/** Global and local PAX headers, and GNU's long link name and long name. */
const EXTENSION_TYPES = [..."gxKL"];
/** Extractors keep a byte order mark that starts a name, and the decoder drops it. */
const BOM = "\xef\xbb\xbf";
/** The offsets of the name, the link name and the name's prefix. */
const NAME_OFFSETS = [0, 157, 345];
const MAX_OCTAL_SIZE = 8 ** 11 - 1;
const SPARSE_KEY = /^(GNU\.sparse\.|SCHILY\.realsize$|SUN\.holesdata$)/;

export interface Extension {
  type: string;
  size: number;
}

function readField(bytes: Uint8Array, offset: number, length: number): string {
  return String.fromCharCode(...bytes.subarray(offset, offset + length));
}

/** The extended header that `block` starts, if it starts one. */
export function readExtension(block: Uint8Array): Extension | undefined {
  const type = readField(block, 156, 1);
  if (!EXTENSION_TYPES.includes(type)) return undefined;
  const size = readOctalSize(block);
  if (size === undefined) throw createAmbiguityError("an extended header has a malformed size");
  return { type, size };
}

function readOctalSize(block: Uint8Array): number | undefined {
  const digits = /^ *([0-7]*)[\0 ]*$/.exec(readField(block, 124, 12))?.[1];
  return digits === undefined ? undefined : parseInt(`0${digits}`, 8);
}

export function assertExtensionUnambiguous({ type }: Extension, data: Uint8Array): void {
  if (type === "K" || type === "L") {
    if (readField(data, 0, BOM.length) !== BOM) return;
    throw createAmbiguityError("a long name starts with a byte order mark");
  }
  // Extractors stop at a malformed record, or skip it, each in its own way.
  for (let offset = 0; offset < data.length;) {
    const [head, digits, key] = /^([1-9]\d*) ([a-z][^\0=]*)=/i.exec(readField(data, offset, 512)) ??
      [];
    const length = Number(digits);
    if (!head || length <= head.length || data[offset + length - 1] !== 0x0a) {
      throw createAmbiguityError("a PAX header has a malformed record");
    }
    if (SPARSE_KEY.test(key)) throw createUnsupportedError("it holds a sparse file");
    // GNU tar applies these to every later entry, and bsdtar to none.
    if (type === "g" && ["path", "linkpath", "size"].includes(key)) {
      throw createAmbiguityError(`a global PAX header sets ${quote(key)}`);
    }
    offset += length;
  }
}

/** `extensionTypes` are those of the extended headers before `block`, in order. */
export function assertEntryUnambiguous(
  header: TarHeader,
  block: Uint8Array,
  extensionTypes: string,
): void {
  const name = quote(header.name);
  const type = readField(block, 156, 1);
  if (!ENTRY_TYPES.includes(type)) {
    throw createUnsupportedError(`${name} is a sparse file, or has an unknown entry type`);
  }
  const [octalSize, paxSize] = [readOctalSize(block), header.pax?.size];
  const isBase256 = block[124] === 0x80;
  if (
    octalSize === undefined && !isBase256 || paxSize !== undefined && !/^\d{1,15}$/.test(paxSize)
  ) {
    throw createAmbiguityError(`${name} has a malformed size`);
  }
  // Before POSIX, a directory was an entry of this type whose name ends in a slash.
  const isOldDirectory = type === "\0" && /^[^\0]*\/(\0|$)/.test(readField(block, 0, 100));
  if ((header.type !== "file" || isOldDirectory) && (octalSize !== 0 || Number(paxSize) > 0)) {
    throw createAmbiguityError(`${name} is not a file, but has data`);
  }
  if (Number(paxSize) <= MAX_OCTAL_SIZE && Number(paxSize) !== octalSize) {
    throw createAmbiguityError(`${name} has two sizes`);
  }
  // One PAX header, or GNU's long name and long link name.
  if (!/^g?(x|K?L?|LK)$/.test(extensionTypes)) {
    throw createAmbiguityError(`${name} has several extended headers`);
  }
  if (block[345] !== 0 && readField(block, 257, 6) !== "ustar\0") {
    throw createAmbiguityError(`${name} has a name prefix, but no ustar header`);
  }
  if (NAME_OFFSETS.some((offset) => readField(block, offset, BOM.length) === BOM)) {
    throw createAmbiguityError(`${name} starts with a byte order mark`);
  }
}

/** Whether `block` has a valid checksum, which is how GNU tar tells that a file is not compressed. */
export function hasTarChecksum(block: Uint8Array): boolean {
  // Compressed data often starts this field with a digit, but GNU tar also requires a terminator.
  const [, digits] = /^\0?\s*([0-7]+)(?:[\0\s]|$)/.exec(readField(block, 148, 8)) ?? [];
  const checksum = parseInt(digits, 8);
  const signedBytes = new Int8Array(block.buffer, block.byteOffset, block.length);
  return [block, signedBytes].some((bytes) =>
    checksum ===
      Array.from(bytes).fill(0x20, 148, 156).reduce((total, byte) => total + byte, 0)
  );
}
