import { decodeUtf8 } from "../lib/encoding/bytes.ts";
import { readEntry } from "../lib/anchoring/proofs.ts";
import { defineCommand, parseWholeNumber } from "./_command.ts";
import { printDocument, printStdout } from "./_terminal.ts";
import { LOG_OPERAND } from "./_tlog.ts";

export default defineCommand({
  operands: "LOG INDEX",
  evidence: LOG_OPERAND,
  description: `Prints the exact bytes of entry INDEX, counted from 0, of a transparency log.
On a terminal, control characters are escaped.`,
  examples: ["sealcheck tlog entry log/ 7 > 7.entry"],
  permissions: ["read"],
  options: {},
  async run([path, index]) {
    const entry = await readEntry(path, parseWholeNumber(index, "INDEX"));
    if (Deno.stdout.isTerminal()) printStdout([decodeUtf8(entry)]);
    else printDocument(entry);
    return 0;
  },
});
