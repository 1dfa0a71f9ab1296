/** Verifies a `.tlog-proof`: its checkpoint, and that the entry is in that tree. */
import { sha256Hex } from "../../../crypto/hash.ts";
import { formatCount, quote } from "../../../encoding/text.ts";
import { readFile, resolveInside } from "../../../fs/files.ts";
import { hasSiblingFiles, readSource, type Source } from "../../../fs/source.ts";
import { basename, dirname } from "../../../platform/path.ts";
import type { Context } from "../../format.ts";
import { type Checkpoint, decodeLines, MAX_TEXT_BYTES } from "../checkpoint.ts";
import { getEntryPath, PROOF_SUFFIX, type TlogResultBuilder } from "../format.ts";
import type { TlogInputs } from "../inputs.ts";
import { hashLeaf, verifyInclusion } from "../merkle.ts";
import { type InclusionProof, parseProof } from "../proof.ts";
import { MAX_PROVEN_ENTRY_BYTES } from "../read/inputs.ts";
import { appliesToLoneCheckpoint, checkLoneCheckpoint, readText } from "./checkpoint.ts";

const INCLUSION_HEADLINE = "PROOF AND ENTRY DISAGREE";
const ENTRY_HINT = "Pass the exact bytes of the log entry as --entry FILE";

export async function verify(
  source: Source,
  context: Context & TlogInputs,
  result: TlogResultBuilder,
): Promise<Checkpoint> {
  const proof = parseProof(decodeLines(await readSource(source, MAX_TEXT_BYTES)));
  const { checkpoint, index } = proof;
  result.addDetails({ index });
  if (context.entry) result.markInputUsed("entry");
  await checkLoneCheckpoint(checkpoint, context, result);
  if (!result.hasFailed) checkInclusion(proof, source, context, result);
  result.setAnchor(1, { count: 1, head: sha256Hex(`${index}\n${checkpoint.body}`) });
  result.markComplete(`entry ${index} is in a log of ${formatCount(checkpoint.size, "entry")}`);
  return checkpoint;
}

export function usesTrustInput(source: Source, inputs: TlogInputs, name: string): boolean {
  return appliesToLoneCheckpoint(name, inputs, () => parseProof(readText(source)).checkpoint);
}

function checkInclusion(
  { index, hashes, checkpoint }: InclusionProof,
  source: Source,
  { entry }: TlogInputs,
  result: TlogResultBuilder,
): void {
  const leafHash = entry?.leafHash ?? hashAdjacentEntry(source);
  if (leafHash === undefined) {
    const entryPath = getEntryPath(source.path);
    const isDenied = mayHaveAdjacentEntry(source) && !source.fileSystem.canRead(entryPath);
    const message = "The proof does not hold its entry, and none is given" +
      (isDenied ? `; --allow-read does not include ${quote(entryPath)}` : "");
    return result.setError({ code: "unproven", message, hint: ENTRY_HINT });
  }
  const label = entry ? "the given entry" : quote(basename(getEntryPath(source.path)));
  const isIncluded = (hash: string): boolean => verifyInclusion(hash, index, hashes, checkpoint);
  if (isIncluded(leafHash)) {
    result.addFact(`  the entry is ${entry ? "the given one" : label}, leaf hash ${leafHash}`);
    return result.pass("inclusion", `${label} leads to the root from index ${index}`);
  }
  if (entry?.textVariantHashes.some(isIncluded)) {
    const message = "The given entry differs from the logged one in its line ends or its encoding";
    return result.setError({ code: "unproven", message, hint: ENTRY_HINT });
  }
  const message = `${label} does not lead to the signed root from index ${index}`;
  if (entry) result.fail("inclusion", { class: "inclusion", index, message }, INCLUSION_HEADLINE);
  // Many logs hold a statement about the adjacent file, and not the file itself.
  else result.setError({ code: "unproven", message: `The file ${message}`, hint: ENTRY_HINT });
}

function mayHaveAdjacentEntry(source: Source): boolean {
  return hasSiblingFiles(source) && source.path.endsWith(PROOF_SUFFIX);
}

/** The leaf hash of `FILE`, for a proof named `FILE.tlog-proof`. */
function hashAdjacentEntry(source: Source): string | undefined {
  const { fileSystem, path } = source;
  const entryPath = getEntryPath(path);
  const isPresent = mayHaveAdjacentEntry(source) &&
    fileSystem.canRead(entryPath) && fileSystem.stat(entryPath)?.kind === "file";
  const realPath = isPresent &&
    resolveInside(fileSystem, fileSystem.realPath(dirname(path)), basename(entryPath));
  return realPath ? hashLeaf(readFile(fileSystem, realPath, MAX_PROVEN_ENTRY_BYTES)) : undefined;
}
