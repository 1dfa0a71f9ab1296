/** What `behalf show` and `trace show` share: verify, then list the selected records. */
import { type ListedRecord, parseFields } from "../lib/records/fields.ts";
import { Listing } from "../lib/records/listing.ts";
import { RecordSelection } from "../lib/records/selection.ts";
import {
  createCsvPrinter,
  createJsonPrinter,
  createTextPrinter,
  type RecordPrinter,
} from "../lib/records/table.ts";
import { formatVerification } from "../lib/render/summary.ts";
import { formatClassLines } from "../lib/render/text.ts";
import { exitCode } from "../lib/result/result.ts";
import { createUsageError, parseWholeNumber, type Values } from "./_command.ts";
import { RUN_OPTIONS, toVerifyOptions } from "./_run_options.ts";
import { printDocument, printStderr, showProgress } from "./_terminal.ts";

/** How many records are printed at once. Resolved blobs can make each one large. */
const PRINT_COUNT = 64;

export const SHOW_OPTIONS = {
  since: { value: "TIME", help: "Only from this date (UTC) or time with a zone, inclusive" },
  until: { value: "TIME", help: "Only up to this date or time, inclusive" },
  where: {
    value: "FIELD=VALUE",
    multiple: true,
    help: "Only where this dotted path has this value",
  },
  fields: {
    value: "FIELD,...",
    help: "Print these dotted paths, or @file, @index, @signer, @status, or an event's @summary",
  },
  sample: { value: "N", help: "Print a random sample of N of the selected records" },
  seed: { value: "TEXT", help: "Makes the sample repeatable" },
  json: { help: "Print one JSON object a line" },
  csv: { help: "Print CSV with a header row" },
  ...RUN_OPTIONS,
} as const;

type ShowValues = Values<typeof SHOW_OPTIONS>;

/** `unit` is what the records are called, such as `receipt`. Returns the run's exit code. */
export async function showRecords(
  unit: string,
  paths: string[],
  values: ShowValues,
): Promise<number> {
  if (values.json && values.csv) throw createUsageError("--json and --csv cannot be combined");
  if (paths.includes("-")) throw createUsageError("This command reads files, not stdin (-)");
  const fields = parseFields(values.fields);
  const selection = new RecordSelection({
    ...values,
    sampleSize: parseSampleSize(values),
    printedFields: fields,
  });
  const listing = await Listing.open(paths, unit, {
    ...toVerifyOptions(values),
    onProgress: showProgress,
  });
  const printer = choosePrinter(listing, fields, values);

  const pending: ListedRecord[] = [];
  const flush = (): void => printDocument(printer.formatRecords(pending.splice(0)));
  printDocument(printer.header);
  await selection.selectRecords(listing, {
    withSummary: !values.json || `${fields} ${values.where}`.includes("summary"),
    onRecord(listed): void {
      if (pending.push(listed) >= PRINT_COUNT) flush();
    },
    onBatch(readCount): void {
      if (values.sample || !Deno.stdout.isTerminal()) showProgress(readCount, undefined);
    },
  });
  flush();

  const { verification } = listing;
  const counts = selection.describeCounts(unit);
  printStderr([
    ...formatVerification(verification),
    ...verification.results.flatMap(formatClassLines),
    ...selection.listNotices(unit).map((notice) => `⚠ ${notice}`),
    ...counts ? [counts] : [],
  ]);
  return exitCode(verification.verdict);
}

function parseSampleSize(values: ShowValues): number | undefined {
  if (values.sample === undefined) {
    if (values.seed !== undefined) throw createUsageError("--seed needs --sample N");
    return undefined;
  }
  const size = parseWholeNumber(values.sample, "--sample");
  if (size === 0) throw createUsageError("--sample must be at least 1");
  return size;
}

function choosePrinter(
  listing: Listing,
  fields: string[] | undefined,
  { json, csv }: ShowValues,
): RecordPrinter {
  if (json) return createJsonPrinter(fields);
  if (csv) return createCsvPrinter(listing.chooseColumns(fields));
  return createTextPrinter(fields, listing.verification.results.length > 1);
}
