import { proveEntry } from "../lib/anchoring/proofs.ts";
import { defineCommand, parseWholeNumber } from "./_command.ts";
import { printDocument } from "./_terminal.ts";
import { LOG_OPERAND } from "./_tlog.ts";

export default defineCommand({
  operands: "LOG INDEX",
  evidence: LOG_OPERAND,
  description:
    `Prints a standard .tlog-proof that entry INDEX, counted from 0, is in a transparency log.
The proof does not hold the entry, which \`sealcheck tlog entry\` prints.`,
  examples: ["sealcheck tlog prove log/ 7 > 7.tlog-proof"],
  permissions: ["read"],
  options: {},
  async run([path, index]) {
    printDocument(await proveEntry(path, parseWholeNumber(index, "INDEX")));
    return 0;
  },
});
