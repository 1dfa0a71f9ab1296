/** Builds the page, one file that loads nothing: `deno task build:web [OUTPUT]`. */
import { createHash } from "node:crypto";
import { readdirSync, statSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import * as esbuild from "esbuild";
import { VERSION } from "../lib/platform/version.ts";
import { type Content, markup } from "../lib/render/markup.ts";
import { renderTrustFields } from "../web/views/trust_fields.ts";
import { browserPlatformPlugin } from "./bundle/browser_platform.ts";
import { type Bundle, createBundle } from "./bundle/esbuild.ts";
import { readLicences } from "./bundle/packages.ts";
import { ROOT } from "./process.ts";

function bundleForBrowser(entry: string, options: esbuild.BuildOptions): Promise<Bundle> {
  return createBundle(entry, { target: "es2024", plugins: [browserPlatformPlugin], ...options });
}

/** Bundles a module as a classic script, because a page from `file://` cannot start a module worker. */
export function bundleWorker(entry: string): Promise<Bundle> {
  return bundleForBrowser(entry, {
    // The pool starts its workers from the text of this function.
    banner: { js: '(async function runWorkerScript(){"use strict";' },
    footer: { js: "})().catch(reportError)" },
    // Such a page has no shared memory, and the pool then does without it.
    define: { "import.meta.url": '"about:blank"', SharedArrayBuffer: "ArrayBuffer" },
  });
}

function readSampleFiles(): Record<string, string> {
  const directory = join(ROOT, "testdata", "evidence");
  const names = readdirSync(directory, { recursive: true, encoding: "utf8" })
    .filter((name) => statSync(join(directory, name)).isFile()).sort();
  return Object.fromEntries(
    names.map((name) => [
      name.replaceAll(sep, "/"),
      Deno.readFileSync(join(directory, name)).toBase64(),
    ]),
  );
}

function createContentSecurityPolicy(script: string, style: string): string {
  const formatHashSource = (text: string): string =>
    `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  return [
    "default-src 'none'",
    `script-src ${formatHashSource(script)} 'wasm-unsafe-eval'`,
    `style-src ${formatHashSource(style)}`,
    // A worker from a blob inherits this policy.
    "worker-src blob:",
    "img-src data:",
    // These two do not fall back to `default-src`.
    "form-action 'none'",
    "base-uri 'none'",
  ].join("; ");
}

export async function buildPage(): Promise<string> {
  const worker = await bundleWorker("web/worker/main.ts");
  const page = await bundleForBrowser("web/page/main.ts", {
    define: {
      WORKER_SOURCE: JSON.stringify(worker.code),
      SAMPLE_FILES: JSON.stringify(readSampleFiles()),
    },
  });
  const { code: style } = await bundleForBrowser("web/style.css", { target: [] });
  // esbuild escapes `</script`. After `<!--`, the HTML parser could still miss the end tag.
  const script = page.code.replaceAll("<!--", "\\x3C!--");
  const licences = readLicences([...worker.packages, ...page.packages]);
  const slots: Record<string, Content> = {
    policy: { markup: createContentSecurityPolicy(script, style) },
    style: { markup: `<style>${style}</style>` },
    script: { markup: `<script type="module">${script}</script>` },
    trustFields: renderTrustFields(),
    licences: licences.split(/\r?\n/).map((line) => markup`${line.replaceAll("\t", " ")}\n`),
    version: VERSION,
  };
  return Deno.readTextFileSync(join(ROOT, "web", "index.html"))
    .replace(/\{\{ (\w+) \}\}/g, (_, name) => markup`${slots[name]}`.markup);
}

if (import.meta.main) {
  const [outputPath = join(ROOT, "dist", "sealcheck.html")] = Deno.args;
  const html = await buildPage();
  Deno.mkdirSync(dirname(outputPath), { recursive: true });
  Deno.writeTextFileSync(outputPath, html);
  await esbuild.stop();
}
