import { HAS_ARCHIVERS, runShell } from "../../testing/archives.ts";
import { deepEqual, ok } from "../../testing/assert.ts";
import { createTempDirectory, HAS_SHARED, shared } from "../../testing/files.ts";
import { stageVectors } from "../../testing/vectors.ts";
import { relative } from "node:path";
import { exitCode } from "../result/result.ts";
import { verify } from "./verify.ts";

/** The advice differs, since notes in an archive must be extracted before they can be indexed. */
function removeSetupAdvice({ problems, ...verification }) {
  return {
    ...verification,
    problems: problems.map((problem) => (
      { ...problem, message: problem.message.replace(/; .*`sealcheck workspace reindex .*/, "") }
    )),
  };
}

Deno.test({
  name: "the conformance vectors give the same results from a zip and a tar.gz as from disk",
  ignore: !HAS_ARCHIVERS,
  async fn() {
    using directory = createTempDirectory();
    const vectors = await stageVectors(directory);
    for (const vector of vectors) vector.expected = await verify(vector.path);
    // Each archive replaces its directory under the same name, so that even the paths are equal.
    await runShell(
      directory.path,
      `for name in *; do
        (cd $name; zip -qry1 ../$name.zip . || [ $? = 12 ]; tar -cI "gzip -1" -f ../$name.tgz .)
        rm -rf $name
      done`,
    );
    for (const { path, exitCodes, expected } of vectors) {
      const archive = directory.join(relative(directory.path, path).split("/")[0]);
      for (const extension of ["zip", "tgz"]) {
        Deno.renameSync(`${archive}.${extension}`, archive);
        const verification = await verify(path);
        deepEqual(
          removeSetupAdvice(verification),
          removeSetupAdvice(expected),
          `${extension}: ${path}`,
        );
        ok(exitCodes.includes(exitCode(verification.verdict)), path);
      }
    }
  },
});

Deno.test({
  name: "the transparency log vectors give the same results from a zip and a tar.gz as from disk",
  ignore: !HAS_ARCHIVERS || !HAS_SHARED,
  async fn() {
    using directory = createTempDirectory();
    const root = directory.join("tlog");
    directory.copy(shared("vectors", "tlog"), "tlog");
    const options = { logKey: Deno.readTextFileSync(`${root}/logs/tessera.vkey`).trim() };
    const expected = await verify(root, options);
    ok(expected.results.some(({ format, verdict }) => format === "tlog" && verdict === "verified"));
    await runShell(root, "zip -qry1 ../tlog.zip .; tar -czf ../tlog.tgz .");
    Deno.removeSync(root, { recursive: true });
    for (const extension of ["zip", "tgz"]) {
      Deno.renameSync(`${root}.${extension}`, root);
      deepEqual(await verify(root, options), expected, extension);
    }
  },
});
