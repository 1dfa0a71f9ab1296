import { Buffer } from "node:buffer";
import { generateKeyPairSync } from "node:crypto";
import { gzipSync } from "node:zlib";
import { parse } from "jsonc-parser";
import { deepEqual, doesNotMatch, equal, match } from "../../../testing/assert.ts";
import { createBundle } from "../../../testing/bundle.ts";
import { testdata } from "../../../testing/files.ts";
import {
  createSteps,
  deriveKey,
  forgeChain,
  forgeExport,
  forgeReceipts,
  forgeTrace,
  forgeView,
} from "../../../testing/forge.ts";
import { formatOutcome, toBytes } from "../../../testing/results.ts";
import { generateHtml } from "../../render/html.ts";
import { formatVerification } from "../../render/summary.ts";

const EXPORT = forgeExport(forgeReceipts(3));
const REWRITTEN_EXPORT = forgeExport(forgeReceipts(3, "rewritten"));

const toUtf16 = (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le");
const parsePolicy = ({ policy }) => parse(new TextDecoder().decode(policy));
const formatRun = async (...args) =>
  formatVerification(await args[0].verify(...args.slice(1))).join("\n");

/** Each test starts with an export and a log in `first`, and the options that pin them. */
function test(name, body) {
  Deno.test(name, async () => {
    using bundle = createBundle();
    bundle.write("first/run_1.jsonl", EXPORT);
    bundle.write("first/log/corpus_chain.jsonl", forgeChain(3));
    await body(bundle, await bundle.pin("first"));
  });
}

test("pins and exclusions follow the evidence into a wrapper directory", async (bundle) => {
  bundle.write("first/debug.jsonl", "?");
  const pinned = await bundle.pin("first", { exclude: ["debug.jsonl"] });
  bundle.move("first", "second/Q2 evidence");
  equal(await bundle.getExitCode("second", pinned), 0);
  match(
    await formatRun(bundle, "second", pinned),
    /moved below "Q2 evidence"[^]*checkpoint_witnessed/,
  );
  const advanced = await bundle.pin("second", pinned);
  deepEqual(parsePolicy(advanced).exclude, ["Q2 evidence/debug.jsonl"]);
  equal(await bundle.getExitCode("second", advanced), 0);
  bundle.write("second/Q2 evidence/run_1.jsonl", REWRITTEN_EXPORT);
  deepEqual((await bundle.verify("second", pinned)).results.map(formatOutcome), [
    "verified",
    "tampered fork:2",
  ]);
});

test(
  "a pin follows a rename, but evidence at its path is always held to it",
  async (bundle, pinned) => {
    bundle.remove("first/run_1.jsonl");
    bundle.write("first/run_1 (1).jsonl", forgeExport(forgeReceipts(5)));
    bundle.move("first/log", "first/2026/sanctions");
    equal(await bundle.getExitCode("first", pinned), 0);
    const text = await formatRun(bundle, "first", pinned);
    match(text, /held to the pin of "run_1.jsonl"/);
    match(text, /beyond their anchors, and not covered by them: 2 receipts/);
    doesNotMatch(text, /local_only/);
    bundle.write("first/run_1.jsonl", REWRITTEN_EXPORT);
    equal(await bundle.getExitCode("first", pinned), 1);
  },
);

test("the anchor decides between namesakes in two new directories", async (bundle, pinned) => {
  bundle.move("first", "all/q2");
  bundle.write("all/q1/run_1.jsonl", REWRITTEN_EXPORT);
  equal(await bundle.getExitCode("all", pinned), 0);
});

test("one file does not meet two pins, and the longer pin chooses first", async (bundle) => {
  bundle.write("first/run_2.jsonl", forgeExport(forgeReceipts(5)));
  const pinned = await bundle.pin("first");
  for (const name of ["run_1", "run_2"]) bundle.remove(`first/${name}.jsonl`);
  bundle.write("first/a.jsonl", forgeExport(forgeReceipts(6)));
  equal(await bundle.getExitCode("first", pinned), 1);
  bundle.write("first/b.jsonl", forgeExport(forgeReceipts(4)));
  equal(await bundle.getExitCode("first", pinned), 0);
});

test("a pin's requirements bind a renamed file and a compact view", async (bundle) => {
  const trace = forgeTrace(createSteps(4));
  bundle.write("store/trace.jsonl", trace);
  const store = { write: (name, content) => bundle.write(`store/${name}`, content) };
  bundle.write("store/compact.jsonl", forgeView(store, trace, 2));
  const policy = parsePolicy(await bundle.pin("store"));
  policy.evidence.find(({ path }) => path === "trace.jsonl").require = { max_age: "1h" };
  const listOutcomes = async () =>
    (await bundle.verify("store", { policy })).results.map(formatOutcome);
  bundle.move("store/trace.jsonl", "store/renamed.jsonl");
  deepEqual(await listOutcomes(), ["tampered stale:-1", "verified"]);
  bundle.remove("store/renamed.jsonl");
  deepEqual(await listOutcomes(), ["tampered stale:-1"]);
});

test("a policy that names no signer admits no new signed evidence", async (bundle) => {
  bundle.remove("first/run_1.jsonl");
  const pinned = await bundle.pin("first");
  bundle.write("first/run_1.jsonl", EXPORT);
  equal(await bundle.getExitCode("first", pinned), 1);
  equal(await bundle.getExitCode("first", { ...pinned, keys: [deriveKey("a").jwk] }), 0);
  const policy = { schema: "sealcheck.policy/1", exclude: ["debug.jsonl"] };
  equal(await bundle.getExitCode("first", { policy }), 0);
});

test("a lone file that is held to another file's pin is told so", async (bundle) => {
  const pinned = await bundle.pin("first/run_1.jsonl");
  bundle.write("run_2.jsonl", REWRITTEN_EXPORT);
  const [{ findings }] = (await bundle.verify("run_2.jsonl", pinned)).results;
  match(findings[0].message, /the pin is of "run_1.jsonl"/);
});

test(
  "transport of pinned evidence is never exit 1, and deletion is against the policy",
  async (bundle, pinned) => {
    const changes = {
      "run_1.jsonl": [[`\ufeff${EXPORT}`, 2], [toUtf16(EXPORT), 2], [gzipSync(EXPORT), 0]],
      "run_1.jsonl.gz": [[gzipSync(EXPORT), 0], [gzipSync(EXPORT).subarray(0, -1), 2]],
    };
    for (const [name, contents] of Object.entries(changes)) {
      for (const [content, expected] of contents) {
        bundle.write(`first/${name}`, content);
        equal(await bundle.getExitCode("first", pinned), expected);
      }
      bundle.remove(`first/${name}`);
    }
    const verification = await bundle.verify("first", pinned);
    for (
      const output of [
        formatVerification(verification).join("\n"),
        [...generateHtml(verification, { args: [], now: new Date() })].join(""),
      ]
    ) {
      match(output, /✖ AGAINST THE POLICY/);
      doesNotMatch(output, /✖ tampered|1 tampered/i);
    }
  },
);

test("an exclusion never hides pinned evidence, even after a move", async (bundle) => {
  bundle.writeNotes("first/memory", { isIndexed: false });
  bundle.move("first/run_1.jsonl", "first/memory/run_1.jsonl");
  const options = { ...await bundle.pin("first"), exclude: ["memory", "old"] };
  bundle.writeNotes("first/memory");
  bundle.move("first/log", "first/old/log");
  const { verdict, trust_root, results } = await bundle.verify("first", options);
  deepEqual([verdict, trust_root, results.length], ["verified", "checkpoint_witnessed", 2]);
  bundle.write("first/memory/run_1.jsonl", REWRITTEN_EXPORT);
  equal(await bundle.getExitCode("first", options), 1);
});

test("an intact copy does not excuse edited notes at the pinned path", async (bundle) => {
  bundle.writeNotes("first/memory");
  const [ofParent, ofWorkspace] = [await bundle.pin("first"), await bundle.pin("first/memory")];
  bundle.move("first/memory", "first/backup");
  bundle.writeNotes("first/memory", { text: "edited", isIndexed: false });
  equal(await bundle.getExitCode("first", ofParent), 1);
  bundle.move("first/backup", "first/memory/backup");
  equal(await bundle.getExitCode("first/memory", ofWorkspace), 2);
});

test("policies, keys and headers are read as people save them", async (bundle, pinned) => {
  const policy = bundle.write("policy.jsonc", toUtf16(new TextDecoder().decode(pinned.policy)));
  equal((await bundle.verify("first", { policy })).trust_root, "checkpoint_witnessed");

  const { publicKey } = generateKeyPairSync("ed25519");
  const pem = publicKey.export({ type: "spki", format: "pem" });
  for (const key of [toBytes(`\n${pem.replace(/^|$/gm, "  ")}\n\n`), toUtf16(pem)]) {
    equal(
      await bundle.getExitCode("first", { keys: [key, toUtf16(`${deriveKey("a").jkt} \n`)] }),
      0,
    );
  }

  bundle.copy(testdata("ots"));
  const headers = toUtf16(`\n${bundle.read("ots/headers.txt").replaceAll("\n", " \n\n")}`);
  equal((await bundle.verify("ots", { headers })).trust_root, "remote_witnessed");
});

test("max_age reads a trace's time in every common form", async (bundle) => {
  const now = new Date();
  const [iso, milliseconds] = [now.toISOString(), now.getTime()];
  const times = [
    ...[1e-3, 1, 1e3].map((scale) => Math.round(milliseconds * scale)),
    `${milliseconds}000000`,
    iso.slice(0, -1),
    iso.replace("T", " ").replace("Z", "+0000"),
    iso.replace(/[-:]|\.\d+/g, ""),
    now.toUTCString(),
    `${now}`,
  ];
  const policy = { schema: "sealcheck.policy/1", require: { max_age: "1h" } };
  for (
    const [ts, expected] of [...times.map((ts) => [ts, 0]), [milliseconds - 2 * 3600e3, 1], [
      "soon",
      1,
    ]]
  ) {
    bundle.write("trace.jsonl", forgeTrace(createSteps(1), { ts }));
    equal(await bundle.getExitCode("trace.jsonl", { policy }, 0), expected, `${ts}`);
  }
});

test("an intact copy does not excuse replaced evidence below a wrapper", async (bundle, pinned) => {
  bundle.move("first", "all/wrapper");
  bundle.write("all/old/run_1.jsonl", EXPORT);
  bundle.write("all/wrapper/run_1.jsonl", REWRITTEN_EXPORT);
  equal(await bundle.getExitCode("all", pinned), 1);
});

test("a pinned clone is found among other notes, behind an exclusion, and not accused behind a link", async (bundle) => {
  bundle.writeNotes("notes/memory");
  const [ofParent, ofWorkspace] = [await bundle.pin("notes"), await bundle.pin("notes/memory")];
  bundle.remove("notes/memory/.sealcheck");
  equal(await bundle.getExitCode("notes", { ...ofParent, exclude: ["**/*.md"] }), 0);
  bundle.write("notes/cover.md", "A cover note.\n");
  equal(await bundle.getExitCode("notes", ofWorkspace), 2);
  bundle.move("notes", "all/export");
  equal(await bundle.getExitCode("all", ofParent), 0);
  Deno.mkdirSync(bundle.join("linked"));
  Deno.symlinkSync(bundle.join("all/export/memory"), bundle.join("linked/memory"), { type: "dir" });
  equal(await bundle.getExitCode("linked", ofParent), 2);
});

test("edited notes at a pinned path are held to the pin, also inside another workspace", async (bundle) => {
  bundle.writeNotes("all/data/memory");
  const pinned = await bundle.pin("all");
  bundle.move("all/data/memory", "all/old");
  bundle.writeNotes("all/data/memory", { text: "edited", isIndexed: false });
  bundle.writeNotes("all/data");
  equal(await bundle.getExitCode("all", pinned), 1);
});

test("a named subdirectory is not held to the root's pin of the same file name", async (bundle) => {
  bundle.write("first/2026/run_1.jsonl", REWRITTEN_EXPORT);
  const pinned = await bundle.pin("first");
  equal(await bundle.getExitCode("first/2026", pinned), 2);
  const partial = { ...pinned, allowAbsent: ["run_1.jsonl", "log"] };
  equal(await bundle.getExitCode("first/2026", partial), 0);
  bundle.write("first/2026/run_1.jsonl", EXPORT);
  equal(await bundle.getExitCode("first/2026", partial), 1);
});
