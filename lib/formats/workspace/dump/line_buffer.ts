/** Escapes text straight into UTF-8. Joining short strings and encoding them takes twice as long. */
import { encodeUtf8, toDataView } from "../../../encoding/bytes.ts";
import { encodeCanonicalJson } from "../../../json/canonical.ts";
import { findEscapableBytes, QUOTE } from "../../../json/syntax.ts";
import { KEY_ESCAPES } from "../tables.ts";

const LONGEST_ESCAPE = String.raw`\u0000`.length;
const MAX_UTF8_PER_UNIT = 3;
/** How many bytes are escaped between two capacity checks. */
const CHUNK_BYTES = 16 * 1024;
const encoder = new TextEncoder();

/** For each ASCII character, its escape sequence if it has one. */
type EscapeTable = (Uint8Array | undefined)[];

function createEscapeTable(escape: (character: string) => string): EscapeTable {
  return Array.from({ length: 0x80 }, (_, code) => {
    const escaped = escape(String.fromCharCode(code));
    return escaped.length > 1 ? encodeUtf8(escaped) : undefined;
  });
}

const KEY_TABLE = createEscapeTable((character) => KEY_ESCAPES[character] ?? character);
const JSON_TABLE = createEscapeTable((character) => encodeCanonicalJson(character).slice(1, -1));

export class LineBuffer {
  #bytes = new Uint8Array(0);
  #view = toDataView(this.#bytes);
  #length = 0;

  get length(): number {
    return this.#length;
  }

  /** The memory is reused to avoid page faults. */
  clear(): void {
    this.#length = 0;
  }

  copyContent(): ArrayBuffer {
    return this.#bytes.buffer.slice(0, this.#length);
  }

  appendByte(byte: number): void {
    this.#ensureCapacity(1)[this.#length++] = byte;
  }

  appendBytes(bytes: Uint8Array): void {
    this.#ensureCapacity(bytes.length).set(bytes, this.#length);
    this.#length += bytes.length;
  }

  /** Appends the buffer's own bytes from `start` to `end`. */
  repeatRange(start: number, end: number): void {
    this.#ensureCapacity(end - start).copyWithin(this.#length, start, end);
    this.#length += end - start;
  }

  appendKey(key: string): void {
    this.#appendText(key, KEY_TABLE);
  }

  /** `text` is a string or valid UTF-8. */
  appendJsonString(text: string | Uint8Array): void {
    this.appendByte(QUOTE);
    if (typeof text === "string") this.#appendText(text, JSON_TABLE);
    else {
      for (let start = 0; start < text.length; start += CHUNK_BYTES) {
        const chunk = text.subarray(start, start + CHUNK_BYTES);
        this.#ensureCapacity(chunk.length * LONGEST_ESCAPE);
        this.#length = escapeJsonInto(toDataView(chunk), this.#view, this.#length);
      }
    }
    this.appendByte(QUOTE);
  }

  #appendText(text: string, escapes: EscapeTable): void {
    // Strings of many internal types pass here, so each `text.NAME` is a slow, megamorphic look-up.
    const { length } = text;
    let bytes = this.#ensureCapacity(length * MAX_UTF8_PER_UNIT);
    let position = this.#length;
    for (let i = 0; i < length; i++) {
      const code = String.prototype.charCodeAt.call(text, i);
      if (code >= 0x80) {
        const start = i;
        while (text.charCodeAt(i + 1) >= 0x80) i++;
        const run = text.slice(start, i + 1);
        // The encoder would replace it, and give two texts the same line.
        if (!run.isWellFormed()) throw new TypeError("A lone surrogate has no UTF-8 form");
        position += encoder.encodeInto(run, bytes.subarray(position)).written;
      } else if (escapes[code] === undefined) bytes[position++] = code;
      else {
        this.#length = position;
        this.appendBytes(escapes[code]);
        bytes = this.#ensureCapacity((length - i) * MAX_UTF8_PER_UNIT);
        position = this.#length;
      }
    }
    this.#length = position;
  }

  #ensureCapacity(count: number): Uint8Array {
    if (this.#length + count > this.#bytes.length) this.#grow(count);
    return this.#bytes;
  }

  #grow(count: number): void {
    const larger = new Uint8Array(2 * (this.#length + count));
    larger.set(this.#bytes.subarray(0, this.#length));
    this.#bytes = larger;
    this.#view = toDataView(larger);
  }
}

/** Writes the inside of a JSON string at `position`, and returns where it ends. */
function escapeJsonInto(source: DataView, target: DataView, position: number): number {
  for (let i = 0, end = source.byteLength; i < end;) {
    for (; i + 4 <= end; i += 4, position += 4) {
      const word = source.getInt32(i, true);
      if (findEscapableBytes(word) !== 0) break;
      target.setInt32(position, word, true);
    }
    if (i === end) break;
    const byte = source.getUint8(i++);
    const escape = byte < 0x80 ? JSON_TABLE[byte] : undefined;
    if (escape === undefined) target.setUint8(position++, byte);
    else for (let j = 0; j < escape.length; j++) target.setUint8(position++, escape[j]);
  }
  return position;
}
