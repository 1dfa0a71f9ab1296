import { deepEqual, equal, match } from "../testing/assert.ts";
import { createBundle } from "../testing/bundle.ts";
import { canRun, run, sealcheck } from "../testing/cli.ts";
import {
  createSteps,
  deriveKey,
  forgeExport,
  forgeTrace,
  forgeView,
  sha256Hex,
  splitLines,
} from "../testing/forge.ts";

/** One receipt a day from July 1, of which every third is of high risk. */
function createReceipts(count, prefix = "r") {
  return Array.from({ length: count }, (_, index) =>
    JSON.stringify({
      receipt_id: `${prefix}${index}`,
      captured_at: new Date(Date.UTC(2026, 6, 1 + index, 23, 59, 59)).toISOString(),
      risk_class: index % 3 === 0 ? "high" : "low",
      actor: { labels: { client_name: "dispatch" } },
      operation: { target: '=HYPERLINK("x"), ünï', "retry.count": index },
    }));
}

function defineTest(name, body, options = {}) {
  Deno.test(name, options, async () => {
    using bundle = createBundle();
    bundle.write("evidence/run_1.jsonl", forgeExport(createReceipts(10)));
    await body(bundle, (...args) => sealcheck(args, { cwd: bundle.path }));
  });
}

const parseLines = ({ stdout }) => stdout.trimEnd().split("\n").map((line) => JSON.parse(line));
const listIds = (output) => parseLines(output).map(({ receipt_id }) => receipt_id);

defineTest(
  "behalf show selects by time and field across files, and names the actor",
  async (bundle, invoke) => {
    bundle.write("evidence/more/run_2.jsonl", forgeExport(createReceipts(5, "s")));
    const period = ["--since", "2026-07-04", "--until", "2026-07-07"];
    const selected = await invoke(
      "behalf",
      "show",
      "evidence",
      ...period,
      "--where",
      "risk_class=high",
      "--json",
    );
    deepEqual(listIds(selected), ["s3", "r3", "r6"]);
    match(selected.stderr, /3 of 15 receipts selected/);
    const text = await invoke(
      "behalf",
      "show",
      "evidence",
      "--where",
      "operation.retry.count=9.0",
      "--where",
      "typo=",
    );
    match(text.stdout, /^── evidence\/run_1.jsonl\n9 .* r9 .* dispatch\n$/);
    match(text.stderr, /no receipt has the field "typo"/);
  },
);

defineTest("a sample is the records with the lowest seeded hashes", async (bundle, invoke) => {
  const leaves = splitLines(bundle.read("evidence/run_1.jsonl")).slice(1, -1).map((line) =>
    JSON.parse(line)
  );
  for (const seed of ["Q3", "Q4"]) {
    const getRank = ({ leaf_hash }) => sha256Hex(`${seed}\n${leaf_hash}`);
    const limit = leaves.map(getRank).sort()[3];
    deepEqual(
      listIds(
        await invoke("behalf", "show", "evidence", "--sample", "3", "--seed", seed, "--json"),
      ),
      leaves.filter((leaf) => getRank(leaf) < limit).map(({ payload }) => payload.receipt_id),
    );
  }
});

defineTest("CSV has a header row, and its cells stay text", async (bundle, invoke) => {
  bundle.write(
    "run_2.jsonl",
    forgeExport([createReceipts(1)[0].replace("{", '{"n":12345678901234567891,')]),
  );
  const { bytes } = await invoke(
    "behalf",
    "show",
    "run_2.jsonl",
    "--csv",
    "--fields",
    "index, n, operation.target, absent",
  );
  const program =
    "import csv, json; print(json.dumps(list(csv.reader(open(0, encoding='utf-8-sig')))))";
  deepEqual(JSON.parse((await run("python3", ["-c", program], { stdin: bytes })).stdout), [
    ["index", "n", "operation.target", "absent"],
    ["0", "12345678901234567891", `'=HYPERLINK("x"), ünï`, ""],
  ]);
}, { ignore: !canRun("python3", "--version") });

defineTest(
  "of a tampered export, the receipts whose signature holds are listed and marked",
  async (bundle, invoke) => {
    const keyAt = (index) => deriveKey(index === 3 ? "b" : "a");
    bundle.write(
      "run_2.jsonl",
      forgeExport(createReceipts(5), { keyAt }).replace("r1", "x1").replace("r4", "x4"),
    );
    const text = await invoke("behalf", "show", "run_2.jsonl");
    deepEqual([
      text.code,
      text.stdout.match(/^⚠ \[signature only\] +\d/gm).map((row) => row.at(-1)),
    ], [1, ["0", "2", "3"]]);
    match(
      text.stderr,
      /unverifiable\.\n.*also fail their own hash or signature: 4\n.*not proven: 2-3\n/,
    );
    const json = await invoke(
      "behalf",
      "show",
      "run_2.jsonl",
      "--json",
      "--key",
      deriveKey("a").jkt,
    );
    deepEqual(
      parseLines(json).map(({ unverified, record }) => `${unverified} ${record.receipt_id}`),
      ["signature only r0", "signature only r2"],
    );
    match(
      (await invoke("behalf", "show", "run_2.jsonl", "--csv", "--fields", "receipt_id")).stdout,
      /^receipt_id,status\r\nr0,signature only/,
    );
  },
);

defineTest(
  "of an export that was rewritten since its pin, nothing is listed",
  async (bundle, invoke) => {
    bundle.write("policy.jsonc", (await bundle.pin("evidence")).policy);
    bundle.write("evidence/run_1.jsonl", forgeExport(createReceipts(10, "x")));
    const { code, stdout } = await invoke("behalf", "show", "evidence", "--policy", "policy.jsonc");
    deepEqual([code, stdout], [1, ""]);
  },
);

defineTest(
  "trace show lists a run once, and a changed run up to its break",
  async (bundle, invoke) => {
    const trace = forgeTrace(createSteps(3));
    bundle.write("evidence/trace.jsonl", trace);
    const store = { write: (name, content) => bundle.write(`evidence/${name}`, content) };
    bundle.write("evidence/compact.jsonl", forgeView(store, trace, 2));
    const listed = await invoke(
      "trace",
      "show",
      "evidence",
      "--where",
      "data.step=1",
      "--fields",
      "seq,@summary",
      "--json",
    );
    deepEqual(parseLines(listed), [{ seq: 2, summary: 'note="" step=1' }]);
    bundle.write("trace.jsonl", trace.replace('"step":2', '"step":9'));
    const { code, stdout } = await invoke("trace", "show", "trace.jsonl");
    equal(code, 1);
    match(stdout, /^(⚠ \[before the break\] .*\n){2}$/);
  },
);

defineTest(
  "a receipt that several exports hold is sampled once, from a verified one",
  async (bundle, invoke) => {
    const runSample = () =>
      invoke("behalf", "show", "evidence", "--sample", "4", "--seed", "Q3", "--json");
    const expected = listIds(await runSample());
    bundle.write("evidence/run_2.jsonl", forgeExport(createReceipts(8)));
    bundle.write("evidence/run_0.jsonl", forgeExport(createReceipts(10)).replace("r9", "x9"));
    const output = await runSample();
    deepEqual(listIds(output), expected);
    match(output.stderr, /run_0.jsonl" and "evidence\/run_2.jsonl" overlap/);
  },
);

defineTest(
  "--where compares amounts by value, and mistyped options are reported",
  async (bundle, invoke) => {
    const receipts = ["100.00", "100", 100, "10.0", "0100"].map((amount, index) =>
      JSON.stringify({ receipt_id: `r${index}`, amount })
    );
    bundle.write("run_2.jsonl", forgeExport(receipts));
    const [amounts, mistyped, inequality] = await Promise.all([
      ["run_2.jsonl", "--where", "amount=100.0", "--json"],
      ["evidence", "--where", "risk_class=High", "--fields", "receipt_id,amout"],
      ["evidence", "--where", "risk_class!=high"],
    ].map((args) => invoke("behalf", "show", ...args)));
    deepEqual(listIds(amounts), ["r0", "r1", "r2"]);
    deepEqual(mistyped.stderr.match(/no receipt has .*/g), [
      'no receipt has the field "amout" to print',
      'no receipt has "High" in "risk_class"; its values include "high", "low"',
    ]);
    deepEqual([inequality.code, inequality.stdout], [2, ""]);
  },
);
