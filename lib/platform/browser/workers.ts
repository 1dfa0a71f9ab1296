/** The page's worker starts further workers from its own script. */
import type { Port, WorkerListeners, WorkerThread } from "../workers.ts";

/** The function in which `scripts/build_web.ts` wraps the whole script. */
declare function runWorkerScript(): Promise<void>;

const WORKER_NAME = "sealcheck worker";
const READY = "ready";
/** Each thread has its own copy of the WebAssembly modules and its own cache of the files. */
const MAX_THREAD_COUNT = 4;

/** Browsers share memory only in a page that a server has sent with isolation headers. */
export const CAN_SHARE_MEMORY = false;

const scope = globalThis as unknown as Port<Port<never, never>, string> & { name: string };

let scriptUrl: string | undefined;

/** Whether `startWorker` started this thread. */
export const IS_POOL_WORKER: boolean = scope.name === WORKER_NAME;

export function getCoreCount(): number {
  return Math.min(navigator.hardwareConcurrency, MAX_THREAD_COUNT);
}

export function canStartWorker(_entry: URL): boolean {
  return "Worker" in globalThis;
}

export function startWorker<Message>(
  _entry: URL,
  { onMessage, onFailure }: WorkerListeners<Message>,
): WorkerThread {
  const { port1: port, port2: workerPort } = new MessageChannel();
  // A worker of a page from `file://` may not load the URL that the page made for it.
  scriptUrl ??= URL.createObjectURL(
    new Blob([`(${runWorkerScript})().catch(reportError)`], { type: "text/javascript" }),
  );
  const worker = new Worker(scriptUrl, { name: WORKER_NAME });
  // The script sets its listener asynchronously, and an earlier message would be lost.
  worker.onmessage = ({ data }) =>
    data === READY ? worker.postMessage(workerPort, [workerPort]) : onFailure();
  worker.onerror = (event) => {
    event.preventDefault();
    onFailure();
  };
  port.onmessage = ({ data }) => onMessage(data);
  return {
    postMessage: (message) => port.postMessage(message),
    drainMessages(): void {},
    [Symbol.dispose](): void {
      worker.terminate();
      port.close();
    },
  };
}

export function onParentPort(listener: (port: Port<never, never>) => void): void {
  if (!IS_POOL_WORKER) return;
  scope.onmessage = ({ data }) => listener(data);
  scope.postMessage(READY);
}

/** A timer would wait for 4 ms when nested, and longer in a background tab. */
export function yieldToEventLoop(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(undefined);
  return new Promise((resolve) => port1.onmessage = () => resolve(port1.close()));
}
