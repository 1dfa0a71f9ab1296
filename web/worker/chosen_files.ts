/** The files that the user chose, as a file system that reads them on demand. */
import { quote } from "../../lib/encoding/text.ts";
import { Refusal } from "../../lib/errors/refusal.ts";
import { hasEntry } from "../../lib/fs/files.ts";
import { MemoryFileSystem } from "../../lib/fs/memory.ts";
import type { ChosenFile } from "../protocol.ts";

export function createFileSystem(files: ChosenFile[]): MemoryFileSystem {
  const fileSystem = new MemoryFileSystem();
  for (const { path, file } of files) {
    if (hasEntry(fileSystem, path)) {
      throw new Refusal("usage", `Two of the chosen items are named ${quote(path)}`, {
        hint: "Choose a directory that holds both",
      });
    }
    fileSystem.addFile(path, file);
  }
  return fileSystem;
}
