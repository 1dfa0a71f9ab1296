/** A file system in memory. Path resolution and error codes follow POSIX. */
import { ignoreNotFound } from "../platform/errors.ts";
import { getOrInsert } from "../platform/maps.ts";
import { isAbsolute, join, sep } from "../platform/path.ts";
import type {
  DirectoryEntry,
  FileInfo,
  FileSystemDescriptor,
  ReadOnlyFile,
  ReadOnlyFileSystem,
} from "./file_system.ts";
import { BrowserFileReader, getFileSize } from "./browser_file_reader.ts";

/** The most symbolic links that resolving one path follows, as on Linux. */
const MAX_LINK_COUNT = 40;

const ERROR_MESSAGES = {
  EEXIST: "File exists",
  EINVAL: "Invalid argument",
  EISDIR: "Is a directory",
  ELOOP: "Too many levels of symbolic links",
  ENOENT: "No such file or directory",
  ENOTDIR: "Not a directory",
};

interface Directory {
  kind: "directory";
  entries: Map<string, Inode>;
}

/** A `File` is read on demand, which only a browser's worker can do. */
export type FileContent = Uint8Array | File;

type Inode = Directory | { kind: "file"; content: FileContent } | {
  kind: "symlink";
  target: string;
};

/** Posting it to a worker copies every file whose bytes are not in a `SharedArrayBuffer`. */
export interface MemoryDescriptor extends FileSystemDescriptor {
  readonly kind: "memory";
  readonly root: Directory;
}

/** A descriptor is reopened for each piece of evidence, and its cache must outlast that. */
const fileReaders = new WeakMap<MemoryDescriptor, BrowserFileReader>();

/** Relative paths start at the root. The `add` methods create missing parent directories. */
export class MemoryFileSystem implements ReadOnlyFileSystem {
  readonly descriptor: MemoryDescriptor;

  constructor(descriptor: MemoryDescriptor = { kind: "memory", root: createDirectory() }) {
    this.descriptor = descriptor;
  }

  /** `content` is not copied. */
  addFile(path: string, content: FileContent): void {
    this.#addInode(path, { kind: "file", content });
  }

  addSymlink(path: string, target: string): void {
    this.#addInode(path, { kind: "symlink", target });
  }

  addDirectory(path: string): void {
    this.#ensureDirectory(splitPath(this.resolve(path)), path);
  }

  stat(path: string, { followLinks = true } = {}): FileInfo | undefined {
    const inode = ignoreNotFound(() => this.#lookUp(path, followLinks).inode);
    return inode && { kind: inode.kind, size: inode.kind === "file" ? getSize(inode.content) : 0 };
  }

  readDirectory(path: string): DirectoryEntry[] {
    const { inode } = this.#lookUp(path, true);
    if (inode.kind !== "directory") throw createSystemError("ENOTDIR", path);
    return Array.from(inode.entries, ([name, { kind }]) => ({ name, kind }));
  }

  open(path: string): ReadOnlyFile {
    const { inode } = this.#lookUp(path, true);
    if (inode.kind !== "file") throw createSystemError("EISDIR", path);
    const { content } = inode;
    const readAt: ReadOnlyFile["readAt"] = (offset, target) => {
      if (!(content instanceof Uint8Array)) {
        return getOrInsert(fileReaders, this.descriptor, () => new BrowserFileReader())
          .readAt(path, content, offset, target);
      }
      const range = content.subarray(offset, offset + target.length);
      target.set(range);
      return target.subarray(0, range.length);
    };
    return { readAt, [Symbol.dispose]() {} };
  }

  readLink(path: string): string {
    const { inode } = this.#lookUp(path, false);
    if (inode.kind !== "symlink") throw createSystemError("EINVAL", path);
    return inode.target;
  }

  realPath(path: string): string {
    return sep + this.#lookUp(path, true).realNames.join(sep);
  }

  resolve(path: string): string {
    return sep + splitPath(join(sep, path)).join(sep);
  }

  canRead(_path: string): boolean {
    return true;
  }

  /** `followLinks` applies to the last component only. Links before it are always followed. */
  #lookUp(path: string, followLinks: boolean): { inode: Inode; realNames: string[] } {
    if (path === "") throw createSystemError("ENOENT", path);
    const { root } = this.descriptor;
    const visited: { name: string; inode: Inode }[] = [];
    const remaining = splitForLookUp(path);
    let linkCount = 0;
    for (let name; (name = remaining.shift()) !== undefined;) {
      const parent = visited.at(-1)?.inode ?? root;
      if (parent.kind !== "directory") throw createSystemError("ENOTDIR", path);
      if (name === "..") visited.pop();
      if (name === "." || name === "..") continue;
      const inode = parent.entries.get(name);
      if (!inode) throw createSystemError("ENOENT", path);
      if (inode.kind === "symlink" && (followLinks || remaining.length > 0)) {
        if (++linkCount > MAX_LINK_COUNT) throw createSystemError("ELOOP", path);
        if (isAbsolute(inode.target)) visited.length = 0;
        remaining.unshift(...splitForLookUp(inode.target));
      } else {
        visited.push({ name, inode });
      }
    }
    return { inode: visited.at(-1)?.inode ?? root, realNames: visited.map(({ name }) => name) };
  }

  #addInode(path: string, inode: Inode): void {
    const names = splitPath(this.resolve(path));
    const name = names.pop();
    const { entries } = this.#ensureDirectory(names, path);
    if (name === undefined || entries.has(name)) throw createSystemError("EEXIST", path);
    entries.set(name, inode);
  }

  #ensureDirectory(names: string[], path: string): Directory {
    let directory = this.descriptor.root;
    for (const name of names) {
      const inode = directory.entries.get(name) ?? createDirectory();
      if (inode.kind !== "directory") throw createSystemError("ENOTDIR", path);
      directory.entries.set(name, inode);
      directory = inode;
    }
    return directory;
  }
}

export function countFiles(inode: Inode): number {
  if (inode.kind !== "directory") return 1;
  return inode.entries.values().reduce((count, entry) => count + countFiles(entry), 0);
}

function getSize(content: FileContent): number {
  return content instanceof Uint8Array ? content.length : getFileSize(content);
}

function createDirectory(): Directory {
  return { kind: "directory", entries: new Map() };
}

function splitPath(path: string): string[] {
  return path.replaceAll(sep, "/").split("/").filter(Boolean);
}

/** A trailing separator requires a directory, as a final `.` does. */
function splitForLookUp(path: string): string[] {
  return splitPath(path.endsWith("/") || path.endsWith(sep) ? `${path}.` : path);
}

function createSystemError(code: keyof typeof ERROR_MESSAGES, path: string): Error {
  return Object.assign(new Error(`${ERROR_MESSAGES[code]}: '${path}'`), { code });
}
