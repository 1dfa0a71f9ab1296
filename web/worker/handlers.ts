/** What the page can ask of the library. Parameters and results are plain data. */
import { formatPrintableJson } from "../../lib/encoding/text.ts";
import { RECORD_MODULES } from "../../lib/formats/readers.ts";
import { generateHtml } from "../../lib/render/html.ts";
import type { Verification } from "../../lib/result/verification.ts";
import { pin, type Pinned, type PinOptions } from "../../lib/verify/create_policy.ts";
import { run } from "../../lib/verify/run.ts";
import type { ProgressListener } from "../../lib/workers/pool.ts";
import type { RunInput } from "../protocol.ts";
import { openInput } from "./input.ts";
import { listRecords, renderCsv } from "./records.ts";

const DIRECTORY_NOTICE = "the browser listed this directory, and omits symbolic links, empty " +
  "directories and names that are not Unicode; an archive would keep them";

export interface CompletedRun {
  verification: Verification;
  /** The arguments of `sealcheck verify` that repeat it. */
  args: string[];
  finishedAt: Date;
  /** What the records are called, for each format whose records can be listed. */
  units: Map<string, string>;
}

async function verifyEvidence(
  input: RunInput,
  onProgress: ProgressListener,
): Promise<CompletedRun> {
  const { paths, options, args } = openInput(input);
  const { verification } = await run(paths, { ...options, hashFiles: true, onProgress });
  if (input.evidence.some(({ file }) => file.webkitRelativePath)) {
    verification.notices = [...verification.notices ?? [], DIRECTORY_NOTICE];
  }
  const units = new Map(
    Object.entries(RECORD_MODULES).flatMap(([unit, modules]) =>
      Object.keys(modules).map((format) => [format, unit])
    ),
  );
  return { verification, args, finishedAt: new Date(), units };
}

function pinEvidence(
  { allowIncomplete, retire, ...input }: RunInput & PinOptions,
  onProgress: ProgressListener,
): Promise<Pinned> {
  const { paths, options } = openInput(input);
  return pin(paths, { ...options, allowIncomplete, retire, onProgress });
}

function renderWorkpaper(
  { verification, args, finishedAt, title }: CompletedRun & { title?: string },
): Blob {
  const html = generateHtml(verification, { args, now: finishedAt, title });
  return new Blob([...html], { type: "text/html" });
}

function renderJson(verification: Verification): Blob {
  return new Blob([formatPrintableJson(verification), "\n"], { type: "application/json" });
}

export const HANDLERS = {
  verifyEvidence,
  pinEvidence,
  renderWorkpaper,
  renderJson,
  listRecords,
  renderCsv,
};
