import { formatCount } from "../lib/encoding/text.ts";
import { formatVerification } from "../lib/render/summary.ts";
import { formatClassLines } from "../lib/render/text.ts";
import { exitCode } from "../lib/result/result.ts";
import { pin } from "../lib/verify/create_policy.ts";
import { defineCommand } from "./_command.ts";
import { listInputFiles, RUN_OPTIONS, toVerifyOptions } from "./_run_options.ts";
import { printStderr, showProgress } from "./_terminal.ts";
import { openDestination, OUTPUT_FILE_OPTION } from "./_destination.ts";

export default defineCommand({
  operands: "PATH...",
  description:
    `Verifies, then prints a policy that holds today's anchors and signers. Keep it out of reach of
whoever holds the evidence. With --policy, the anchors move forward only if the old ones all still hold.
Nothing is printed unless everything verifies.`,
  examples: [
    "sealcheck pin evidence/ -o policy.jsonc",
    "sealcheck pin evidence/ --policy policy.jsonc -o policy.jsonc",
  ],
  permissions: ["read"],
  options: {
    ...RUN_OPTIONS,
    exclude: {
      value: "PATTERN",
      multiple: true,
      help: "Pass over these files, now and in the policy",
    },
    retire: {
      value: "PATTERN",
      multiple: true,
      help: "Retire these pins, whose evidence is gone for good",
    },
    output: {
      ...OUTPUT_FILE_OPTION,
      help: "Replace FILE in one step, even if it is the old policy",
    },
    "allow-incomplete": { help: "Pin the valid part of a log that is still being written" },
  },
  async run(paths, options, services): Promise<number> {
    const inputs = listInputFiles(paths, { ...options, policy: undefined });
    const writePolicy = await openDestination(options.output, inputs, services, {
      mayReplacePolicy: options.policy !== undefined,
    });
    const allowIncomplete = options["allow-incomplete"];
    const { verification, policy, notices, changes } = await pin(paths, {
      ...toVerifyOptions(options),
      allowIncomplete,
      retire: options.retire,
      onProgress: showProgress,
    });
    const { results, verdict } = verification;
    if (policy === undefined) {
      printStderr([
        ...formatVerification(verification),
        ...results.flatMap(formatClassLines),
        "sealcheck: Nothing was pinned",
      ]);
      if (verdict === "incomplete" && !allowIncomplete) {
        printStderr([
          "hint: --allow-incomplete pins the valid part of a log that is still being written",
        ]);
      }
      return exitCode(verdict);
    }
    writePolicy(policy.matchAll(/[^\n]*\n/g).map(([line]) => line));
    printStderr([
      ...changes.map(({ kind, path, detail }) =>
        `${kind.padEnd(8)}${path}${detail ? ` (${detail})` : ""}`
      ),
      ...notices.map((notice) => `⚠ ${notice}`),
      `Pinned ${formatCount(results.length, "piece")} of evidence`,
    ]);
    return 0;
  },
});
