/** Verifies a checkpoint that comes without its log. */
import { sha256Hex } from "../../../crypto/hash.ts";
import { abbreviate, formatCount } from "../../../encoding/text.ts";
import { readFile } from "../../../fs/files.ts";
import { readSource, type Source } from "../../../fs/source.ts";
import type { Context } from "../../format.ts";
import { type Checkpoint, decodeLines, MAX_TEXT_BYTES, parseCheckpoint } from "../checkpoint.ts";
import type { TlogResultBuilder } from "../format.ts";
import type { TlogInputs } from "../inputs.ts";
import { checkAgainstAnchorLog, checkEarlierCheckpoints } from "./consistency.ts";
import { isInputInScope } from "./scope.ts";
import { SignatureChecker } from "./signatures.ts";

export async function verify(
  source: Source,
  context: Context & TlogInputs,
  result: TlogResultBuilder,
): Promise<Checkpoint> {
  const checkpoint = parseCheckpoint(decodeLines(await readSource(source, MAX_TEXT_BYTES)));
  await checkLoneCheckpoint(checkpoint, context, result);
  const { size, root, body } = checkpoint;
  result.setAnchor(1, { count: 1, head: sha256Hex(body) });
  result.markComplete(`checkpoint of ${formatCount(size, "entry")}   root ${abbreviate(root)}`);
  return checkpoint;
}

export function usesTrustInput(source: Source, inputs: TlogInputs, name: string): boolean {
  return appliesToLoneCheckpoint(name, inputs, () => parseCheckpoint(readText(source)));
}

export function appliesToLoneCheckpoint(
  name: string,
  inputs: TlogInputs,
  readCheckpoint: () => Checkpoint,
): boolean {
  return name === "checkpoint"
    ? listComparable(readCheckpoint(), inputs).length > 0
    : isInputInScope(name, inputs, readCheckpoint);
}

export function readText({ fileSystem, path }: Source): string {
  return decodeLines(readFile(fileSystem, path, MAX_TEXT_BYTES));
}

export async function checkLoneCheckpoint(
  checkpoint: Checkpoint,
  inputs: TlogInputs,
  result: TlogResultBuilder,
): Promise<void> {
  const signatures = new SignatureChecker(checkpoint, inputs, result);
  if (!await signatures.checkLog()) return;
  const tree = { size: checkpoint.size, readRootAt: () => checkpoint.root };
  await checkEarlierCheckpoints(listComparable(checkpoint, inputs), tree, signatures, result);
  await checkAgainstAnchorLog(checkpoint, inputs, result);
  await signatures.checkWitnesses([checkpoint]);
}

/** Without the log's tiles, only an earlier checkpoint of the same size can be compared. */
function listComparable(
  { origin, size }: Checkpoint,
  { checkpoint: earlier = [] }: TlogInputs,
): Checkpoint[] {
  return earlier.filter((other) => other.origin === origin && other.size === size);
}
