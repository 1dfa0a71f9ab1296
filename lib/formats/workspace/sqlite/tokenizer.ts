/**
 * FTS5's default tokenizer, `unicode61`, which SQL cannot call without building an index. SQLite
 * itself is asked how it treats each character, so no Unicode table here can differ from its own.
 */
import { type Database, openMemoryDatabase } from "../../../platform/sqlite.ts";
import { MAX_TERM_BYTES, type PostingsFingerprint } from "./fingerprint.ts";

const CODE_POINT_COUNT = 0x110000;
/** How many neighbouring code points are classified at once. */
const BLOCK_LENGTH = 128;

const UNCLASSIFIED = 0;
const SEPARATOR = 1;
/** A diacritic, which continues a token and cannot start one. */
const CONTINUATION = 2;
const ALPHANUMERIC = 3;

export class Tokenizer implements Disposable {
  readonly #database: Database = openMemoryDatabase();
  readonly #classes = new Uint8Array(CODE_POINT_COUNT);
  /** The UTF-8 that each code point becomes in a term, with the first byte lowest. */
  readonly #foldings = new Int32Array(CODE_POINT_COUNT);
  /** Writes past its end are ignored, which truncates a token as FTS5 does. */
  readonly #term = new Uint8Array(MAX_TERM_BYTES);

  constructor() {
    this.#database.exec(
      `CREATE VIRTUAL TABLE probe USING fts5(alone, enclosed, content='', columnsize=0);
       CREATE VIRTUAL TABLE tokens USING fts5vocab(probe, instance)`,
    );
    this.#classifyBlock(0);
  }

  /** Adds a posting for each token of `text`, which must be valid UTF-8. Returns their count. */
  addPostings(text: Uint8Array, fingerprint: PostingsFingerprint): number {
    const classes = this.#classes;
    const foldings = this.#foldings;
    const term = this.#term;
    const { length } = text;
    let tokenCount = 0;
    let termLength = 0;
    let isInToken = false;
    for (let offset = 0; offset <= length;) {
      // This loop has no calls, so the compiler keeps the arrays' bounds in registers.
      let codePoint = 0;
      while (offset < length && (codePoint = text[offset]) < 0x80 && foldings[codePoint] !== 0) {
        term[termLength++] = foldings[codePoint];
        isInToken = true;
        offset++;
      }
      if (offset++ < length && codePoint >= 0x80) {
        const end = offset + (codePoint >= 0xf0 ? 3 : codePoint >= 0xe0 ? 2 : 1);
        codePoint &= 0x3f >> end - offset;
        while (offset < end) codePoint = codePoint << 6 | text[offset++] & 0x3f;
        if (classes[codePoint] === UNCLASSIFIED) this.#classifyBlock(codePoint);
        if (
          classes[codePoint] === ALPHANUMERIC || isInToken && classes[codePoint] === CONTINUATION
        ) {
          // `>>>` would make `bytes` a floating-point number.
          for (let bytes = foldings[codePoint]; bytes !== 0; bytes = bytes >> 8 & 0xffffff) {
            term[termLength++] = bytes;
          }
          isInToken = true;
          continue;
        }
      }
      // This is a separator or the end of the text.
      if (isInToken) fingerprint.addToken(term, Math.min(termLength, MAX_TERM_BYTES), tokenCount++);
      isInToken = false;
      termLength = 0;
    }
    return tokenCount;
  }

  /** Indexes each character of a block alone and between two letters, and reads the tokens back. */
  #classifyBlock(member: number): void {
    const first = member - member % BLOCK_LENGTH;
    const end = first + BLOCK_LENGTH;
    this.#database.exec(
      `INSERT INTO probe(probe) VALUES ('delete-all');
       WITH RECURSIVE block(code) AS
         (SELECT ${first} UNION ALL SELECT code + 1 FROM block WHERE code + 1 < ${end})
       INSERT INTO probe(rowid, alone, enclosed) SELECT code, char(code), char(97, code, 97) FROM block`,
    );
    this.#classes.fill(SEPARATOR, first, end);
    const tokens = this.#database.prepare(
      `SELECT doc AS codePoint, max(col = 'alone') AS canStart,
         max(iif(col = 'enclosed', CAST(term AS BLOB), NULL)) AS term
       FROM tokens GROUP BY doc HAVING max(offset) = 0`,
    ).all() as { codePoint: number; canStart: number; term: Uint8Array }[];
    for (const { codePoint, canStart, term } of tokens) {
      this.#classes[codePoint] = canStart ? ALPHANUMERIC : CONTINUATION;
      this.#foldings[codePoint] = term.subarray(1, -1)
        .reduceRight((bytes, byte) => bytes << 8 | byte, 0);
    }
  }

  [Symbol.dispose](): void {
    this.#database.close();
  }
}
