/** Turns archives and compressed files into file systems, within the limits of one run. */
import { getOrInsert } from "../../platform/maps.ts";
import { type ReadableKind, sniffReadableKind } from "../containers.ts";
import type { ReadOnlyFileSystem } from "../file_system.ts";
import { getRegularFileSize } from "../files.ts";
import { ArchiveFileSystem } from "./archive_file_system.ts";
import { CompressedFileSystem } from "./compressed_file_system.ts";
import { decompressXz, scanGzip } from "./decompress.ts";
import { IndexBuilder } from "./index_builder.ts";
import { assertDepthWithinLimit, ExpansionQuota } from "./limits.ts";
import { PAGE_BYTES } from "../pages.ts";
import { assertSingleFormat } from "./polyglots.ts";

interface Nesting {
  depth: number;
  quota: ExpansionQuota;
}

export class Mounter {
  /** By base and absolute path. A run may search twice. */
  readonly #mounts = new WeakMap<ReadOnlyFileSystem, Map<string, Promise<ReadOnlyFileSystem>>>();
  readonly #nestings = new WeakMap<ReadOnlyFileSystem, Nesting>();
  readonly #signal: AbortSignal | undefined;
  /** The decompressed bytes that the mounts hold in memory. */
  #heldBytes = 0;

  constructor(signal?: AbortSignal) {
    this.#signal = signal;
  }

  /** A file system in which `path` is the archive's root directory, or the decompressed file. */
  mount(base: ReadOnlyFileSystem, path: string, kind: ReadableKind): Promise<ReadOnlyFileSystem> {
    const mounts = this.#mounts.get(base) ?? new Map();
    this.#mounts.set(base, mounts);
    const absolutePath = base.resolve(path);
    return getOrInsert(mounts, absolutePath, () => this.#mountLayers(base, absolutePath, kind));
  }

  /** Mounts for the duration of `inspect`, and for the rest of the run if `shouldKeep` says so. */
  async mountTentatively<T>(
    base: ReadOnlyFileSystem,
    path: string,
    kind: ReadableKind,
    inspect: (fileSystem: ReadOnlyFileSystem) => Promise<T>,
    shouldKeep: (result: T) => boolean,
  ): Promise<T> {
    const heldBytes = this.#heldBytes;
    const result = await inspect(await this.mount(base, path, kind));
    if (!shouldKeep(result)) {
      this.#mounts.get(base)!.delete(base.resolve(path));
      this.#heldBytes = heldBytes;
    }
    return result;
  }

  async #mountLayers(
    base: ReadOnlyFileSystem,
    path: string,
    kind: ReadableKind,
  ): Promise<ReadOnlyFileSystem> {
    const size = getRegularFileSize(base, path);
    const outer = this.#nestings.get(base) ?? { depth: 0, quota: new ExpansionQuota(size) };
    const nesting = { ...outer, depth: outer.depth + 1 };
    assertDepthWithinLimit(nesting.depth);
    assertSingleFormat(base, path, kind);
    const mounted = kind === "zip" || kind === "tar"
      ? await this.#mountArchive(base, path, kind, size, nesting.quota)
      : await this.#mountCompressed(base, path, kind, size, nesting.quota);
    this.#nestings.set(mounted, nesting);
    const innerKind = sniffReadableKind(mounted, path);
    return innerKind ? await this.#mountLayers(mounted, path, innerKind) : mounted;
  }

  async #mountArchive(
    base: ReadOnlyFileSystem,
    path: string,
    kind: "zip" | "tar",
    size: number,
    quota: ExpansionQuota,
  ): Promise<ReadOnlyFileSystem> {
    using file = base.open(path);
    const builder = new IndexBuilder(quota);
    if (kind === "tar") {
      await (await import("./tar.ts")).indexTar(file, size, builder, this.#signal);
    } else await (await import("./zip.ts")).indexZip(file, size, builder, quota, this.#signal);
    return new ArchiveFileSystem({
      kind: "archive",
      base: base.descriptor,
      cacheKey: createCacheKey(),
      path,
      ...builder.build(),
    }, base);
  }

  async #mountCompressed(
    base: ReadOnlyFileSystem,
    path: string,
    kind: "gzip" | "xz",
    compressedSize: number,
    quota: ExpansionQuota,
  ): Promise<ReadOnlyFileSystem> {
    using file = base.open(path);
    const options = { quota, heldBytes: this.#heldBytes, signal: this.#signal };
    const content = await (kind === "xz" ? decompressXz : scanGzip)(file, compressedSize, options);
    this.#heldBytes += (content.pages?.length ?? 0) * PAGE_BYTES;
    return new CompressedFileSystem({
      kind: "compressed",
      base: base.descriptor,
      cacheKey: createCacheKey(),
      paths: [path, base.realPath(path)],
      compressedSize,
      ...content,
    }, base);
  }
}

/** Workers outlive a run, so a counter of the run would repeat. */
function createCacheKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join();
}
