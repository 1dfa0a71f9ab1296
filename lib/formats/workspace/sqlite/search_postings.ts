/** Compares a search table that has FTS5's default options with `entities`, in constant memory. */
import { isUtf8 } from "../../../encoding/bytes.ts";
import type { Database } from "../../../platform/sqlite.ts";
import { SEARCH_TABLE } from "../tables.ts";
import { createEvaluationPoints, INTEGER_LIMIT, PostingsFingerprint } from "./fingerprint.ts";
import { readSegments } from "./search_structure.ts";
import { addStoredPostings, createBlockReader } from "./stored_postings.ts";
import { Tokenizer } from "./tokenizer.ts";
import { VarintReader } from "./varint.ts";

/** The id of the record that counts the rows, and the tokens of each column. */
export const TOTALS_ID = 1;
const NO_TEXT = new Uint8Array(0);

/**
 * True if the table has exactly the postings and token counts of `entities`. False decides nothing,
 * since a valid table may have a layout or rowids that are not read here.
 */
export function confirmPostings(database: Database): boolean {
  const segments = readSegments(database);
  if (!segments) return false;
  const points = createEvaluationPoints();
  const [expected, stored] = [new PostingsFingerprint(points), new PostingsFingerprint(points)];
  const readBlock = createBlockReader(database);
  const totals = addEntityPostings(database, expected);
  if (!totals || !encodesIntegers(readBlock(0, TOTALS_ID), totals)) return false;
  const { sizeCount } = database.prepare(
    `SELECT count(*) AS sizeCount FROM ${SEARCH_TABLE}_docsize`,
  ).get()!;
  return sizeCount === totals[0] && addStoredPostings(readBlock, segments, totals[0], stored) &&
    stored.equals(expected);
}

/** Returns the row count and each column's token count, unless a row's stored counts are wrong. */
function addEntityPostings(
  database: Database,
  fingerprint: PostingsFingerprint,
): number[] | undefined {
  using tokenizer = new Tokenizer();
  const rows = database.prepare(
    `SELECT iif(typeof(entity.rowid) = 'integer' AND entity.rowid BETWEEN 0 AND ${
      INTEGER_LIMIT - 1
    },
         entity.rowid, NULL) AS id,
       CAST(title AS BLOB) AS title, CAST(body AS BLOB) AS body,
       (SELECT sz FROM ${SEARCH_TABLE}_docsize WHERE id = entity.rowid) AS sizes
     FROM entities AS entity`,
  );
  const totals = [0, 0, 0];
  for (const { id, title, body, sizes } of rows.iterate()) {
    const tokenCounts: number[] = [];
    for (const text of [title ?? NO_TEXT, body ?? NO_TEXT] as Uint8Array[]) {
      if (id === null || text.length >= INTEGER_LIMIT || !isUtf8(text)) return undefined;
      const tokenCount = tokenizer.addPostings(text, fingerprint);
      fingerprint.endColumn(id as number, tokenCounts.length);
      totals[tokenCounts.push(tokenCount)] += tokenCount;
    }
    if (!encodesIntegers(sizes, tokenCounts)) return undefined;
    totals[0]++;
  }
  return totals;
}

function encodesIntegers(record: unknown, integers: number[]): boolean {
  if (!(record instanceof Uint8Array)) return false;
  const varints = new VarintReader(record, 0);
  return integers.every((integer) => varints.readNumber() === integer) &&
    varints.offset === record.length;
}
