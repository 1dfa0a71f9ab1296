/**
 * Reads an index without modifying it or creating a file. A small one is copied to memory, which
 * takes no lock. A large one is read in place where that is safe.
 */
import { encodeUtf8, hasBytesAt, toDataView } from "../../../encoding/bytes.ts";
import {
  getRegularFileSize,
  hasEntry,
  isDirectory,
  isSymlink,
  readAt,
  readChunks,
  readFile,
  resolveInside,
} from "../../../fs/files.ts";
import type { ReadOnlyFileSystem } from "../../../fs/file_system.ts";
import { getEncodingHint } from "../../../encoding/hints.ts";
import { Refusal } from "../../../errors/refusal.ts";
import { quote } from "../../../encoding/text.ts";
import { formatReindexCommand, INDEX_FILE, SYNAPSE_DIRECTORY } from "../format.ts";
import { INDEX_VERSION, SEARCH_TABLE, TABLE_NAMES } from "../tables.ts";
import {
  type Database,
  getSqliteResultCode,
  isSqliteError,
  openMemoryDatabase,
  openReadOnlyDatabase,
} from "../../../platform/sqlite.ts";

/** SQLite allocates less than 2 GiB at once. */
const MAX_DATABASE_BYTES = 2000 * 2 ** 20;
/** Making a copy takes twice the size of the file. */
const MIN_IN_PLACE_BYTES = 16 * 2 ** 20;

// The header, as https://sqlite.org/fileformat.html#the_database_header lays it out.
const MAGIC = encodeUtf8("SQLite format 3\0");
const HEADER_BYTES = 100;
const JOURNAL_MODE_OFFSET = 18;
const ENCODING_OFFSET = 56;
const USER_VERSION_OFFSET = 60;
const ROLLBACK_MODE = 1;
const UTF_8 = 1;

const READER_PRAGMAS = "PRAGMA temp_store = MEMORY; PRAGMA trusted_schema = OFF";

/** An SQLite database in UTF-8 that has no pending journal. */
export interface DatabaseFile {
  fileSystem: ReadOnlyFileSystem;
  path: string;
  /** How error messages refer to it. */
  name: string;
  size: number;
  isWalMode: boolean;
  userVersion: number;
}

/** A workspace's own index. */
export function findIndex(fileSystem: ReadOnlyFileSystem, root: string): DatabaseFile {
  const hint = fileSystem.descriptor.kind === "archive"
    ? `Extract the archive, then build it with ${formatReindexCommand("DIR")}`
    : `Build it with ${formatReindexCommand(root)}`;
  const path = resolveInside(fileSystem, fileSystem.realPath(root), INDEX_FILE);
  if (path === undefined) {
    if (!isDirectory(fileSystem, `${root}/${SYNAPSE_DIRECTORY}`)) {
      throw new Refusal("missing", `The workspace has no ${INDEX_FILE}`, { hint });
    }
    throw new Refusal(
      "unsupported",
      "This is a Synapse workspace, and only `syn` builds its index",
      {
        hint: "Run `syn reindex --full` in a copy, then `sealcheck workspace diff LIVE.db COPY.db`",
      },
    );
  }
  const file = findDatabase(fileSystem, path, hint);
  if (file.userVersion === INDEX_VERSION) return { ...file, name: "The index" };
  const message = `The index has user_version ${file.userVersion}, not ${INDEX_VERSION}`;
  throw new Refusal("unsupported", message, { hint });
}

/** Any SQLite database. `hint` is for the error if the file at `path` is none. */
export function findDatabase(
  fileSystem: ReadOnlyFileSystem,
  path: string,
  hint?: string,
): DatabaseFile {
  const name = quote(path);
  const size = getRegularFileSize(fileSystem, path);
  const header = readAt(fileSystem, path, 0, new Uint8Array(HEADER_BYTES));
  if (header.length < HEADER_BYTES || !hasBytesAt(header, MAGIC)) {
    throw new Refusal("malformed", `${name} is not an SQLite database`, {
      hint: getEncodingHint(header) ?? hint,
    });
  }
  if (readHeaderInt32(header, ENCODING_OFFSET) > UTF_8) {
    throw new Refusal("unsupported", `${name} stores its text as UTF-16`, { hint });
  }
  const isWalMode = getJournalModes(header).some((mode) => mode !== ROLLBACK_MODE);
  const userVersion = readHeaderInt32(header, USER_VERSION_OFFSET);
  const file = { fileSystem, path, name, size, isWalMode, userVersion };
  assertNoPendingJournal(file);
  return file;
}

/** The header's two bytes for the journal mode, of writers and of readers. */
function getJournalModes(header: Uint8Array): Uint8Array {
  return header.subarray(JOURNAL_MODE_OFFSET, JOURNAL_MODE_OFFSET + 2);
}

/** Passes the bytes of `file` to `write` in chunks, as a database that is not in WAL mode. */
export function copyDatabase(file: DatabaseFile, write: (chunk: Uint8Array) => void): void {
  let isFirstChunk = true;
  for (const chunk of readChunks(file.fileSystem, file.path)) {
    if (isFirstChunk) getJournalModes(chunk).fill(ROLLBACK_MODE);
    isFirstChunk = false;
    write(chunk);
  }
  assertNoPendingJournal(file);
}

/** A database that may have data in the journal at `journalPath`. */
export class PendingJournalError extends Refusal {
  constructor(journalPath: string) {
    super("unsupported", `${quote(journalPath)} holds changes that are not merged`, {
      hint: "Close the programs that use the database, or run " +
        "`sqlite3 FILE 'PRAGMA wal_checkpoint(TRUNCATE)'`",
    });
  }
}

/** SQLite keeps the journals beside the target of a symbolic link. */
function listJournalPaths({ fileSystem, path }: DatabaseFile): string[] {
  const target = isSymlink(fileSystem, path) ? fileSystem.realPath(path) : path;
  return [`${target}-wal`, `${target}-journal`];
}

function assertNoPendingJournal(file: DatabaseFile): void {
  const { fileSystem, isWalMode } = file;
  for (const journalPath of listJournalPaths(file)) {
    // Permission may cover only the database file. In WAL mode the permission error must propagate.
    if (!isWalMode && !fileSystem.canRead(journalPath)) continue;
    if (!fileSystem.stat(journalPath)?.size) continue;
    throw new PendingJournalError(journalPath);
  }
}

function readHeaderInt32(bytes: Uint8Array, offset: number): number {
  return toDataView(bytes).getInt32(offset);
}

/** Opens a database that has the four tables, for reading. */
export function openDatabase(file: DatabaseFile): Database {
  return openInPlace(file) ?? openCopy(file);
}

/** Opens a private copy of a database that has the four tables. */
export function openCopy(file: DatabaseFile): Database {
  const bytes = readFile(file.fileSystem, file.path, MAX_DATABASE_BYTES);
  assertNoPendingJournal(file);
  // A database in memory cannot be in WAL mode.
  getJournalModes(bytes).fill(ROLLBACK_MODE);
  using resources = new DisposableStack();
  const database = resources.use(openMemoryDatabase(bytes));
  // Garbage collection would free the second copy too late.
  (bytes.buffer as ArrayBuffer).transfer(0);
  database.exec(READER_PRAGMAS);
  assertSchemaReadable(database, file);
  dropViewsAndTriggers(database);
  assertTablesExist(database, file);
  resources.move();
  return database;
}

/** Returns `undefined` if `file` has to be copied instead, or if SQLite fails on it. */
export function readInPlace<T>(file: DatabaseFile, read: (database: Database) => T): T | undefined {
  using database = openInPlace(file);
  return database && catchSqliteError(() => read(database), () => undefined);
}

/** Holds a read transaction, so that all queries see one state. */
function openInPlace(file: DatabaseFile): Database | undefined {
  const { fileSystem, path, size, isWalMode } = file;
  if (fileSystem.descriptor.kind !== "disk" || isWalMode || size < MIN_IN_PLACE_BYTES) {
    return undefined;
  }
  if (!listJournalPaths(file).every((path) => isAbsentOrRegular(fileSystem, path))) {
    return undefined;
  }
  return catchSqliteError(() => {
    using resources = new DisposableStack();
    const database = resources.use(openReadOnlyDatabase(fileSystem.resolve(path)));
    database.exec(`${READER_PRAGMAS}; BEGIN`);
    assertSchemaReadable(database, file);
    // A view cannot be dropped here. Triggers do not run without a write.
    if (database.prepare("SELECT 1 FROM sqlite_schema WHERE lower(type) = 'view'").get()) {
      return undefined;
    }
    assertTablesExist(database, file);
    resources.move();
    return database;
  }, () => undefined);
}

/** SQLite blocks on a journal that is a FIFO, and creates a `-shm` file for such a `-wal`. */
function isAbsentOrRegular(fileSystem: ReadOnlyFileSystem, path: string): boolean {
  return fileSystem.canRead(path) &&
    (!hasEntry(fileSystem, path) || fileSystem.stat(path)?.kind === "file");
}

/**
 * Throws if queries of the schema could describe other objects than SQLite loaded. SQLite reads each
 * entry as C strings, and lets a table shadow a table-valued function.
 */
function assertSchemaReadable(database: Database, { name }: DatabaseFile): void {
  const hasInvalidEntry = database.prepare(
    `SELECT 1 FROM sqlite_schema WHERE typeof(type) != 'text' OR typeof(name) != 'text' OR
       typeof(sql) = 'blob' OR instr(CAST(concat(type, name, sql) AS BLOB), x'00')`,
  ).get();
  if (hasInvalidEntry) {
    throw new Refusal("malformed", `${name} has a schema entry that is a blob or contains NUL`);
  }
  const shadowing = database.prepare(
    `SELECT name FROM sqlite_schema WHERE lower(type) IN ('table', 'view') AND
       (lower(name) GLOB 'pragma_*' OR lower(name) = 'json_each')`,
  ).get()?.name as string | undefined;
  if (shadowing === undefined) return;
  const message = `${name} has a table ${quote(shadowing)}, which shadows an SQLite function`;
  throw new Refusal("unsupported", message);
}

function assertTablesExist(database: Database, { name }: DatabaseFile): void {
  for (const table of TABLE_NAMES) {
    if (getSchemaEntry(database, table)?.type === "table") continue;
    throw new Refusal("malformed", `${name} has no table ${quote(table)}`);
  }
}

export function hasCommitIds(database: Database): boolean {
  const select = "SELECT 1 FROM entities WHERE last_modified_commit NOT NULL";
  return catchSqliteError(() => !!database.prepare(select).get(), () => false);
}

/** Drops views and triggers, because their SQL might not terminate. */
function dropViewsAndTriggers(database: Database): void {
  const schemaObjects = database.prepare(
    `SELECT lower(type) AS type, lower(name) = ? AS isSearchTable, format('"%w"', name) AS name
     FROM sqlite_schema WHERE lower(type) IN ('trigger', 'view') ORDER BY 1`,
  ).all(SEARCH_TABLE);
  for (const { type, isSearchTable, name } of schemaObjects) {
    // This one is never read from, and INV-2 has to find it.
    if (!(type === "view" && isSearchTable)) database.exec(`DROP ${type} ${name}`);
  }
}

/** What SQLite resolves a name to, and the statement that made it. */
export function getSchemaEntry(
  database: Database,
  name: string,
): { type: string; sql: string } | undefined {
  return database.prepare(
    `SELECT list.type, entry.sql FROM pragma_table_list(?) AS list JOIN sqlite_schema AS entry
     ON entry.name = list.name COLLATE NOCASE AND lower(entry.type) IN ('table', 'view')`,
  ).get(name) as { type: string; sql: string } | undefined;
}

/** Runs `operation`. If SQLite throws, returns the result of `onError` for its message. */
export function catchSqliteError<T>(operation: () => T, onError: (errorMessage: string) => T): T {
  try {
    return operation();
  } catch (error) {
    if (!isSqliteError(error)) throw error;
    // Resource exhaustion must not be reported as corruption.
    const code = getSqliteResultCode(error);
    if (code === "SQLITE_NOMEM" || code === "SQLITE_TOOBIG" || code === "SQLITE_FULL") {
      throw new Refusal("limit", `The index is too large for SQLite: ${error.message}`);
    }
    return onError(error.message);
  }
}
