/** Rows as lines of the dump. They are written as bytes, so a body is never decoded. */
import { encodeUtf8 } from "../../../encoding/bytes.ts";
import { compareCodePoints } from "../../../json/canonical.ts";
import { BACKSLASH } from "../../../json/syntax.ts";
import { LineBuffer } from "./line_buffer.ts";
import { getColumnNames, KEY_ESCAPES, type Row, type Table, TABLES } from "../tables.ts";

const TAB = 0x09;
const NULL = encodeUtf8("null");
const LINE_END = encodeUtf8("}\n");

/** Orders two keys as their lines are ordered: escaped, and with the tab that follows. */
export function compareKeys(left: string, right: string): number {
  let commonLength = 0;
  while (
    commonLength < left.length && left.charCodeAt(commonLength) === right.charCodeAt(commonLength)
  ) commonLength++;
  const leftCode = left.charCodeAt(commonLength);
  const rightCode = right.charCodeAt(commonLength);
  if (sortsByCode(leftCode) && sortsByCode(rightCode)) return leftCode - rightCode;
  return compareCodePoints(
    getEncodedCharacter(left, commonLength),
    getEncodedCharacter(right, commonLength),
  );
}

/** False for what may be escaped, for surrogates and above, and for the NaN past a key's end. */
function sortsByCode(code: number): boolean {
  return code >= 0x20 && code < 0xd800 && code !== BACKSLASH;
}

function getEncodedCharacter(key: string, position: number): string {
  if (position === key.length) return "\t";
  return KEY_ESCAPES[key[position]] ?? key.slice(position, position + 2);
}

/** Collects one table's lines. */
export class LineWriter {
  readonly #keyCount: number;
  readonly #lineStart: Uint8Array;
  readonly #members: { label: Uint8Array; column: number }[];
  readonly #buffer = new LineBuffer();

  constructor(table: Table) {
    const columns = getColumnNames(table);
    this.#keyCount = TABLES[table].keys.length;
    this.#lineStart = encodeUtf8(`${table}\t`);
    this.#members = columns.toSorted().map((name, position) => ({
      label: encodeUtf8(`${position === 0 ? "\t{" : ","}"${name}":`),
      column: columns.indexOf(name),
    }));
  }

  /** Replaces the content with `lines`. */
  reset(lines?: ArrayBuffer): void {
    this.#buffer.clear();
    if (lines) this.#buffer.appendBytes(new Uint8Array(lines));
  }

  /** Writes the rows of one note, in order. The first column of each is that note's id. */
  addRows(rows: Row[]): void {
    const buffer = this.#buffer;
    // The id is encoded for the first row, and copied from there for the others.
    const keyStart = buffer.length;
    let keyEnd = 0;
    let idStart = 0;
    let idEnd = 0;
    for (const row of rows.length > 1 ? rows.toSorted(this.#compareRows) : rows) {
      if (keyEnd > 0) buffer.repeatRange(keyStart, keyEnd);
      else {
        buffer.appendBytes(this.#lineStart);
        buffer.appendKey(row[0] as string);
        keyEnd = buffer.length;
      }
      for (let key = 1; key < this.#keyCount; key++) {
        buffer.appendByte(TAB);
        buffer.appendKey(row[key] as string);
      }
      for (const { label, column } of this.#members) {
        const cell = row[column];
        buffer.appendBytes(label);
        if (cell === null) buffer.appendBytes(NULL);
        else if (column > 0) buffer.appendJsonString(cell);
        else if (idEnd > 0) buffer.repeatRange(idStart, idEnd);
        else {
          idStart = buffer.length;
          buffer.appendJsonString(cell);
          idEnd = buffer.length;
        }
      }
      buffer.appendBytes(LINE_END);
    }
  }

  /** A copy of the lines so far. */
  copyLines(): ArrayBuffer {
    return this.#buffer.copyContent();
  }

  readonly #compareRows = (left: Row, right: Row): number => {
    let key = 1;
    while (key < this.#keyCount - 1 && left[key] === right[key]) key++;
    return compareKeys(left[key] as string, right[key] as string);
  };
}
