/** What the tasks that read a list share: its source, its verification and their progress. */
import { createHasher } from "../../../../crypto/hash.ts";
import { formatMebibytes } from "../../../../encoding/text.ts";
import { type Reason, Refusal, toReason } from "../../../../errors/refusal.ts";
import type { FileSystemDescriptor } from "../../../../fs/file_system.ts";
import { readChunks } from "../../../../fs/files.ts";
import { openFileSystem } from "../../../../fs/open.ts";
import type { Finding } from "../../../../result/result.ts";
import type { JobRunner, Task } from "../../../../workers/task.ts";
import {
  type ArchiveSetup,
  InvalidArchiveError,
  MAX_LIST_BYTES,
  readArchive,
} from "../../verify/archive.ts";
import type { ListVersion } from "../../verify/chain.ts";

/** An XML file outside the log. */
export interface ListFile {
  fileSystem: FileSystemDescriptor;
  path: string;
  length: number;
}

export type ListSource = ListVersion | ListFile;

export interface ListSetup extends ArchiveSetup {
  /** Shared by all threads: the number of bytes that they have read. */
  byteCounter: BigInt64Array;
}

export type ListOutcome<Output> = { output: Output } | { finding: Finding } | { reason: Reason };

export interface ListTask<Job, Output> extends Task<ListSetup, Job, ListOutcome<Output>> {
  /** A function cannot be sent to a worker, so only the calling thread has `onProgress`. */
  createRunner(
    setup: ListSetup,
    onProgress?: (byteCount: number) => void,
  ): JobRunner<Job, ListOutcome<Output>>;
}

export function defineListTask<Job, Output>(
  name: string,
  runJob: (reader: ListReader, job: Job) => Output,
): ListTask<Job, Output> {
  const createRunner: ListTask<Job, Output>["createRunner"] = (setup, onProgress) => {
    const reader = new ListReader(setup, onProgress);
    return (job) => {
      try {
        return { output: runJob(reader, job) };
      } catch (error) {
        if (error instanceof InvalidArchiveError) return { finding: error.finding };
        return { reason: toReason(error) };
      }
    };
  };
  return { name, createRunner, prepare: (setup) => createRunner(setup) };
}

export class ListReader {
  readonly #setup: ListSetup;
  readonly #onProgress: ((byteCount: number) => void) | undefined;

  constructor(setup: ListSetup, onProgress?: (byteCount: number) => void) {
    this.#setup = setup;
    this.#onProgress = onProgress;
  }

  /** Passes a whole list to `consume`, verifies it if it is an archive, and returns its SHA-256. */
  readList(list: ListSource, consume: (chunk: Uint8Array) => void): string {
    if ("path" in list) return this.#readFile(list, consume);
    const { fileSystem, root } = this.#setup;
    let failure: { error: unknown } | undefined;
    // After an error in the XML the archive is still read to its end, since tampering outranks that.
    for (const chunk of readArchive(openFileSystem(fileSystem), root, list)) {
      try {
        if (!failure) consume(chunk);
      } catch (error) {
        failure = { error };
      }
      this.countBytes(chunk.length);
    }
    if (failure) throw failure.error;
    return list.sha256;
  }

  countBytes(byteCount: number): void {
    const previousCount = Atomics.add(this.#setup.byteCounter, 0, BigInt(byteCount));
    this.#onProgress?.(Number(previousCount) + byteCount);
  }

  #readFile({ fileSystem, path }: ListFile, consume: (chunk: Uint8Array) => void): string {
    const hasher = createHasher();
    let byteCount = 0;
    for (const chunk of readChunks(openFileSystem(fileSystem), path)) {
      if ((byteCount += chunk.length) > MAX_LIST_BYTES) {
        throw new Refusal(
          "limit",
          `it is larger than the limit of ${formatMebibytes(MAX_LIST_BYTES)}`,
        );
      }
      hasher.update(chunk);
      consume(chunk);
      this.countBytes(chunk.length);
    }
    return hasher.digest("hex");
  }
}
