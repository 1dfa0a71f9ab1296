/** Lets a command that reads one piece of evidence take an archive or directory that has exactly one. */
import { quote } from "../lib/encoding/text.ts";
import { captureReason, Refusal } from "../lib/errors/refusal.ts";
import { sniffContainer } from "../lib/fs/containers.ts";
import { diskFileSystem } from "../lib/fs/disk.ts";
import { isDirectory } from "../lib/fs/files.ts";
import { type Command, createUsageError } from "./_command.ts";

const MAX_LISTED_PATHS = 5;

/** Replaces each operand that is an archive with the path of the evidence in it. */
export async function resolveArchiveOperands(
  { evidence }: Command,
  operands: string[],
): Promise<string[]> {
  const resolved = [...operands];
  for (const [index, path] of operands.slice(0, evidence?.operandCount ?? 0).entries()) {
    resolved[index] = await resolveArchivePath(path, evidence!.format);
  }
  return resolved;
}

/** The path of the only `format` evidence in the archive or directory at `path`, or else `path`. */
export async function resolveArchivePath(path: string, format: string): Promise<string> {
  if (path === "-") throw createUsageError("This command reads a file, not stdin (-)");
  const isSearched = sniffContainer(diskFileSystem, path) || await isDirectoryOfFiles(path, format);
  return isSearched ? await findOnlyEvidence(path, format) : path;
}

/** Whether `path` is a directory, although evidence of `format` is a file. */
async function isDirectoryOfFiles(path: string, format: string): Promise<boolean> {
  if (captureReason(() => isDirectory(diskFileSystem, path)) !== true) return false;
  return !(await import("../lib/formats/mod.ts")).getFormat(format).directoryMarkers;
}

async function findOnlyEvidence(archivePath: string, format: string): Promise<string> {
  const { discover } = await import("../lib/verify/discover/discover.ts");
  const { targets, unmarkedDirectories, namedDirectories } = await discover([archivePath], {
    fileSystem: diskFileSystem,
    pins: [],
    exclude: [],
  });
  const { reason } = targets.find(({ path }) => path === archivePath) ?? {};
  if (reason) throw new Refusal(reason.code, `${quote(archivePath)}: ${reason.message}`, reason);
  // A compressed file is itself the evidence.
  if (namedDirectories.length === 0) return archivePath;

  const paths = targets.filter((target) => target.format === format).map(({ path }) => path).sort();
  if (paths.length === 1) return paths[0];
  if (paths.length > 1) {
    throw createUsageError(
      `${quote(archivePath)} holds ${paths.length} pieces of ${format} evidence`,
      `Name one, such as ${paths.slice(0, MAX_LISTED_PATHS).map((path) => quote(path)).join(", ")}`,
    );
  }
  let unmarked = unmarkedDirectories.find((found) => found.isNamed && found.format === format);
  while (unmarked?.wrapped && !unmarked.isContentRoot) unmarked = unmarked.wrapped;
  if (unmarked) return unmarked.path;
  throw new Refusal("missing", `${quote(archivePath)} holds no ${format} evidence`);
}
