/** INV-2: whether searches and look-ups in the database would return what its rows say. */
import type { Reason } from "../../../errors/refusal.ts";
import { truncate } from "../../../encoding/text.ts";
import { catchSqliteError, getSchemaEntry } from "./database.ts";
import { agreesWithEntities, parseTuningOptions, readRankSetting } from "./search_table.ts";
import { SEARCH_TABLE } from "../tables.ts";
import type { Database } from "../../../platform/sqlite.ts";

/** SQLite's errors for a valid table that needs another program's extension. */
const NEEDS_EXTENSION = /^(no such (collation sequence|function|tokenizer)|unknown function)/;

export interface IntegrityResult {
  failures: { class: "database" | "search"; message: string }[];
  hasSearchTable: boolean;
  /** The search table's `rank` setting, which the notes can neither confirm nor contradict. */
  rankSetting?: string;
  /** Why a check could not be made. */
  refusal?: Reason;
}

/**
 * Modifies `database`, which must be a copy, unless `isReadOnly` is set. Then a valid search table
 * may fail too.
 */
export function checkIntegrity(database: Database, { isReadOnly = false } = {}): IntegrityResult {
  const table = getSchemaEntry(database, SEARCH_TABLE);
  const integrity: IntegrityResult = { failures: [], hasSearchTable: !!table };
  const messages = catchSqliteError(
    () => database.prepare("PRAGMA integrity_check").all().map((row) => `${row.integrity_check}`),
    (errorMessage) => {
      if (!NEEDS_EXTENSION.test(errorMessage)) return [errorMessage];
      const message = `Only the program that extended the index can check it: ${
        truncate(errorMessage)
      }`;
      integrity.refusal = { code: "unsupported", message };
      return [];
    },
  );
  for (const line of messages.filter((line) => line !== "ok")) {
    integrity.failures.push({
      class: "database",
      message: `the database is damaged: ${truncate(line)}`,
    });
  }
  if (table) checkSearchTable(database, table.sql, isReadOnly, integrity);
  return integrity;
}

function checkSearchTable(
  database: Database,
  definition: string,
  isReadOnly: boolean,
  integrity: IntegrityResult,
): void {
  const addFailure = (message: string): void =>
    void integrity.failures.push({ class: "search", message: `${SEARCH_TABLE} ${message}` });
  const options = parseTuningOptions(definition);
  if (!options) {
    return addFailure(`is not FTS5 over the title and body of entities: ${truncate(definition)}`);
  }
  integrity.rankSetting = catchSqliteError(() => readRankSetting(database), () => undefined);
  const agrees = catchSqliteError(
    () => agreesWithEntities(database, options, isReadOnly),
    () => false,
  );
  if (agrees === false) {
    addFailure("does not agree with entities: searches would not return what the notes say");
  } else if (agrees === undefined) {
    integrity.refusal ??= {
      code: "unsupported",
      message:
        `${SEARCH_TABLE} has the right words, but its prefixes or skip lists cannot be checked`,
      hint: `Run INSERT INTO ${SEARCH_TABLE}(${SEARCH_TABLE}) VALUES ('rebuild') on the index`,
    };
  }
}
