/** The worker's entry point: it answers the page's requests. */
import { toReason } from "../../lib/errors/refusal.ts";
import type { ProgressListener } from "../../lib/workers/pool.ts";
import type { Reply, Request } from "../protocol.ts";
import { IS_POOL_WORKER } from "../../lib/platform/browser/workers.ts";

const PROGRESS_INTERVAL_MS = 100;

function sendReply(reply: Reply): void {
  postMessage(reply);
}

function createProgressListener(id: number): ProgressListener {
  let lastSentMs = 0;
  return (done, total) => {
    if (performance.now() - lastSentMs < PROGRESS_INTERVAL_MS) return;
    lastSentMs = performance.now();
    sendReply({ type: "progress", id, done, total });
  };
}

// A rejection in a worker does not reach the page's `onerror`, and the page would wait forever.
addEventListener("unhandledrejection", ({ reason }) => {
  sendReply({ type: "crash", message: `${reason}` });
});

const { HANDLERS } = await import("./handlers.ts");

async function handleRequest({ id, method, parameter }: Request): Promise<void> {
  try {
    const value = await HANDLERS[method](parameter as never, createProgressListener(id));
    sendReply({ type: "result", id, value });
  } catch (error) {
    sendReply({ type: "refusal", id, reason: toReason(error) });
  }
}

// The pool's workers run this script too. Loading the library has made them serve its tasks.
if (!IS_POOL_WORKER) {
  addEventListener("message", ({ data }) => handleRequest(data));
  sendReply({ type: "ready" });
}
