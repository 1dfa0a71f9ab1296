/**
 * The one writer of a run. Events are staged, which checks them and writes nothing, and then flushed:
 * first their blobs, durably, then their lines.
 *
 * A flushed line survives a kill. To survive a power cut it must be synced, which costs a hundred
 * times as much, so that happens when a second has passed since the last time, and on closing.
 */
import { dirname, join } from "../../../platform/path.ts";
import { AppendLog } from "../../../write/append_log.ts";
import { concatBytes, encodeUtf8, getUtf8Length, Utf8Buffer } from "../../../encoding/bytes.ts";
import {
  AtomicFile,
  ensureDirectory,
  removeTemporaryFiles,
  toWriteError,
} from "../../../write/durable.ts";
import { acquireLock } from "../../../write/lock.ts";
import { fileWriting } from "../../../platform/file_writing.ts";
import { encodeCanonicalJson } from "../../../json/canonical.ts";
import { LINE_TOO_LONG, MAX_LINE_BYTES } from "../../../fs/lines.ts";
import { hasEntry } from "../../../fs/files.ts";
import { diskFileSystem } from "../../../fs/disk.ts";
import type { PoolOptions } from "../../../workers/pool.ts";
import { Refusal } from "../../../errors/refusal.ts";
import { quote } from "../../../encoding/text.ts";
import { BlobWriter, type NewBlob, RUNS } from "./blob_writer.ts";
import { assertEventData } from "./event_data.ts";
import { Chain } from "../verify/chain.ts";
import { RUN_END, scanEvent, sealEventPrefix } from "../event.ts";
import { COMPACT_FILE, TRACE_FILE } from "../format.ts";
import { type SerializedEvent, serializeEvent } from "./serialize_event.ts";

const SYNC_EVERY_MS = 1000;
const MAX_RUN_ID_BYTES = 200;
/** Not a directory's name on some system. A run called `blobs` would hide the store's from all others. */
const INVALID_RUN_ID =
  /^$|^[. ]|[. ]$|[<>:"/\\|?*\p{Cc}\p{Cs}]|^blobs$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/iu;

/** Options for writing a run. */
export interface WriteOptions extends PoolOptions {
  /** Whether to record an existing run again. It is replaced when the new one ends, and not before. */
  replace?: boolean;
  /** Whether to sync each event to the disk before going on. Default: about once a second. */
  sync?: boolean;
}

/** Throws a `Refusal` unless `runId` is a valid directory name on every system. */
export function findTracePath(store: string, runId: string): string {
  if (INVALID_RUN_ID.test(runId) || getUtf8Length(runId) > MAX_RUN_ID_BYTES) {
    throw new Refusal("usage", `${quote(runId)} cannot name a run`, {
      hint: "It names a directory: use letters, digits, dashes and inner dots, and not `blobs`",
    });
  }
  return join(store, RUNS, runId, TRACE_FILE);
}

export class RunWriter implements Disposable {
  readonly path: string;
  /** The staged events included. */
  chain: Chain = new Chain();
  /** Where the torn last line of an earlier attempt was put. */
  tornLine: string | undefined;

  readonly #runId: string;
  readonly #syncEveryMs: number;
  readonly #resources = new DisposableStack();
  #log: AppendLog | undefined;
  /** Takes the events in place of the log, if the run is recorded again. */
  #replacement: AtomicFile | undefined;
  #blobWriter: BlobWriter | undefined;
  readonly #lines = new Utf8Buffer();
  readonly #prefix = new Utf8Buffer();
  #blobs: NewBlob[] = [];
  #syncedAt = performance.now();
  #clock = { milliseconds: 0, text: "" };

  private constructor(path: string, runId: string, { sync }: WriteOptions) {
    this.path = path;
    this.#runId = encodeCanonicalJson(runId);
    this.#syncEveryMs = sync ? 0 : SYNC_EVERY_MS;
  }

  /** Starts a run, or resumes one that has no end. */
  static async open(store: string, runId: string, options: WriteOptions): Promise<RunWriter> {
    const writer = new RunWriter(findTracePath(store, runId), runId, options);
    const directory = dirname(writer.path);
    try {
      ensureDirectory(directory);
      writer.#resources.use(acquireLock(`${writer.path}.lock`));
      if (!options.replace) await writer.#resume(runId, options);
      removeTemporaryFiles(directory);
      if (options.replace) writer.#replacement = writer.#resources.use(new AtomicFile(writer.path));
      return writer;
    } catch (error) {
      writer.#resources.dispose();
      throw error;
    }
  }

  async #resume(runId: string, options: PoolOptions): Promise<void> {
    const ended = new Refusal("usage", `The run ${quote(runId)} has ended`, {
      hint: "An ended run is never changed; record under another name",
    });
    if (hasEntry(diskFileSystem, join(dirname(this.path), COMPACT_FILE))) throw ended;
    const info = diskFileSystem.stat(this.path, { followLinks: false });
    if (!info) return;
    if (info.kind !== "file") {
      throw new Refusal("unsupported", `${quote(this.path)} is not a regular file`);
    }
    if (info.size === 0) return;

    const { isTorn, checkTrace } = await import("../read/verified.ts");
    const { reader, result } = await checkTrace(diskFileSystem, this.path, "nothing", options);
    if (reader.physical.ended || reader.snapshot) throw ended;
    if ((result.details.run_id ?? runId) !== runId) {
      const other = quote(`${result.details.run_id}`);
      throw new Refusal("usage", `${quote(this.path)} holds another run, ${other}`);
    }
    this.chain = reader.physical;
    if (isTorn(result)) this.tornLine = this.#openLog().setAsideTornLine();
    else this.#openLog().terminateLastLine();
  }

  /** Adds an event to the chain, or throws and changes nothing. `run.end` gets its Merkle root. */
  stage(event: unknown, data: unknown, ts?: unknown): void {
    this.#assertOpen();
    const isEnd = event === RUN_END;
    const serialized = serializeEvent(
      event,
      isEnd ? addMerkleRoot(data, this.chain.root) : data,
      ts,
    );
    this.#prefix.append(serialized.prefix);
    this.#append({ ...serialized, prefix: this.#prefix.take() }, isEnd);
  }

  /** As {@linkcode stage}, for any event but `run.end`. */
  stageSerialized(event: SerializedEvent<Uint8Array>): void {
    this.#assertOpen();
    this.#append(event, false);
  }

  #assertOpen(): void {
    if (this.chain.ended) throw new Refusal("usage", "The run has ended, and takes no more events");
    if (this.#resources.disposed) throw new Refusal("usage", "The recorder is closed");
  }

  #append(
    { prefix, ts = this.#formatCurrentTime(), blobs }: SerializedEvent<Uint8Array>,
    isEnd: boolean,
  ): void {
    const { chain } = this;
    const { suffix, hash } = sealEventPrefix(
      prefix,
      { runId: this.#runId, ts },
      chain.count + 1,
      chain.head,
    );
    const maxSuffixBytes = MAX_LINE_BYTES - prefix.length;
    if (suffix.length * 3 > maxSuffixBytes && getUtf8Length(suffix) > maxSuffixBytes) {
      throw new Refusal(LINE_TOO_LONG.code, LINE_TOO_LONG.message);
    }
    // A verifier parses this event whole, which has a limit of its own.
    if (isEnd) scanEvent(concatBytes([prefix, encodeUtf8(suffix)])).parseData();
    chain.appendEvent(hash, isEnd);
    this.#lines.appendBytes(prefix);
    this.#lines.append(`${suffix}\n`);
    for (const blob of blobs ?? []) this.#blobs.push(blob);
  }

  /** Writes what is staged. A failure closes the writer, whose chain is then ahead of the file. */
  flush(sync: boolean = performance.now() - this.#syncedAt >= this.#syncEveryMs): void {
    if (this.#resources.disposed || !this.#log && this.#lines.length === 0) return;
    try {
      if (this.#replacement) return this.#flushReplacement(this.#replacement);
      const log = this.#openLog();
      log.append(this.#takeLines(this.path));
      if (!sync) return;
      log.sync();
      this.#syncedAt = performance.now();
    } catch (error) {
      throw this.#closeAfterFailure(error);
    }
  }

  /** As {@linkcode flush}, and faster for many blobs. No other method may be called meanwhile. */
  async flushAsync(): Promise<void> {
    if (this.#blobs.length > 1 && !this.#resources.disposed && !this.#replacement) {
      try {
        this.#openLog();
        await (this.#blobWriter ??= new BlobWriter(this.path)).writeBlobsAsync(this.#blobs);
        this.#blobs = [];
      } catch (error) {
        throw this.#closeAfterFailure(error);
      }
    }
    this.flush();
  }

  /** Flushes, syncs and releases the run, without ending it. */
  [Symbol.dispose](): void {
    this.flush(true);
    this.#resources.dispose();
  }

  #closeAfterFailure(error: unknown): unknown {
    this.#resources.dispose();
    const outcome = "The events in the file are valid, and the run can be resumed";
    return toWriteError(error, this.path, outcome);
  }

  /** The time as JSON, with the six decimals that the format's other writers give it. */
  #formatCurrentTime(): string {
    const milliseconds = Date.now();
    if (milliseconds !== this.#clock.milliseconds) {
      const text = `"${new Date(milliseconds).toISOString().replace("Z", "000Z")}"`;
      this.#clock = { milliseconds, text };
    }
    return this.#clock.text;
  }

  #flushReplacement(file: AtomicFile): void {
    file.write(this.#takeLines(file.temporaryPath));
    if (!this.chain.ended) return;
    // A view of the old run would otherwise pass for one of the new.
    const viewPath = join(dirname(this.path), COMPACT_FILE);
    if (hasEntry(diskFileSystem, viewPath)) fileWriting.remove(viewPath);
    file.commit({ overwrite: true });
  }

  /** Writes the staged blobs of the file at `tracePath`, and returns the lines that refer to them. */
  #takeLines(tracePath: string): Uint8Array {
    if (this.#blobs.length > 0) {
      (this.#blobWriter ??= new BlobWriter(tracePath)).writeBlobs(this.#blobs);
      this.#blobs = [];
    }
    return this.#lines.take();
  }

  /** The file is made for its first event, so that a refused start leaves no empty trace. */
  #openLog(): AppendLog {
    return this.#log ??= this.#resources.use(new AppendLog(this.path));
  }
}

function addMerkleRoot(data: unknown, root: string): Record<string, unknown> {
  assertEventData(data);
  if ((data.merkle_root ?? root) === root) return { ...data, merkle_root: root };
  throw new TypeError('The "merkle_root" of run.end is not that of this run; leave it out');
}
