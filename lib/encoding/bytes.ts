import { compareBytes, getUtf8Length } from "../platform/bytes.ts";

export * from "../platform/bytes.ts";

const encoder = new TextEncoder();
const decoder = new TextDecoder();

/** Text as UTF-8. */
export function encodeUtf8(text: string): Uint8Array {
  return encoder.encode(text);
}

/** Writes text as UTF-8 at the start of `target`. */
export function encodeUtf8Into(text: string, target: Uint8Array): void {
  encoder.encodeInto(text, target);
}

/** UTF-8 as text, without a leading byte order mark. */
export function decodeUtf8(bytes: Uint8Array): string {
  return decoder.decode(bytes);
}

/** The same bytes, for reading and writing numbers. */
export function toDataView(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** Joins byte arrays into a new one. */
export function concatBytes(
  parts: readonly Uint8Array[],
  allocate: (length: number) => Uint8Array = (length) => new Uint8Array(length),
): Uint8Array {
  const joined = allocate(parts.reduce((length, part) => length + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    joined.set(part, offset);
    offset += part.length;
  }
  return joined;
}

/** Whether two byte arrays have the same content. */
export function equalBytes(left: Uint8Array, right: Uint8Array): boolean {
  return left === right || left.length === right.length && compareBytes(left, right) === 0;
}

/** Whether `prefix` occurs in `bytes` at `offset`. */
export function hasBytesAt(bytes: Uint8Array, prefix: Uint8Array, offset = 0): boolean {
  if (offset + prefix.length > bytes.length) return false;
  for (let i = 0; i < prefix.length; i++) {
    if (bytes[offset + i] !== prefix[i]) return false;
  }
  return true;
}

/** Writes all of `bytes` to a file or stream that may take only some at a time. */
export function writeAll(sink: { writeSync(bytes: Uint8Array): number }, bytes: Uint8Array): void {
  for (let written = 0; written < bytes.length;) written += sink.writeSync(bytes.subarray(written));
}

/** Collects text as UTF-8 in memory that is reused, which is faster than encoding each piece anew. */
export class Utf8Buffer {
  #bytes: Uint8Array = new Uint8Array(0);
  #length = 0;

  get length(): number {
    return this.#length;
  }

  append(text: string): void {
    const { read, written } = encoder.encodeInto(text, this.#bytes.subarray(this.#length));
    if (read === text.length) return void (this.#length += written);
    this.#grow(getUtf8Length(text));
    this.append(text);
  }

  appendBytes(bytes: Uint8Array): void {
    if (this.#length + bytes.length > this.#bytes.length) this.#grow(bytes.length);
    this.#bytes.set(bytes, this.#length);
    this.#length += bytes.length;
  }

  /** Empties the buffer and returns its content, which is valid until the next `append`. */
  take(): Uint8Array {
    const content = this.#bytes.subarray(0, this.#length);
    this.#length = 0;
    return content;
  }

  #grow(byteCount: number): void {
    const grown = new Uint8Array(2 * this.#length + byteCount);
    grown.set(this.#bytes.subarray(0, this.#length));
    this.#bytes = grown;
  }
}

/**
 * A large allocation starts 16 bytes past a page boundary. On AMD processors, the kernel takes three
 * times as long to copy a file to such an address.
 */
const READ_OFFSET = 64;

/** A buffer to read a file into. It does not start at the start of its `ArrayBuffer`. */
export function allocateReadBuffer(length: number): Uint8Array {
  return new Uint8Array(READ_OFFSET + length).subarray(READ_OFFSET);
}

/** A buffer for assembling short-lived messages without allocating each one. */
export class ScratchBuffer {
  #bytes: Uint8Array = new Uint8Array(0);

  /** At least `length` bytes of unspecified content, valid until the next call. */
  reserve(length: number): Uint8Array {
    if (length > this.#bytes.length) this.#bytes = allocateReadBuffer(Math.ceil(length * 1.25));
    return this.#bytes;
  }

  /** As {@linkcode reserve}, but exactly `length` bytes. */
  take(length: number): Uint8Array {
    return this.reserve(length).subarray(0, length);
  }
}
