import { createHash } from "node:crypto";
import { relative } from "node:path";
import { gzipSync } from "node:zlib";
import { verify } from "../../mod.ts";
import { HAS_ARCHIVERS, runPython, runShell, SEVEN_ZIP } from "../../testing/archives.ts";
import { deepEqual, equal, match, ok } from "../../testing/assert.ts";
import { APPLE_DOUBLE, createBundle } from "../../testing/bundle.ts";
import { testdata } from "../../testing/files.ts";
import {
  createSteps,
  forgeBlob,
  forgeExport,
  forgeProof,
  forgeReceipts,
  forgeTrace,
} from "../../testing/forge.ts";
import { commitAll, git, initRepository } from "../../testing/git.ts";
import { assertSameOnWorkers } from "../../testing/workers.ts";
import { generateHtml } from "../render/html.ts";
import { run } from "./run.ts";

const EXPORT = forgeExport(forgeReceipts(2));
const REWRITTEN_EXPORT = forgeExport(forgeReceipts(2, "rewritten"));

/** Each test starts with an export, an SDN log and a workspace in `evidence`. */
function test(name, body) {
  Deno.test(name, { ignore: !HAS_ARCHIVERS }, async () => {
    using bundle = createBundle();
    bundle.write("evidence/run_1.jsonl", EXPORT);
    bundle.copy(testdata("sdn/ok-basic"), "evidence/log");
    bundle.write(`evidence/memory/Zoë/日本${"n".repeat(100)}.md`, "A long name.\n");
    bundle.writeNotes("evidence/memory");
    await body(bundle, (script) => runShell(bundle.path, script));
  });
}

const listAnchors = ({ results }) =>
  results.map(({ format, verdict, anchor }) => ({ format, verdict, anchor }));

test("what common programs write gives the directory's anchors", async (bundle, shell) => {
  const expected = listAnchors(await bundle.verify("evidence"));
  bundle.write("__MACOSX/evidence/._run_1.jsonl", APPLE_DOUBLE);
  await shell(`mkdir out
    zip -qr out/finder.zip evidence __MACOSX
    zip -qr0 out/stored.zip evidence
    zip -qr -fz out/zip64.zip evidence
    zip -qr - evidence | cat > out/streamed.zip
    ${SEVEN_ZIP} a out/7-zip.zip evidence
    ${SEVEN_ZIP} a out/7-zip.tar evidence
    tar -czf out/gnu.tgz evidence
    tar -cJf out/pax.tar.xz --format=pax -C evidence .
    zip -qj out/nested.zip out/gnu.tgz
    cp -r evidence repository
    rm repository/memory/.sealcheck/.gitignore`);
  commitAll(initRepository(bundle.join("repository")));
  for (const name of ["git.zip", "git.tar.gz"]) {
    git(bundle.join("repository"), "archive", "--prefix=v1/", "-o", `../out/${name}`, "HEAD");
  }
  await runPython(
    bundle.path,
    `
import pathlib
files = [path for path in pathlib.Path("evidence").rglob("*") if path.is_file()]
write("out/powershell.zip", make_zip(*((str(path).replace("/", "\\\\"), read(path)) for path in files)))`,
  );
  for (const { name } of Deno.readDirSync(bundle.join("out"))) {
    const verification = await bundle.verify(`out/${name}`);
    deepEqual([listAnchors(verification), verification.unclaimed], [expected, []], name);
  }
});

test("a pin of an archive holds for the directory, and the reverse", async (bundle, shell) => {
  const pack = () =>
    shell(`rm -rf *.zip inbox; mkdir inbox; zip -qr wrapped.zip evidence
      (cd evidence; zip -qr ../flat.zip .); tar -czf inbox/q3.tgz evidence`);
  await pack();
  const names = ["evidence", "wrapped.zip", "flat.zip", "inbox"];
  const policies = [];
  for (const name of names) policies.push(await bundle.pin(name));
  const getExitCodes = async () => {
    const codes = new Set();
    for (const policy of policies) {
      for (const name of names) codes.add(await bundle.getExitCode(name, policy, 0));
    }
    return [...codes];
  };
  deepEqual(await getExitCodes(), [0]);
  equal(await bundle.getExitCode("wrapped.zip", policies[0], 2), 0);
  bundle.write("evidence/run_1.jsonl", REWRITTEN_EXPORT);
  await pack();
  deepEqual(await getExitCodes(), [1]);
});

test(
  "a compressed file meets the pin and the attestation of its content",
  async (bundle, shell) => {
    const pinned = await bundle.pin("evidence");
    await bundle.writeAttestation("attestation.json", "evidence");
    bundle.remove("evidence/run_1.jsonl");
    for (const [content, expected] of [[EXPORT, 0], [REWRITTEN_EXPORT, 1]]) {
      bundle.write("evidence/run_1.jsonl.gz", gzipSync(content));
      equal(await bundle.getExitCode("evidence", pinned), expected);
      equal(await bundle.getExitCode(["attestation.json", "evidence"]), expected);
    }
    await shell("gunzip -k evidence/run_1.jsonl.gz");
    equal(await bundle.getExitCode("evidence", await bundle.pin("evidence")), 0);
  },
);

test("a compressed trace finds the blobs beside it", async (bundle) => {
  const blob = forgeBlob(bundle, '"large"', "store");
  const trace = forgeTrace([["step", { text: blob }]]);
  bundle.write("store/runs/a/trace.jsonl.gz", gzipSync(trace));
  const { verdict, unclaimed } = await bundle.verify("store");
  deepEqual([verdict, unclaimed], ["verified", []]);
});

test("an archive stays a plain file to the evidence around it", async (bundle, shell) => {
  const expected = listAnchors(await bundle.verify("evidence"));
  await shell("cd evidence/memory; zip -q attachment.zip inbox.md; gzip -k inbox.md");
  const verification = await bundle.verify("evidence");
  deepEqual(listAnchors(verification), expected);
  deepEqual(verification.unclaimed.map((path) => relative(bundle.join("evidence"), path)), [
    "memory/attachment.zip",
    "memory/inbox.md.gz",
  ]);

  await shell("mkdir stamped; zip -qj stamped/a.zip evidence/run_1.jsonl");
  bundle.write("stamped/a.zip.ots", forgeProof(Deno.readFileSync(bundle.join("stamped/a.zip")), 1));
  const [inner, proof] = (await bundle.verify("stamped")).results.toSorted((a, b) =>
    a.format < b.format ? -1 : 1
  );
  equal(inner.verdict, "verified");
  equal(proof.checks.find(({ id }) => id === "file").status, "pass");
});

test("nothing outside an archive is read", async (bundle, shell) => {
  const blob = forgeBlob(bundle, '"large"', "store");
  bundle.write("store/runs/a/trace.jsonl", forgeTrace([["step", { text: blob }]]));
  equal(await bundle.getExitCode("store"), 0);
  await shell(`cd store; zip -qr without-blobs.zip runs
    mkdir ../linked; cp -r runs ../linked; cd ../linked
    ln -s ../blobs blobs; zip -qry ../store/relative.zip .
    ln -sfn "$PWD/../store/blobs" blobs; tar -cf ../store/absolute.tar .`);
  for (const name of ["without-blobs.zip", "relative.zip", "absolute.tar"]) {
    ok(await bundle.getExitCode(`store/${name}`) !== 0, name);
  }
});

test("exclusions and reports reach into an archive", async (bundle, shell) => {
  await bundle.writeReport("report.json", "evidence/memory");
  bundle.write("evidence/old/run_0.jsonl", EXPORT.replace("r1", "r2"));
  await shell("mkdir inbox; zip -qr inbox/a.zip evidence");
  equal(await bundle.getExitCode("inbox"), 1);
  equal(await bundle.getExitCode("inbox", { exclude: ["a.zip/evidence/old"] }), 0);

  bundle.writeNotes("memory", { text: "Edited." });
  await shell("mkdir sent; cp report.json sent; cd memory; zip -qr ../sent/memory.zip .");
  equal(await bundle.getExitCode("sent/memory.zip"), 0);
  equal(await bundle.getExitCode("sent"), 1);
});

test("a report gives the archive's own SHA-256", async (bundle, shell) => {
  await shell("mkdir inbox; zip -qr inbox/a.zip evidence; echo text | gzip > inbox/other.gz");
  const path = bundle.join("inbox/a.zip");
  const sha256 = createHash("sha256").update(Deno.readFileSync(path)).digest("hex");
  const verification = await bundle.verify("inbox", { hashFiles: true });
  deepEqual(verification.archives, [{ path, sha256 }]);
  match(
    [...generateHtml(verification, { args: [], now: new Date() })].join(""),
    new RegExp(sha256),
  );
  equal(await bundle.getExitCode("inbox", { hashFiles: true }), 0);

  await bundle.writeAttestation("attestation.json", "inbox/a.zip");
  const { subject } = JSON.parse(atob(JSON.parse(bundle.read("attestation.json")).payload));
  deepEqual(subject.at(-1), { name: path, digest: { sha256 } });
  equal(await bundle.getExitCode(["attestation.json", "inbox/a.zip"]), 0);
  bundle.write("evidence/run_1.jsonl", REWRITTEN_EXPORT);
  equal(await bundle.getExitCode(["attestation.json", "evidence"]), 1);
});

test("an archive can be given as bytes", async (bundle, shell) => {
  await shell("zip -qr a.zip evidence");
  const verification = await verify(Deno.readFileSync(bundle.join("a.zip")), { name: "a.zip" });
  deepEqual(listAnchors(verification), listAnchors(await bundle.verify("evidence")));
  equal(verification.results[0].path, "a.zip/evidence/log");
});

test("workers read large and small files in archives", async (bundle, shell) => {
  bundle.write("logs/large.jsonl", forgeTrace(createSteps(800, "x".repeat(3000))));
  for (let index = 0; index < 3; index++) bundle.write(`logs/${index}.jsonl`, EXPORT);
  await shell("mkdir out; zip -qr out/a.zip logs; tar -czf out/b.tgz logs; cp logs/0.jsonl out");
  const { verification } = await assertSameOnWorkers(
    ["trace/segment", "verify/targets"],
    async (options) => ({
      verification: (await run(bundle.join("out"), { ...options, blockBytes: 65_536 }))
        .verification,
    }),
  );
  deepEqual([verification.verdict, verification.results.length], ["verified", 9]);
});
