import { compactTrace } from "../lib/formats/trace/record/compact.ts";
import { readDocument } from "../lib/json/document.ts";
import { type JsonValue, parseJson } from "../lib/json/value.ts";
import { Refusal } from "../lib/errors/refusal.ts";
import { formatCount, quote } from "../lib/encoding/text.ts";
import { createUsageError, defineCommand, parseWholeNumber } from "./_command.ts";
import { printStdout, showProgress } from "./_terminal.ts";
import { diskFileSystem } from "../lib/fs/disk.ts";
import { mountEvidence } from "../lib/fs/mounts.ts";

export default defineCommand({
  operands: "FILE",
  description: `Verifies a run, then writes compact.jsonl beside it: a snapshot that stands for
events 1 to N, followed by the rest. The original stays as it is.`,
  examples: [
    "sealcheck trace compact store/runs/run-1/trace.jsonl --through 500 --state state.json",
  ],
  permissions: ["read", "write"],
  options: {
    through: { value: "N", required: true, help: "The last event that the snapshot stands for" },
    state: { value: "FILE", help: "JSON to keep in the snapshot, for a program to go on from" },
    force: { help: "Replace a compact.jsonl that holds another state or another run" },
  },
  async run([path], { through: last, state: statePath, force }) {
    const through = parseWholeNumber(last, "--through");
    if (await mountEvidence(path) !== diskFileSystem) {
      throw createUsageError(
        `Cannot write a compact view into the archive or compressed file of ${quote(path)}`,
        "Extract it first",
      );
    }
    const state = statePath === undefined ? null : await readState(statePath);
    const view = await compactTrace(path, { through, state, force, onProgress: showProgress });
    printStdout([
      `✔ wrote ${view.path}: a snapshot of events 1-${through}, and ${
        formatCount(view.count - 1, "more event")
      }`,
      `  view head ${view.head}`,
    ]);
    return 0;
  },
});

async function readState(path: string): Promise<JsonValue> {
  try {
    return await readDocument({ fileSystem: diskFileSystem, path }, parseJson);
  } catch (error) {
    if (!(error instanceof Refusal) || error.code !== "malformed") throw error;
    throw new Refusal(error.code, `${quote(path)}: ${error.message}`, error);
  }
}
