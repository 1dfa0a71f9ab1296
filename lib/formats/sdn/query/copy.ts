/** Opens the user's own copy of a list. */
import type { ReadOnlyFileSystem } from "../../../fs/file_system.ts";
import { isDirectory } from "../../../fs/files.ts";
import { diskFileSystem } from "../../../fs/disk.ts";
import { mountEvidence } from "../../../fs/mounts.ts";
import { join } from "../../../platform/path.ts";

/** The file at `path` may be compressed, be in an archive, or be an archive of one file. */
export async function openCopy(
  path: string,
  signal?: AbortSignal,
): Promise<{ fileSystem: ReadOnlyFileSystem; path: string }> {
  const fileSystem = await mountEvidence(path, signal);
  if (fileSystem === diskFileSystem || !isDirectory(fileSystem, path)) return { fileSystem, path };
  const files = fileSystem.readDirectory(path).filter(({ kind }) => kind === "file");
  return { fileSystem, path: files.length === 1 ? join(path, files[0].name) : path };
}
