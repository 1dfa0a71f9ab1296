/** Exclusive, crash-safe access to the files of a log. */
import { encodeUtf8 } from "../../../encoding/bytes.ts";
import { quote } from "../../../encoding/text.ts";
import { Refusal } from "../../../errors/refusal.ts";
import { diskFileSystem } from "../../../fs/disk.ts";
import { hasEntry, isDirectory, listNames } from "../../../fs/files.ts";
import { fileWriting } from "../../../platform/file_writing.ts";
import { basename, dirname, join } from "../../../platform/path.ts";
import { AtomicFile, ensureDirectory, removeTemporaryFiles } from "../../../write/durable.ts";
import { waitForLock } from "../../../write/lock.ts";
import { CHECKPOINT_FILE, EMITTERS_FILE } from "../format.ts";
import { LogDirectory } from "../read/directory.ts";

/** Holds the lock, the index and temporary files. It need not be published. */
export const STATE_DIRECTORY = ".state";

const LOCK_TIMEOUT_MS = 60_000;
/** The files of behalf and of Tessera, whose writers do not take our lock. */
const FOREIGN_FILES = [EMITTERS_FILE, `${STATE_DIRECTORY}/treeState`];

export class LogStore implements Disposable {
  readonly directory: LogDirectory;
  readonly #lock: Disposable;

  private constructor(directory: LogDirectory, lock: Disposable) {
    this.directory = directory;
    this.#lock = lock;
  }

  /** Locks the log at `path`. With `create`, that may be a new or empty directory. */
  static async open(path: string, { create }: { create: boolean }): Promise<LogStore> {
    const has = (name: string): boolean => hasEntry(diskFileSystem, join(path, name));
    if (hasEntry(diskFileSystem, path) && !isDirectory(diskFileSystem, path)) {
      throw new Refusal("usage", `${quote(path)} is not a directory`, {
        hint: "A log in an archive is read-only: extract it first",
      });
    }
    const foreignFile = FOREIGN_FILES.find(has);
    if (foreignFile) {
      throw new Refusal("usage", `${quote(path)} has ${foreignFile}, so another program writes it`);
    }
    // Listed first: a concurrent writer creates the checkpoint before anything else.
    const isEmpty = listNames(diskFileSystem, path).every((name) => name === STATE_DIRECTORY);
    if (!(create && isEmpty) && !has(CHECKPOINT_FILE)) {
      throw new Refusal("usage", `${quote(path)} is not a log: it has no ${CHECKPOINT_FILE}`, {
        hint: "`sealcheck tlog append` starts a log in a new or empty directory",
      });
    }
    const statePath = join(path, STATE_DIRECTORY);
    ensureDirectory(statePath);
    using resources = new DisposableStack();
    resources.use(await waitForLock(join(statePath, "writer.lock"), LOCK_TIMEOUT_MS));
    removeTemporaryFiles(statePath);
    return new LogStore(new LogDirectory({ fileSystem: diskFileSystem, path }), resources.move());
  }

  hasFile(name: string): boolean {
    return hasEntry(diskFileSystem, this.getPath(name));
  }

  getPath(name: string): string {
    return join(this.directory.path, name);
  }

  /** Replaces the file `name` atomically, and returns once that is durable. */
  writeFile(name: string, content: Uint8Array | string): void {
    const path = this.getPath(name);
    ensureDirectory(dirname(path));
    using file = new AtomicFile(this.getPath(join(STATE_DIRECTORY, basename(name))));
    file.write(typeof content === "string" ? encodeUtf8(content) : content);
    file.commit({ overwrite: true, path });
  }

  /** Empties the directory `name`. It stays, since a concurrent search may have listed it. */
  removeFilesIn(name: string): void {
    const path = this.getPath(name);
    for (const fileName of listNames(diskFileSystem, path)) {
      fileWriting.remove(join(path, fileName));
    }
  }

  [Symbol.dispose](): void {
    this.#lock[Symbol.dispose]();
  }
}
