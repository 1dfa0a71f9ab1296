/** Compares a checkpoint with a tree of the same origin. A log never signs two that disagree. */
import { formatCount, quote } from "../../../encoding/text.ts";
import type { Finding } from "../../../result/result.ts";
import type { Checkpoint } from "../checkpoint.ts";
import {
  CONSISTENCY_CHECK,
  FORK_HEADLINE,
  type TlogFindingClass,
  type TlogResultBuilder,
} from "../format.ts";
import type { TlogInputs } from "../inputs.ts";
import type { TreeHead } from "../merkle.ts";
import { LogDirectory } from "../read/directory.ts";
import { mountLog } from "../read/mount.ts";
import { TreeReader } from "../read/tree.ts";
import type { SignatureChecker } from "./signatures.ts";

/** A tree, and its root at each size that it is compared at. */
export interface ComparedTree {
  size: number;
  readRootAt(size: number): string;
}

/** Why `tree` does not equal or extend `earlier`, if it does not. `label` names `earlier`. */
export function findInconsistency(
  earlier: TreeHead,
  label: string,
  tree: ComparedTree,
): Finding<TlogFindingClass> | undefined {
  const entries = formatCount(earlier.size, "entry");
  if (earlier.size > tree.size) {
    const message = `rolled back: ${label} has ${entries}, the log has ${tree.size}`;
    return { class: "rollback", index: tree.size, message };
  }
  const found = tree.readRootAt(earlier.size);
  if (found === earlier.root) return undefined;
  const message = `forked: ${label} has another root for the first ${entries}`;
  return { class: "fork", index: -1, message, expected: earlier.root, found };
}

/** Holds `tree` to the checkpoints that the person verifying gave for it. */
export async function checkEarlierCheckpoints(
  checkpoints: Checkpoint[],
  tree: ComparedTree,
  signatures: SignatureChecker,
  result: TlogResultBuilder,
): Promise<void> {
  if (checkpoints.length === 0) return result.skip("checkpoint", "no earlier checkpoint applies");
  result.markInputUsed("checkpoint");
  for (const earlier of checkpoints) {
    await signatures.assertSignedByLog(earlier);
    const finding = findInconsistency(earlier, "the earlier checkpoint", tree);
    if (finding) result.fail("checkpoint", finding, FORK_HEADLINE);
    if (finding?.class === "fork") result.updateExtent({ sound: 0 });
  }
  if (result.hasFailed) return;
  const size = Math.max(...checkpoints.map(({ size }) => size));
  const evidence = `consistent with the earlier checkpoint of ${formatCount(size, "entry")}`;
  result.pass("checkpoint", evidence);
  result.addFact(`  ${evidence}`);
  if (size === 0) return result.addNotice("the earlier checkpoint is empty, and covers no entry");
  result.updateExtent({ pinned: size });
  result.raiseTrustRoot("checkpoint_witnessed");
}

/** The log of anchors is not among the run's targets, so no claim reaches it. */
export async function checkAgainstAnchorLog(
  checkpoint: Checkpoint,
  { anchorLog, log = anchorLog?.writerPath }: TlogInputs,
  result: TlogResultBuilder,
): Promise<void> {
  if (log === undefined || log === result.path) return;
  const directory = new LogDirectory(await mountLog(log));
  const { checkpoint: head } = directory.readCheckpoints();
  if (head.origin !== checkpoint.origin) return;
  const reader = new TreeReader(directory, head);
  const tree: ComparedTree = { size: head.size, readRootAt: (size) => reader.readRoot([0, size]) };
  const finding = findInconsistency(checkpoint, "this checkpoint", tree);
  if (finding) {
    const message = `${finding.message}, compared with ${quote(log)}`;
    result.fail(CONSISTENCY_CHECK, { ...finding, message }, FORK_HEADLINE);
  } else {
    const entries = formatCount(checkpoint.size, "entry");
    result.pass(CONSISTENCY_CHECK, `${quote(log)} has the same ${entries}`);
  }
}
