/** Which files are notes, on disk and in a commit. */
import { sep } from "../../../platform/path.ts";
import { hasEntry, readAt, readFile } from "../../../fs/files.ts";
import type { ReadOnlyFileSystem } from "../../../fs/file_system.ts";
import { findLastChanges, type KnownChanges } from "../git/history.ts";
import type { Repository } from "../git/repository.ts";
import { ObjectStore } from "../git/store.ts";
import type { ProgressListener } from "../../../workers/pool.ts";
import { Refusal } from "../../../errors/refusal.ts";
import { formatCount, quote } from "../../../encoding/text.ts";
import type { Checkout } from "./checkout.ts";
import { isNoteEntry } from "../format.ts";

const SMALL_NOTE_BYTES = 128 * 1024;
const MAX_NOTE_BYTES = 64 * 2 ** 20;

/** A note's path, and the location of its content. */
export interface NoteSource {
  /** Relative to the root, with `/`, in NFC. */
  path: string;
  /** Its file, if it is on disk. */
  file?: string;
  /** Its blob, if it is in the commit. */
  blob?: string;
  /** The commit that last changed the path. */
  commit?: string;
}

export interface Listing {
  notes: NoteSource[];
  notices: string[];
}

export function getNoteId(path: string): string {
  return path.slice(0, -".md".length);
}

/** The notes on disk. */
export function listFiles(fileSystem: ReadOnlyFileSystem, root: string): Listing {
  const notes: NoteSource[] = [];
  let symlinkCount = 0;
  const directories = [{ directory: root, prefix: "" }];
  for (const { directory, prefix } of directories) {
    for (const { name, kind } of fileSystem.readDirectory(directory)) {
      if (kind === "symlink" && isNoteEntry(name, true)) symlinkCount++;
      if (kind !== "file" && kind !== "directory") continue;
      if (!isNoteEntry(name, kind === "directory")) continue;
      const file = directory + sep + name;
      if (name.includes("\ufffd") && !hasEntry(fileSystem, file)) {
        throw new Refusal("unsupported", `The name of ${quote(file)} is not UTF-8`, {
          hint: "Rename it",
        });
      }
      const path = prefix + name.normalize();
      if (kind === "file") notes.push({ path, file });
      else directories.push({ directory: file, prefix: `${path}/` });
    }
  }
  assertDistinctIds(notes);
  return {
    notes,
    notices: symlinkCount > 0 ? [`${formatCount(symlinkCount, "symbolic link")} not followed`] : [],
  };
}

/** The paths in a commit that are named like notes. One that is no regular file has no blob. */
export function listCommit(
  repository: Repository,
  tip: string,
  onProgress?: ProgressListener,
  known?: KnownChanges,
): NoteSource[] {
  using store = new ObjectStore(repository);
  return findLastChanges(
    store,
    tip,
    {
      prefix: repository.prefix,
      isSelected: ({ name, kind }) => isNoteEntry(name, kind === "directory"),
    },
    onProgress,
    known,
  ).map(({ path, kind, id, commit }) => ({
    path: path.normalize(),
    blob: kind === "file" || kind === "executable" ? id : undefined,
    commit,
  }));
}

/** The notes on disk, each with its commit. */
export function listNotes(
  { fileSystem, root, repository, head }: Checkout,
  onProgress?: ProgressListener,
  { notes, notices }: Listing = listFiles(fileSystem, root),
  known?: KnownChanges,
): Listing {
  const committed = repository && head ? listCommit(repository, head, onProgress, known) : [];
  const commits = new Map(committed.map(({ path, commit }) => [path, commit]));
  return { notes: notes.map((note) => ({ ...note, commit: commits.get(note.path) })), notices };
}

/** Joins the notes on disk with those of a commit, by path. */
export function joinSources(files: NoteSource[], committed: NoteSource[]): NoteSource[] {
  const joined = new Map(committed.map((note) => [note.path, note]));
  for (const { path, file } of files) {
    const { blob, commit } = joined.get(path) ?? {};
    joined.set(path, { path, file, blob, commit });
  }
  return [...joined.values()];
}

/** Two notes that have one id, as `a.md` and `a.MD` do, or two Unicode normal forms of one name. */
export function findDuplicateId(notes: NoteSource[]): string | undefined {
  const seen = new Map<string, NoteSource>();
  for (const note of notes) {
    if (!note.file && !note.blob) continue;
    const other = seen.get(getNoteId(note.path));
    if (other) {
      return [other, note].map(({ file, path }) => quote(file ?? path)).sort().join(" and ");
    }
    seen.set(getNoteId(note.path), note);
  }
}

export function assertDistinctIds(notes: NoteSource[]): void {
  const duplicate = findDuplicateId(notes);
  if (!duplicate) return;
  throw new Refusal("malformed", `Two notes have one id: ${duplicate}`, {
    hint: "Rename one of them",
  });
}

/** Reads note files. Small ones share a buffer, so a result is valid until the next call. */
export class NoteReader {
  readonly #fileSystem: ReadOnlyFileSystem;
  readonly #buffer = new Uint8Array(2 * SMALL_NOTE_BYTES);

  constructor(fileSystem: ReadOnlyFileSystem) {
    this.#fileSystem = fileSystem;
  }

  readNote(file: string): Uint8Array {
    return this.#readInto(file, 0);
  }

  /** The file contents of the first of `notes`: of at least one, and of as many as fill the buffer. */
  readLeadingNotes(notes: NoteSource[]): (Uint8Array | undefined)[] {
    const contents: (Uint8Array | undefined)[] = [];
    let byteCount = 0;
    for (const { file } of notes) {
      const content = file === undefined ? undefined : this.#readInto(file, byteCount);
      contents.push(content);
      if ((byteCount += content?.length ?? 0) >= SMALL_NOTE_BYTES) break;
    }
    return contents;
  }

  #readInto(file: string, offset: number): Uint8Array {
    const target = this.#buffer.subarray(offset, offset + SMALL_NOTE_BYTES);
    const bytes = readAt(this.#fileSystem, file, 0, target);
    return bytes.length < SMALL_NOTE_BYTES
      ? bytes
      : readFile(this.#fileSystem, file, MAX_NOTE_BYTES);
  }
}
