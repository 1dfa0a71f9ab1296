import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { diffLists, getPartyHistory, listVersions, whenCurrent } from "../lib/formats/sdn/mod.ts";
import { diffParties } from "../lib/formats/sdn/query/diff.ts";
import { RecordSplitter } from "../lib/formats/sdn/query/xml/splitter.ts";
import { sealcheck } from "../testing/cli.ts";
import { HAS_ARCHIVERS, runShell } from "../testing/archives.ts";
import { createTempDirectory } from "../testing/files.ts";
import { getPropertyOptions } from "../testing/property.ts";
import { AFTER, BEFORE, parseWholeList, readEntries, sha256, writeLog } from "../testing/sdn.ts";

const RECORD =
  /<(Location|IDRegDocument|DistinctParty|SanctionsEntry|ProfileRelationship) (?:[^>]*\/>|[^]*?<\/\1>)/g;
const LINKED = AFTER.replace(
  "<ProfileRelationships />",
  '<ProfileRelationships><ProfileRelationship ID="1" From-ProfileID="101" To-ProfileID="104" RelationTypeID="1" /></ProfileRelationships>',
).replace('<IDRegDocument ID="806"', '$& IssuedIn-LocationID="601"');

/** Replaces match number `index` of `pattern`, modulo the number of matches. */
function replaceMatch(xml, pattern, index, replace) {
  const matches = [...xml.matchAll(pattern)];
  const match = matches[index % matches.length];
  return xml.slice(0, match.index) + replace(...match) + xml.slice(match.index + match[0].length);
}

const EDITS = [
  (xml, n) => replaceMatch(xml, /(?<=>)[A-Z\d][^<]*(?=<\/)/g, n, (text) => `${text} é${n % 3}`),
  (xml, n) =>
    replaceMatch(xml, /(?<=(?:Location|Profile|Identity) ?ID="\d+)\d"/g, n, () => `${n % 9}"`),
  (xml, n) => replaceMatch(xml, RECORD, n, () => ""),
  (xml, n) =>
    replaceMatch(
      xml,
      RECORD,
      n,
      (record, name) => name === "DistinctParty" ? record : record + record,
    ),
  function moveRecord(xml, n) {
    let moved;
    const rest = replaceMatch(xml, RECORD, n, (record) => (moved = record, ""));
    return replaceMatch(rest, RECORD, n >> 5, (record) => moved + record);
  },
  (xml, n) => replaceMatch(xml, RECORD, n, (record) => record.replace(/>\s+</g, "><")),
  (xml, n) =>
    replaceMatch(
      xml,
      / (\w+)="(\d)(\d*)"/g,
      n,
      (_, name, first, rest) => `\n${name} = '&#${first.charCodeAt(0)};${rest}'`,
    ),
  (xml, n) =>
    replaceMatch(
      xml,
      /\n\t+(?=<)/g,
      n,
      () => "<!-- </DistinctParty></Location> --><?p </SanctionsEntry>?>",
    ),
  (xml, n) =>
    replaceMatch(xml, /<Comment \/>/g, n, () => "<Comment><![CDATA[</DistinctParty>]]></Comment>"),
  (xml, n) =>
    replaceMatch(
      xml,
      /<Profile /g,
      n,
      () => `<DistinctParty a="/>"><DistinctParty/></DistinctParty ><Profile `,
    ),
];
const applyEdits = (xml, edits) => edits.reduce((text, [kind, n]) => EDITS[kind](text, n), xml);

Deno.test("diff and history agree with a full parse under edits, reordering and reformatting", async () => {
  // Edit 9 nests a party, which `RECORD` cannot delimit, and so comes last, as do the literal sections.
  const generateEdit = (min, max) => fc.tuple(fc.integer({ min, max }), fc.noBias(fc.nat(9999)));
  const step = fc.tuple(
    fc.array(generateEdit(0, 6), { maxLength: 4 }),
    fc.array(generateEdit(7, 9), { maxLength: 2 }),
    fc.boolean(),
  );
  let eventCount = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 3, maxLength: 3 }), async (steps) => {
      let base = LINKED;
      const lists = steps.map(([edits, finalEdits, hasPrefix]) => {
        const xml = applyEdits(base = applyEdits(base, edits), finalEdits);
        return hasPrefix ? xml.replace(/<(\/?)(?=[A-Z])/g, "<$1s:") : xml;
      });
      using log = createTempDirectory();
      await writeLog(log.path, lists.map((list, hour) => [hour, list]));
      const parties = lists.map((list) => parseWholeList(Buffer.from(list)));
      const expectedEvents = [];
      for (const seq of [1, 2]) {
        const expected = diffParties(parties[seq - 1], parties[seq]);
        const from = seq === 1
          ? seq
          : { path: log.write("copy.xml", lists[1].replaceAll("\n", "\r\n ")) };
        const { added, removed, changed } = await diffLists(log.path, from, seq + 1);
        assert.deepEqual({ added, removed, changed }, expected);
        for (const [change, group] of Object.entries(expected)) {
          expectedEvents.push(...group.map(({ id, values }) => [id, change, seq, values]));
        }
      }
      const id = expectedEvents[0]?.[0] ?? "101";
      const { events } = await getPartyHistory(log.path, id);
      assert.deepEqual(
        events.map(({ change, from, values }) => [id, change, from.seq, values]),
        expectedEvents.filter(([eventId]) => eventId === id),
      );
      eventCount += events.length;
    }),
    getPropertyOptions(30),
  );
  assert.ok(eventCount > 5);
});

Deno.test("the splitter finds the same records wherever the chunks end", () => {
  const bytes = Buffer.from(applyEdits(LINKED, [[7, 40], [7, 3], [8, 9], [9, 1], [0, 9]]));
  const listRecords = (chunkBytes) => {
    const records = [];
    const splitter = new RecordSplitter(({ offset, text }) => records.push([offset, text]));
    for (let offset = 0; offset < bytes.length; offset += chunkBytes) {
      splitter.write(bytes.subarray(offset, offset + chunkBytes));
    }
    splitter.end();
    return records;
  };
  const expected = listRecords(bytes.length);
  assert.equal(expected.filter(([, text]) => text.startsWith("<DistinctParty")).length, 7);
  for (let size = 1; size < 40; size++) assert.deepEqual(listRecords(size), expected);
});

Deno.test("sdn history bounds each change, and sdn diff says that it skips lists", async () => {
  using log = createTempDirectory();
  await writeLog(log.path, [[0, BEFORE], [6, BEFORE], [12, AFTER], [18, BEFORE]]);
  const [history, diff] = await Promise.all([
    sealcheck(["sdn", "history", log.path, "00108", "--csv"]),
    sealcheck(["sdn", "diff", log.path, "first", "latest"]),
  ]);
  const [header, ...rows] = history.stdout.trim().split("\r\n").map((line) => line.split(","));
  const getColumn = (name) => rows.map((row) => row[header.indexOf(name)]);
  assert.deepEqual(["change", "from_entry", "to_entry"].map(getColumn), [
    ["added", "removed"],
    ["2", "3"],
    ["3", "4"],
  ]);
  assert.match(diff.stdout, /0 added, 0 removed.*\n⚠ 1 other list between these two, from entry 3/);
  const { versions } = await listVersions(log.path);
  assert.deepEqual(
    versions.map(({ periods }) => periods.map(({ first, last }) => [first.seq, last.seq])),
    [[[1, 2], [4, 4]], [[3, 3]]],
  );
});

Deno.test("sdn history --csv states whether a party without a change is listed", async () => {
  using log = createTempDirectory();
  await writeLog(log.path, [[0, AFTER], [6, AFTER]]);
  for (const [id, state] of [["108", "listed"], ["999", "not_listed"]]) {
    const { stdout } = await sealcheck(["sdn", "history", log.path, id, "--csv"]);
    const [header, ...rows] = stdout.trim().split("\r\n")
      .map((line) => line.replace(/"[^"]*"/g, "").split(","));
    const columns = ["change", "id", "from_entry", "to_entry"];
    assert.deepEqual(
      rows.map((row) => columns.map((name) => row[header.indexOf(name)])),
      [[state, id, "1", "2"]],
    );
  }
});

Deno.test("sdn diff --csv says that a side is an unverified file", async () => {
  using log = createTempDirectory();
  await writeLog(log.path, [[0, AFTER]]);
  const { stderr } = await sealcheck([
    "sdn",
    "diff",
    log.path,
    log.write("copy.xml", BEFORE),
    "1",
    "--csv",
  ]);
  assert.match(stderr, /^from list .*the unverified file/);
});

Deno.test("sdn history bridges an unreadable list with exit 2, and fails on a damaged archive", async () => {
  using log = createTempDirectory();
  await writeLog(log.path, [[0, BEFORE], [6, "<Sanctions><a></Sanctions>"], [12, AFTER]]);
  const { code, stdout } = await sealcheck(["sdn", "history", log.path, "108"]);
  assert.equal(code, 2);
  assert.match(
    stdout,
    /added after entry 1 .*\n.*by entry 3 [^]*may be missing: The list of entry 2/,
  );
  const csv = await sealcheck(["sdn", "history", log.path, "108", "--csv"]);
  assert.match(csv.stdout, /\nadded,108,.*\r\nunknown,108,+2,[^,]+,\w{64},2,.*\r\n$/);
  log.write(`archive/${sha256(AFTER)}.xml.xz`, "damaged");
  await assert.rejects(getPartyHistory(log.path, "108"), { name: "NotVerified" });
});

Deno.test("whenCurrent says how long after its replacement a copy was used", async () => {
  using log = createTempDirectory();
  await writeLog(log.path, [[0, "A"], [2, "A"], [4, "B"], [6, "B"], [8, "C"], [10, "C"]]);
  const getUsage = async (list, hour) =>
    (await whenCurrent(log.path, sha256(list), { usedAt: `2026-08-01T${hour}:00Z` })).usage;
  assert.deepEqual(await getUsage("A", "09"), {
    status: "replaced",
    min_seconds: 5 * 3600,
    max_seconds: 7 * 3600,
    trust_root: "local_only",
  });
  for (
    const [list, hour, status] of [
      ["A", "01", "current"],
      ["A", "03", "uncertain"],
      ["C", "01", "not_yet_seen"],
      ["C", "11", "unknown"],
    ]
  ) assert.equal((await getUsage(list, hour)).status, status);
});

Deno.test("the trust root of sdn when covers exactly the entries that its answer uses", async () => {
  using directory = createTempDirectory();
  const log = await writeLog(directory.join("log"), [[0, "A"], [2, "B"], [4, "B"], [6, "C"], [
    8,
    "C",
  ]]);
  const evidence = [{
    path: "log",
    format: "sdn",
    anchor: { count: 3, head: readEntries(log)[2].h },
  }];
  const [pin, required] = [{}, { trust_root: "checkpoint_witnessed" }].map((require, index) =>
    directory.write(
      `${index}.json`,
      JSON.stringify({ schema: "sealcheck.policy/1", evidence, require }),
    )
  );
  const lateUse = ["--used-at", "2026-08-01T07:00Z"];
  const outputs = await Promise.all([
    [sha256("B"), "--policy", pin],
    [sha256("A"), "--policy", pin, ...lateUse],
    [sha256("A"), "--policy", required],
    [sha256("A"), "--policy", required, ...lateUse],
  ].map((args) => sealcheck(["sdn", "when", log, ...args])));
  assert.deepEqual(outputs.map(({ code, stdout }) => [code, stdout.match(/(?<=trust: )\w+/g)]), [
    [0, ["local_only"]],
    [0, ["checkpoint_witnessed", "local_only"]],
    [0, ["checkpoint_witnessed"]],
    [2, null],
  ]);
});

Deno.test({
  name: "whenCurrent and sdn diff read a copy that is compressed or in an archive",
  ignore: !HAS_ARCHIVERS,
  async fn() {
    using log = createTempDirectory();
    using copies = createTempDirectory();
    await writeLog(log.path, [[0, BEFORE], [2, AFTER]]);
    copies.write("b.xml", AFTER);
    await runShell(copies.path, "zip -q b.zip b.xml; gzip b.xml");
    for (const name of ["b.xml.gz", "b.zip", "b.zip/b.xml"]) {
      const { periods } = await whenCurrent(log.path, copies.join(name));
      assert.deepEqual(periods.map(({ first }) => first.seq), [2], name);
      const { stdout } = await sealcheck(["sdn", "diff", log.path, copies.join(name), "2"]);
      assert.match(stdout, /^0 added, 0 removed, 0 changed, 7 unchanged$/m, name);
    }
    await runShell(copies.path, "zip -q b.zip b.xml.gz");
    await assert.rejects(
      diffLists(log.path, { path: copies.join("b.zip") }, 2),
      /not a single file/,
    );
  },
});
