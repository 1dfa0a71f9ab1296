import { quote } from "../lib/encoding/text.ts";
import { createExcerpt } from "../lib/formats/sdn/prove/excerpt.ts";
import { encodeZip } from "../lib/formats/sdn/prove/zip.ts";
import { writeAtomically } from "../lib/write/durable.ts";
import { defineCommand } from "./_command.ts";
import {
  describeObservation,
  formatEvidence,
  printAnswer,
  QUERY_OPTIONS,
  RUN_COLUMNS,
  SELECTOR_HELP,
  toQueryOptions,
  toRunCells,
} from "./_sdn.ts";
import { assertOutsideLog } from "./_sdn_output.ts";

export default defineCommand({
  operands: "DIR LIST",
  evidence: { format: "sdn", operandCount: 1 },
  description:
    `Writes a small zip that shows a list to have been observed: the chain, the proof that dates
the list, and its archive. \`sealcheck verify\` accepts it as an excerpt.
${SELECTOR_HELP}`,
  examples: ["sealcheck sdn prove sdn-log 2026-08-01T09:00Z -o screened.zip"],
  permissions: ["read", "write"],
  options: {
    output: { value: "FILE", short: "o", required: true, help: "The zip to write" },
    force: { help: "Replace FILE if it exists" },
    ...QUERY_OPTIONS,
  },
  async run([log, selector], { output, force, ...values }) {
    assertOutsideLog(output, log);
    const options = await toQueryOptions(log, values);
    const { files, run, evidence, proofSeq } = await createExcerpt(log, selector, options);
    const zip = await encodeZip(files);
    writeAtomically(output, zip, { overwrite: force });
    const undated = proofSeq && proofSeq < run.last.seq ? `entry ${run.last.seq}` : "this list";
    const notices = ["pending", "none"].includes(evidence.timestamp)
      ? [`⚠ no proof dates ${undated} yet; run this again after \`sdn upgrade\` has completed one`]
      : [];
    printAnswer(values, {
      json: {
        schema: "sealcheck.sdn-prove/1",
        path: output,
        ...run,
        proof_entry: proofSeq ?? null,
        evidence,
        notices,
      },
      text: [
        `✔ wrote ${quote(output)}, ${zip.length} bytes`,
        `  list ${run.sha256}, seen in ${describeObservation(run.first)}`,
        ...proofSeq ? [`  with the proof of entry ${proofSeq}`] : [],
        ...formatEvidence(evidence),
        ...notices,
      ],
      rows: [["path", ...RUN_COLUMNS, "proof_entry"], [
        output,
        ...toRunCells(run),
        `${proofSeq ?? ""}`,
      ]],
      provenance: evidence,
      notices,
    });
    return 0;
  },
});
