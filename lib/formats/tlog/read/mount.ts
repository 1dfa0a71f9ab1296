/** Opens a log whose path the user gave, on disk or in an archive. */
import { quote } from "../../../encoding/text.ts";
import { Refusal } from "../../../errors/refusal.ts";
import { diskFileSystem } from "../../../fs/disk.ts";
import type { ReadOnlyFileSystem } from "../../../fs/file_system.ts";
import { isDirectory, listNames } from "../../../fs/files.ts";
import { mountEvidence } from "../../../fs/mounts.ts";
import type { Source } from "../../../fs/source.ts";
import { join } from "../../../platform/path.ts";
import { isLogDirectory } from "../format.ts";

/** An archive stands for the only log in it. */
export async function mountLog(path: string): Promise<Source> {
  const fileSystem = await mountEvidence(path);
  if (fileSystem === diskFileSystem || !isDirectory(fileSystem, path)) return { fileSystem, path };
  const logPaths = findLogs(fileSystem, path);
  if (logPaths.length === 1) return { fileSystem, path: logPaths[0] };
  if (logPaths.length > 1) {
    throw new Refusal("usage", `${quote(path)} has ${logPaths.length} logs`, {
      hint: `Name one, such as ${quote(logPaths[0])}`,
    });
  }
  // A log that has lost its tiles and its key is still found below wrapper directories.
  while (true) {
    const names = listContentNames(fileSystem, path);
    const child = names.length === 1 && join(path, names[0]);
    if (!child || !isRealDirectory(fileSystem, child)) break;
    path = child;
  }
  return { fileSystem, path };
}

function findLogs(fileSystem: ReadOnlyFileSystem, directory: string): string[] {
  if (isLogDirectory(fileSystem, directory)) return [directory];
  return listContentNames(fileSystem, directory).sort().map((name) => join(directory, name))
    .filter((path) => isRealDirectory(fileSystem, path))
    .flatMap((path) => findLogs(fileSystem, path));
}

function listContentNames(fileSystem: ReadOnlyFileSystem, directory: string): string[] {
  return listNames(fileSystem, directory).filter((name) => !/^\.|^__MACOSX$/.test(name));
}

function isRealDirectory(fileSystem: ReadOnlyFileSystem, path: string): boolean {
  return fileSystem.stat(path, { followLinks: false })?.kind === "directory";
}
