import { readdirSync } from "node:fs";
import { sep } from "node:path";
import { deepEqual, ok } from "../testing/assert.ts";
import { ROOT } from "../testing/cli.ts";
import { loadImports } from "../testing/graph.ts";

/** A file belongs to the first layer that matches, and imports only from that layer or later ones. */
const LAYERS = [
  /^(main|mod)\.ts$/,
  /^cmd\//,
  /^lib\/anchoring\//,
  /^lib\/formats\/worker\.ts$/,
  /^lib\/records\//,
  /^lib\/verify\//,
  /^lib\/render\//,
  /^lib\/policy\//,
  /^lib\/formats\/(mod|readers)\.ts$/,
  /^lib\/formats\/\w+\//,
  /^lib\/formats\//,
  /^lib\/opentimestamps\//,
  /^lib\/result\//,
  /^lib\/workers\//,
  /^lib\/write\//,
  /^lib\/net\//,
  /^lib\/crypto\//,
  /^lib\/json\//,
  /^lib\/fs\//,
  /^lib\/encoding\//,
  /^lib\/errors\//,
  /^lib\/platform\//,
  /^schemas\//,
];

/** The pool takes only the URL of the workers' entry point, which packaging changes. */
const UPWARD_IMPORTS = ["lib/workers/pool.ts -> lib/formats/worker.ts"];

const RUNTIME_API = /\bDeno\s*[.[]|\b(Buffer|process)\.\w|["'`]node:/;
const MISSING_IN_NODE_24 =
  /\.(toHex|(setF|f)romHex|toBase64|(setF|f)romBase64|getOrInsert(Computed)?|sumPrecise)\(|\bTemporal\./;

const libraryFiles = readdirSync(`${ROOT}lib`, { recursive: true })
  .map((name) => `lib/${name.replaceAll(sep, "/")}`)
  .filter((file) => /(?<!_test|\.d)\.[jt]s$/.test(file));
const imports = new Map();
for (const entry of ["main.ts", "mod.ts", ...libraryFiles]) {
  if (imports.has(entry)) continue;
  for (const [file, list] of await loadImports(entry)) imports.set(file, list);
}
const edges = [...imports].flatMap(([from, list]) =>
  list.filter(({ name }) => imports.has(name))
    .map(({ name: to, isDynamic }) => ({ from, to, isDynamic, label: `${from} -> ${to}` }))
);

function readCode(file) {
  return Deno.readTextFileSync(ROOT + file).replace(/^\s*\/\*\*[^]*?\*\/|(^|\s)\/\/.*/gm, "");
}

function findEdges(predicate) {
  return edges.filter(predicate).map(({ label }) => label);
}

function getLayer(file) {
  const layer = LAYERS.findIndex((pattern) => pattern.test(file));
  ok(layer >= 0, `${file} is in no layer`);
  return layer;
}

Deno.test("imports follow the order of the layers", () => {
  deepEqual(findEdges(({ from, to }) => getLayer(to) < getLayer(from)), UPWARD_IMPORTS);
});

Deno.test("no format imports another, and only the list of formats imports one", () => {
  const getFormat = (file) => /^lib\/formats\/(\w+)\//.exec(file)?.[1];
  const isAllowed = ({ from, to }) =>
    !getFormat(to) || getFormat(to) === getFormat(from) || !from.startsWith("lib/") ||
    from.match(/^lib\/formats\/(mod|readers)\.ts$/) ||
    // A front end of one format, as its commands are.
    from.startsWith("lib/anchoring/") && getFormat(to) === "tlog";
  deepEqual(findEdges((edge) => !isAllowed(edge)), []);
});

// A dynamic import is exempt: a format's description loads its verifier, which imports it back.
Deno.test("static imports, those of types included, have no cycle", () => {
  const staticEdges = Map.groupBy(edges.filter(({ isDynamic }) => !isDynamic), ({ from }) => from);
  const cycles = [];
  const finished = new Set();
  function visitFile(file, stack) {
    if (stack.includes(file)) return cycles.push(stack.slice(stack.indexOf(file)).join(" -> "));
    if (finished.has(file)) return;
    for (const { to } of staticEdges.get(file) ?? []) visitFile(to, [...stack, file]);
    finished.add(file);
  }
  for (const file of imports.keys()) visitFile(file, []);
  deepEqual(cycles, []);
});

Deno.test("only lib/platform/ and the disk file system use runtime-specific APIs", () => {
  const users = libraryFiles.filter((file) =>
    [RUNTIME_API, MISSING_IN_NODE_24].some((pattern) => pattern.test(readCode(file)))
  );
  deepEqual(users.filter((file) => !file.startsWith("lib/platform/")), ["lib/fs/disk.ts"]);
});
