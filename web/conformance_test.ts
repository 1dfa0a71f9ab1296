/** The page against the command line: the same evidence must give the same JSON. */
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { gunzipSync } from "node:zlib";
import { encodeAnchorEntry } from "../lib/formats/tlog/anchor_entry.ts";
import { deepEqual, equal, match, ok } from "../testing/assert.ts";
import { testInBrowser } from "../testing/browser.ts";
import { sealcheck } from "../testing/cli.ts";
import { createTempDirectory, HAS_SHARED, shared, testdata } from "../testing/files.ts";
import { createSteps, forgeExport, forgeReceipts, forgeTrace } from "../testing/forge.ts";
import { createEntries, forgeLog, LOG_SIGNER } from "../testing/forge_tlog.ts";

/** Compares the page's current result with that of `verify PATH FLAGS`, and returns it. */
async function assertSameAsCommand(tab, path, flags = []) {
  const [actual, { stdout }] = await Promise.all([
    tab.downloadText("JSON").then(JSON.parse),
    sealcheck(["verify", "--json", basename(path), ...flags], { cwd: dirname(path) }),
  ]);
  // A few messages hold absolute paths, which in the page start at the chosen directory.
  const expected = JSON.parse(stdout.replaceAll(dirname(path), ""));
  deepEqual(
    actual.results.map(({ path, verdict }) => `${path} ${verdict}`),
    expected.results.map(({ path, verdict }) => `${path} ${verdict}`),
  );
  for (const [index, result] of actual.results.entries()) {
    deepEqual(result, expected.results[index]);
  }
  const notices = actual.notices?.filter((notice) => !notice.startsWith("the browser listed"));
  deepEqual({ ...actual, notices: notices ?? [] }, { notices: [], ...expected });
  deepEqual(tab.incidents, []);
  return actual;
}

/** Copies the cases of one format, unpacked, each into a directory of its own. */
function stageVectors(directory, source) {
  const cases = JSON.parse(Deno.readTextFileSync(join(source, "expected.json")));
  const names = new Set(
    cases.map(({ file, path, archive }) => (file ?? path ?? archive).split("/")[0]),
  );
  for (const name of names) {
    const path = join(source, name);
    if (!existsSync(path)) continue;
    const target = join("vectors", name.replace(/\..*/, ""));
    if (name.endsWith(".tar.gz")) {
      Deno.mkdirSync(directory.join(target), { recursive: true });
      execFileSync("tar", ["-xzf", path, "--no-same-owner", "-C", directory.join(target)]);
    } else if (name.endsWith(".gz")) {
      directory.write(join(target, name.slice(0, -3)), gunzipSync(Deno.readFileSync(path)));
    } else directory.copy(path, join(target, name));
  }
  return directory.join("vectors");
}

const VECTOR_SETS = [
  ...["behalf", "trace", "sdn", "workspace/vectors"].map((
    name,
  ) => [`testdata/${name}`, testdata(name)]),
  ...["behalf", "trace", "sdn", "workspace", "workspace/reports"].map((name) => [
    `the ${name} vectors`,
    shared("vectors", name),
    !HAS_SHARED,
  ]),
];

for (const [label, source, ignore] of VECTOR_SETS) {
  testInBrowser(`${label}: the page equals the command line`, async (tab) => {
    using directory = createTempDirectory();
    const path = stageVectors(directory, source);
    await tab.chooseDirectory(path);
    const { results } = await assertSameAsCommand(tab, path);
    ok(new Set(results.map(({ verdict }) => verdict)).size > 1);
  }, { ignore });
}

testInBrowser("zip, tar.gz, tar.xz and gz are read as on the command line", async (tab) => {
  using directory = createTempDirectory();
  directory.copy(testdata("workspace/vectors/ok-git-packed.tar.gz"), "archives/workspace.tar.gz");
  directory.copy(testdata("evidence/run_refunds.jsonl"), "archives/run.jsonl");
  const runTool = (program, ...args) =>
    execFileSync(program, args, { cwd: directory.join("archives") });
  runTool("gzip", "run.jsonl");
  runTool("tar", "-cJf", "evidence.tar.xz", "-C", testdata(), "evidence/agent", "evidence/sdn-log");
  runTool(
    "python3",
    "-m",
    "zipfile",
    "-c",
    "../all.zip",
    ...readdirSync(directory.join("archives")),
  );
  equal(await tab.chooseFiles(directory.join("all.zip")), "VERIFIED");
  const { results } = await assertSameAsCommand(tab, directory.join("all.zip"));
  deepEqual(results.map(({ format }) => format), ["trace", "trace", "sdn", "behalf", "workspace"]);
});

testInBrowser("large logs are verified on several workers as on the command line", async (tab) => {
  using directory = createTempDirectory();
  const note = "x".repeat(4000);
  const text = forgeExport(forgeReceipts(1500, note));
  directory.write("large/intact.jsonl", text);
  directory.write("large/tampered.jsonl", text.replace('"r1100"', '"r110O"'));
  directory.write("large/trace.jsonl", forgeTrace(createSteps(1500, note)));
  execFileSync("python3", ["-m", "zipfile", "-c", "large.zip", "large"], { cwd: directory.path });
  let workerCount = 0;
  tab.page.on("worker", () => workerCount++);
  for (const [name, choose] of [["large", tab.chooseDirectory], ["large.zip", tab.chooseFiles]]) {
    await choose(directory.join(name));
    const { results } = await assertSameAsCommand(tab, directory.join(name));
    deepEqual(results.map(({ verdict }) => verdict), ["verified", "tampered", "verified"]);
  }
  ok(workerCount >= 3, `${workerCount} workers`);
}, { ignore: navigator.hardwareConcurrency < 2 });

testInBrowser("block headers from the trust panel confirm a timestamp", async (tab) => {
  using directory = createTempDirectory();
  for (const name of ["genesis.bin", "genesis.bin.ots"]) {
    directory.copy(testdata("ots", name), `ots/${name}`);
  }
  await tab.page.setInputFiles("#headers-file", testdata("ots/headers.txt"));
  await tab.chooseDirectory(directory.join("ots"));
  const flags = ["--headers", testdata("ots/headers.txt")];
  equal(
    (await assertSameAsCommand(tab, directory.join("ots"), flags)).trust_root,
    "remote_witnessed",
  );
});

const tlogVectors = (...parts) => shared("vectors", "tlog", ...parts);

testInBrowser("the tlog vectors: logs and checkpoints equal the command line", async (tab) => {
  using directory = createTempDirectory();
  const cases = JSON.parse(Deno.readTextFileSync(tlogVectors("expected.json")))
    .filter(({ kind }) => kind === "log" || kind === "checkpoint");
  for (const { kind, path } of cases) {
    const name = path.replaceAll("/", "-");
    directory.copy(tlogVectors(path), `vectors/${name}${kind === "log" ? "" : "/checkpoint"}`);
  }
  const keys = new Set(cases.filter(({ expect }) => expect === "ok").map(({ keys }) => keys[0]));
  await tab.page.getByText("More trust inputs").click();
  await tab.page.fill("#log-key-text", [...keys].join("\n"));
  await tab.page.locator("#log-key-text").blur();
  await tab.chooseDirectory(directory.join("vectors"));
  const flags = [...keys].flatMap((key) => ["--log-key", key]);
  const { results } = await assertSameAsCommand(tab, directory.join("vectors"), flags);
  ok(results.length >= cases.length);
  ok(new Set(results.map(({ verdict }) => verdict)).size > 1);
}, { ignore: !HAS_SHARED });

testInBrowser("the tlog vectors: witnessed proofs equal the command line", async (tab) => {
  for (
    const [name, policy] of [
      ["generated/300", "generated/policy"],
      ["proofs/markovian-7271", "policies/markovian.policy"],
    ]
  ) {
    await tab.page.reload();
    await tab.page.setInputFiles("#witness-policy-file", tlogVectors(policy));
    await tab.page.setInputFiles("#entry-file", tlogVectors(`${name}.leaf`));
    const path = tlogVectors(`${name}.tlog-proof`);
    equal(await tab.chooseFiles(path), "VERIFIED");
    const flags = ["--witness-policy", tlogVectors(policy), "--entry", tlogVectors(`${name}.leaf`)];
    equal((await assertSameAsCommand(tab, path, flags)).trust_root, "remote_witnessed");
  }
}, { ignore: !HAS_SHARED });

testInBrowser("a log of anchors from the trust panel binds the evidence", async (tab) => {
  using directory = createTempDirectory();
  directory.copy(testdata("evidence/run_refunds.jsonl"), "evidence/run.jsonl");
  const options = { cwd: directory.path, allow: ["-RW"] };
  await sealcheck(["keygen", "-o", "log.pem"], options);
  await sealcheck("tlog append log evidence --sign log.pem --origin a.test".split(" "), options);
  await tab.page.setInputFiles("#log-directory", directory.join("log"));
  await tab.page.setInputFiles("#log-key-file", directory.join("log/keys/checkpoint.vkey"));
  await tab.page.setInputFiles("#checkpoint-file", directory.join("log/checkpoint"));
  equal(await tab.chooseDirectory(directory.join("evidence")), "VERIFIED");
  equal(JSON.parse(await tab.downloadText("JSON")).trust_root, "checkpoint_witnessed");

  directory.copy(testdata("behalf/ok_resigned_fresh_key.jsonl"), "evidence/run.jsonl");
  await tab.chooseDirectory(directory.join("evidence"));
  const { results } = JSON.parse(await tab.downloadText("JSON"));
  deepEqual(results.map(({ verdict }) => verdict), ["tampered"]);
  await tab.page.getByRole("button", { name: "Browse its receipts" }).click();
  await tab.page.locator("#record-counts").waitFor();
  deepEqual(tab.incidents, []);
});

testInBrowser("a large log archive binds the evidence, and starts no pool worker", async (tab) => {
  const { page } = tab;
  using directory = createTempDirectory();
  const path = directory.write("a.jsonl", forgeExport(forgeReceipts(2)));
  const [{ format, anchor }] = JSON.parse((await sealcheck([path, "--json"])).stdout).results;
  const entry = encodeAnchorEntry({ path: "a.jsonl", format, anchor });
  const logPath = forgeLog(directory, "log", [entry, ...createEntries(35_000)]);
  execFileSync("python3", ["-m", "zipfile", "-c", "log.zip", "log"], { cwd: directory.path });
  const keyPath = directory.write("log.vkey", LOG_SIGNER.vkey);
  await page.setInputFiles("#log-file", `${logPath}.zip`);
  await page.setInputFiles("#log-key-file", keyPath);
  let workerCount = 0;
  page.on("worker", () => workerCount++);
  equal(await tab.chooseFiles(path), "VERIFIED");
  directory.write("a.jsonl", forgeExport(forgeReceipts(2, "rewritten")));
  equal(await tab.chooseFiles(path), "AGAINST THE LOG");
  await assertSameAsCommand(tab, path, ["--log", `${logPath}.zip`, "--log-key", keyPath]);
  equal(workerCount, 1);

  await tab.getHeadlineAfter(() => page.setInputFiles("#log-directory", logPath));
  match(await page.innerText("#output"), /log takes one value/);
});

testInBrowser("a log file that is removed after it was chosen is not tampering", async (tab) => {
  using directory = createTempDirectory();
  const logPath = forgeLog(directory, "log", createEntries(3));
  await tab.page.setInputFiles("#log-directory", logPath);
  await tab.page.setInputFiles("#log-key-file", directory.write("log.vkey", LOG_SIGNER.vkey));
  Deno.removeSync(`${logPath}/tile/entries/000.p/3`);
  equal(await tab.chooseFiles(testdata("audit/q1.zip")), "UNVERIFIABLE");
  match(await tab.page.innerText("#output"), /The browser cannot read "3"/);
});

testInBrowser("an index with a damaged virtual table is never verified", async (tab) => {
  const createSearch = (module) =>
    `CREATE VIRTUAL TABLE "x""y" USING ${module}(a); INSERT INTO "x""y" VALUES ('one')`;
  const damageSearch = `UPDATE "x""y_content" SET c0a = 'two'`;
  const createRtree = "CREATE VIRTUAL TABLE x USING rtree(i, a, b); INSERT INTO x VALUES (1, 2, 3)";
  const cases = [
    [`${createSearch("fts3")}; ${damageSearch}`, "tampered", "unverifiable"],
    [`${createSearch("'FTS4'")}; ${damageSearch}`, "tampered", "unverifiable"],
    [createSearch("fts4"), "verified", "unverifiable"],
    [`${createSearch("fts4")}; UPDATE entities SET body = 'edited'`, "tampered", "tampered"],
    [createRtree, "verified", "verified"],
    [`${createRtree}; DELETE FROM x_rowid`, "tampered", "tampered"],
  ];
  using directory = createTempDirectory();
  const root = directory.join("workspaces");
  for (const [index, [sql]] of cases.entries()) {
    const path = `${root}/${index}`;
    Deno.mkdirSync(path, { recursive: true });
    execFileSync("tar", ["-xzf", testdata("workspace/vectors/ok-no-git.tar.gz"), "-C", path]);
    const name = readdirSync(path, { recursive: true }).find((name) => /\.(db|sqlite)$/.test(name));
    // Defensive mode forbids writes to shadow tables.
    const script = "import sqlite3, sys\n" +
      "for sql in sys.argv[2:]: sqlite3.connect(sys.argv[1]).executescript(sql)";
    execFileSync("python3", ["-c", script, `${path}/${name}`, ...sql.split(";")]);
  }
  await tab.chooseDirectory(root);
  const listVerdicts = (json) => JSON.parse(json).results.map(({ verdict }) => verdict);
  const { stdout } = await sealcheck([root, "--json"]);
  deepEqual(listVerdicts(stdout), cases.map(([, commandVerdict]) => commandVerdict));
  deepEqual(
    listVerdicts(await tab.downloadText("JSON")),
    cases.map(([, , pageVerdict]) => pageVerdict),
  );
});
