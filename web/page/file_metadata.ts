import { yieldToEventLoop } from "../../lib/platform/browser/workers.ts";
import type { ProgressListener } from "../../lib/workers/pool.ts";
import type { ChosenFile } from "../protocol.ts";

const TIME_SLICE_MS = 30;

/**
 * Chromium fetches a file's size with a blocking call on first use, which posting the file to a
 * worker is. For thousands of files that would freeze the page, so this does it in time slices.
 */
export async function preloadFileSizes(
  files: ChosenFile[],
  onProgress: ProgressListener,
  signal: AbortSignal,
): Promise<void> {
  let sliceStartMs = performance.now();
  for (const [index, { file }] of files.entries()) {
    void file.size;
    if (performance.now() - sliceStartMs < TIME_SLICE_MS) continue;
    onProgress(index, files.length);
    await yieldToEventLoop();
    signal.throwIfAborted();
    sliceStartMs = performance.now();
  }
}
