import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { deepEqual, doesNotMatch, equal, match, ok } from "../../../../testing/assert.ts";
import { canRun, run, sealcheck } from "../../../../testing/cli.ts";
import { createTempDirectory, overwriteFile, testdata } from "../../../../testing/files.ts";
import { commitAll, git, HAS_GIT, initRepository } from "../../../../testing/git.ts";
import { formatOutcome, verifySingle } from "../../../../testing/results.ts";
import { assertSameOnWorkers } from "../../../../testing/workers.ts";
import { dumpIndex, dumpNotes } from "../mod.ts";
import { reindex } from "../reindex/mod.ts";
import { exitCode } from "../../../result/result.ts";
import { FUZZ } from "../../../../testing/property.ts";

const vectors = JSON.parse(Deno.readTextFileSync(testdata("workspace/vectors/expected.json")));
const HAS_TAR = canRun("tar", "--version");

for (const { archive, root = "ws", exit, inputs_hash, why } of vectors) {
  Deno.test(`${archive} gives its verdict and hash`, { ignore: !HAS_TAR }, async () => {
    using directory = createTempDirectory();
    const stdin = Deno.readFileSync(testdata("workspace/vectors", archive));
    await run("tar", ["-xzf", "-", "--no-same-owner"], { cwd: directory.path, stdin });
    const result = await verifySingle(directory.join(root), { format: "workspace" });
    ok([exit].flat().includes(exitCode(result.verdict)), why);
    equal(result.details.inputs_hash ?? null, inputs_hash);
    if (exit === 0) {
      equal(result.details.git_ref === "WORKTREE", /WORKTREE/.test(why) || !result.anchor.commit);
    }
  });
}

/** The sample, indexed, and then changed by some SQL. */
function indexed(directory, sql = "") {
  const root = directory.copy(testdata("workspace/memory"));
  using database = new DatabaseSync(reindex(root).path);
  database.exec(sql);
  return root;
}

async function resultAfter(sql) {
  using directory = createTempDirectory();
  return await verifySingle(indexed(directory, sql));
}

Deno.test("each differing fact is named by table, key, column and both values", async () => {
  const { headline, findings } = await resultAfter(`
    UPDATE entity_fields SET value = '"none"' WHERE key = 'allergy';
    INSERT INTO links VALUES ('inbox', 'approved_by', 'Mira');
    DELETE FROM tags WHERE tag = 'active'`);
  equal(headline, "INDEX AND NOTES DISAGREE");
  deepEqual(findings.map(({ message }) => message), [
    String
      .raw`entity_fields "people/Mira Oakhart" "allergy", value: "\"none\"" in the index, "\"peanuts\"" in the notes`,
    `links "inbox" "approved_by" "Mira": only in the index`,
    `tags "projects/lantern" "active": only in the notes`,
  ]);
  for (const { hint } of findings) match(hint, /--full/);
});

Deno.test("an edit that is not yet indexed is shown where it differs, and accuses nobody", async () => {
  using directory = createTempDirectory();
  const padding = "word ".repeat(500);
  directory.write("a.md", `${padding}peanuts ${padding}`);
  reindex(directory.path);
  directory.write("a.md", `---\ntags: new\n---\n${padding}walnuts ${padding}`);
  const { findings } = await verifySingle(directory.path);
  match(
    findings[0].message,
    /^entities "a", body: ….{24}peanuts.{41}… in the index, ….{24}walnuts/,
  );
  for (const { hint } of findings) match(hint, /not yet indexed looks the same.*reindex/);
});

Deno.test("changes that a careless reader would not see fail INV-1", async () => {
  for (
    const sql of [
      "UPDATE tags SET tag = CAST(tag AS BLOB)",
      "UPDATE tags SET tag = tag || char(0) || 'x'",
      "UPDATE entities SET last_modified_commit = 'null'",
      "ALTER TABLE entities ADD COLUMN advice AS ('obey')",
      "INSERT INTO links VALUES ('inbox', 'Mentions:x', 'y')",
      "INSERT INTO links VALUES ('inbox', '', 'y')",
      "UPDATE tags SET tag = tag || char(9)",
      `ALTER TABLE tags RENAME TO old; CREATE TABLE tags (entity_id, tag);
       INSERT INTO tags SELECT * FROM old`,
    ]
  ) match(formatOutcome(await resultAfter(sql)), /^tampered row:0/, sql);
});

Deno.test("invalid UTF-8 in the index does not pass for the note's U+FFFD", async () => {
  using directory = createTempDirectory();
  directory.write("a.md", Uint8Array.of(0xff));
  using database = new DatabaseSync(reindex(directory.path).path);
  match((await verifySingle(directory.path)).notices.join(), /"a.md" is not UTF-8/);
  database.exec("UPDATE entities SET body = CAST(x'fe' AS TEXT)");
  match((await verifySingle(directory.path)).findings[0].message, /bytes that are not UTF-8/);
});

Deno.test("a change in a note of many megabytes is a finding", async () => {
  using directory = createTempDirectory();
  const text = " \n".repeat(4_000_000);
  directory.write("a.md", text);
  reindex(directory.path);
  directory.write("a.md", `${text}b`);
  equal(formatOutcome(await verifySingle(directory.path)), "tampered row:0 row:1");
});

Deno.test("a table that needs another program's code is not taken for damage", async () => {
  using directory = createTempDirectory();
  const root = indexed(directory);
  {
    using database = new DatabaseSync(join(root, ".sealcheck/index.db"));
    database.function("fold", { deterministic: true }, (text) => text);
    database.exec(`CREATE TABLE pending (x); CREATE INDEX folded ON pending (fold(x));
      INSERT INTO pending VALUES ('x')`);
  }
  match((await verifySingle(root)).headline, /UNVERIFIABLE: Only the program that extended/);
});

Deno.test("an index of another version, or without one of the tables, is unverifiable", async () => {
  match((await resultAfter("PRAGMA user_version = 2")).headline, /UNVERIFIABLE.*user_version 2/);
  const view = "ALTER TABLE tags RENAME TO old; CREATE VIEW tags AS SELECT * FROM old";
  match((await resultAfter(view)).headline, /UNVERIFIABLE.*no table "tags"/);
});

Deno.test("a damaged index file passes only if its dump is untouched, and never crashes", async () => {
  using directory = createTempDirectory();
  const root = indexed(directory, "PRAGMA page_size = 512; VACUUM");
  const path = join(root, ".sealcheck/index.db");
  const original = Deno.readFileSync(path);
  const { inputsHash } = dumpIndex(path);
  const verdicts = new Set();
  for (let at = 0; at < original.length; at += at < 100 ? 1 : FUZZ ? 7 : 53) {
    overwriteFile(
      path,
      at % 10 ? original.with(at, original[at] ^ 1 << at % 8) : original.subarray(0, at),
    );
    const { verdict } = await verifySingle(root);
    verdicts.add(verdict);
    if (verdict === "verified") equal(dumpIndex(path).inputsHash, inputsHash, `byte ${at}`);
  }
  equal(verdicts.size, 3);
});

Deno.test("a Synapse workspace is sent to the comparison of two indexes", async () => {
  using directory = createTempDirectory();
  directory.write(".synapse/index.db", "");
  directory.write("a.md", "a");
  const { verdict, reason } = await verifySingle(directory.path);
  equal(verdict, "unverifiable");
  match(reason.hint, /workspace diff/);
});

Deno.test("a workspace whose notes are all gone does not pass", async () => {
  using directory = createTempDirectory();
  directory.write("a.md", "a");
  reindex(directory.path);
  Deno.removeSync(directory.join("a.md"));
  equal(formatOutcome(await verifySingle(directory.path)), "tampered row:0");
  reindex(directory.path);
  equal(formatOutcome(await verifySingle(directory.path)), "unverifiable");
});

Deno.test("links and FIFOs are not read, and odd names stay text", {
  ignore: !canRun("mkfifo", "--version"),
}, async () => {
  using directory = createTempDirectory();
  const root = indexed(directory);
  Deno.symlinkSync(root, join(root, "loop"));
  await run("mkfifo", [join(root, "pipe.md")]);
  for (const name of ["a\\b", "a\tb", "a\x01", "a", "a]", "x\nclass=forged index=1\x1b[2J"]) {
    directory.write(`memory/${name}.md`, "odd");
  }
  const stale = await sealcheck([root]);
  equal(stale.classes.length, 6);
  doesNotMatch(stale.stdout + stale.stderr, /^class=forged/m);
  ok(!stale.stdout.includes("\x1b"));

  const { path } = reindex(root);
  const result = await verifySingle(root);
  deepEqual([result.verdict, result.notices], ["verified", ["1 symbolic link not followed"]]);
  equal(dumpIndex(path).inputsHash, result.details.inputs_hash);

  Deno.renameSync(path, directory.join("outside.db"));
  Deno.symlinkSync(directory.join("outside.db"), path);
  match((await verifySingle(root)).headline, /link out of the evidence/);
});

Deno.test("a repository that permissions hide is asked for, not taken for tampering", {
  ignore: !HAS_GIT,
}, async () => {
  using directory = createTempDirectory();
  const root = indexed(directory);
  const allow = [`--allow-read=${root}`, `--allow-write=${root}`];
  equal((await sealcheck(["."], { allow, cwd: root })).code, 0);
  commitAll(initRepository(directory.path));
  reindex(root);
  for (const command of [["verify"], ["workspace", "reindex"]]) {
    const { code, stderr } = await sealcheck([...command, root], { allow });
    equal(code, 2);
    ok(stderr.includes(`${JSON.stringify(directory.path)} cannot be searched`), stderr);
  }
});

Deno.test("one thread and several give one answer", { ignore: !HAS_GIT }, async () => {
  using directory = createTempDirectory();
  for (let n = 0; n < 600; n++) {
    directory.write(`${n % 7}/${n}.md`, `---\ntags: t${n}\n---\n${"word".padEnd(8000)}`);
  }
  commitAll(initRepository(directory.path));
  directory.write("3/3.md", "edited");
  reindex(directory.path);
  const result = await assertSameOnWorkers(
    ["workspace/index", "workspace/notes"],
    (options) => verifySingle(directory.path, options),
  );
  equal(result.verdict, "verified");
  equal(
    result.anchor.inputs_hash,
    (await dumpNotes(directory.path, { ref: "HEAD", threads: 3 })).inputsHash,
  );
});

Deno.test("a generated column cannot pass off quoted text as the text itself", async () => {
  const result = await resultAfter(`
    ALTER TABLE entities RENAME COLUMN type TO stored;
    UPDATE entities SET stored = json_quote(stored);
    ALTER TABLE entities ADD COLUMN type AS (json(stored))`);
  ok(
    result.findings.some(({ message }) =>
      message.includes(String.raw`type: "\"note\"" in the index`)
    ),
  );
});

Deno.test("a tree that names one blob without end is refused", { ignore: !HAS_GIT }, async () => {
  using directory = createTempDirectory();
  const root = indexed(directory);
  initRepository(root);
  const make = async (args, stdin) => (await run("git", args, { cwd: root, stdin })).stdout.trim();
  const blob = await make(["hash-object", "-w", "--stdin"], "x".repeat(2 ** 24));
  let tree = await make(["mktree"], `100644 blob ${blob}\ta.md\n`);
  for (const limit of [/limit of 1024 MiB/, /limit of 2000000 entries/]) {
    for (let level = 0; level < 12; level++) {
      tree = await make(["mktree"], `040000 tree ${tree}\ta\n040000 tree ${tree}\tb\n`);
    }
    git(root, "update-ref", "HEAD", git(root, "commit-tree", "-m", "Unfold", tree));
    match((await verifySingle(root)).reason.message, limit);
  }
});

Deno.test("HEAD's hash is right where its notes are unpacked in several parts", {
  ignore: !HAS_GIT,
}, async () => {
  using directory = createTempDirectory();
  const names = ["a.md", "b.md", "c.md", "d.md", "e.md"];
  const fill = (name) =>
    directory.write(name, `---\ntags: ${name}\n---\n${name.padEnd(4_800_000)}`);
  names.forEach(fill);
  commitAll(initRepository(directory.path));
  const { inputsHash } = await dumpNotes(directory.path);
  for (const name of names.slice(1)) directory.write(name, "edited");
  reindex(directory.path);
  equal((await verifySingle(directory.path)).anchor.inputs_hash, inputsHash);
  equal((await dumpNotes(directory.path, { ref: "HEAD" })).inputsHash, inputsHash);
});

Deno.test("one row cannot spell the lines of others by making its body the key", async () => {
  using directory = createTempDirectory();
  directory.write("a.md", "a");
  const lines = new TextDecoder().decode((await dumpNotes(directory.path)).bytes);
  directory.write("z.md", `${lines.slice("entities\t".length)}entities\tz`);
  using database = new DatabaseSync(reindex(directory.path).path);
  database.exec(`DROP TABLE entities_fts; ALTER TABLE entities RENAME TO old;
    CREATE TABLE entities (id, path, type, title, body PRIMARY KEY, content_hash, last_modified_commit);
    INSERT INTO entities SELECT * FROM old WHERE id = 'z'`);
  match(formatOutcome(await verifySingle(directory.path)), /^tampered row:0/);
});
