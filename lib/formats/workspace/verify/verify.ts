import { basename, join } from "../../../platform/path.ts";
import type { Context } from "../../format.ts";
import { ObjectHashMismatchError } from "../git/object.ts";
import { type Reason, Refusal, toReason } from "../../../errors/refusal.ts";
import type { WorkspaceResultBuilder } from "../format.ts";
import type { Source } from "../../../fs/source.ts";
import type { ReadOnlyFileSystem } from "../../../fs/file_system.ts";
import { formatCount, quote } from "../../../encoding/text.ts";
import { assertCommitsReadable, type Checkout, openCheckout } from "../notes/checkout.ts";
import { recordAnchors, toComparison } from "./checkpoint.ts";
import { summarizeWarnings } from "../notes/warnings.ts";
import { checkRows, getRepairHint } from "./rows.ts";
import { type IndexScan, task as scanIndexTask } from "./scan_index.ts";
import { INDEX_FILE } from "../format.ts";
import { type NoteScan, scanNotes } from "./scan_notes.ts";
import { SEARCH_TABLE } from "../tables.ts";
import type { WorkspaceAnchor } from "../../../result/result.ts";

export async function verify(
  { fileSystem, path, stream }: Source,
  context: Context,
  result: WorkspaceResultBuilder,
): Promise<void> {
  if (stream) {
    throw new Refusal("usage", "A workspace is a directory, and cannot be read as a stream");
  }
  try {
    await verifyWorkspace(fileSystem, path, context, result);
  } catch (error) {
    if (error instanceof ObjectHashMismatchError) {
      for (const { commit } of context.anchors as WorkspaceAnchor[] ?? []) {
        if (commit) result.recordNoAnchorAt(commit, toComparison(error));
      }
    }
    throw error;
  }
}

/** Checks the three invariants. Returns the hash with which `reopenIndex` opens what was checked. */
export async function verifyWorkspace(
  fileSystem: ReadOnlyFileSystem,
  root: string,
  { pool, anchors = [] }: Context,
  result: WorkspaceResultBuilder,
): Promise<string | undefined> {
  const checkout = openCheckout(fileSystem, root);
  const size = fileSystem.stat(join(root, INDEX_FILE), { followLinks: false })?.size ?? 0;
  pool.announceWork(size);
  using indexJob = pool.submit(scanIndexTask, fileSystem.descriptor, root);
  const scan = await scanNotes(checkout, pool);
  // An unreadable index must not hide a broken pin, nor keep a report from being compared.
  const index = await indexJob.takeOutput().catch((error) =>
    recordIndexError(toReason(error), result)
  );
  if (index) assertCommitsReadable(checkout, index.hasCommitIds);
  recordNotes(checkout, scan, result);
  if (index) {
    await checkRows(checkout, index.hash, scan, pool, result);
    checkDatabase(root, index, result);
  }
  await recordAnchors(anchors as WorkspaceAnchor[], checkout, scan, pool, result);
  result.skip("INV-3", "nothing is pinned");

  if (scan.notes.length === 0 && !result.hasFailed) {
    result.setError({ code: "missing", message: "The workspace has no notes" });
  }
  const notes = formatCount(scan.notes.length, "note");
  result.markComplete(
    index
      ? `the index is what its ${notes} ${scan.notes.length === 1 ? "says" : "say"}`
      : `${notes}, without an index`,
  );
  return index?.hash;
}

function recordIndexError(reason: Reason, result: WorkspaceResultBuilder): undefined {
  if (reason.code !== "missing") return void result.setError(reason);
  // A fresh clone has no index, and its notes can still be compared with a pin or a report.
  result.requireConfirmation(reason);
  for (const id of ["INV-1", "INV-2"]) result.skip(id, "there is no index");
}

function recordNotes(
  { fileSystem, root, head }: Checkout,
  { hash, headHash, notes, notices, warnings }: NoteScan,
  result: WorkspaceResultBuilder,
): void {
  const commit = headHash ? head! : null;
  const gitRef = headHash === hash ? head! : "WORKTREE";
  result.addDetails({
    workspace: basename(fileSystem.resolve(root)),
    git_ref: gitRef,
    head: commit,
    inputs_hash: hash,
    checkpoint: null,
    notes: notes.length,
  });
  result.setAnchor(commit, { commit, inputs_hash: headHash ?? hash });
  const state = !head ? " (no commit)" : gitRef === head ? "" : ` (the notes differ from ${head})`;
  result.addFact(`  inputs_hash ${hash}`, `  git_ref ${gitRef}${state}`);
  result.addNotice(...notices);
  result.addNoticeLists(summarizeWarnings(warnings));
}

/** INV-2. */
function checkDatabase(root: string, index: IndexScan, result: WorkspaceResultBuilder): void {
  const { failures, hasSearchTable, rankSetting, refusal } = index;
  for (const failure of failures) {
    result.fail(
      "INV-2",
      { ...failure, index: -1, hint: getRepairHint(root) },
      "THE INDEX IS CORRUPT",
    );
  }
  if (rankSetting !== undefined) {
    result.addNotice(
      `${SEARCH_TABLE} orders search results by ${quote(rankSetting)}, which is not verified`,
    );
  }
  if (refusal) return result.setError(refusal);
  const search = hasSearchTable ? `${SEARCH_TABLE} agrees with entities` : "no search table";
  result.pass("INV-2", `integrity_check is ok; ${search}`);
}
