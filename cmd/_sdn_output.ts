/** Keeps the output file of an `sdn` command from replacing a part of the log that it reads. */
import { quote } from "../lib/encoding/text.ts";
import { ARCHIVE_DIRECTORY, CHAIN_FILE, HEADS_DIRECTORY } from "../lib/formats/sdn/format.ts";
import { diskFileSystem } from "../lib/fs/disk.ts";
import { isWithin } from "../lib/fs/names.ts";
import { basename, dirname, join } from "../lib/platform/path.ts";
import { createUsageError } from "./_command.ts";

export function assertOutsideLog(outputPath: string, logPath: string): void {
  if (!isReadable(outputPath)) return;
  const output = diskFileSystem.realPath(outputPath);
  // The path of a log in an archive leads through a file, which is then all that exists on disk.
  let existingPath = diskFileSystem.resolve(logPath);
  while (!isReadable(existingPath) && dirname(existingPath) !== existingPath) {
    existingPath = dirname(existingPath);
  }
  if (!isReadable(existingPath)) return;
  const log = diskFileSystem.realPath(existingPath);
  const root = basename(log) === CHAIN_FILE ? dirname(log) : log;
  const isInLog = output === log || [CHAIN_FILE, ARCHIVE_DIRECTORY, HEADS_DIRECTORY]
    .some((name) => isWithin(join(root, name), output));
  if (isInLog) throw createUsageError(`-o would replace ${quote(outputPath)}, a part of the log`);
}

function isReadable(path: string): boolean {
  return diskFileSystem.canRead(path) && diskFileSystem.stat(path) !== undefined;
}
