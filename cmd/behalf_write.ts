import { decodeUtf8, encodeUtf8, equalBytes } from "../lib/encoding/bytes.ts";
import { readFile } from "../lib/fs/files.ts";
import { PresignedReceipt } from "../lib/formats/behalf/write/encode.ts";
import { createSigner } from "../lib/formats/behalf/write/sign_block.ts";
import { SIGNING_WORKER_ENTRY } from "../lib/formats/behalf/write/worker.ts";
import { ExportWriter } from "../lib/formats/behalf/write/writer.ts";
import { getEncodingHint } from "../lib/encoding/hints.ts";
import { parseSigningKey, readSigningKeyText } from "../lib/crypto/keys.ts";
import { MAX_LINE_BYTES } from "../lib/fs/lines.ts";
import { diskFileSystem } from "../lib/fs/disk.ts";
import { trimJsonSpace } from "../lib/json/syntax.ts";
import { Refusal } from "../lib/errors/refusal.ts";
import { formatCount, quote } from "../lib/encoding/text.ts";
import { createUsageError, defineCommand } from "./_command.ts";
import { prepareStdinBlocks, readInputLines } from "./_input.ts";
import { printStderr, printStdout } from "./_terminal.ts";

export default defineCommand({
  operands: "",
  description: `Signs receipts from stdin, one JSON object a line, into an export. Their bytes go in
unchanged. Each is signed by the key that its emitter.jkt names, else by the first key,
which also signs the head. OUT appears when the input ends. Until then the receipts are
in OUT.partial, and after a kill or a refused line the same command resumes from there.
Send it the remaining receipts, or all of them again.`,
  examples: [
    "sealcheck behalf write --key key.pem --origin example.org/run-1 -o run_1.jsonl < receipts.jsonl",
    "python agent.py | sealcheck behalf write --key key.pem --origin example.org/run-1 -o run_1.jsonl --append --end-marker END",
  ],
  permissions: ["read", "write"],
  options: {
    key: {
      value: "FILE",
      multiple: true,
      required: true,
      help: "A private Ed25519 key, in PEM or JWK",
    },
    origin: { value: "ORIGIN", required: true, help: "The name of the log" },
    output: { value: "OUT", short: "o", required: true, help: "The export to write" },
    tokens: { value: "FILE", help: "Delegation tokens that the receipts refer to, one a line" },
    "end-marker": { value: "TEXT", help: "Finish the export only if the last line is TEXT" },
    "allow-empty": { help: "Finish the export even if stdin has no receipt" },
    append: { help: "Add the receipts to OUT if it exists" },
    force: { help: "Replace OUT if it exists" },
    sync: { help: "Sync to the disk before each wait for input" },
  },
  async run(_, options) {
    const { origin, output, append, force, sync } = options;
    if (output === "-") throw createUsageError("An export is written to a file, not to stdout");
    const keyTexts = options.key.map(readSigningKeyText);
    const keys = keyTexts.map(parseSigningKey);
    const tokens = options.tokens === undefined ? [] : readTokens(options.tokens);
    using writer = new ExportWriter(output, {
      origin,
      keys,
      tokens,
      append,
      force,
      buffered: true,
    });
    const { partialPath, resumedCount } = writer;
    const baseCount = writer.count - resumedCount;
    if (resumedCount > 0) {
      printStderr([`resuming ${partialPath} after ${formatCount(resumedCount, "receipt")}`]);
    }
    try {
      const lineCount = await addReceipts(writer, keyTexts, options["end-marker"], sync);
      if (lineCount === 0 && !options["allow-empty"]) {
        throw new Refusal("missing", "There is no receipt on stdin", {
          hint: writer.count > 0
            ? "Pass --allow-empty to finish the export with the receipts that it has"
            : "Pass --allow-empty to sign that there were none",
        });
      }
    } catch (error) {
      // After a failed write, the number of receipts on disk is unknown.
      if (error instanceof Refusal && error.code !== "io" && writer.count > baseCount) {
        writer[Symbol.dispose]();
        const receipts = formatCount(writer.count - baseCount, "receipt");
        printStderr([`⚠ ${receipts} kept in ${partialPath}; the same command resumes`]);
      }
      throw error;
    }
    const { count, head, headSigner, otherEmitters } = writer.finish();
    printStdout([
      baseCount > 0
        ? `✔ ${formatCount(count - baseCount, "receipt")} appended to ${output}, ${count} in all`
        : `✔ ${formatCount(count, "receipt")} written to ${output}`,
      `  chain head ${head}`,
      `  head signed by key ${headSigner}`,
    ]);
    if (writer.skippedCount > 0) {
      printStderr([
        `skipped ${formatCount(writer.skippedCount, "line")} that ${
          baseCount > 0 ? "the export" : partialPath
        } already had`,
      ]);
    }
    if (otherEmitters > 0) {
      printStderr([
        `⚠ the first key signed ${
          formatCount(otherEmitters, "receipt")
        } whose emitter.jkt is no key given`,
      ]);
    }
    return 0;
  },
});

/** Adds the receipts on stdin to `writer`. Returns the number of lines, `endMarker` included. */
async function addReceipts(
  writer: ExportWriter,
  keyTexts: string[],
  endMarker: string | undefined,
  sync: boolean,
): Promise<number> {
  const markerBytes = endMarker === undefined ? undefined : trimJsonSpace(encodeUtf8(endMarker));
  let hasEnded = false;
  const lineCount = await readInputLines(
    (line, parts) => {
      if (hasEnded) throw new Refusal("malformed", "A line follows the end marker");
      if (markerBytes && equalBytes(trimJsonSpace(line), markerBytes)) hasEnded = true;
      else writer.add(parts ? new PresignedReceipt(line, parts) : line);
    },
    () => sync ? writer.sync() : writer.flush(),
    prepareStdinBlocks(createSigner(keyTexts), SIGNING_WORKER_ENTRY),
  );
  if (endMarker === undefined || hasEnded) return lineCount;
  throw new Refusal("missing", `The input ended without the end marker ${quote(endMarker)}`);
}

function readTokens(path: string): string[] {
  const bytes = readFile(diskFileSystem, path, MAX_LINE_BYTES);
  const tokens = decodeUtf8(bytes).split("\n").map((line) => line.trim());
  const line = tokens.findIndex((token) => !/^([\w-]+\.[\w-]+\.[\w-]+)?$/.test(token)) + 1;
  if (line === 0) return tokens.filter(Boolean);
  throw new Refusal("malformed", `Line ${line} of ${quote(path)} is not a compact JWS`, {
    hint: getEncodingHint(bytes),
  });
}
