/**
 * Worker threads, each connected to its parent by one `MessagePort`. Deno gets Web Workers, because
 * its `node:worker_threads` reads the environment and cannot load an `https:` module.
 */
import { receiveMessageOnPort } from "node:worker_threads";
import { hasReadPermission } from "./permissions.ts";
import { IS_DENO } from "./runtime.ts";

const WORKER_NAME = "sealcheck worker";

export const CAN_SHARE_MEMORY: boolean = true;

/** Disposing of it terminates the thread. */
export interface WorkerThread extends Disposable {
  postMessage(message: unknown): void;
  /** Delivers queued messages now. A busy thread receives message events late and in bursts. */
  drainMessages(): void;
}

export interface WorkerListeners<Message> {
  onMessage(message: Message): void;
  /** Called if the thread fails to load or stops. It may be called after disposal too. */
  onFailure(): void;
}

/** One end of the channel, as all runtimes implement it. */
export interface Port<Incoming, Outgoing> {
  onmessage: ((event: { data: Incoming }) => void) | null;
  postMessage(message: Outgoing): void;
}

export function getCoreCount(): number {
  return navigator.hardwareConcurrency;
}

/** Unlike the main thread, a worker loads its source files with the program's permissions. */
export function canStartWorker(entry: URL): boolean {
  if (!IS_DENO && process.permission?.has("worker") === false) return false;
  const isBundled = entry.href === import.meta.url;
  const sources = isBundled ? entry : new URL("..", import.meta.url);
  return entry.protocol !== "file:" || hasReadPermission(sources);
}

export function startWorker<Message>(
  entry: URL,
  { onMessage, onFailure }: WorkerListeners<Message>,
): WorkerThread {
  const { port1: port, port2: workerPort } = new MessageChannel();
  const worker = (IS_DENO ? startWebWorker : startNodeWorker)(entry, workerPort, onFailure);
  port.onmessage = ({ data }) => onMessage(data);
  return {
    postMessage: (message) => port.postMessage(message),
    drainMessages(): void {
      for (let received; (received = receiveMessageOnPort(port as never));) {
        onMessage(received.message);
      }
    },
    [Symbol.dispose](): void {
      worker.terminate();
      port.close();
    },
  };
}

function startWebWorker(entry: URL, port: MessagePort, onFailure: () => void): Worker {
  const worker = new Worker(entry, { type: "module", name: WORKER_NAME });
  worker.postMessage(port, [port]);
  worker.onerror = (event) => {
    event.preventDefault();
    onFailure();
  };
  return worker;
}

function startNodeWorker(
  entry: URL,
  port: MessagePort,
  onFailure: () => void,
): { terminate(): unknown } {
  const { Worker } = process.getBuiltinModule("node:worker_threads");
  return new Worker(entry, { workerData: { [WORKER_NAME]: port }, transferList: [port as never] })
    .on("error", onFailure).on("exit", onFailure);
}

/** In a thread that `startWorker` started, passes its port to `listener`. Elsewhere does nothing. */
export function onParentPort<Incoming, Outgoing>(
  listener: (port: Port<Incoming, Outgoing>) => void,
): void {
  if (IS_DENO) {
    const scope = globalThis as unknown as Port<Port<Incoming, Outgoing>, never> & { name: string };
    if (scope.name === WORKER_NAME) scope.onmessage = ({ data }) => listener(data);
  } else {
    const port = process.getBuiltinModule("node:worker_threads").workerData?.[WORKER_NAME];
    if (port) listener(port);
  }
}

/** Lets timers and I/O callbacks run, which awaiting a settled promise does not. */
export function yieldToEventLoop(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}
