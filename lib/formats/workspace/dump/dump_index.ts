/**
 * The canonical dump of a database. SQLite writes the lines itself and returns them as bytes,
 * because text on its way to JavaScript is truncated at a NUL and has invalid UTF-8 repaired. Either
 * would make a changed row look unchanged.
 */
import { compareBytes } from "../../../encoding/bytes.ts";
import { splitLines } from "./differences.ts";
import { compareCodePoints, encodeCanonicalJson } from "../../../json/canonical.ts";
import { formatFloat } from "../../../json/float.ts";
import { ENRICHMENT_PREFIX, KEY_ESCAPES, type Table, TABLE_NAMES } from "../tables.ts";
import type { Database } from "../../../platform/sqlite.ts";

const MIN_CHUNK_ROWS = 20_000;
/** Each chunk's query skips all earlier rows again. */
const MAX_CHUNK_COUNT = 32;

/**
 * - `line`: the order of the dump.
 * - `key`: that of the primary keys, which needs no sorting. It is the same unless a key has a
 *   control character or a backslash, or is not text.
 */
export type Order = "line" | "key";

/** Yields the dump in chunks. SQLite sorts in memory, so it is left to only where it has to. */
export function dumpSortedDatabase(database: Database): Generator<Uint8Array> {
  let previous: Uint8Array = new Uint8Array(0);
  let isSorted = true;
  for (const line of splitLines(dumpDatabase(database, "key"))) {
    isSorted &&= compareBytes(previous, line) <= 0;
    previous = line;
  }
  return dumpDatabase(database, isSorted ? "key" : "line");
}

/** Yields all lines in chunks. Columns and keys come from the database's own schema. */
export function* dumpDatabase(
  database: Database,
  order: Order,
): Generator<Uint8Array> {
  database.function(
    "python_repr",
    (real) =>
      Number.isFinite(real) ? formatFloat(real as number) : Number(real) > 0 ? "inf" : "-inf",
  );
  for (const table of TABLE_NAMES) {
    const lines = buildLinesQuery(database, table, order);
    if (table === "entities") {
      const select = database.prepare(`SELECT CAST(line AS BLOB) AS chunk FROM (${lines})`);
      for (const { chunk } of select.iterate()) yield chunk as Uint8Array;
    } else {yield* joinLines(
        database,
        lines,
        order === "key" ? getChunkRowCount(database, table) : -1,
      );}
  }
}

/** Returning a short row costs more than formatting it, so SQLite joins `rowCount`, or with -1 all. */
function* joinLines(database: Database, lines: string, rowCount: number): Generator<Uint8Array> {
  const select = database.prepare(
    `SELECT CAST(group_concat(line, '') AS BLOB) AS chunk, count(*) AS count
     FROM (${lines} LIMIT ? OFFSET ?)`,
  );
  for (let offset = 0;; offset += rowCount) {
    const { chunk, count } = select.get(rowCount, offset)!;
    if (chunk) yield chunk as Uint8Array;
    if (count !== rowCount) return;
  }
}

function getChunkRowCount(database: Database, table: Table): number {
  const { count } = database.prepare(`SELECT count(*) AS count FROM ${table}`).get()!;
  return Math.max(MIN_CHUNK_ROWS, Math.ceil(count as number / MAX_CHUNK_COUNT));
}

function buildLinesQuery(database: Database, table: Table, order: Order): string {
  const columns = database.prepare("SELECT name, pk, hidden FROM pragma_table_xinfo(?) ORDER BY pk")
    .all(table) as { name: string; pk: number; hidden: number }[];
  const names = columns.map(({ name }) => name).sort(compareCodePoints);
  const keys = columns.filter(({ pk }) => pk > 0).map(({ name }) => name);
  const generated = new Set(columns.filter(({ hidden }) => hidden).map(({ name }) => name));
  const buildTextSql = (name: string): string =>
    (generated.has(name) ? buildPlainJsonSql : buildJsonSql)(quoteIdentifier(name));
  const anyLine = buildLineSql(
    table,
    keys.map((name) => buildValueSql(name, buildKeySql(quoteIdentifier(name)))),
    names.map((name) => [name, buildValueSql(name, buildTextSql(name))]),
  );
  // Most rows are all text and have keys without escapes, which takes fewer calls to format.
  const isSimple = [
    ...names.map((name) => `typeof(${quoteIdentifier(name)}) = 'text'`),
    ...keys.map((name) => buildHasNoEscapesSql(quoteIdentifier(name))),
  ];
  const simpleLine = buildLineSql(
    table,
    keys.map(quoteIdentifier),
    names.map((name) => [
      name,
      keys.includes(name) ? `'"', ${quoteIdentifier(name)}, '"'` : buildTextSql(name),
    ]),
  );
  const filter = table === "links" && names.includes("rel")
    ? `WHERE typeof(rel) != 'text' OR
       substr(CAST(rel AS BLOB), 1, ${ENRICHMENT_PREFIX.length}) IS NOT CAST('${ENRICHMENT_PREFIX}' AS BLOB)`
    : "";
  const sorting = order === "key" && keys.length > 0 ? keys.map(quoteIdentifier).join(", ") : "1";
  return `SELECT iif(${isSimple.join(" AND ")}, ${simpleLine}, ${anyLine}) AS line
    FROM ${table} ${filter} ORDER BY ${sorting}`;
}

/** Each key and each member's value is given as arguments of `concat`. */
function buildLineSql(
  table: Table,
  keys: string[],
  members: [name: string, value: string][],
): string {
  const parts = [
    quoteLiteral(table),
    ...keys.flatMap((key) => ["'\t'", key]),
    ...members.flatMap(([name, value], position) => [
      quoteLiteral(`${position === 0 ? "\t{" : ","}${encodeCanonicalJson(name)}:`),
      value,
    ]),
    "'}\n'",
  ];
  return `concat(${parts.join(", ")})`;
}

function buildValueSql(name: string, textSql: string): string {
  const column = quoteIdentifier(name);
  return `CASE typeof(${column})
    WHEN 'text' THEN ${textSql}
    WHEN 'null' THEN 'null'
    WHEN 'integer' THEN ${column}
    WHEN 'real' THEN python_repr(${column})
    ELSE '{"hex":"' || lower(hex(${column})) || '"}' END`;
}

/** SQLite escapes exactly what canonical JSON does, with the same escape sequences. */
function buildJsonSql(column: string): string {
  return `json_quote(${column})`;
}

/** A generated column can be marked as JSON, and would go unquoted. Concatenation makes it plain text. */
function buildPlainJsonSql(column: string): string {
  return buildJsonSql(`${column} || ''`);
}

function buildKeySql(column: string): string {
  return Object.entries(KEY_ESCAPES).reduce(
    (text, [raw, escape]) => `replace(${text}, ${quoteLiteral(raw)}, ${quoteLiteral(escape)})`,
    column,
  );
}

/** What needs no escape in JSON needs none in a key. */
function buildHasNoEscapesSql(column: string): string {
  return `octet_length(${buildJsonSql(column)}) = octet_length(${column}) + 2`;
}

function quoteIdentifier(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

function quoteLiteral(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}
