/** Another file system, in which one gzip or xz file reads as its decompressed content. */
import type {
  DirectoryEntry,
  FileInfo,
  FileSystemDescriptor,
  ReadOnlyFile,
  ReadOnlyFileSystem,
} from "../file_system.ts";
import { readAt, readChunks } from "../files.ts";
import type { Chunks } from "../source.ts";
import { readPages } from "../pages.ts";
import { readDeflatedAt } from "./seekable.ts";

export interface CompressedDescriptor extends FileSystemDescriptor {
  readonly kind: "compressed";
  readonly base: FileSystemDescriptor;
  readonly cacheKey: string;
  /** The file's absolute path and its real path. */
  readonly paths: [absolute: string, real: string];
  readonly compressedSize: number;
  readonly size: number;
  /** The content, if it is held in memory. Otherwise the file is gzip, and is inflated on demand. */
  readonly pages?: Uint8Array[];
}

export class CompressedFileSystem implements ReadOnlyFileSystem {
  readonly descriptor: CompressedDescriptor;
  readonly #base: ReadOnlyFileSystem;

  constructor(descriptor: CompressedDescriptor, base: ReadOnlyFileSystem) {
    this.descriptor = descriptor;
    this.#base = base;
  }

  stat(path: string, options?: { followLinks?: boolean }): FileInfo | undefined {
    const info = this.#base.stat(path, options);
    const isDecompressed = info?.kind === "file" && this.#isCompressedFile(path);
    return isDecompressed ? { kind: "file", size: this.descriptor.size } : info;
  }

  open(path: string): ReadOnlyFile {
    if (!this.#isCompressedFile(path)) return this.#base.open(path);
    const { cacheKey, compressedSize, size, pages } = this.descriptor;
    const source = {
      format: "gzip" as const,
      size: compressedSize,
      readAt: (offset: number, target: Uint8Array) => readAt(this.#base, path, offset, target),
    };
    return {
      readAt: (offset, target) =>
        pages
          ? readPages(size, offset, target, (pageIndex) => pages[pageIndex])
          : readDeflatedAt({ cacheKey, source, size }, offset, target),
      [Symbol.dispose]() {},
    };
  }

  openSequential(path: string): Chunks | undefined {
    if (!this.#isCompressedFile(path)) return this.#base.openSequential?.(path);
    return this.descriptor.pages ? undefined : readChunks(this, path);
  }

  readDirectory(path: string): DirectoryEntry[] {
    return this.#base.readDirectory(path);
  }

  readLink(path: string): string {
    return this.#base.readLink(path);
  }

  realPath(path: string): string {
    return this.#base.realPath(path);
  }

  resolve(path: string): string {
    return this.#base.resolve(path);
  }

  canRead(path: string): boolean {
    return this.#base.canRead(path);
  }

  #isCompressedFile(path: string): boolean {
    return this.descriptor.paths.includes(this.resolve(path));
  }
}
