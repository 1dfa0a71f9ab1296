/** Runs one command: its help, its permissions, and an exit code for whatever it throws. */
import {
  captureReason,
  describeReason,
  type Reason,
  Refusal,
  toReason,
} from "../lib/errors/refusal.ts";
import { formatClassLines, formatResult } from "../lib/render/text.ts";
import { exitCode, NotVerified, type Result } from "../lib/result/result.ts";
import { VERSION } from "../lib/platform/version.ts";
import { resolveArchiveOperands } from "./_archives.ts";
import {
  type Command,
  formatHelp,
  formatUsage,
  parseArguments,
  type Services,
} from "./_command.ts";
import { clearProgress, printStderr, printStdout } from "./_terminal.ts";
import { quote } from "../lib/encoding/text.ts";
import { diskFileSystem } from "../lib/fs/disk.ts";
import { resolvePathArguments } from "./_paths.ts";
import { restrictPermissions } from "./_permissions.ts";

/** Whether one of `flags` is among the arguments before any `--`. */
export function hasFlag(args: string[], ...flags: string[]): boolean {
  const end = args.indexOf("--");
  return args.slice(0, end < 0 ? undefined : end).some((argument) => flags.includes(argument));
}

export async function execute(
  name: string,
  command: Command,
  args: string[],
  services: Services = {},
): Promise<number> {
  if (hasFlag(args, "--help", "-h", "--version")) {
    printStdout(hasFlag(args, "--version") ? [`sealcheck ${VERSION}`] : formatHelp(name, command));
    return 0;
  }
  let parsed;
  try {
    parsed = parseArguments(command, args);
  } catch (error) {
    report(error);
    printStderr([formatUsage(name, command), `See: sealcheck ${name} --help`]);
    return 2;
  }
  restrictPermissions(name, command, parsed.values);
  const { operands, values } = resolvePathArguments(command, parsed);
  try {
    return await command.run(await resolveArchiveOperands(command, operands), values, services);
  } catch (error) {
    throw error instanceof NotVerified && await findWrongFormat(error.result) || error;
  }
}

/** The usage error for a file that failed only because it does not have the command's format. */
async function findWrongFormat({ path, format, verdict }: Result): Promise<Refusal | undefined> {
  const { mountEvidence } = await import("../lib/fs/mounts.ts");
  const fileSystem = await mountEvidence(path).catch(() => diskFileSystem);
  if (captureReason(() => fileSystem.stat(path)?.kind) !== "file") return undefined;
  const probe = await import("../lib/verify/discover/probe.ts");
  const actual = await probe.recognizeFile(fileSystem, path).catch(() => undefined) ??
    probe.findFormatByFileName(path);
  if (actual ? actual.name === format : verdict !== "tampered" || probe.isEvidenceName(path)) {
    return undefined;
  }
  const reason: Reason = actual
    ? probe.createWrongFormatReason(format, actual.name)
    : { code: "malformed", message: `The file does not have format ${format}` };
  return new Refusal(reason.code, `${quote(path)}: ${reason.message}`, reason);
}

/** Ends the process with the code that `main` returns, or the one that fits what it throws. */
export async function exitWith(main: () => Promise<number>): Promise<never> {
  // Left to itself, Deno exits with 1 on an uncaught error, and 1 means "tampered".
  addEventListener("error", (event) => Deno.exit(reportSafely(event.error)));
  addEventListener("unhandledrejection", (event) => Deno.exit(reportSafely(event.reason)));
  const code = await main().catch(reportSafely);
  clearProgress();
  Deno.exit(code);
}

function reportSafely(error: unknown): number {
  try {
    return report(error);
  } catch {
    try {
      const text = error instanceof Error ? `${error.name}: ${error.message}` : `${error}`;
      printStderr([`sealcheck: internal error, which says nothing about the evidence: ${text}`]);
    } catch {
      // Stderr is gone too. The exit code still tells.
    }
    return 2;
  }
}

function report(error: unknown): number {
  if (error instanceof NotVerified) {
    printStderr([...formatResult(error.result), ...formatClassLines(error.result)]);
    return exitCode(error.result.verdict);
  }
  const reason = toReason(error);
  printStderr([
    `sealcheck: ${describeReason(reason)}`,
    ...reason.hint ? [`hint: ${reason.hint}`] : [],
  ]);
  return 2;
}
