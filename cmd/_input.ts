/** Records on stdin, one a line. */
import { getEncodingHint } from "../lib/encoding/hints.ts";
import { stripBom } from "../lib/json/document.ts";
import { JsonError, JsonScanner } from "../lib/json/scanner.ts";
import { OPEN_BRACKET } from "../lib/json/syntax.ts";
import { EXACT } from "../lib/json/value.ts";
import { LINE_TOO_LONG, LineCursor, streamBlocks } from "../lib/fs/lines.ts";
import { Refusal } from "../lib/errors/refusal.ts";
import { printStderr, showProgress } from "./_terminal.ts";
import {
  type BlockPreparer,
  prepareBlocks,
  type PreparedLines,
} from "../lib/workers/prepare_blocks.ts";
import { WorkerGroup } from "../lib/workers/worker_group.ts";

/** A full chunk becomes one job, so this also bounds the memory of the jobs in flight. */
const CHUNK_BYTES = 512 * 1024;
const ONE_OBJECT_HINT = "Each line must be one whole JSON object, as `jq -c` writes them";

async function* readStdinChunks(): AsyncGenerator<Uint8Array> {
  const buffer = new Uint8Array(CHUNK_BYTES);
  for (let count; (count = await Deno.stdin.read(buffer)) !== null;) {
    yield buffer.subarray(0, count);
  }
}

/** Whole lines of the input, with any value that was computed in advance from each. */
export interface InputBlock<Prepared> {
  bytes: Uint8Array;
  prepared?: PreparedLines<Prepared>;
}

/** The blocks of stdin. Where there is a backlog, the workers at `workerEntry` prepare its lines. */
export function prepareStdinBlocks<Setup, State, Output>(
  preparer: BlockPreparer<Setup, State, Output>,
  workerEntry: URL,
): AsyncIterable<{ bytes: Uint8Array; prepared?: Output }> {
  return prepareBlocks(streamBlocks(readStdinChunks(), 0), preparer, new WorkerGroup(workerEntry));
}

/**
 * Gives `onLine` each line that is not blank, as soon as it arrives, and returns how many there were.
 * `onIdle` is called before each wait for more. What `onLine` refuses is reported with its line.
 */
export async function readInputLines<Prepared>(
  onLine: (line: Uint8Array, prepared: Prepared | undefined) => void,
  onIdle: () => void | Promise<void>,
  blocks: AsyncIterable<InputBlock<Prepared>>,
): Promise<number> {
  const isTerminal = Deno.stdin.isTerminal();
  if (isTerminal) printStderr(["Reading one JSON object a line from the terminal"]);
  let lineNumber = 0;
  let recordCount = 0;
  for await (const { bytes, prepared } of blocks) {
    for (
      const cursor = new LineCursor(lineNumber === 0 ? stripBom(bytes) : bytes);
      cursor.next();
    ) {
      lineNumber++;
      if (cursor.tooLong) {
        throw new Refusal(LINE_TOO_LONG.code, LINE_TOO_LONG.message, { line: lineNumber });
      }
      if (cursor.blank) continue;
      try {
        onLine(cursor.line, prepared?.at(cursor.number - 1));
      } catch (error) {
        throw addLineContext(error, cursor, lineNumber);
      }
      recordCount++;
    }
    await onIdle();
    if (!isTerminal) showProgress(recordCount, undefined);
  }
  return recordCount;
}

function addLineContext(error: unknown, cursor: LineCursor, line: number): unknown {
  // A `TypeError` is how the writers refuse a value that JSON or the format cannot hold.
  const refusal = error instanceof JsonError || error instanceof TypeError
    ? new Refusal("malformed", error.message)
    : error;
  if (!(refusal instanceof Refusal) || refusal.code === "io") return error;
  const hint = getEncodingHint(cursor.line) ?? getSyntaxHint(cursor) ?? refusal.hint;
  return new Refusal(refusal.code, refusal.message, { line, hint });
}

/** Scans a refused line again, to recognize the common mistakes of a producer. */
function getSyntaxHint({ terminated, line }: LineCursor): string | undefined {
  if (line[0] === OPEN_BRACKET) return ONE_OBJECT_HINT;
  const scanner = new JsonScanner(EXACT).reset(line);
  try {
    scanner.skipValue();
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    if (error.truncated) {
      return terminated
        ? ONE_OBJECT_HINT
        : "The input stops part-way, as when its producer is killed";
    }
    if (/^(NaN|Infinity)/.test(scanner.sliceUtf8(scanner.position, scanner.position + 8))) {
      return "JSON has no NaN or Infinity; write null or a string";
    }
  }
}
