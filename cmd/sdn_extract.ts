import { AtomicFile, createAlreadyExistsError } from "../lib/write/durable.ts";
import { extractList, findList } from "../lib/formats/sdn/query/extract.ts";
import type { AnchorOptions } from "../lib/formats/sdn/query/log.ts";
import { quote } from "../lib/encoding/text.ts";
import { createUsageError, defineCommand } from "./_command.ts";
import {
  describeObservation,
  formatProvenance,
  SELECTOR_HELP,
  toQueryOptions,
  TRUST_OPTIONS,
} from "./_sdn.ts";
import { assertOutsideLog } from "./_sdn_output.ts";
import { printDocument, printStdout } from "./_terminal.ts";
import { ignoreNotFound } from "../lib/platform/errors.ts";

export default defineCommand({
  operands: "DIR LIST",
  description:
    `Gives the exact XML of a list, once its archive is checked. Only --output needs write
permission. For the reverse, from a file to its time, see \`sealcheck sdn when\`.
${SELECTOR_HELP}`,
  examples: ["sealcheck sdn extract sdn-log 2026-08-01T09:00Z -o sdn_advanced.xml"],
  evidence: { format: "sdn", operandCount: 1 },
  permissions: ["read"],
  options: {
    output: {
      value: "FILE",
      short: "o",
      permission: "write",
      help: "Write to FILE, not to standard output",
    },
    force: { help: "Replace FILE if it exists" },
    ...TRUST_OPTIONS,
  },
  async run([log, selector], { output, force, ...values }) {
    const options = await toQueryOptions(log, values);
    if (output) await extractToFile(log, selector, output, force, options);
    else if (force) throw createUsageError("--force needs --output");
    else if (Deno.stdout.isTerminal()) {
      throw createUsageError("A list is not printed to a terminal", "Pass -o FILE, or use a pipe");
    } else {
      const list = await extractList(log, selector, options);
      for await (const chunk of list.chunks()) printDocument(chunk);
    }
    return 0;
  },
});

async function extractToFile(
  log: string,
  selector: string,
  path: string,
  force: boolean,
  options: AnchorOptions,
): Promise<void> {
  assertOutsideLog(path, log);
  if (!force && ignoreNotFound(() => Deno.lstatSync(path))) throw createAlreadyExistsError(path);
  const { observation, length, chunks, ...provenance } = await findList(log, selector, options);
  using file = new AtomicFile(path);
  for await (const chunk of chunks()) file.write(chunk);
  file.commit({ overwrite: force });
  printStdout([
    `✔ wrote ${quote(path)}, ${length} bytes`,
    `  list ${observation.sha256}, seen in ${describeObservation(observation)}`,
    ...formatProvenance(provenance),
  ]);
}
