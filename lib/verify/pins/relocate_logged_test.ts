import * as fc from "fast-check";
import { deepEqual, equal, match } from "../../../testing/assert.ts";
import { createTempDirectory } from "../../../testing/files.ts";
import { forgeExport, forgeReceipts, sha256 } from "../../../testing/forge.ts";
import { forgeLog, LOG_SIGNER } from "../../../testing/forge_tlog.ts";
import { getPropertyOptions } from "../../../testing/property.ts";
import { formatOutcome } from "../../../testing/results.ts";
import { appendEvidence, createLoggedBundle } from "../../../testing/tlog.ts";
import { encodeAnchorEntry } from "../../formats/tlog/anchor_entry.ts";

const appendFrom = (bundle, root) => appendEvidence(bundle.options.log, [bundle.join(root)]);

/** The entries of a writer that ignores what its log already has. */
async function listEntries(bundle, root) {
  using directory = createTempDirectory();
  return await appendEvidence(directory.join("log"), [bundle.join(root)], {
    exclude: root === "." ? ["log", "forged"] : [],
  });
}

/** Returns the options that hold a run to a log of these entries. */
function forgeAnchorLog(bundle, entries) {
  const log = forgeLog(bundle, "forged", entries.map(encodeAnchorEntry));
  return { log, logKey: LOG_SIGNER.vkey };
}

Deno.test("a policy retires logged evidence although it was pinned from another root", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("run_1.jsonl", 2, "kept");
  bundle.writeExport("run_2.jsonl", 2);
  await bundle.append();
  await bundle.cosign();
  bundle.move("evidence", "delivery/evidence");
  const pinned = await bundle.pin("delivery");
  bundle.remove("delivery/evidence/run_2.jsonl");
  const retired = await bundle.pin("delivery", { ...pinned, retire: ["evidence/run_2.jsonl"] });
  for (const root of ["delivery", "delivery/evidence"]) {
    equal(await bundle.getExitCode(root, bundle.options), 1);
    equal(await bundle.getExitCode(root, { ...bundle.options, ...retired }), 0);
  }
});

Deno.test("a log that was appended to from two roots verifies from either", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("run_1.jsonl", 2);
  await bundle.append();
  await bundle.cosign();
  bundle.writeExport("run_1.jsonl", 3);
  await appendFrom(bundle, ".");
  for (const root of [".", "evidence"]) {
    const { verdict, results } = await bundle.verify(root, bundle.options);
    deepEqual([verdict, results[0].extent.witnessed], ["verified", 2], root);
  }
  bundle.writeExport("run_1.jsonl", 3, "rewritten");
  equal(await bundle.getExitCode("evidence", bundle.options), 1);
});

Deno.test("a rewrite beside a copy of the original fails, from every pair of roots", async () => {
  const roots = [".", "evidence", "evidence/inner"];
  for (const [first, second] of roots.flatMap((first) => roots.map((second) => [first, second]))) {
    using bundle = createLoggedBundle();
    bundle.writeExport("inner/run_1.jsonl", 2);
    const entries = await appendFrom(bundle, first);
    bundle.writeExport("inner/copy.jsonl", 2);
    bundle.writeExport("inner/run_1.jsonl", 2, "rewritten");
    equal(await appendFrom(bundle, second), undefined, `${first}, then ${second}`);

    const options = forgeAnchorLog(bundle, [...entries, ...await listEntries(bundle, second)]);
    for (const root of roots) {
      for (const allowAbsent of [[], ["**"]]) {
        const exitCode = await bundle.getExitCode(root, { ...options, allowAbsent }, 0);
        equal(exitCode, 1, `${first}, then ${second}, verified from ${root}`);
      }
    }
  }
});

Deno.test("a rewrite fails although the original has moved to its logged name", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("run_1.jsonl", 2);
  const entries = await bundle.append();
  bundle.move("evidence/run_1.jsonl", "run_1.jsonl");
  bundle.writeExport("run_1.jsonl", 2, "rewritten");
  equal(await appendFrom(bundle, "."), undefined);
  const options = forgeAnchorLog(bundle, [...entries, ...await listEntries(bundle, ".")]);
  equal(await bundle.getExitCode(".", options), 1);
});

Deno.test("a backup that repeats the root's name does not stand for a rewrite", async () => {
  for (const backup of ["backup/evidence", "evidence/backup/evidence"]) {
    using bundle = createLoggedBundle();
    bundle.writeExport("run_1.jsonl", 2);
    const entries = await bundle.append();
    bundle.write(`${backup}/run_1.jsonl`, bundle.read("evidence/run_1.jsonl"));
    bundle.writeExport("run_1.jsonl", 2, "rewritten");
    equal(await appendFrom(bundle, "."), undefined, backup);
    const options = forgeAnchorLog(bundle, [...entries, ...await listEntries(bundle, ".")]);
    for (const root of [".", "evidence"]) equal(await bundle.getExitCode(root, options), 1, backup);
  }
});

Deno.test("a root that is a symbolic link is logged as the directory that it leads to", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("run_1.jsonl", 2);
  Deno.symlinkSync("evidence", bundle.join("current"));
  await appendFrom(bundle, "current");
  bundle.remove("current");
  bundle.writeExport("copy.jsonl", 2);
  bundle.writeExport("run_1.jsonl", 2, "rewritten");
  equal(await appendFrom(bundle, "."), undefined);
});

Deno.test("a root that is a symbolic link is held to the entries of its parent", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("run_1.jsonl", 2);
  await appendFrom(bundle, ".");
  await bundle.cosign();
  Deno.symlinkSync("evidence", bundle.join("current"));
  bundle.writeExport("copy.jsonl", 2);
  bundle.writeExport("run_1.jsonl", 2, "rewritten");
  equal(await appendFrom(bundle, "current"), undefined);
  equal(await bundle.getExitCode("current", bundle.options), 1);
});

Deno.test("a rewrite fails although a subdirectory has the name of its root", async () => {
  using bundle = createLoggedBundle();
  bundle.write("other/run_3.jsonl", forgeExport(forgeReceipts(1, "other")));
  const writeExports = (note) => {
    bundle.writeExport("run_1.jsonl", 2, note);
    bundle.writeExport("evidence/run_2.jsonl", 3, note);
  };
  writeExports("original");
  for (const root of ["other", "evidence"]) await appendFrom(bundle, root);
  await bundle.cosign();
  bundle.writeExport("copy.jsonl", 3, "original");
  writeExports("rewritten");
  equal(await appendFrom(bundle, "evidence/evidence"), undefined);
  bundle.writeExport("evidence/run_2.jsonl", 3, "original");
  equal(await bundle.getExitCode(".", bundle.options), 1);
  for (const name of ["other", "evidence"]) bundle.move(name, `delivery/${name}`);
  equal(await bundle.getExitCode("delivery", bundle.options), 1);
});

Deno.test("unchanged evidence is logged again only from a directory of another name", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("run_1.jsonl", 2);
  await bundle.append();
  for (const [root, entryCount] of [["checkout/evidence", 0], ["february", 1]]) {
    bundle.write(`${root}/run_1.jsonl`, bundle.read("evidence/run_1.jsonl"));
    equal((await appendFrom(bundle, root)).length, entryCount, root);
  }
  deepEqual(await bundle.append(), []);
  await bundle.cosign();
  bundle.write("february/run_1.jsonl", forgeExport(forgeReceipts(2, "rewritten")));
  equal(await bundle.getExitCode(".", bundle.options), 1);
});

Deno.test("a retirement under either name of a location is shown, and accepted from any root", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("kept.jsonl", 2, "kept");
  bundle.writeExport("a/run_1.jsonl", 2);
  for (const root of ["evidence", "evidence/a"]) await appendFrom(bundle, root);
  bundle.remove("evidence/a");
  await bundle.append({ retire: ["a/run_1.jsonl"] });
  await bundle.cosign();
  const [{ hint }] = (await bundle.audit()).results[0].findings;
  const retired = [JSON.parse(hint.slice(hint.indexOf("{")))];
  const options = { ...bundle.options, policy: { schema: "sealcheck.policy/1", retired } };
  for (const root of [".", "evidence"]) equal(await bundle.getExitCode(root, options), 0, root);
});

Deno.test("a renamed delivery is held to the entries of both its roots", async () => {
  using bundle = createLoggedBundle();
  for (const [root, count] of [["evidence", 2], [".", 3]]) {
    bundle.writeExport("run_1.jsonl", count);
    await appendFrom(bundle, root);
  }
  await bundle.cosign();
  bundle.writeExport("copy.jsonl", 3);
  bundle.writeExport("run_1.jsonl", 2);
  bundle.move("evidence", "delivery");
  equal(await bundle.getExitCode("delivery", bundle.options), 1);
});

Deno.test("the parent of a workspace that was logged as its own root may have notes", async () => {
  for (const isIndexed of [true, false]) {
    using bundle = createLoggedBundle();
    bundle.writeNotes("evidence/vault");
    await appendFrom(bundle, "evidence/vault");
    if (!isIndexed) bundle.remove("evidence/vault/.sealcheck");
    bundle.write("evidence/README.md", "Read me.\n");
    deepEqual((await bundle.append()).map(({ path }) => path), ["vault"]);
    await bundle.cosign();
    equal(await bundle.getExitCode("evidence", bundle.options), 0);
  }
});

Deno.test("an entry does not spell out its root", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("run_1.jsonl", 2);
  const [{ root }] = await bundle.append();
  match(root, /^([\da-f]{12}\/)+[\da-f]{12}$/);
  equal(root.slice(-12), sha256("evidence").toHex().slice(0, 12));
});

Deno.test("edited notes without an index fail beside a copy, from another root", async () => {
  using bundle = createLoggedBundle();
  for (const name of ["notes", "copy"]) {
    bundle.writeNotes(`evidence/${name}`);
    if (name === "notes") await bundle.append();
  }
  await bundle.cosign();
  bundle.writeNotes("evidence/notes", { text: "edited", isIndexed: false });
  bundle.remove("evidence/notes/.sealcheck");
  equal(await appendFrom(bundle, "."), undefined);
  equal(await bundle.getExitCode(".", bundle.options), 1);
});

Deno.test("retiring evidence from another root does not admit its rewrite", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("run_1.jsonl", 2);
  await bundle.append();
  await bundle.cosign();
  bundle.writeExport("run_1.jsonl", 2, "rewritten");
  const retire = ["run_1.jsonl"];
  equal(await appendEvidence(bundle.options.log, [bundle.path], { retire }), undefined);
  const policy = {
    schema: "sealcheck.policy/1",
    retired: [{ path: "run_1.jsonl", format: "behalf" }],
  };
  equal(await bundle.getExitCode(".", { ...bundle.options, policy }), 1);
});

Deno.test("sibling roots may each gain a file name that the other has logged", async () => {
  using bundle = createLoggedBundle();
  for (const [root, name] of [["sales", "refunds"], ["support", "tickets"]]) {
    bundle.writeExport(`${root}/${name}.jsonl`, 2, root);
    await appendFrom(bundle, `evidence/${root}`);
  }
  await bundle.cosign();
  bundle.writeExport("sales/tickets.jsonl", 2, "new");
  bundle.move("evidence/support/tickets.jsonl", "evidence/support/2026.jsonl");
  equal(await bundle.getExitCode("evidence", bundle.options), 0);
  bundle.move("evidence/sales/refunds.jsonl", "evidence/sales/2026.jsonl");
  equal((await bundle.append()).length, 3);
});

Deno.test("an append from a wrapper of any name is held to the log", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("run_1.jsonl", 2);
  await bundle.append();
  bundle.writeExport("run_1.jsonl", 2, "rewritten");
  bundle.move("evidence", "delivery");
  equal(await appendFrom(bundle, "."), undefined);
});

Deno.test("a rewrite is exit 2 if its root was renamed between two appends", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("run_1.jsonl", 2);
  const entries = await bundle.append();
  bundle.writeExport("copy.jsonl", 2);
  bundle.writeExport("run_1.jsonl", 2, "rewritten");
  bundle.move("evidence", "renamed");
  const options = forgeAnchorLog(bundle, [...entries, ...await listEntries(bundle, ".")]);
  equal(await bundle.getExitCode("renamed", options), 2);
});

Deno.test("an append must extend what was logged from another root since its own last entry", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("run_1.jsonl", 2);
  await bundle.append();
  bundle.writeExport("run_1.jsonl", 4);
  await appendFrom(bundle, ".");
  bundle.writeExport("run_1.jsonl", 3);
  equal(await bundle.append(), undefined);
});

Deno.test("other evidence may lie in a directory that has the name of a logged root", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("2026/q1/run_1.jsonl", 2, "2026");
  await appendFrom(bundle, "evidence/2026/q1");
  bundle.writeExport("2027/q1/run_1.jsonl", 2, "2027");
  equal((await bundle.append()).length, 2);
  await bundle.cosign();
  equal(await bundle.getExitCode("evidence", bundle.options), 0);
  bundle.remove("evidence/2026");
  deepEqual(
    (await bundle.audit()).results.map(formatOutcome),
    ["tampered missing:-1", "verified"],
  );
  equal((await bundle.audit({ allowAbsent: ["2026"] })).verdict, "verified");
});

Deno.test("each directory is held to the entries that were logged from it", async () => {
  using bundle = createLoggedBundle();
  for (const [name, count] of [["draft", 2], ["final", 3]]) {
    bundle.writeExport(`${name}/run_1.jsonl`, count);
    await appendFrom(bundle, `evidence/${name}`);
  }
  await bundle.cosign();
  deepEqual((await bundle.audit()).results.map(({ extent }) => extent.witnessed), [2, 3]);
  equal(await bundle.getExitCode("evidence", bundle.options), 0);
  bundle.writeExport("draft/run_1.jsonl", 2, "rewritten");
  equal(await bundle.getExitCode("evidence", bundle.options), 1);
  equal(await bundle.append(), undefined);
});

Deno.test("a subdirectory may have the name of its root, and repeat its file names", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("run_1.jsonl", 2, "outer");
  bundle.writeExport("evidence/run_1.jsonl", 2, "inner");
  equal((await bundle.append()).length, 2);
  await bundle.cosign();
  for (const root of [".", "evidence"]) equal(await bundle.getExitCode(root, bundle.options), 0);
  bundle.move("evidence", "delivery");
  equal(await bundle.getExitCode("delivery", bundle.options), 0);
  equal((await appendFrom(bundle, "delivery")).length, 2);
});

Deno.test("growth passes and a rewrite fails, after appends from any roots", async () => {
  const directories = ["evidence", "evidence/a", "evidence/a/b", "evidence/c"];
  const directoryIndex = fc.nat(directories.length - 1);
  const steps = fc.array(fc.tuple(directoryIndex, directoryIndex), { minLength: 1, maxLength: 5 });
  const property = fc.asyncProperty(steps, directoryIndex, async (steps, finalRoot) => {
    using bundle = createLoggedBundle();
    const counts = directories.map(() => 1);
    const write = (index, note, name = `run_${index}.jsonl`) =>
      bundle.write(
        `${directories[index]}/${name}`,
        forgeExport(forgeReceipts(counts[index], `${note} ${index}`)),
      );
    directories.forEach((_, index) => write(index, "original"));
    const entries = [];
    for (const [grown, root] of steps) {
      counts[grown]++;
      write(grown, "original");
      entries.push(...await appendFrom(bundle, directories[root]));
    }
    for (const root of [".", "evidence"]) {
      equal(await bundle.getExitCode(root, forgeAnchorLog(bundle, entries), 0), 0, root);
    }

    const [, rewritten] = steps[0];
    write(rewritten, "original", "copy.jsonl");
    write(rewritten, "rewritten");
    entries.push(...await listEntries(bundle, directories[finalRoot]));
    const options = { ...forgeAnchorLog(bundle, entries), allowAbsent: ["**"] };
    equal(await appendFrom(bundle, directories[rewritten]), undefined);
    for (const root of [".", "evidence", directories[rewritten]]) {
      equal(await bundle.getExitCode(root, options, 0), 1, root);
    }
  });
  await fc.assert(property, getPropertyOptions(10));
});

Deno.test("logged evidence above the named directory is exit 2", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("run_1.jsonl", 2, "outer");
  bundle.writeExport("run_2.jsonl", 2, "other");
  bundle.writeExport("inner/run_1.jsonl", 2);
  await bundle.append();
  await bundle.cosign();
  const { problems, results } = await bundle.verify("evidence/inner", bundle.options);
  deepEqual(results.map(formatOutcome), ["verified"]);
  match(problems[0].message, /"run_1.jsonl" is not among the paths given/);
  const options = { ...bundle.options, allowAbsent: ["**"] };
  const { verdict, notices } = await bundle.verify("evidence/inner", options);
  equal(verdict, "verified");
  match(notices[0], /^2 pins absent, .*"run_1.jsonl", "run_2.jsonl"$/);
});

Deno.test("growth is logged from each of two directories that mirror each other", async () => {
  using bundle = createLoggedBundle();
  for (const count of [2, 4]) {
    for (const name of ["staging", "live"]) bundle.writeExport(`${name}/run_1.jsonl`, count);
    for (const name of ["staging", "live"]) {
      equal((await appendFrom(bundle, `evidence/${name}`)).length, 1);
    }
  }
  await bundle.cosign();
  bundle.writeExport("live/run_1.jsonl", 2);
  equal(await bundle.getExitCode("evidence", bundle.options), 1);
});

Deno.test("a rewrite in a subdirectory fails although several relocations fit", async () => {
  const cases = [
    { names: ["run_1.jsonl", "runs/r1/run_1.jsonl"], root: "runs" },
    { names: ["a/run_1.jsonl", "b/a/run_1.jsonl"], root: "b/a" },
    { names: ["r1/run_1.jsonl", "r2/run_1.jsonl"], root: "latest", linkTarget: "r2" },
  ];
  for (const { names, root, linkTarget } of cases) {
    using bundle = createLoggedBundle();
    for (const name of names) bundle.writeExport(name, 2, name);
    if (linkTarget) Deno.symlinkSync(linkTarget, bundle.join(`evidence/${root}`));
    const paths = Array.from(
      Deno.readDirSync(bundle.join("evidence")),
      ({ name }) => `evidence/${name}`,
    );
    await appendEvidence(bundle.options.log, paths.map((path) => bundle.join(path)));
    await bundle.cosign();
    const pinned = await bundle.pin(paths);
    for (const [note, expected] of [[names[1], 0], ["rewritten", 1]]) {
      bundle.writeExport(names[1], 2, note);
      for (const options of [pinned, bundle.options]) {
        const optional = { ...options, allowAbsent: ["**"] };
        equal(await bundle.getExitCode(`evidence/${root}`, optional), expected, root);
      }
    }
  }
});

Deno.test("an append from another root is held to the entries of the first", async () => {
  for (const [first, second] of [["evidence", "."], [".", "evidence"]]) {
    using bundle = createLoggedBundle();
    bundle.writeExport("run_1.jsonl", 2);
    await appendFrom(bundle, first);
    bundle.writeExport("run_1.jsonl", 3, "rewritten");
    equal(await appendFrom(bundle, second), undefined, second);
    bundle.writeExport("run_1.jsonl", 3);
    equal((await appendFrom(bundle, second)).length, 1, second);
  }
});

Deno.test("new evidence may share the file name of evidence that is present or retired", async () => {
  using bundle = createLoggedBundle();
  const appendPaths = async (options) => (await bundle.append(options)).map(({ path }) => path);
  bundle.writeExport("run_1.jsonl", 2);
  await bundle.append();
  bundle.writeExport("a/run_1.jsonl", 2, "a");
  deepEqual(await appendPaths({ exclude: ["run_1.jsonl"] }), ["a/run_1.jsonl"]);
  bundle.remove("evidence/run_1.jsonl");
  bundle.writeExport("b/run_1.jsonl", 2, "b");
  deepEqual(await appendPaths({ retire: ["run_1.jsonl"] }), ["b/run_1.jsonl", "run_1.jsonl"]);
  bundle.writeExport("c/run_1.jsonl", 2, "c");
  deepEqual(await appendPaths(), ["c/run_1.jsonl"]);
});

Deno.test("new evidence may share the file name of evidence that was archived", async () => {
  for (const [keptNames, newNames] of [[["kept.jsonl"], ["a"]], [[], ["a", "b"]]]) {
    using bundle = createLoggedBundle();
    for (const name of ["run_1.jsonl", ...keptNames]) bundle.writeExport(name, 2, name);
    await bundle.append();
    bundle.remove("evidence/run_1.jsonl");
    for (const name of newNames) bundle.writeExport(`${name}/run_1.jsonl`, 2, name);
    equal((await bundle.append())?.length, newNames.length);
  }
});

Deno.test("a rewrite below a wrapper is told from new evidence of the same file name", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("run_1.jsonl", 2);
  bundle.writeExport("run_2.jsonl", 2, "kept");
  await bundle.append();
  bundle.writeExport("run_1.jsonl", 2, "rewritten");
  bundle.writeExport("later/run_1.jsonl", 2, "new");
  equal(await appendFrom(bundle, "."), undefined);
});
