/** Appends to a log of anchors, under its lock, and signs each new checkpoint. */
import type { SigningKey } from "../../../crypto/keys.ts";
import {
  concatBytes,
  decodeBase64,
  decodeHex,
  encodeBase64,
  encodeHex,
  encodeUtf8,
} from "../../../encoding/bytes.ts";
import { quote } from "../../../encoding/text.ts";
import { Refusal } from "../../../errors/refusal.ts";
import { formatHashLines } from "../checkpoint.ts";
import { CHECKPOINT_FILE, LOG_KEY_FILE } from "../format.ts";
import type { AnchorLogIdentity } from "../inputs.ts";
import {
  createVerifierKey,
  ED25519,
  formatKeyLabel,
  isSignedBy,
  type VerifierKey,
} from "../keys.ts";
import { computeRoot, type TreeHead } from "../merkle.ts";
import { openLog } from "../read/proofs.ts";
import { TreeReader } from "../read/tree.ts";
import { AnchorIndex } from "./anchor_index.ts";
import { LogStore, STATE_DIRECTORY } from "./store.ts";
import { TreeWriter } from "./tree_writer.ts";

const EMPTY_TREE: TreeHead = { size: 0, root: computeRoot([]) };

export class LogWriter implements Disposable {
  readonly index: AnchorIndex;
  readonly verifierKey: VerifierKey;
  readonly #store: LogStore;
  readonly #key: SigningKey;
  readonly #tree: TreeWriter;
  readonly #resources: DisposableStack;
  #signedSize: number;

  private constructor(store: LogStore, key: SigningKey, origin: string, signed: TreeReader) {
    using resources = new DisposableStack();
    this.#store = resources.use(store);
    this.#key = key;
    this.verifierKey = toVerifierKey(origin, key);
    this.#signedSize = signed.head.size;
    this.#tree = new TreeWriter(store, signed);
    this.index = resources.use(new AnchorIndex(store.getPath(`${STATE_DIRECTORY}/anchors.db`)));
    this.index.update(this.#tree.openTree());
    this.#resources = resources.move();
  }

  /** `origin` names a new log. For one that exists, it must be absent or that log's. */
  static async open(path: string, key: SigningKey, origin?: string): Promise<LogWriter> {
    if (origin !== undefined && !/^[^+\s\p{Cc}]{1,255}$/u.test(origin)) {
      const message = `The origin ${
        quote(origin)
      } must be 1 to 255 characters, without + or a space`;
      throw new Refusal("usage", message, { hint: "Use a name such as example.com/audit-log" });
    }
    using resources = new DisposableStack();
    const store = resources.use(await LogStore.open(path, { create: true }));
    const log = store.hasFile(CHECKPOINT_FILE) ? await openLog(store.directory) : undefined;
    const logOrigin = log?.checkpoint.origin ?? origin ?? createOrigin();
    if ((origin ?? logOrigin) !== logOrigin) {
      throw new Refusal("usage", `The log's origin is ${quote(logOrigin)}, not ${quote(origin!)}`);
    }
    if (log && !await isSignedBy(log.checkpoint, [toVerifierKey(logOrigin, key)])) {
      throw new Refusal("usage", `The checkpoint of ${quote(path)} is not signed by this key`);
    }
    const signed = log?.tree ?? new TreeReader(store.directory, EMPTY_TREE);
    resources.move();
    return new LogWriter(store, key, logOrigin, signed);
  }

  readIdentity(): AnchorLogIdentity {
    const tree = this.#tree.openTree();
    return {
      origin: this.verifierKey.name,
      keyLabel: formatKeyLabel(this.verifierKey),
      firstLeafHash: tree.head.size > 0 ? tree.readRoot([0, 1]) : undefined,
      isAppending: true,
      writerKey: this.verifierKey,
      writerPath: this.#store.hasFile(CHECKPOINT_FILE) ? this.#store.directory.path : undefined,
    };
  }

  hasPrefix(head: TreeHead): boolean {
    return this.#tree.openTree().hasPrefix(head);
  }

  /** Appends `entries` and signs the result, unless nothing is new. Returns the log's size. */
  append(entries: readonly Uint8Array[]): number {
    const store = this.#store;
    // Tiles without a checkpoint are never continued, so a new log gets one before them.
    if (!store.hasFile(CHECKPOINT_FILE)) this.#writeCheckpoint(EMPTY_TREE);
    if (!store.hasFile(LOG_KEY_FILE)) store.writeFile(LOG_KEY_FILE, `${this.verifierKey.text}\n`);
    this.#tree.addEntries(entries);
    const tree = this.#tree.openTree();
    this.index.update(tree);
    // Signing the same tree again would drop its cosignatures.
    if (tree.head.size > this.#signedSize) this.#writeCheckpoint(tree.head);
    this.#tree.removeReplacedTiles();
    return tree.head.size;
  }

  [Symbol.dispose](): void {
    this.#resources.dispose();
  }

  #writeCheckpoint({ size, root }: TreeHead): void {
    const { name, id } = this.verifierKey;
    const body = `${name}\n${size}\n${formatHashLines([root])}`;
    const signature = concatBytes([decodeHex(id), this.#key.sign(encodeUtf8(body))]);
    this.#store.writeFile(CHECKPOINT_FILE, `${body}\n— ${name} ${encodeBase64(signature)}\n`);
    this.#signedSize = size;
  }
}

function toVerifierKey(origin: string, { x }: SigningKey): VerifierKey {
  return createVerifierKey(origin, ED25519, decodeBase64(x, "base64url")!);
}

/** Random, since two logs with one key and one origin would be a fork. */
function createOrigin(): string {
  return `sealcheck/${encodeHex(crypto.getRandomValues(new Uint8Array(16)))}`;
}
