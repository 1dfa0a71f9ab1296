/** The structural bytes of JSON, and searches for them. */
import { toDataView } from "../encoding/bytes.ts";

export const QUOTE = 0x22;
export const COMMA = 0x2c;
export const OPEN_BRACKET = 0x5b;
export const BACKSLASH = 0x5c;
export const CLOSE_BRACKET = 0x5d;
export const OPEN_BRACE = 0x7b;
export const CLOSE_BRACE = 0x7d;

export function isJsonSpace(byte: number): boolean {
  return byte === 0x20 || byte === 0x0a || byte === 0x0d || byte === 0x09;
}

/** The escapes that canonical JSON writes with one letter. */
export const SHORT_ESCAPES = Uint8Array.from(
  { length: 256 },
  (_, byte) => Number('"\\bfnrt'.includes(String.fromCharCode(byte))),
);

/**
 * Not zero if one of four bytes is a quote, a backslash or a control, and then its lowest set bit is in
 * the first such. Subtraction borrows into the top bit of a byte that is below the operand.
 */
export function findEscapableBytes(word: number): number {
  return ~word & 0x80808080 &
    (word - 0x20202020 | (word ^ 0x22222222) - 0x01010101 | (word ^ 0x5c5c5c5c) - 0x01010101);
}

/** The position of the next quote, backslash or control character, or `end`. */
export function skipPlainText(view: DataView, offset: number, end: number): number {
  for (; offset + 4 <= end; offset += 4) {
    const matchMask = findEscapableBytes(view.getInt32(offset, true));
    if (matchMask !== 0) return offset + (31 - Math.clz32(matchMask & -matchMask) >> 3);
  }
  for (; offset < end; offset++) {
    const byte = view.getUint8(offset);
    if (byte === QUOTE || byte === BACKSLASH || byte < 0x20) break;
  }
  return offset;
}

/** Whether `bytes` holds an LF or a CR. It skips four bytes at a time while none is that low. */
export function hasLineBreak(bytes: Uint8Array): boolean {
  const view = toDataView(bytes);
  let offset = 0;
  for (const end = bytes.length - 4; offset <= end; offset += 4) {
    const word = view.getInt32(offset, true);
    if ((word - 0x0e0e0e0e & ~word & 0x80808080) !== 0) break;
  }
  return bytes.includes(0x0a, offset) || bytes.includes(0x0d, offset);
}

/** A view of `bytes` without leading and trailing JSON white space. */
export function trimJsonSpace(bytes: Uint8Array): Uint8Array {
  return bytes.subarray(
    bytes.findIndex((byte) => !isJsonSpace(byte)),
    bytes.findLastIndex((byte) => !isJsonSpace(byte)) + 1,
  );
}
