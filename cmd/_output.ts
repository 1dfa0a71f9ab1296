/** The options and outputs that `verify` and `merge` share. */
import type { SigningKey } from "../lib/crypto/keys.ts";
import {
  escapeControlCharacters,
  formatPrintableJson,
  generatePrintableJson,
  quote,
} from "../lib/encoding/text.ts";
import { describeReason, Refusal } from "../lib/errors/refusal.ts";
import type { ReportOptions } from "../lib/render/overview.ts";
import { formatExceptions, formatVerification } from "../lib/render/summary.ts";
import { formatClassLines } from "../lib/render/text.ts";
import { exitCode } from "../lib/result/result.ts";
import type { Verification } from "../lib/result/verification.ts";
import { createUsageError, type Services, type Values } from "./_command.ts";
import { openDestination, OUTPUT_FILE_OPTION } from "./_destination.ts";
import { printStderr, printStdout } from "./_terminal.ts";

type Renderer = (
  verification: Verification,
  options: ReportOptions,
  key: SigningKey | undefined,
) => Promise<Iterable<string> | undefined>;

const REPORTS: Record<string, Renderer> = {
  "html": async (verification, options) =>
    (await import("../lib/render/html.ts")).generateHtml(verification, options),
  "junit": async (verification, options) =>
    (await import("../lib/render/junit.ts")).generateJunit(verification, options),
  "markdown": async (
    verification,
    options,
  ) => [(await import("../lib/render/markdown.ts")).renderMarkdown(verification, options)],
  async "in-toto"(verification, { now }, key): Promise<string[]> {
    const { createAttestation } = await import("../lib/formats/attestation/sign.ts");
    return [await createAttestation(verification, key!, now)];
  },
  async synapse(verification, _, key): Promise<string[] | undefined> {
    const { createSynapseReport } = await import("../lib/formats/report/render.ts");
    const report = createSynapseReport(verification, key);
    return report && [`${formatPrintableJson(report)}\n`];
  },
};
const SIGNED_REPORTS = ["in-toto", "synapse"];
const TITLED_REPORTS = ["html", "junit", "markdown"];
const KINDS_BY_EXTENSION = new Map([["html", "html"], ["xml", "junit"], ["md", "markdown"], [
  "json",
  "json",
]]);

export const OUTPUT_OPTIONS = {
  verbose: { help: "Print the lists of files and warnings that are otherwise summarized" },
  json: { help: "Print one JSON document" },
  report: { value: "KIND", help: `Print a report: ${Object.keys(REPORTS).join(", ")}` },
  sign: { value: "KEYFILE", help: "Sign an in-toto or synapse report with this key" },
  title: { value: "TEXT", help: "The title of an html, junit or markdown report" },
  output: {
    ...OUTPUT_FILE_OPTION,
    help: "Write the report or JSON to FILE, and print the text too",
  },
  quiet: { short: "q", help: "Print text only about what did not verify" },
} as const;

export interface Output {
  /** `text`, `json` or the name of a report. */
  kind: string;
  /** The key that will sign a workspace report. */
  reportSigner: string | undefined;
  /** Whether the document must be about the whole run, not one shard. */
  isSignable: boolean;
  /** Prints the answer and returns its exit code. `args` are those that repeat the run. */
  print(verification: Verification, args: string[]): Promise<number>;
}

/** Settles the output before any work is done, so that a mistake is reported at once. */
export async function chooseOutput(
  values: Values<typeof OUTPUT_OPTIONS>,
  inputs: unknown[],
  services: Services,
): Promise<Output> {
  const { sign, title, output: path, quiet, verbose } = values;
  const kind = chooseKind(values);
  const key = sign ? (await import("../lib/crypto/keys.ts")).readSigningKey(sign) : undefined;
  const writeDocument = await openDestination(path, [...inputs, sign], services);
  async function print(verification: Verification, args: string[]): Promise<number> {
    const code = exitCode(verification.verdict);
    printStderr(listDiagnostics(verification));
    if (kind === "text" || path !== undefined) {
      printStdout((quiet ? formatExceptions : formatVerification)(verification, { verbose }));
    }
    if (kind === "text" && path === undefined) return code;
    try {
      const document = await renderDocument(
        kind,
        verification,
        { args, title, now: new Date() },
        key,
      );
      if (document !== undefined) writeDocument(document);
    } catch (error) {
      // Evidence that is too damaged to report on must still exit with 1.
      if (!(error instanceof Refusal) || code !== 1) throw error;
      printStderr([`sealcheck: ${error.message}`]);
    }
    return code;
  }
  const reportSigner = kind === "synapse" ? key?.thumbprint : undefined;
  return { kind, reportSigner, isSignable: SIGNED_REPORTS.includes(kind), print };
}

function chooseKind({ json, report, sign, title, output }: Values<typeof OUTPUT_OPTIONS>): string {
  if (report !== undefined && !Object.hasOwn(REPORTS, report)) {
    throw createUsageError(
      `Unknown report ${quote(report)}`,
      `Choose from: ${Object.keys(REPORTS).join(", ")}`,
    );
  }
  if (json && report) throw createUsageError("--json and --report cannot be combined");
  const extension = (output ?? "").replace(/^.*\./s, "").toLowerCase();
  const kind = report ??
    (json ? "json" : KINDS_BY_EXTENSION.get(extension)) ??
    "text";
  if (sign && !SIGNED_REPORTS.includes(kind)) {
    throw createUsageError("--sign needs --report in-toto or --report synapse");
  }
  if (title && !TITLED_REPORTS.includes(kind)) {
    throw createUsageError("--title needs --report html, junit or markdown");
  }
  if (kind === "in-toto" && !sign) {
    throw createUsageError(
      "--report in-toto needs --sign KEYFILE",
      "`sealcheck keygen -o FILE` makes a key",
    );
  }
  return kind;
}

function listDiagnostics({ results, problems }: Verification): string[] {
  return [
    ...results.flatMap((result) => [
      ...formatClassLines(result),
      ...result.verdict === "unverifiable"
        ? [`sealcheck: ${result.path}: ${describeReason(result.reason!)}`]
        : [],
    ]),
    ...problems.map((problem) => `sealcheck: ${describeReason(problem)}`),
  ];
}

async function renderDocument(
  kind: string,
  ...[verification, options, key]: Parameters<Renderer>
): Promise<Iterable<string> | undefined> {
  if (kind === "json") return generatePrintableJson(verification);
  if (kind === "text") {
    return formatVerification(verification).map((line) => `${escapeControlCharacters(line)}\n`);
  }
  return await REPORTS[kind](verification, options, key);
}
