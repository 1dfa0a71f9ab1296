import assert from "node:assert/strict";
import { PartyMatcher } from "../lib/formats/sdn/query/matcher.ts";
import { searchParties } from "../lib/formats/sdn/mod.ts";
import { scanSearchedText } from "../lib/formats/sdn/query/xml/scan.ts";
import { RecordSplitter } from "../lib/formats/sdn/query/xml/splitter.ts";
import { decodeXz } from "../lib/encoding/xz/decode.ts";
import { verify } from "../mod.ts";
import { canRun, run, sealcheck } from "../testing/cli.ts";
import { createTempDirectory, HAS_SHARED, shared } from "../testing/files.ts";
import { AFTER, BEFORE, parseWholeList, sha256, writeLog } from "../testing/sdn.ts";

const LIST_TERMS = `
import json, lzma, sys, xml.etree.ElementTree as E
root = E.parse(lzma.open(sys.argv[1]))
numbers = {}
for d in root.iterfind(".//{*}IDRegDocument"):
  numbers.setdefault(d.get("IdentityID"), []).append(d.findtext("{*}IDRegistrationNo"))
print(json.dumps({p.get("FixedRef"):
  [" ".join(v.text for v in n.iterfind("*/{*}NamePartValue")) for n in p.iterfind(".//{*}DocumentedName")]
  + [number for i in p.iterfind(".//{*}Identity") for number in numbers.get(i.get("ID"), [])]
  for p in root.iterfind(".//{*}DistinctParty")}))`;

const getIds = ({ parties }) => parties.map(({ id }) => id);

Deno.test(
  "every party of a real list is found by each name and document number that ElementTree reads",
  {
    ignore: !HAS_SHARED || !canRun("python3", "-V"),
  },
  async () => {
    const path = shared("vectors", "sdn", "xml", "cons_advanced-2020.xml.xz");
    const termsById = JSON.parse((await run("python3", ["-c", LIST_TERMS, path])).stdout);
    assert.equal(Object.keys(termsById).length, 375);
    const xml = await new Blob(
      Array.from(decodeXz([Deno.readFileSync(path)]), (chunk) => chunk.slice()),
    ).bytes();
    // Both stages of a search, on one reading of the list: the scan, and the match of parsed parties.
    const scannedTexts = [];
    const splitter = new RecordSplitter((record) => scannedTexts.push(scanSearchedText(record)));
    splitter.write(xml);
    splitter.end();
    for (const party of parseWholeList(xml)) {
      for (const term of termsById[party.id]) {
        const matcher = new PartyMatcher(term);
        assert.ok(matcher.listMatches(party).some(({ exact }) => exact), term);
        const normalizedTerm = term.trim().replace(/\s+/g, " ");
        const text = scannedTexts.find((text) =>
          text.replace(/\s+/g, " ").includes(normalizedTerm)
        );
        assert.ok(matcher.mayMatch(text), term);
      }
    }
    using log = createTempDirectory();
    await writeLog(log.path, [[0, xml]]);
    const [party] = (await searchParties(log.path, "05030626")).lists[0].parties;
    assert.ok(termsById[party.id].includes("05030626"));
    assert.match(party.matches[0].value, /^[A-Z][\w ]+: 05030626$/);
  },
);

Deno.test("searchParties ignores case, accents, punctuation and word order, and nothing else", async () => {
  using log = createTempDirectory();
  const list = AFTER.replace("MOVED LLC", "Müller-O'Brien <!-- -->S.A.")
    .replace("RELISTED BANK", "&#x671D;鲜贸易银行").replace(">222<", ">AB 12-345<")
    .replace(
      /<VersionLocation LocationID="608" \/>(.*?)/,
      "<VersionDetail>FRSH KP 22</VersionDetail>",
    )
    .replace('ID="508" FeatureTypeID="25"', 'ID="508" FeatureTypeID="13"');
  await writeLog(log.path, [[0, list]]);
  for (
    const [query, expected] of Object.entries({
      "sa obrien MULLER": ["104"],
      "o brien, mu\u0308ller": ["104"],
      "MUL-LER,S A,O BRIEN": ["104"],
      "sam plev ivan": ["103"],
      "иван самплев": ["103"],
      "贸易": ["105"],
      "ab12345": ["106"],
      "n.e.w. name": ["107"],
      "107": ["107"],
      "freshco": ["108"],
      "frshkp22": ["108"],
      "frsh": [],
      "mull": [],
      "易贸": [],
      "muller samplev": [],
    })
  ) assert.deepEqual(getIds((await searchParties(log.path, query)).lists[0]), expected, query);
  await assert.rejects(searchParties(log.path, " & "), /no letter or digit/);
});

Deno.test("sdn search answers for both possible lists, and exits with 0 without a match", async () => {
  using log = createTempDirectory();
  await writeLog(log.path, [[0, BEFORE], [6, AFTER]]);
  const runSearch = (...args) =>
    sealcheck(["sdn", "search", log.path, ...args], { allow: [`--allow-read=${log.path}`] });
  const [both, none, csv, outside] = await Promise.all([
    runSearch("gone", "--at", "2026-08-01T03:00Z", "--json"),
    runSearch("gone"),
    runSearch("freshco", "--csv"),
    runSearch("gone", "--at", "2027-01-01"),
  ]);
  assert.deepEqual([both, none, csv, outside].map(({ code }) => code), [0, 0, 0, 2]);
  assert.deepEqual(JSON.parse(both.stdout).lists.map(getIds), [["102"], []]);
  assert.match(none.stdout, /no party found[^]*source: "[^]*local_only[^]*not fuzzy screening/);
  assert.match(csv.stdout, /\n108,FRESH & CO,entity,DPRK3,FRESHCO,,alias: FRESHCO.*local_only/);
});

Deno.test("a query enforces --policy, and its trust root reaches as far as the pin", async () => {
  using directory = createTempDirectory();
  const members = { source_url: "https://example.org/list" };
  const createLog = (name, ...lists) =>
    writeLog(directory.join(name), lists.map((list, hour) => [hour, list, members]));
  const writePolicy = (name, rules) =>
    directory.write(name, JSON.stringify({ schema: "sealcheck.policy/1", ...rules }));
  const { anchor } = (await verify(await createLog("start", BEFORE))).results[0];
  const pin = writePolicy("pin.json", { evidence: [{ path: "log", format: "sdn", anchor }] });
  const archives = writePolicy("archives.json", { require: { archives: true } });
  const [log, fork] = [await createLog("log", BEFORE, AFTER), await createLog("fork", AFTER)];
  directory.write(`log/archive/${sha256(AFTER)}.xml.xz`, "damaged");
  const runs = await Promise.all([
    ["search", log, "gone", "--at", "1", "--policy", pin],
    ["versions", log, "--policy", pin],
    ["history", fork, "102", "--policy", pin],
    ["search", log, "gone", "--at", "1", "--policy", archives],
    ["versions", log, "--policy", writePolicy("empty.json", {})],
  ].map((args) => sealcheck(["sdn", ...args])));
  assert.deepEqual(runs.map(({ code }) => code), [0, 0, 1, 1, 2]);
  assert.match(runs[0].stdout, /trust: checkpoint_witnessed/);
  assert.match(runs[1].stdout, /2 distinct lists[^]*trust: local_only/);
});

Deno.test("require.trust_root refuses an answer that rests on an entry after the pin", async () => {
  using directory = createTempDirectory();
  const members = { source_url: "https://example.org/list" };
  const entries = [[0, BEFORE, members], [6, BEFORE, members], [12, AFTER, members]];
  const { anchor } =
    (await verify(await writeLog(directory.join("start"), entries.slice(0, 1)))).results[0];
  const log = await writeLog(directory.join("log"), entries);
  const policy = directory.write(
    "policy.json",
    JSON.stringify({
      schema: "sealcheck.policy/1",
      require: { trust_root: "checkpoint_witnessed" },
      evidence: [{ path: ".", format: "sdn", anchor }],
    }),
  );
  const [pinned, ...unpinned] = await Promise.all([
    ["search", log, "gone", "--at", "1"],
    ["search", log, "gone"],
    ["history", log, "102"],
    ["diff", log, "1", "2026-08-01T03:00Z"],
    ["extract", log, "2026-08-01T03:00Z"],
  ].map((args) => sealcheck(["sdn", ...args, "--policy", policy])));
  assert.equal(pinned.code, 0);
  for (const { code, stdout, stderr } of unpinned) {
    assert.deepEqual([code, stdout], [2, ""]);
    assert.match(stderr, /requires trust root checkpoint_witnessed.*entry [23] and is local_only/);
  }
});

Deno.test("a search finds an id that is padded with zeros", async () => {
  using log = createTempDirectory();
  const { lists } = await searchParties(await writeLog(log.path, [[0, AFTER]]), "000108");
  assert.deepEqual(lists.map(getIds), [["108"]]);
});

Deno.test("sdn search --csv names a list that has no match", async () => {
  using log = createTempDirectory();
  await writeLog(log.path, [[0, BEFORE], [6, AFTER]]);
  const { stderr } = await sealcheck([
    "sdn",
    "search",
    log.path,
    "108",
    "--at",
    "2026-08-01T03:00Z",
    "--csv",
  ]);
  assert.deepEqual(stderr.match(/(?<=no party found for "108" in list )\w+/g), [
    sha256(BEFORE).slice(0, 8),
  ]);
});
