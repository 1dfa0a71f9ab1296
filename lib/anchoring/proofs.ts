/** What is read from a log for others. It needs only read permission, and the log may be an archive. */
import { Refusal } from "../errors/refusal.ts";
import { LogDirectory } from "../formats/tlog/read/directory.ts";
import { mountLog } from "../formats/tlog/read/mount.ts";
import * as proofs from "../formats/tlog/read/proofs.ts";

/**
 * The body of a witness's `add-checkpoint` request. `oldSize` is the size that the witness saw last,
 * which its 409 response states. The default is the last size with a quorum, or 0.
 */
export async function createWitnessRequest(logPath: string, oldSize?: number): Promise<string> {
  if (oldSize !== undefined) assertWholeNumber(oldSize, "oldSize");
  return proofs.createWitnessRequest(await openLogAt(logPath), oldSize);
}

/** A `.tlog-proof` that entry `index`, counted from 0, is in the log. */
export async function proveEntry(logPath: string, index: number): Promise<string> {
  assertWholeNumber(index, "index");
  return proofs.proveEntry(await openLogAt(logPath), index);
}

/** The exact bytes of entry `index`, which are needed to verify its proof. */
export async function readEntry(logPath: string, index: number): Promise<Uint8Array> {
  assertWholeNumber(index, "index");
  // Copied, since the entry is a view of its whole bundle.
  return new Uint8Array(proofs.readEntry((await openLogAt(logPath)).tree, index));
}

async function openLogAt(path: string): Promise<proofs.OpenLog> {
  return await proofs.openLog(new LogDirectory(await mountLog(path)));
}

function assertWholeNumber(value: number, name: string): void {
  if (Number.isSafeInteger(value) && value >= 0) return;
  throw new Refusal("usage", `${name} must be a non-negative integer, not ${value}`);
}
