import { HAS_ARCHIVERS, runShell } from "../testing/archives.ts";
import { equal, match, ok } from "../testing/assert.ts";
import { createBundle } from "../testing/bundle.ts";
import { sealcheck } from "../testing/cli.ts";

async function assertRefusal(bundle, line, expected) {
  const { code, stdout, stderr } = await sealcheck(line.split(" "), { cwd: bundle.path });
  equal(code, 2, line);
  match(stdout + stderr, expected);
  ok(!/reindex \S*\.zip/.test(stdout + stderr), line);
}

Deno.test(
  "archived notes without an index must be extracted",
  { ignore: !HAS_ARCHIVERS },
  async () => {
    using bundle = createBundle();
    bundle.writeNotes("notes", { isIndexed: false });
    await runShell(bundle.path, "zip -qr notes.zip notes");
    await assertRefusal(bundle, "verify notes.zip", /"notes.zip" have no index. Extract it/);
    await assertRefusal(bundle, "verify notes", /run `sealcheck workspace reindex notes` first/);
    bundle.write("notes/.sealcheck/.gitignore", "*\n");
    await runShell(bundle.path, "zip -qr marked.zip notes");
    await assertRefusal(bundle, "verify marked.zip", /Extract the archive/);
  },
);

Deno.test("a query tells a sanctions list from an error page", async () => {
  using bundle = createBundle();
  const cases = [
    ["Sanctions", /"list.xml" is a sanctions list in XML, not an SDN log/],
    ["sdnList", /is a sanctions list/],
    ["Error", /saved web or error page/],
  ];
  for (const [element, expected] of cases) {
    bundle.write("list.xml", `<?xml version="1.0"?>\n<${element} xmlns="x">\n</${element}>\n`);
    await assertRefusal(bundle, "sdn search list.xml NAME", expected);
  }
});
