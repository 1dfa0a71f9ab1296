/** Turns what the user chose into the paths and options of a run. */
import { encodeUtf8 } from "../../lib/encoding/bytes.ts";
import { formatInputName } from "../../lib/formats/constraints.ts";
import { FORMAT_OPTIONS, TRUST_INPUTS } from "../../lib/formats/mod.ts";
import type { ReadOnlyFileSystem } from "../../lib/fs/file_system.ts";
import { replaceDisk } from "../../lib/platform/browser/file_reading.ts";
import type { RunOptions } from "../../lib/verify/run.ts";
import type { ChosenFile, RunInput } from "../protocol.ts";
import { createFileSystem } from "./chosen_files.ts";

const SWITCHES = FORMAT_OPTIONS.flatMap(({ name, flag }) => flag ? { name, flag: flag.name } : []);

export interface OpenInput {
  paths: string[];
  options: RunOptions;
  /** The arguments of `sealcheck verify` that repeat the run. */
  args: string[];
}

/** The names of the top-level files and directories. */
function listRootNames(files: ChosenFile[]): string[] {
  return [...new Set(files.map(({ path }) => path.split("/")[0]))].sort();
}

function useAsDisk(fileSystem: ReadOnlyFileSystem): void {
  const metadata = { mode: null, gid: null, ino: null, mtime: null, ctime: null };
  replaceDisk({
    // `realPath` throws for a missing path, as the system call would.
    stat: (path) => ({ ...fileSystem.stat(fileSystem.realPath(path))!, ...metadata }),
    readDirectory: (path) => fileSystem.readDirectory(path),
    readLink: (path) => fileSystem.readLink(path),
    realPath: (path) => fileSystem.realPath(path),
    open(path) {
      const file = fileSystem.open(path);
      return { ...file, read: (offset, target) => file.readAt(offset, target).length };
    },
  });
}

export function openInput({ evidence, trustFiles, trustTexts }: RunInput): OpenInput {
  // Each option's files get a directory of its name, since two options may have files of one name.
  useAsDisk(createFileSystem(
    Object.entries(trustFiles).flatMap(([flag, files]) =>
      files.map(({ path, file }) => ({ path: `${flag}/${path}`, file }))
    ),
  ));
  const getTexts = (flag: string): string[] => trustTexts[flag] ?? [];
  const getNames = (flag: string): string[] => listRootNames(trustFiles[flag] ?? []);
  const getPaths = (flag: string): string[] => getNames(flag).map((name) => `${flag}/${name}`);
  // As a string, a mistyped thumbprint would be taken for a path.
  const keys = [...getPaths("key"), ...getTexts("key").map(encodeUtf8)];
  const options: RunOptions = {
    ...Object.fromEntries(TRUST_INPUTS.map((input) => {
      const flag = formatInputName(input, "-");
      return [input.name, [...getPaths(flag), ...getTexts(flag)]];
    })),
    ...Object.fromEntries(
      SWITCHES.map(({ name, flag }) => [name, flag in trustTexts || undefined]),
    ),
    fileSystem: createFileSystem(evidence),
    policy: getPaths("policy")[0],
    keys: keys.length > 0 ? keys : undefined,
    exclude: getTexts("exclude"),
    allowAbsent: getTexts("allow-absent"),
  };
  const flagArgs = Object.keys({ ...trustFiles, ...trustTexts }).flatMap((flag) =>
    SWITCHES.some((option) => option.flag === flag)
      ? `--${flag}`
      : [...getNames(flag), ...getTexts(flag)].flatMap((value) => [`--${flag}`, value])
  );
  const paths = listRootNames(evidence);
  const separator = paths.some((path) => path.startsWith("-")) ? ["--"] : [];
  return { paths, options, args: [...flagArgs, ...separator, ...paths] };
}
