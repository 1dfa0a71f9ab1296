/** A trace that has been verified to its end, and whose lines can then be read. */
import { type JsonObject, type JsonValue, parseJson, setMember } from "../../../json/value.ts";
import { LineCursor } from "../../../fs/lines.ts";
import { type PoolOptions, WorkerPool } from "../../../workers/pool.ts";
import { quote } from "../../../encoding/text.ts";
import { Refusal } from "../../../errors/refusal.ts";
import type { Result } from "../../../result/result.ts";
import { ResultBuilder } from "../../../result/builder.ts";
import { VerifiedBlockCache } from "../../../fs/verified_block_cache.ts";
import type { ReadOnlyFileSystem } from "../../../fs/file_system.ts";
import { mountEvidence } from "../../../fs/mounts.ts";
import { TraceCorrupted, TraceExhausted } from "./errors.ts";
import { getReferencedBlob } from "../event.ts";
import { CheckFailureError } from "../verify/failure.ts";
import { trace } from "../format.ts";
import { recordTraceResult } from "../verify/verify.ts";
import { type OutputMode, TraceReader } from "../verify/reader.ts";
import type { Source } from "../../../fs/source.ts";

/** One event of a run, with the members that its line has. */
export interface TraceEvent {
  /** The version of the format. */
  v: 1;
  /** The event's number, from 1. */
  seq: number;
  /** The time that the recorder claims: a string or a number. */
  ts: JsonValue;
  /** The run's name. */
  run_id: string;
  /** The event's name, such as `"llm.request"`. */
  event: string;
  /** The event's fields. A large one is `{ blob: "sha256:…" }` unless blobs are resolved. */
  data: JsonObject;
  /** The hash of the event before. */
  prev: string;
  /** The event's own hash. */
  hash: string;
}

export interface CheckedTrace {
  reader: TraceReader;
  /** Verified or incomplete. */
  result: Result;
}

/** Verifies a trace, and passes its lines to `visit`. Throws unless it is verified or incomplete. */
export async function checkTrace(
  fileSystem: ReadOnlyFileSystem,
  path: string,
  outputMode: OutputMode,
  options: PoolOptions,
  visit?: (lines: Uint8Array) => void,
): Promise<CheckedTrace> {
  using pool = new WorkerPool(options);
  const reader = new TraceReader({ fileSystem, path }, { pool });
  const builder = new ResultBuilder(trace, path);
  await builder.captureErrors(async () => {
    pool.announceWork(fileSystem.stat(path)?.size ?? 0);
    for await (const lines of recordTraceResult(reader, outputMode, builder)) visit?.(lines);
  });
  const result = builder.build();
  if (result.verdict !== "incomplete") assertVerified(result);
  return { reader, result };
}

/** Whether the result of an incomplete trace says that its last line is torn. */
export function isTorn({ findings }: Result): boolean {
  return findings.some((finding) => finding.class === "TraceCorrupted");
}

/** Throws the error that the specification names for a trace that is not verified. */
export function assertVerified(result: Result): void {
  const { verdict, reason } = result;
  if (verdict === "verified") return;
  if (verdict === "tampered" || isTorn(result)) throw new TraceCorrupted(result);
  if (!reason || reason.code === "missing") throw new TraceExhausted(result);
  // A caller may have opened several traces.
  const message = reason.line === undefined
    ? reason.message
    : `${quote(result.path)}: ${reason.message}`;
  throw new Refusal(reason.code, message, reason);
}

export class VerifiedTrace implements CheckedTrace {
  readonly reader: TraceReader;
  readonly result: Result;
  readonly #source: Source;
  readonly #outputMode: OutputMode;
  readonly #blockCache: VerifiedBlockCache;

  constructor(
    { reader, result }: CheckedTrace,
    source: Source,
    outputMode: OutputMode,
    blockCache: VerifiedBlockCache,
  ) {
    this.#source = source;
    this.reader = reader;
    this.result = result;
    this.#outputMode = outputMode;
    this.#blockCache = blockCache;
  }

  /** Verifies a trace. An incomplete one does not throw: see {@linkcode assertVerified}. */
  static async open(
    path: string,
    options: PoolOptions,
    outputMode: Exclude<OutputMode, "nothing"> = "logical",
  ): Promise<VerifiedTrace> {
    return await this.openIn(await mountEvidence(path, options.signal), path, options, outputMode);
  }

  /** The same without mounting an archive, which a writer could not append to. */
  static async openIn(
    fileSystem: ReadOnlyFileSystem,
    path: string,
    options: PoolOptions,
    outputMode: Exclude<OutputMode, "nothing"> = "logical",
  ): Promise<VerifiedTrace> {
    const blockCache = new VerifiedBlockCache(fileSystem, path);
    const checked = await checkTrace(
      fileSystem,
      path,
      outputMode,
      options,
      (lines) => blockCache.addBlock(lines),
    );
    return new VerifiedTrace(checked, { fileSystem, path }, outputMode, blockCache);
  }

  /** The canonical lines that were verified, in blocks. */
  readBlocks(): AsyncGenerator<Uint8Array> {
    const { logical, physical } = this.reader;
    const isVerbatim = logical === physical && physical.canonical;
    return this.#blockCache.rereadBlocks(isVerbatim ? undefined : () => this.#rereadLines());
  }

  /** The same lines one by one, without their LF. */
  async *readLines(): AsyncGenerator<Uint8Array> {
    for await (const block of this.readBlocks()) {
      for (const cursor = new LineCursor(block); cursor.next();) yield cursor.line;
    }
  }

  async *readEvents(resolveBlobs: boolean): AsyncGenerator<TraceEvent> {
    for await (const block of this.readBlocks()) {
      for (const cursor = new LineCursor(block); cursor.next();) {
        yield this.parse(cursor.line, resolveBlobs);
      }
    }
  }

  parse(
    line: Uint8Array,
    resolveBlobs: boolean,
    parseBytes: typeof parseJson = parseJson,
  ): TraceEvent {
    const event = parseBytes(line) as unknown as TraceEvent;
    if (!resolveBlobs) return event;
    for (const [name, stored] of Object.entries(event.data)) {
      setMember(event.data, name, this.resolve(stored, event.seq, parseBytes));
    }
    return event;
  }

  /** The value of a member of event `seq`. A blob is checked against its digest again as it is read. */
  resolve(stored: JsonValue, seq: number, parseBytes?: typeof parseJson): JsonValue {
    const digest = getReferencedBlob(stored);
    return digest === undefined
      ? stored
      : readBlob(this, seq, () => this.reader.blobs.parse(digest, parseBytes));
  }

  async *#rereadLines(): AsyncGenerator<Uint8Array> {
    // Workers would keep the process alive if the reader were abandoned.
    const reader = new TraceReader(this.#source, {
      pool: new WorkerPool({ threads: 1 }),
    });
    try {
      yield* reader.readLines(this.#outputMode);
    } catch (error) {
      // There are then fewer blocks than were verified, which is reported as a change.
      if (!(error instanceof CheckFailureError)) throw error;
    }
  }
}

/** Reads a blob of event `seq` after verification, when it may have been changed or removed. */
export function readBlob<T>({ result }: CheckedTrace, seq: number, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof CheckFailureError)) throw error;
    const { check, ...failure } = error.failure;
    const builder = new ResultBuilder(trace, result.path);
    builder.fail(check, { class: "TraceCorrupted", index: seq, ...failure });
    throw new TraceCorrupted(builder.build());
  }
}
