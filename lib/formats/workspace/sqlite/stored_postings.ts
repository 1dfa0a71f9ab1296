/**
 * Reads the postings that a search table holds, page by page. Only what FTS5 writes by default is
 * accepted, so that SQLite cannot read the same bytes as other postings.
 * The layout is that of https://sqlite.org/fts5.html#fts5_data_structures
 */
import { concatBytes, toDataView } from "../../../encoding/bytes.ts";
import type { Database } from "../../../platform/sqlite.ts";
import { SEARCH_TABLE } from "../tables.ts";
import { INTEGER_LIMIT, MAX_TERM_BYTES, type PostingsFingerprint } from "./fingerprint.ts";
import { HEADER_BYTES, SEGMENT_SHIFT } from "./search_pages.ts";
import type { Segment } from "./search_structure.ts";

/** The first byte of every term that is not in a prefix index. */
const MAIN_INDEX_BYTE = 0x30;
/** In a position list, this is followed by a column number. Other values are 2 plus a distance. */
const COLUMN_MARKER = 1;

class LayoutError extends Error {}

function assertLayout(condition: boolean): asserts condition {
  if (!condition) throw new LayoutError();
}

/** Returns the block with this number in a segment. Segment 0 has the table's own records. */
export type BlockReader = (segmentId: number, number: number) => Uint8Array;

export function createBlockReader(database: Database): BlockReader {
  const select = database.prepare(
    `SELECT block FROM ${SEARCH_TABLE}_data WHERE id = (? << ${SEGMENT_SHIFT}) + ?`,
  );
  return (segmentId, number) => {
    const block = select.get(BigInt(segmentId), BigInt(number))?.block;
    return block instanceof Uint8Array ? block : new Uint8Array(0);
  };
}

/** Adds the postings that a search would see. Returns false for a layout that is not accepted. */
export function addStoredPostings(
  readBlock: BlockReader,
  segments: Segment[],
  rowCount: number,
  fingerprint: PostingsFingerprint,
): boolean {
  try {
    const readers = segments.map((segment) => new SegmentReader(readBlock, segment));
    mergeSegments(readers, rowCount, fingerprint);
    return true;
  } catch (error) {
    if (error instanceof LayoutError) return false;
    throw error;
  }
}

/** For each term and row, only the newest segment's entry counts. An empty one is a deletion. */
function mergeSegments(
  segments: SegmentReader[],
  rowCount: number,
  fingerprint: PostingsFingerprint,
): void {
  // An array that grows in no order is a slow dictionary at first. Most rowids are in this range.
  const lastTermByRow = new Array<number>(rowCount + 1).fill(-1);
  for (let termNumber = 0;; termNumber++) {
    const lowest = selectByLowestTerm(segments);
    if (lowest.length === 0) return;
    const term = lowest[0].term.slice(1, lowest[0].termLength);
    for (const segment of lowest) addEntries(segment, termNumber, lastTermByRow, fingerprint);
    fingerprint.endTerm(term);
  }
}

function selectByLowestTerm(segments: SegmentReader[]): SegmentReader[] {
  let lowest: SegmentReader[] = [];
  for (const segment of segments) {
    if (segment.isExhausted) continue;
    const order = lowest.length === 0 ? -1 : segment.compareTerm(lowest[0]);
    if (order < 0) lowest = [segment];
    else if (order === 0) lowest.push(segment);
  }
  return lowest;
}

/** Adds the current term's entries, except for rows that a newer segment has for `termNumber`. */
function addEntries(
  segment: SegmentReader,
  termNumber: number,
  lastTermByRow: number[],
  fingerprint: PostingsFingerprint,
): void {
  for (let rowid; (rowid = segment.readEntry()) !== undefined;) {
    if (lastTermByRow[rowid] === termNumber) continue;
    lastTermByRow[rowid] = termNumber;
    addPositions(segment.positions, rowid, fingerprint);
  }
}

function addPositions(list: IntegerReader, rowid: number, fingerprint: PostingsFingerprint): void {
  const start = list.offset;
  let column = 0;
  for (let position = 0; list.offset < list.end;) {
    let value = list.readInteger();
    if (value === COLUMN_MARKER) {
      if (list.offset > start + 1) fingerprint.endColumn(rowid, column);
      assertLayout(column === 0 && (column = list.readInteger()) === 1);
      position = 0;
      value = list.readInteger();
    }
    position += value - 2;
    assertLayout(value >= 2 && position < INTEGER_LIMIT);
    fingerprint.addPosition(position);
  }
  fingerprint.endColumn(rowid, column);
}

/** Reads varints that are in their shortest form and below `INTEGER_LIMIT`. */
class IntegerReader {
  bytes: Uint8Array = new Uint8Array(0);
  offset = 0;
  end = 0;

  setRange(bytes: Uint8Array, offset: number, end: number): void {
    this.bytes = bytes;
    this.offset = offset;
    this.end = end;
  }

  readInteger(): number {
    assertLayout(this.offset < this.end);
    const byte = this.bytes[this.offset++];
    return byte < 0x80 ? byte : this.#readLaterBytes(byte & 0x7f);
  }

  #readLaterBytes(value: number): number {
    while (true) {
      assertLayout(value > 0 && value < INTEGER_LIMIT >> 7 && this.offset < this.end);
      const byte = this.bytes[this.offset++];
      value = value << 7 | byte & 0x7f;
      if (byte < 0x80) return value;
    }
  }
}

/** Reads a segment's terms in order, and for each its entries: a rowid and a position list. */
class SegmentReader {
  term: Uint8Array = new Uint8Array(64);
  termLength = 0;
  isExhausted = false;
  /** The position list of the entry that was read last. */
  readonly positions = new IntegerReader();
  readonly #readBlock: BlockReader;
  readonly #id: number;
  readonly #lastPage: number;
  #pageNumber: number;
  readonly #content = new IntegerReader();
  readonly #footer = new IntegerReader();
  /** Where the page's header and footer say the next such item starts. 0 if there is none. */
  #firstRowidOffset = 0;
  #termOffset = 0;
  #isFirstTermOfPage = true;
  /** Whether a term or an absolute rowid has been read from this page. */
  #canReadRowid = false;
  /** -1 before the term's first entry. */
  #rowid = -1;

  constructor(readBlock: BlockReader, { id, firstPage, lastPage }: Segment) {
    this.#readBlock = readBlock;
    this.#id = id;
    this.#pageNumber = firstPage - 1;
    this.#lastPage = lastPage;
    this.#loadNextPage();
    this.#readTerm();
  }

  compareTerm(other: SegmentReader): number {
    const length = Math.min(this.termLength, other.termLength);
    for (let i = 0; i < length; i++) {
      if (this.term[i] !== other.term[i]) return this.term[i] - other.term[i];
    }
    return this.termLength - other.termLength;
  }

  /** Returns the next rowid of the term. After the last, moves to the next term instead. */
  readEntry(): number | undefined {
    const content = this.#content;
    if (content.offset === content.end) {
      if (this.#pageNumber === this.#lastPage) {
        assertLayout(this.#rowid >= 0 && this.#firstRowidOffset === 0 && this.#termOffset === 0);
        this.isExhausted = true;
        return undefined;
      }
      this.#loadNextPage();
    }
    if (content.offset === this.#termOffset) {
      assertLayout(this.#rowid >= 0);
      this.#readTerm();
      return undefined;
    }
    let base = Math.max(this.#rowid, 0);
    if (this.#firstRowidOffset !== 0) {
      // The first rowid of a page is absolute, and the header points to it.
      assertLayout(content.offset === this.#firstRowidOffset && this.#isFirstTermOfPage);
      this.#firstRowidOffset = 0;
      this.#canReadRowid = true;
      base = 0;
    }
    const rowid = base + content.readInteger();
    assertLayout(this.#canReadRowid && rowid > this.#rowid && rowid < INTEGER_LIMIT);
    // The lowest bit marks an entry that replaces older ones, as every entry does.
    this.#readPositions(content.readInteger() >> 1);
    return this.#rowid = rowid;
  }

  #readPositions(length: number): void {
    const content = this.#content;
    if (content.offset + length <= content.end) {
      this.positions.setRange(content.bytes, content.offset, content.offset += length);
    } else this.#readSplitPositions(length);
  }

  #readSplitPositions(length: number): void {
    const content = this.#content;
    const parts: Uint8Array[] = [];
    for (let remaining = length;; this.#loadNextPage()) {
      const count = Math.min(remaining, content.end - content.offset);
      parts.push(content.bytes.subarray(content.offset, content.offset += count));
      if ((remaining -= count) === 0) break;
    }
    this.positions.setRange(concatBytes(parts), 0, length);
  }

  #readTerm(): void {
    const content = this.#content;
    assertLayout(content.offset === this.#termOffset && this.#firstRowidOffset === 0);
    const sharedLength = this.#isFirstTermOfPage ? 0 : content.readInteger();
    const length = sharedLength + content.readInteger();
    assertLayout(sharedLength <= this.termLength && length > 0 && length <= MAX_TERM_BYTES + 1);
    if (length > this.term.length) this.term = concatBytes([this.term, new Uint8Array(length)]);
    for (let i = sharedLength; i < length; i++) this.term[i] = content.bytes[content.offset++];
    assertLayout(content.offset <= content.end && this.term[0] === MAIN_INDEX_BYTE);
    this.termLength = length;
    this.#isFirstTermOfPage = false;
    this.#canReadRowid = true;
    this.#rowid = -1;
    this.#readTermOffset();
  }

  #readTermOffset(): void {
    const footer = this.#footer;
    if (footer.offset === footer.end) this.#termOffset = 0;
    else {
      this.#termOffset += footer.readInteger();
      assertLayout(this.#termOffset >= this.#content.offset);
    }
  }

  #loadNextPage(): void {
    // A term or a rowid that the page announced and that was not reached lies inside other data.
    assertLayout(this.#firstRowidOffset === 0 && this.#termOffset === 0);
    assertLayout(this.#pageNumber < this.#lastPage);
    const page = this.#readBlock(this.#id, ++this.#pageNumber);
    assertLayout(page.length > HEADER_BYTES);
    const header = toDataView(page);
    const footerOffset = header.getUint16(2);
    assertLayout(footerOffset > HEADER_BYTES && footerOffset <= page.length);
    this.#content.setRange(page, HEADER_BYTES, footerOffset);
    this.#footer.setRange(page, footerOffset, page.length);
    this.#firstRowidOffset = header.getUint16(0);
    this.#isFirstTermOfPage = true;
    this.#canReadRowid = false;
    this.#readTermOffset();
  }
}
