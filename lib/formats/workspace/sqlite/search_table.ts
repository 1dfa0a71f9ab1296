/**
 * Whether the search table returns the same results as one rebuilt from `entities` would. FTS5's own
 * `integrity-check` does not show that: it compares a linear checksum, which is easily kept while
 * words change, and passes a table whose page index no longer leads to its words.
 */
import { hashChunks } from "../../../crypto/hash.ts";
import { checkPages, SEGMENT_SHIFT } from "./search_pages.ts";
import { confirmPostings, TOTALS_ID } from "./search_postings.ts";
import { readSegments } from "./search_structure.ts";
import { SEARCH_TABLE } from "../tables.ts";
import type { Database } from "../../../platform/sqlite.ts";

/** FTS5's write buffer size. Less causes more merging, and more exceeds the CPU cache. */
const WRITE_BUFFER_BYTES = 6 * 2 ** 20;

export const REBUILD_SEARCH_TABLE: string =
  `INSERT INTO ${SEARCH_TABLE}(${SEARCH_TABLE}) VALUES ('rebuild')`;

export const CREATE_SEARCH_TABLE: string =
  `CREATE VIRTUAL TABLE ${SEARCH_TABLE} USING fts5(title, body, content='entities');
   INSERT INTO ${SEARCH_TABLE}(${SEARCH_TABLE}, rank) VALUES ('hashsize', ${WRITE_BUFFER_BYTES});
   ${REBUILD_SEARCH_TABLE}`;

/** Bare, or in one kind of quotes with nothing else inside. */
const createQuotablePattern = (pattern: string): string =>
  `(?:${
    ["", "'", '"', "`"].map((quoteCharacter) => `${quoteCharacter}(?:${pattern})${quoteCharacter}`)
      .join("|")
  })`;
const createOptionPattern = (name: string, value: string): RegExp =>
  new RegExp(`^${name} ?= ?${createQuotablePattern(value)}$`, "i");

const DEFINITION = new RegExp(
  `^create virtual table ${createQuotablePattern(SEARCH_TABLE)} using fts5 ?\\( ?` +
    `${createQuotablePattern("title")} ?, ?${createQuotablePattern("body")} ?, ?([^()]*?) ?\\)$`,
  "i",
);
const CONTENT = createOptionPattern("content", "entities");
const CONTENT_ROWID = createOptionPattern("content_rowid", "rowid");
const PREFIX = createOptionPattern("prefix", "[0-9 ]+");
const DETAIL = createOptionPattern("detail", "\\w+");
const NO_POSITIONS = createOptionPattern("detail", "n\\w*");
const TOKENIZER_WORD = "porter|unicode61|ascii|trigram|(?:remove_diacritics|case_sensitive) [0-9]";
const TUNING_OPTIONS = [
  PREFIX,
  createOptionPattern("columnsize", "[01]"),
  DETAIL,
  createOptionPattern("tokenize", `(?:${TOKENIZER_WORD})(?: (?:${TOKENIZER_WORD}))*`),
];

const PAGE_BYTES = 4050;

/**
 * The options that change how words are matched or stored, if the statement makes FTS5 over the
 * title and body of `entities`.
 */
export function parseTuningOptions(definition: string): string[] | undefined {
  // Any other white space is part of a name to SQLite.
  const options = DEFINITION.exec(definition.replace(/[ \t\n\f\r]+/g, " "))?.[1].split(/ ?, ?/);
  if (!options?.some((text) => CONTENT.test(text))) return undefined;
  const tuning = options.filter((text) => !CONTENT.test(text) && !CONTENT_ROWID.test(text));
  return tuning.every((text) => TUNING_OPTIONS.some((form) => form.test(text)))
    ? tuning
    : undefined;
}

/**
 * Returns `undefined` if edits have left the table in a state that cannot be checked. Corruption
 * may throw SQLite's error instead. A table that `confirmPostings` does not pass is compared with a
 * rebuilt one. That modifies `database`, so with `isReadOnly` the result is false instead.
 */
export function agreesWithEntities(
  database: Database,
  tuning: string[],
  isReadOnly: boolean,
): boolean | undefined {
  database.exec(
    `CREATE VIRTUAL TABLE temp.fresh USING fts5(${["title, body, content=''", ...tuning]})`,
  );
  const detail = tuning.findLast((text) => DETAIL.test(text)) ?? "";
  if (!hasTheSameShadowTables(database) || !readSegments(database)) return false;
  const pageError = checkPages(database, !NO_POSITIONS.test(detail));
  // Secure deletion takes rows out of pages, and leaves them in skip lists.
  const usedSecureDelete = !isEmpty(
    database,
    `SELECT 1 FROM ${SEARCH_TABLE}_config WHERE k = 'version' AND v = 5`,
  );
  if (pageError === "words" || pageError && !usedSecureDelete) return false;
  if (tuning.length === 0 && !usedSecureDelete && confirmPostings(database)) return true;
  if (isReadOnly) return false;

  database.exec(
    `INSERT INTO fresh(fresh, rank) VALUES ('hashsize', ${WRITE_BUFFER_BYTES}), ('automerge', 0);
     INSERT INTO fresh(rowid, title, body) SELECT rowid, title, body FROM entities ORDER BY rowid`,
  );
  mergeSegments(database);
  if (!hasTheSameSizes(database)) return false;
  if (!hasTheSamePages(database)) {
    // Merged pages can still contain tombstones of rows that were deleted or replaced.
    if (hashPostings(database, "temp", "fresh") !== hashPostings(database, "main", SEARCH_TABLE)) {
      return false;
    }
    // SQLite lists the postings of words, but not those of prefixes.
    if (tuning.some((text) => PREFIX.test(text))) return undefined;
  }
  return pageError ? undefined : true;
}

/** The function call that `ORDER BY rank` evaluates, if the table's configuration sets one. */
export function readRankSetting(database: Database): string | undefined {
  // Like FTS5, `LIKE` ignores the key's letter case and all that follows a NUL.
  return database.prepare(
    `SELECT CAST(v AS TEXT) AS setting FROM ${SEARCH_TABLE}_config
     WHERE CAST(k AS TEXT) LIKE 'rank' AND v NOT NULL`,
  ).all().at(-1)?.setting as string | undefined;
}

/** Otherwise FTS5 might not read the tables behind the search table as the queries here do. */
function hasTheSameShadowTables(database: Database): boolean {
  const statements = [
    "SELECT * FROM pragma_table_xinfo(?, ?)",
    // FTS5 reads pages by rowid. A primary key that has an index is not an alias of the rowid.
    "SELECT origin FROM pragma_index_list(?, ?) WHERE origin = 'pk'",
  ].map((sql) => database.prepare(sql));
  const describeTable = (table: string, schema: string): string =>
    JSON.stringify(statements.map((statement) => statement.all(table, schema)));
  return ["data", "idx", "docsize"].every((suffix) =>
    describeTable(`fresh_${suffix}`, "temp") === describeTable(`${SEARCH_TABLE}_${suffix}`, "main")
  );
}

/** Rewrites each table as one segment, so that equal content has equal pages. */
function mergeSegments(database: Database): void {
  // The spare row's id is random, because forged postings under that id would be overwritten.
  const { spare } = database.prepare(
    `SELECT CAST(coalesce(max(rowid), 0) + 1 + abs(random() >> 16) AS TEXT) AS spare
     FROM entities`,
  ).get()!;
  // A database that was loaded from bytes may not be able to grow, so the merge needs these pages.
  database.exec("DROP TABLE entities");
  for (const table of ["fresh", SEARCH_TABLE]) {
    // The spare row is a second segment, without which nothing would be merged.
    database.exec(
      `INSERT INTO ${table}(${table}, rank) VALUES ('automerge', 0), ('pgsz', ${PAGE_BYTES});
       INSERT INTO ${table}(rowid, title) VALUES (${spare}, 'spare');
       INSERT INTO ${table}(${table}) VALUES ('optimize')`,
    );
  }
}

/** The counts of words, by which results are ranked. */
function hasTheSameSizes(database: Database): boolean {
  const hasSizes = !isEmpty(database, "SELECT 1 FROM temp.sqlite_schema WHERE name GLOB '*size'");
  return hasTheSameRows(database, "data", "block", `id = ${TOTALS_ID}`) &&
    (!hasSizes || hasTheSameRows(database, "docsize", "sz", "true"));
}

function hasTheSamePages(database: Database): boolean {
  const isPage = `id >= 1 << ${SEGMENT_SHIFT}`;
  const buildFirstPageSql = (table: string): string =>
    `(SELECT min(id) FROM ${table}_data WHERE ${isPage})`;
  return hasTheSameRows(
    database,
    "data",
    "block",
    isPage,
    `${buildFirstPageSql(SEARCH_TABLE)} - ${buildFirstPageSql("fresh")}`,
  );
}

/** This takes many times as long as comparing pages. */
function hashPostings(database: Database, schema: string, table: string): string {
  database.exec(
    `CREATE VIRTUAL TABLE temp.${table}_postings USING fts5vocab(${schema}, ${table}, instance)`,
  );
  const words = database.prepare(
    `SELECT CAST(hex(term) || ':' || group_concat(concat(doc, col, offset)) || ';' AS BLOB) AS word
     FROM temp.${table}_postings GROUP BY term`,
  );
  return hashChunks(words.iterate().map(({ word }) => word as Uint8Array));
}

/** Compares some rows of one of the tables behind each. The stored ids are higher by `shift`. */
function hasTheSameRows(
  database: Database,
  suffix: string,
  column: string,
  filter: string,
  shift = "0",
): boolean {
  const [fresh, stored] = [`fresh_${suffix}`, `${SEARCH_TABLE}_${suffix}`];
  return isEmpty(
    database,
    `SELECT 1 WHERE (SELECT count(*) FROM ${fresh} WHERE ${filter}) !=
       (SELECT count(*) FROM ${stored} WHERE ${filter})
     UNION ALL SELECT 1 FROM ${fresh} WHERE ${filter} AND
       ${column} IS NOT (SELECT ${column} FROM ${stored} WHERE id = ${fresh}.id + ${shift})`,
  );
}

function isEmpty(database: Database, select: string): boolean {
  return database.prepare(select).get() === undefined;
}
