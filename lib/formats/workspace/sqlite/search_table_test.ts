import * as fc from "fast-check";
import { DatabaseSync } from "node:sqlite";
import { deepEqual, equal, match } from "../../../../testing/assert.ts";
import { createTempDirectory } from "../../../../testing/files.ts";
import { getPropertyOptions } from "../../../../testing/property.ts";
import { formatOutcome, verifySingle } from "../../../../testing/results.ts";
import { search } from "../mod.ts";
import { reindex } from "../reindex/mod.ts";

const FORGED = "tampered search:-1";
const buildCommandSql = (...values) =>
  `INSERT INTO entities_fts(entities_fts${values[1] ? ", rank" : ""})
   VALUES (${values.map((value) => typeof value === "string" ? `'${value}'` : value)});`;
const buildRedefinitionSql = (list) =>
  `DROP TABLE entities_fts; CREATE VIRTUAL TABLE entities_fts USING fts5(${list});
   ${buildCommandSql("rebuild")}`;

/** Indexes notes that fill several pages of the search table, and runs SQL on the index. */
function createIndex(directory, sql) {
  directory.write("mira.md", "Mira is allergic to peanuts, not walnuts.");
  directory.write("words.md", Array.from({ length: 3000 }, (_, n) => `a${n}`).join(" "));
  const database = new DatabaseSync(reindex(directory.path).path, { defensive: false });
  database.exec(sql);
  return database;
}

async function getOutcomeAfter(sql) {
  using directory = createTempDirectory();
  createIndex(directory, sql).close();
  return formatOutcome(await verifySingle(directory.path));
}

Deno.test("the search table must be over entities, but may be absent", async () => {
  const others = `CREATE TABLE other AS SELECT title, 'lie' AS body FROM entities;
    CREATE TABLE " entities" AS SELECT title, body FROM entities;
    CREATE TABLE "entities\u00a0" AS SELECT title, body FROM entities;`;
  for (
    const list of [
      "title, body",
      "title, body, content='other'",
      "title, body, content=' entities'",
      "title, body, content=entities\u00a0",
      "title, body /* , content='entities', */, content='other'",
      "title, body UNINDEXED, content='entities'",
    ]
  ) equal(await getOutcomeAfter(others + buildRedefinitionSql(list)), FORGED, list);
  equal(await getOutcomeAfter("DROP TABLE entities_fts"), "verified");
  equal(
    await getOutcomeAfter("DROP TABLE entities_fts; CREATE VIEW ENTITIES_FTS AS SELECT 1"),
    FORGED,
  );
});

Deno.test("a rank setting passes with a notice, however its key is stored", async () => {
  const buildInsertSql = (key) => `INSERT INTO entities_fts_config VALUES (${key}, 'bm25(0, 1)')`;
  for (
    const sql of [
      buildCommandSql("rank", "bm25(0, 1)"),
      buildInsertSql("'RANK' || char(0) || 'x'"),
      buildInsertSql("CAST('rank' AS BLOB)"),
    ]
  ) {
    using directory = createTempDirectory();
    createIndex(directory, sql).close();
    const result = await verifySingle(directory.path);
    equal(formatOutcome(result), "verified");
    match(result.notices.join("\n"), /orders search results by "bm25\(0, 1\)"/, sql);
  }
});

Deno.test("a tuned or absent search table passes, and search() keeps its own rules", async () => {
  for (
    const sql of [
      ...[
        `tokenize = 'porter unicode61', content_rowid=rowid`,
        "tokenize='trigram case_sensitive 1'",
        "detail=none",
        "detail=column, columnsize=0",
        "prefix='2 3', prefix=5",
      ].map((tuning) =>
        buildRedefinitionSql(`\n  title,\n  body,\n  content="entities", ${tuning}\n`)
      ),
      "DROP TABLE entities_fts",
    ]
  ) {
    using directory = createTempDirectory();
    createIndex(directory, sql).close();
    deepEqual((await search(directory.path, "Peanuts allergic-to")).map(({ path }) => path), [
      "mira.md",
    ], sql);
  }
});

Deno.test("forgeries that pass FTS5's own check fail", async () => {
  const buildForgerySql = (text, forged) =>
    `UPDATE entities SET body = replace(body, '${text}', '${forged}'); ${buildCommandSql("rebuild")}
     UPDATE entities SET body = replace(body, '${forged}', '${text}');`;
  for (
    const [sql, query] of [
      // The checksum takes a word as a number in base 9.
      [buildForgerySql("peanuts", "peanuuj"), "peanuts"],
      ["DELETE FROM entities_fts_idx", "peanuts"],
      [
        `${buildRedefinitionSql("title, body, content=entities, prefix=5")}
         DELETE FROM entities_fts_idx WHERE term >= CAST('1a2' AS BLOB)`,
        "peanu*",
      ],
    ]
  ) {
    using directory = createTempDirectory();
    {
      using database = createIndex(directory, sql);
      database.exec(buildCommandSql("integrity-check", 1));
      deepEqual(database.prepare("SELECT rowid FROM entities_fts(?)").all(query), []);
    }
    equal(formatOutcome(await verifySingle(directory.path)), FORGED, sql);
  }
});

Deno.test("moved words, wrong sizes, added columns and rows that no note has fail", async () => {
  for (
    const sql of [
      `UPDATE entities SET body = replace(body, 'peanuts, not walnuts', 'walnuts, not peanuts');
       ${buildCommandSql("rebuild")}
       UPDATE entities SET body = replace(body, 'walnuts, not peanuts', 'peanuts, not walnuts')`,
      "ALTER TABLE entities_fts_data ADD COLUMN rowid",
      "UPDATE entities_fts_docsize SET sz = x'0101'",
      "UPDATE entities_fts_data SET block = x'020101' WHERE id = 1",
      "INSERT INTO entities_fts(rowid, title) VALUES (3, 'spare')",
    ]
  ) match(await getOutcomeAfter(sql), /^tampered .*search:-1$/, sql);
});

Deno.test("a valid search table passes after any sequence of edits and merges", async () => {
  const buildEditSql = (id) =>
    `INSERT INTO entities_fts(entities_fts, rowid, title, body)
       SELECT 'delete', rowid, title, body FROM entities WHERE id = '${id}';
     UPDATE entities SET rowid = (SELECT max(rowid) + 1 FROM entities) WHERE id = '${id}';
     INSERT INTO entities_fts(rowid, title, body)
       SELECT rowid, title, body FROM entities WHERE id = '${id}';`;
  const step = fc.oneof(
    fc.constantFrom(
      buildCommandSql("optimize"),
      buildCommandSql("secure-delete", 1),
      buildCommandSql("automerge", 2),
    ),
    fc.integer({ min: -3, max: 3 }).filter(Boolean).map((pages) => buildCommandSql("merge", pages)),
    fc.constantFrom(64, 1000).map((bytes) => buildCommandSql("pgsz", bytes)),
    fc.constantFrom(1, 2).map((row) => `UPDATE entities_fts SET body = body WHERE rowid = ${row};`),
    { weight: 5, arbitrary: fc.constantFrom("mira", "words").map(buildEditSql) },
  );
  await fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 20, size: "max" }), async (steps) => {
      equal(await getOutcomeAfter(steps.join("")), "verified");
    }),
    {
      ...getPropertyOptions(30),
      examples: [[[
        buildEditSql("words"),
        buildCommandSql("merge", -1),
        buildEditSql("mira"),
        buildCommandSql("optimize"),
        buildEditSql("words"),
      ]]],
    },
  );
});

Deno.test("views and triggers in the index are never run", async () => {
  const endless = `WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r)
    SELECT 'version' k, 4 v FROM r WHERE n < 0`;
  using directory = createTempDirectory();
  createIndex(
    directory,
    `DROP TABLE entities_fts_config; CREATE VIEW entities_fts_config AS ${endless}`,
  )
    .close();
  equal((await verifySingle(directory.path)).verdict, "tampered");
  reindex(directory.path, { full: true });
  equal(formatOutcome(await verifySingle(directory.path)), "verified");
  equal(
    await getOutcomeAfter(`CREATE TRIGGER t BEFORE DELETE ON entities BEGIN ${endless}; END`),
    "verified",
  );
});

Deno.test("a row that was replaced in place passes, unless prefixes would go unchecked", async () => {
  const replace = "UPDATE entities_fts SET body = body WHERE rowid = 1;";
  const buildTunedTableSql = (option) =>
    buildRedefinitionSql(`title, body, content=entities, ${option}`) + replace;
  equal(await getOutcomeAfter(replace), "verified");
  equal(await getOutcomeAfter(buildTunedTableSql("detail=none")), "verified");
  equal(await getOutcomeAfter(buildTunedTableSql("prefix=2")), "unverifiable");
});

/** Makes a search for "peanuts" find nothing, and leaves the rows as they were. */
const HIDE_WORD_SQL = `UPDATE entities SET body = replace(body, 'peanuts', 'nothing');
  ${buildCommandSql("rebuild")} UPDATE entities SET body = replace(body, 'nothing', 'peanuts');`;

Deno.test("a schema that hides a forged search table from queries is refused", async () => {
  for (
    const sql of [
      "UPDATE sqlite_master SET name = CAST(name AS BLOB) WHERE name = 'entities_fts'",
      "UPDATE sqlite_master SET type = 'table' || char(0) WHERE name = 'entities_fts'",
      `CREATE VIRTUAL TABLE pragma_table_list USING fts5(name, type);
       INSERT INTO pragma_table_list SELECT name, type FROM sqlite_master WHERE name NOT LIKE '%fts%'`,
    ]
  ) {
    const outcome = await getOutcomeAfter(`${HIDE_WORD_SQL} PRAGMA writable_schema = ON; ${sql}`);
    equal(outcome, "unverifiable", sql);
  }
});

Deno.test("pages that are valid by id and forged by rowid fail", async () => {
  const sql = `CREATE TABLE valid AS SELECT * FROM entities_fts_data; ${HIDE_WORD_SQL}
    CREATE TABLE forged AS SELECT * FROM entities_fts_data; DROP TABLE entities_fts_data;
    CREATE TABLE entities_fts_data(id INTEGER PRIMARY KEY DESC, block BLOB);
    INSERT INTO entities_fts_data(rowid, block) SELECT * FROM forged;
    INSERT INTO entities_fts_data SELECT * FROM valid`;
  equal(await getOutcomeAfter(sql), FORGED);
});

Deno.test("segments that a look-up and a scan read differently fail", async () => {
  const mergeSql = `${buildCommandSql("pgsz", 4050)} ${buildCommandSql("rebuild")}`;
  // One level, whose segments each have an id, a first page and a last page.
  const buildStructureSql = (...segments) =>
    `UPDATE entities_fts_data SET block =
       x'00000000010${segments.length}01000${segments.length}${segments.join("")}' WHERE id = 10;`;
  equal(await getOutcomeAfter(mergeSql + buildStructureSql("010108")), "verified");
  for (
    const [sql, query, expectedCount] of [
      [
        `UPDATE entities_fts_data SET id = id - (1 << 37) + 0x20 WHERE id > 10;
         DELETE FROM entities_fts_idx; ${buildStructureSql("002128")}`,
        "peanuts",
        0,
      ],
      // The id 2^27 + 1 overflows to 1 in the rowid of a page.
      [buildStructureSql("c08080010108"), "peanuts", 0],
      [
        `INSERT INTO entities_fts(rowid, body) VALUES (1, 'lie');
         UPDATE entities_fts_docsize SET sz = x'0107' WHERE id = 1;
         UPDATE entities_fts_data SET block = x'0202973f' WHERE id = 1;
         ${buildStructureSql("010108", "020001")}`,
        "lie",
        1,
      ],
    ]
  ) {
    using directory = createTempDirectory();
    createIndex(directory, mergeSql + sql).close();
    {
      using database = new DatabaseSync(directory.join(".sealcheck/index.db"));
      equal(database.prepare("SELECT rowid FROM entities_fts(?)").all(query).length, expectedCount);
    }
    match(formatOutcome(await verifySingle(directory.path)), /^tampered .*search:-1$/, sql);
  }
});
