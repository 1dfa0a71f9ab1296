/** Allowlists for what the verifier can load. An addition must neither write nor connect. */
import { deepEqual, ok } from "../../testing/assert.ts";
import { ROOT } from "../../testing/cli.ts";
import { loadModuleGraph } from "../../testing/graph.ts";

const ALLOWED_MODULES = [
  /^mod\.ts$/,
  /^schemas\//,
  /^cmd\/(_\w+|verify)\.ts$/,
  /^lib\/(crypto|encoding|errors|fs|json|policy|render|result|verify|workers)\//,
  /^lib\/formats\/(\w+\/)?\w+\.ts$/,
  /^lib\/formats\/\w+\/(dump|git|inclusion|notes|query|read|sqlite|verify)\//,
  /^lib\/opentimestamps\/(attestations|headers|magic|proof)\.ts$/,
  /^lib\/platform\/(bytes|errors|file_reading|hashing|inflate|liblzma_wasm|maps|path)\./,
  /^lib\/platform\/(permissions|runtime|signatures|sqlite|version|workers)\./,
  /^node:(buffer|crypto|path|sqlite|url|util|worker_threads|zlib)$/,
  /^npm:\/?(@noble\/ed25519|canonicalize|compress-utils|js-yaml|jsonc-parser|saxes)@/,
  /^npm:\/?(crc-32|modern-tar|pako)@[\d.]+$/,
  /^npm:\/?@noble\/(curves@.*\/nist|post-quantum@.*\/ml-dsa)\.js$/,
  /^npm:\/?(@exodus\/bytes@.*\/encoding-lite|@zip\.js\/zip\.js@.*\/zip-core-custom)\.js$/,
];

/** The ways to reach the operating system that the module graph does not show. */
const RUNTIME_API =
  /(?<![\w"'])(Deno|fs)\.\w+|getBuiltinModule\("node:\w+"\)(\.\w+)?|\b(fetch\(|WebSocket|EventSource|write: true|new DatabaseSync\([^,)]*(, \{ readOnly: true)?)/g;
const ALLOWED_RUNTIME_APIS = [
  /^Deno\.(args|build|errors|exit|noColor|permissions|stdin|stderr|stdout|DirEntry|SeekMode)$/,
  /^(Deno|fs)\.(stat|lstat|readDir|readLink|realPath|open|read|close)Sync$/i,
  /^getBuiltinModule\("node:(url|worker_threads)"\)/,
  /^getBuiltinModule\("node:fs"\)(\.readFileSync)?$/,
  /^new DatabaseSync\((":memory:"|path, \{ readOnly: true)$/,
];

const isAllowed = (allowlist, name) => allowlist.some((pattern) => pattern.test(name));

function findForbiddenApis(file) {
  const code = Deno.readTextFileSync(ROOT + file).replace(/\/\*\*[^]*?\*\//g, "");
  return (code.match(RUNTIME_API) ?? []).filter((name) => !isAllowed(ALLOWED_RUNTIME_APIS, name));
}

Deno.test("the verifier's module graph holds no writer and no network code", async () => {
  const graph = await loadModuleGraph("mod.ts");
  ok(graph.has("lib/formats/workspace/verify/verify.ts") && graph.has("lib/formats/worker.ts"));
  const violations = [...graph].flatMap(([file, imports]) => [
    ...imports.filter((name) => !isAllowed(ALLOWED_MODULES, name))
      .map((name) => `${file} imports ${name}`),
    ...findForbiddenApis(file).map((name) => `${file} uses ${name}`),
  ]);
  deepEqual(violations, []);
});

Deno.test("both allowlists reject the modules that write and connect", () => {
  for (const file of ["platform/file_writing", "platform/sqlite_file", "opentimestamps/calendar"]) {
    ok(!isAllowed(ALLOWED_MODULES, `lib/${file}.ts`), file);
    ok(findForbiddenApis(`lib/${file}.ts`).length > 0, file);
  }
});
