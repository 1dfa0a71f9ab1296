import { type AppendedEntry, appendEvidence } from "../lib/anchoring/append.ts";
import { readSigningKey } from "../lib/crypto/keys.ts";
import { formatCount, quote } from "../lib/encoding/text.ts";
import { LOG_INPUT } from "../lib/formats/tlog/inputs.ts";
import { formatVerification } from "../lib/render/summary.ts";
import { formatClassLines } from "../lib/render/text.ts";
import { exitCode } from "../lib/result/result.ts";
import { createUsageError, defineCommand } from "./_command.ts";
import { RUN_OPTIONS, toVerifyOptions } from "./_run_options.ts";
import { printStderr, printStdout, showProgress } from "./_terminal.ts";

/** The evidence is held to the log that is appended to, and to no other. */
const OPTIONS_WITHOUT_LOG = Object.fromEntries(
  Object.entries(RUN_OPTIONS).filter(([name]) => name !== LOG_INPUT.name),
) as typeof RUN_OPTIONS;

export default defineCommand({
  operands: "LOG [PATH...]",
  description: `Verifies evidence, then appends the name and anchor of each new or grown record to a
transparency log, which is created if need be. Evidence that contradicts an earlier entry is refused.
Names are relative to PATH. A later PATH may be a parent directory or a subdirectory.`,
  examples: [
    "sealcheck tlog append log/ evidence/ --sign log.pem --origin example.com/audit-log",
    "sealcheck tlog append log/ --sign log.pem --retire 'runs/2025-*'",
  ],
  permissions: ["read", "write"],
  options: {
    ...OPTIONS_WITHOUT_LOG,
    sign: { value: "KEYFILE", required: true, help: "The log's private Ed25519 key" },
    origin: { value: "NAME", help: "The name of a new log, unique to it; random by default" },
    retire: {
      value: "PATTERN",
      multiple: true,
      help: "Log that the records of these names are gone for good",
    },
    "allow-incomplete": { help: "Log the valid part of a record that is still being written" },
  },
  async run([logPath, ...paths], options): Promise<number> {
    const { sign, origin, retire } = options;
    if (paths.length + retire.length === 0) throw createUsageError("Missing PATH or --retire");
    const { entries, size, verification, verifierKey, notices } = await appendEvidence(
      logPath,
      paths,
      {
        ...toVerifyOptions(options),
        signingKey: readSigningKey(sign),
        origin,
        retire,
        allowIncomplete: options["allow-incomplete"],
        onProgress: showProgress,
      },
    );
    if (!entries) {
      printStderr([
        ...formatVerification(verification!),
        ...verification!.results.flatMap(formatClassLines),
        "sealcheck: Nothing was appended",
      ]);
      return exitCode(verification!.verdict);
    }
    printStdout(entries.map(formatEntry));
    printStderr([
      ...notices.map((notice) => `⚠ ${notice}`),
      `Appended ${formatCount(entries.length, "entry")} to ${
        quote(logPath)
      }, which now has ${size}`,
      `Its verifier key is ${verifierKey}`,
    ]);
    return 0;
  },
});

function formatEntry({ index, path, format, isRetirement }: AppendedEntry): string {
  return `${index}  ${isRetirement ? "retired" : "anchor"}  ${format}  ${path}`;
}
