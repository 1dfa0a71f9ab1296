/**
 * A browser has no disk. The page puts the files of its trust panel in that place, and keeps the
 * evidence in a file system of its own, so that the path of a trust input cannot lead into it.
 */
import type { fileReading as nativeFileReading } from "../file_reading.ts";

type FileReading = typeof nativeFileReading;

/** Unset in the pool's workers, where a job that reads it throws and runs again on the caller. */
let disk: FileReading;

export function replaceDisk(replacement: FileReading): void {
  disk = replacement;
}

export const fileReading: FileReading = {
  stat: (path, followLinks) => disk.stat(path, followLinks),
  readDirectory: (path) => disk.readDirectory(path),
  readLink: (path) => disk.readLink(path),
  realPath: (path) => disk.realPath(path),
  open: (path) => disk.open(path),
};
