/**
 * The dump that notes give. Each line starts with its table and its note's id, so once the notes
 * are in order, batches of them can be dumped independently, on any thread, and joined table by table.
 */
import { computeObjectId } from "../git/object.ts";
import type { Repository, RepositoryLayout } from "../git/repository.ts";
import { ObjectStore } from "../git/store.ts";
import type { WorkerPool } from "../../../workers/pool.ts";
import type { Task } from "../../../workers/task.ts";
import { Refusal } from "../../../errors/refusal.ts";
import { formatMebibytes } from "../../../encoding/text.ts";
import { compareKeys, LineWriter } from "./lines.ts";
import type { Checkout } from "../notes/checkout.ts";
import { getNoteId, NoteReader, type NoteSource } from "../notes/listing.ts";
import { type Note, parseNote } from "../notes/note.ts";
import { createNoteChanges, type NoteChanges } from "../notes/changes.ts";
import type { NoteWarning } from "../notes/warnings.ts";
import { ENRICHMENT_PREFIX, TABLE_NAMES } from "../tables.ts";
import { openFileSystem } from "../../../fs/open.ts";
import type { FileSystemDescriptor } from "../../../fs/file_system.ts";

const BATCH_NOTES = 200;
/** A few small git objects can expand to any amount of notes. A batch ends early at this size. */
const BATCH_UNPACKED_BYTES = 8 * 2 ** 20;
const MAX_UNPACKED_BYTES = 1024 * 2 ** 20;

/** A batch's lines, one chunk for each table. */
export interface BatchDump {
  /** Of the notes on disk. */
  files: ArrayBuffer[];
  /** Of the notes in the commit, unless they are the same. */
  committed?: ArrayBuffer[];
  /** From the commit to the disk. */
  changes: NoteChanges;
  warnings: NoteWarning[];
  /** The size of the notes that were read from git. */
  unpackedBytes: number;
  /** The notes that were left for another batch. */
  remainingNotes: NoteSource[];
}

function toBatches(notes: NoteSource[]): NoteSource[][] {
  const sorted = notes.map((note) => ({ note, id: getNoteId(note.path) }))
    .sort((a, b) => compareKeys(a.id, b.id)).map(({ note }) => note);
  return Array.from(
    { length: Math.ceil(sorted.length / BATCH_NOTES) },
    (_, batch) => sorted.slice(batch * BATCH_NOTES, (batch + 1) * BATCH_NOTES),
  );
}

/** Yields the dump in chunks that each end with a line. It buffers every table but the first. */
export async function* joinBatches(
  batches: AsyncIterable<BatchDump> | BatchDump[],
  side: "files" | "committed",
): AsyncGenerator<Uint8Array> {
  const buffered: ArrayBuffer[][] = [];
  for await (const batch of batches) {
    const [first, ...others] = batch[side] ?? batch.files;
    buffered.push(others);
    yield new Uint8Array(first);
  }
  for (let table = 0; table < TABLE_NAMES.length - 1; table++) {
    for (const chunks of buffered) yield new Uint8Array(chunks[table]);
  }
}

interface DumpSetup {
  fileSystem: FileSystemDescriptor;
  repository: RepositoryLayout | undefined;
}

/** Returns the function that dumps both sides of a batch. */
function createBatchDumper(
  setup: DumpSetup,
): (notes: NoteSource[]) => BatchDump {
  const fileSystem = openFileSystem(setup.fileSystem);
  const reader = new NoteReader(fileSystem);
  const files = new DumpWriter();
  const committed = new DumpWriter();
  let store: ObjectStore | undefined;
  return (notes) => {
    using resources = new DisposableStack();
    // This closes its files. It keeps its indexes and opens them again when it is next used.
    resources.defer(() => store?.[Symbol.dispose]());
    let isDirty = false;
    const changes = createNoteChanges();
    const warnings: NoteWarning[] = [];
    let unpackedBytes = 0;
    let doneCount = 0;
    files.reset();
    for (const { source, onDisk, isFileBlob } of parseFiles(notes, reader, setup.repository)) {
      const { path, blob, commit = null } = source;
      let inCommit = blob ? onDisk : undefined;
      if (blob && !isFileBlob) {
        store ??= new ObjectStore({ ...setup.repository!, fileSystem });
        const stored = store.readContent(blob, "blob");
        unpackedBytes += stored.length;
        inCommit = parseNote(path, stored, commit);
      }
      if (onDisk?.contentHash !== inCommit?.contentHash) {
        changes[!inCommit ? "added" : onDisk ? "changed" : "removed"].push(path);
        if (!isDirty) committed.reset(files.copyDump());
        isDirty = true;
      }
      if (onDisk) files.addNote(onDisk);
      if (inCommit && isDirty) committed.addNote(inCommit);
      warnings.push(...(onDisk ?? inCommit)?.warnings ?? []);
      doneCount++;
      if (unpackedBytes >= BATCH_UNPACKED_BYTES) break;
    }
    return {
      files: files.copyDump(),
      committed: isDirty ? committed.copyDump() : undefined,
      changes,
      warnings,
      unpackedBytes,
      remainingNotes: notes.slice(doneCount),
    };
  };
}

interface ParsedFile {
  source: NoteSource;
  /** Valid until the next item is requested. */
  onDisk: Note | undefined;
  /** A file that has the blob's id is the blob, which then need not be unpacked. */
  isFileBlob: boolean;
}

/** Each step runs on a group of notes before the next does, so its code stays in the CPU's caches. */
function* parseFiles(
  notes: NoteSource[],
  reader: NoteReader,
  repository: RepositoryLayout | undefined,
): Generator<ParsedFile> {
  for (let start = 0; start < notes.length;) {
    const contents = reader.readLeadingNotes(notes.slice(start));
    const group = notes.slice(start, start += contents.length);
    const blobIds = contents.map((content, i) =>
      content && group[i].blob &&
      computeObjectId({ type: "blob", content }, repository!.objectFormat)
    );
    yield* group.map((source, i) => ({
      source,
      onDisk: contents[i] && parseNote(source.path, contents[i], source.commit ?? null),
      isFileBlob: blobIds[i] !== undefined && blobIds[i] === source.blob,
    }));
  }
}

export const task: Task<DumpSetup, NoteSource[], BatchDump> = {
  name: "workspace/notes",
  prepare: createBatchDumper,
};

export async function* dumpBatches(
  pool: WorkerPool,
  notes: NoteSource[],
  { fileSystem, repository }: Checkout,
): AsyncGenerator<BatchDump> {
  if (repository) assertRepeatedBlobsWithinLimit(notes, repository);
  const setup = {
    fileSystem: fileSystem.descriptor,
    repository: repository && toLayout(repository),
  };
  const dumpRemainingNotes = createBatchDumper(setup);
  let unpackedBytes = 0;
  for await (let batch of pool.map(task, setup, toBatches(notes))) {
    for (;; batch = dumpRemainingNotes(batch.remainingNotes)) {
      assertUnpackedSize(unpackedBytes += batch.unpackedBytes);
      yield batch;
      if (batch.remainingNotes.length === 0) break;
    }
  }
}

function toLayout({ fileSystem: _, ...layout }: Repository): RepositoryLayout {
  return layout;
}

/** Repeated blobs can be checked against the limit before each copy is unpacked. */
function assertRepeatedBlobsWithinLimit(notes: NoteSource[], repository: Repository): void {
  const copies = Map.groupBy(notes.filter(({ blob, file }) => blob && !file), ({ blob }) => blob!);
  const repeated = [...copies].filter(([, { length }]) => length > 1);
  if (repeated.length === 0) return;
  using store = new ObjectStore(repository);
  let bytes = 0;
  for (const [blob, { length }] of repeated) {
    assertUnpackedSize(bytes += length * store.readContent(blob, "blob").length);
  }
}

function assertUnpackedSize(bytes: number): void {
  if (bytes <= MAX_UNPACKED_BYTES) return;
  const limit = formatMebibytes(MAX_UNPACKED_BYTES);
  throw new Refusal("limit", `The notes to unpack from git exceed the limit of ${limit}`);
}

/** Collects the lines of notes that arrive in order. */
class DumpWriter {
  readonly #writers = TABLE_NAMES.map((name) => new LineWriter(name));

  reset(dump?: ArrayBuffer[]): void {
    this.#writers.forEach((writer, table) => writer.reset(dump?.[table]));
  }

  addNote({ rows }: Note): void {
    const links = rows.links.filter(([, rel]) => !(rel as string).startsWith(ENRICHMENT_PREFIX));
    TABLE_NAMES.forEach((name, table) => {
      this.#writers[table].addRows(name === "links" ? links : rows[name]);
    });
  }

  copyDump(): ArrayBuffer[] {
    return this.#writers.map((writer) => writer.copyLines());
  }
}
