import type { CompressedDescriptor } from "./archive/compressed_file_system.ts";
import { diskFileSystem } from "./disk.ts";
import type { FileSystemDescriptor, ReadOnlyFileSystem } from "./file_system.ts";
import { countFiles, type MemoryDescriptor, MemoryFileSystem } from "./memory.ts";

/** Passing more files than this to a worker takes longer than the worker saves. */
const MAX_COPIED_FILE_COUNT = 500;

let archiveModule: typeof import("./archive/open.ts") | undefined;

/** Lets this thread reopen mounted archives. A run over plain files does without their code. */
export async function loadArchiveFileSystems(): Promise<void> {
  archiveModule ??= await import("./archive/open.ts");
}

export function hasLoadedArchiveFileSystems(): boolean {
  return archiveModule !== undefined;
}

/** Without shared memory, as in a browser, each worker gets a copy of `descriptor` for every task. */
export function isWorthCopying(descriptor: FileSystemDescriptor): boolean {
  switch (descriptor.kind) {
    case "disk":
      // The page's trust inputs, which only the calling thread has.
      return false;
    case "memory":
      return countFiles((descriptor as MemoryDescriptor).root) <= MAX_COPIED_FILE_COUNT;
    case "archive":
    case "compressed": {
      const { base, pages } = descriptor as CompressedDescriptor;
      return pages === undefined && isWorthCopying(base);
    }
  }
}

/** Reopens a file system from its `descriptor`, on any thread. */
export function openFileSystem(descriptor: FileSystemDescriptor): ReadOnlyFileSystem {
  switch (descriptor.kind) {
    case "disk":
      return diskFileSystem;
    case "memory":
      return new MemoryFileSystem(descriptor as MemoryDescriptor);
    case "archive":
    case "compressed":
      return archiveModule!.openMount(descriptor, openFileSystem);
  }
}
