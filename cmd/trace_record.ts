import { formatCount } from "../lib/encoding/text.ts";
import { Refusal } from "../lib/errors/refusal.ts";
import { EventLineParser } from "../lib/formats/trace/record/event_data.ts";
import { createEventPreparer, unpackBlocks } from "../lib/formats/trace/record/prepare_block.ts";
import { RunWriter } from "../lib/formats/trace/record/run_writer.ts";
import { RECORDING_WORKER_ENTRY } from "../lib/formats/trace/record/worker.ts";
import { Redactor } from "../lib/formats/trace/redact/redactor.ts";
import { SecretSet } from "../lib/formats/trace/redact/secret_set.ts";
import { defineCommand } from "./_command.ts";
import { prepareStdinBlocks, readInputLines } from "./_input.ts";
import { printStderr, printStdout, showProgress } from "./_terminal.ts";

export default defineCommand({
  operands: "STORE",
  description: `Records events from stdin into STORE/runs/ID/trace.jsonl, each as it arrives.
A line is {"event": NAME, "data": {...}}, and may give its own "ts".
Only a line whose event is run.end ends the run. Without one the exit code is 1,
and the same command resumes the run. An ended run is never changed.
Credentials are replaced with [REDACTED].`,
  examples: ["python agent.py | sealcheck trace record store --run run-1"],
  permissions: ["read", "write"],
  options: {
    run: { value: "ID", required: true, help: "The run's name" },
    sync: { help: "Sync to the disk before each wait for input, not about once a second" },
    redact: { value: "NAME", multiple: true, help: "Also redact members with this name" },
    keep: { value: "NAME", multiple: true, help: "Record members with this name verbatim" },
    verbatim: { help: "Redact nothing" },
  },
  async run([store], { run: runId, sync, redact: names, keep, verbatim }) {
    const rules = !verbatim && { names, keep };
    const secrets = new SecretSet();
    const parser = new EventLineParser(new Redactor(rules, secrets));
    using writer = await RunWriter.open(store, runId, { sync, onProgress: showProgress });
    const { chain, path, tornLine } = writer;
    if (tornLine) printStderr([`⚠ the last line was torn; it is kept in ${tornLine}`]);
    if (chain.count > 0) printStderr([`resuming ${path} after event ${chain.count}`]);

    const blocks = prepareStdinBlocks(createEventPreparer(rules, secrets), RECORDING_WORKER_ENTRY);
    const lineCount = await readInputLines(
      (line, prepared) => {
        if (prepared?.secretCount === secrets.size) return writer.stageSerialized(prepared);
        const { event, data, ts } = parser.parseLine(line);
        writer.stage(event, data, ts);
        if (!chain.ended) return;
        writer[Symbol.dispose]();
        printStdout([
          `✔ ${formatCount(chain.count, "event")} recorded in ${path}`,
          `  merkle root  ${chain.root}`,
          `  run.end hash ${chain.head}`,
        ]);
      },
      () => writer.flushAsync(),
      unpackBlocks(blocks),
    );
    if (chain.ended) return 0;
    if (lineCount === 0) throw new Refusal("missing", "There is no event on stdin");
    writer.flush(true);
    printStdout([
      `✖ INCOMPLETE: ${formatCount(chain.count, "event")} recorded in ${path}, and no run.end`,
    ]);
    printStderr([
      'hint: The same command resumes the run, and the line {"event":"run.end"} ends it',
    ]);
    return 1;
  },
});
