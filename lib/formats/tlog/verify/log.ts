/** Verifies a log directory: its checkpoint, then its whole tree, then the earlier checkpoints. */
import { abbreviate, formatCount, quote } from "../../../encoding/text.ts";
import { Refusal } from "../../../errors/refusal.ts";
import { isDirectory } from "../../../fs/files.ts";
import type { Source } from "../../../fs/source.ts";
import { MAX_DOCUMENT_BYTES } from "../../../json/document.ts";
import { join } from "../../../platform/path.ts";
import { getRequestedCounts } from "../../anchors.ts";
import type { Context } from "../../format.ts";
import type { Checkpoint } from "../checkpoint.ts";
import { EMITTERS_FILE, FORK_HEADLINE, type TlogResultBuilder, WITNESSED_FILE } from "../format.ts";
import type { TlogInputs } from "../inputs.ts";
import { LogDirectory } from "../read/directory.ts";
import { TreeReader } from "../read/tree.ts";
import { getTile } from "../tiles.ts";
import type { BundleSetup } from "./bundles.ts";
import {
  checkAgainstAnchorLog,
  checkEarlierCheckpoints,
  type ComparedTree,
  findInconsistency,
} from "./consistency.ts";
import { EnvelopeReader, parseEmitterKeys } from "./envelope.ts";
import { isInputInScope } from "./scope.ts";
import { SignatureChecker } from "./signatures.ts";
import { TreeChecker } from "./tree.ts";

/** Where Certificate Transparency and Go's checksum database keep entries, in other encodings. */
const FOREIGN_BUNDLE_DIRECTORIES = ["tile/data", "tile/8"];

export async function verify(
  source: Source,
  context: Context & TlogInputs,
  result: TlogResultBuilder,
): Promise<void> {
  const directory = new LogDirectory(source);
  const { checkpoint, witnessed } = directory.readCheckpoints();
  const { size, root } = checkpoint;
  assertStandardBundles(source);
  const signatures = new SignatureChecker(checkpoint, context, result);
  if (!await signatures.checkLog(() => directory.readEmbeddedKeys())) return;

  result.setExtent({ unit: "entry", first: 0, records: size, sound: size });
  const envelopes = detectEnvelopes(directory, size);
  const checker = new TreeChecker(directory, checkpoint, result);
  await checker.check(context.pool, envelopes);
  if (result.hasFailed) return;
  recordEmitterCheck(envelopes, checker.emitters, result);

  const reader = new TreeReader(directory, checkpoint);
  const tree: ComparedTree = { size, readRootAt: (count) => reader.readRoot([0, count]) };
  result.setAnchor(size, { count: size, head: root });
  for (const count of getRequestedCounts(context.anchors)) {
    if (count < size) result.recordAnchorAt(count, { count, head: tree.readRootAt(count) });
  }
  signatures.checkFirstLeaf(() => tree.readRootAt(1));
  await checkEarlierCheckpoints(listEarlier(checkpoint, context), tree, signatures, result);
  await checkAgainstAnchorLog(checkpoint, context, result);
  if (witnessed && signatures.hasKeys) {
    await checkWitnessedFile(witnessed, checkpoint, tree, signatures, result);
  }
  if (result.hasFailed) return;
  // A quorum on the empty tree says nothing of any entry.
  await signatures.checkWitnesses(witnessed?.size ? [checkpoint, witnessed] : [checkpoint]);
  const entries = formatCount(size, "entry");
  result.markComplete(`${size}/${entries} intact   checkpoint root ${abbreviate(root)}`);
}

export function usesTrustInput(source: Source, inputs: TlogInputs, name: string): boolean {
  if (name !== "key" && name !== "checkpoint") {
    return isInputInScope(
      name,
      inputs,
      () => new LogDirectory(source).readCheckpoints().checkpoint,
    );
  }
  const directory = new LogDirectory(source);
  const { checkpoint } = directory.readCheckpoints();
  return name === "key"
    ? checkpoint.size > 0 && !!detectEnvelopes(directory, checkpoint.size)
    : listEarlier(checkpoint, inputs).length > 0;
}

function listEarlier({ origin }: Checkpoint, { checkpoint = [] }: TlogInputs): Checkpoint[] {
  return checkpoint.filter((earlier) => earlier.origin === origin);
}

function assertStandardBundles({ fileSystem, path }: Source): void {
  const hasDirectory = (name: string): boolean => isDirectory(fileSystem, join(path, name));
  const foreign = FOREIGN_BUNDLE_DIRECTORIES.find(hasDirectory);
  if (!foreign || hasDirectory("tile/entries")) return;
  throw new Refusal("unsupported", `The entries are in ${quote(foreign)}, not in C2SP bundles`, {
    hint: "Name the file `checkpoint` to verify that alone",
  });
}

/** The first entry also decides, so that removing the emitters' keys is reported. */
function detectEnvelopes(directory: LogDirectory, size: number): BundleSetup["envelopes"] {
  const keysText = directory.readText(EMITTERS_FILE, MAX_DOCUMENT_BYTES);
  if (keysText !== undefined) return { keys: parseEmitterKeys(keysText) };
  const [first] = size > 0 && directory.readEntries(getTile(size, "entries", 0))?.items || [];
  const isEnvelope = first && typeof new EnvelopeReader().read(first) !== "string";
  return isEnvelope ? { keys: undefined } : undefined;
}

function recordEmitterCheck(
  envelopes: BundleSetup["envelopes"],
  emitters: Map<string, number>,
  result: TlogResultBuilder,
): void {
  result.addDetails({ has_receipts: !!envelopes });
  if (!envelopes) return result.skip("emitters", "the entries are not behalf's envelopes");
  // Receipts are signed, so without their keys a pinned signer counts as stripped.
  if (emitters.size > 0 || !envelopes.keys) {
    result.setSigners(
      Array.from(emitters, ([thumbprint, index]) => ({ thumbprint, pinned: false, index })),
    );
  }
  if (envelopes.keys) {
    const evidence = `every receipt is signed by an emitter in ${EMITTERS_FILE}`;
    result.addFact(`  ${evidence}`);
    return result.pass("emitters", evidence);
  }
  result.skip("emitters", `there is no ${EMITTERS_FILE}`);
  result.addNotice(`emitter signatures not checked: there is no ${EMITTERS_FILE}`);
}

async function checkWitnessedFile(
  witnessed: Checkpoint,
  { origin }: Checkpoint,
  tree: ComparedTree,
  signatures: SignatureChecker,
  result: TlogResultBuilder,
): Promise<void> {
  const file = join(result.path, WITNESSED_FILE);
  if (!await signatures.findSigner(witnessed, file)) return;
  const label = quote(WITNESSED_FILE);
  const finding = witnessed.origin === origin
    ? findInconsistency(witnessed, label, tree)
    : { class: "origin" as const, index: -1, message: `${label} is of another origin` };
  if (finding) result.fail("witnesses", { ...finding, file }, FORK_HEADLINE);
}
