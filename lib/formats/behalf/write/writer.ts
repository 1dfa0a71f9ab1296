/** Writing an export that survives a kill: each receipt is in `PATH.partial` once it is accepted. */
import { sha256Digest, sha256Pair } from "../../../crypto/hash.ts";
import type { SigningKey } from "../../../crypto/keys.ts";
import { formatCount, quote } from "../../../encoding/text.ts";
import { Refusal } from "../../../errors/refusal.ts";
import { toWriteError } from "../../../write/durable.ts";
import { PartialFile } from "../../../write/partial_file.ts";
import { DelegationChecker } from "../delegation.ts";
import type { Header } from "../record.ts";
import { encodeHead, LeafEncoder, selectEmitterKey } from "./encode.ts";
import { type ChainPosition, readLeafHashes, restoreExport } from "./restore.ts";

/** Options for writing an export. */
export interface ExportOptions {
  /** The name of the log, such as `example.org/agents/run-1`. The chain starts from it. */
  origin: string;
  /** The keys that may sign. The first signs the head, and receipts that name no other. */
  keys: SigningKey[];
  /** The delegation tokens that receipts refer to, each a compact JWS. */
  tokens?: string[];
  /** Whether to replace a file that exists. */
  force?: boolean;
  /**
   * Whether to add receipts to an export that exists. It must verify, have this `origin`, declare
   * all of `keys`, and have a head that one of them signed. That key signs the new head.
   */
  append?: boolean;
  /**
   * Whether to write receipts in batches, which is faster. A receipt then survives a kill only after
   * {@linkcode ExportWriter.flush}.
   */
  buffered?: boolean;
}

/** An export that has been written. Keep `count` and `head` elsewhere to detect a rewrite. */
export interface WrittenExport {
  /** How many receipts it has. */
  count: number;
  /** The chain's last value, in hex. */
  head: string;
  /** How many of the receipts that this writer signed have another key than their `emitter.jkt` names. */
  otherEmitters: number;
  /** The thumbprint of the key that signed the head. */
  headSigner: string;
}

/**
 * Writes an export receipt by receipt, in flat memory. The file appears when {@linkcode finish} is
 * called. Until then the receipts are in `PATH.partial`, and the next writer for the same path resumes
 * after them, whether this one was disposed of or killed.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { generateKeyPairSync } from "node:crypto";
 * import { ExportWriter, parseSigningKey } from "@sealcheck/verify/behalf/write";
 *
 * const pem = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });
 * using writer = new ExportWriter(`${Deno.makeTempDirSync()}/run_1.jsonl`, {
 *   origin: "example.org/agents/run-1",
 *   keys: [parseSigningKey(pem.toString())],
 * });
 * writer.add('{"receipt_id": "r-1", "amount": 1.50}');
 * writer.add({ receipt_id: "r-2" });
 * assert.equal(writer.finish().count, 2);
 * ```
 */
export class ExportWriter implements Disposable {
  /** How many receipts an unfinished writer had accepted. They stay in the export. */
  readonly resumedCount: number;
  /** Where the receipts are until the export is finished. */
  readonly partialPath: string;
  readonly #header: Header;
  readonly #keys: Map<string, SigningKey>;
  readonly #headKey: SigningKey;
  readonly #delegations: DelegationChecker;
  readonly #isBuffered: boolean;
  readonly #encoder = new LeafEncoder();
  readonly #position: ChainPosition;
  /** How many receipts come from the export that is being extended. */
  readonly #baseCount: number;
  /** The hashes of the resumed receipts that `add` may still repeat. */
  #resumedHashes: Generator<string, undefined>;
  #nextResumedHash: string | undefined;
  /** The index of the receipt that the input repeats first. */
  #repeatedIndex: number;
  #hasInput = false;
  #skippedCount = 0;
  #otherEmitters = 0;
  #file: PartialFile | undefined;

  /**
   * Starts or resumes the export that will be at `path`. Throws a `Refusal` if a file is there and
   * neither `force` nor `append` is set, or if another writer has the path.
   */
  constructor(path: string, options: ExportOptions) {
    const { origin, keys, tokens = [], force = false, append = false } = options;
    if (keys.length === 0) throw new Refusal("usage", "An export needs at least one key");
    if (!origin) throw new Refusal("usage", "An export needs an origin");
    if (force && append) {
      throw new Refusal("usage", "`force` replaces an export and `append` extends it; choose one");
    }
    this.#keys = new Map(keys.map((key) => [key.thumbprint, key]));
    this.#isBuffered = options.buffered ?? false;
    const requested: Header = {
      kind: "header",
      origin,
      keys: Array.from(this.#keys, ([jkt, { x }]) => ({ jkt, kty: "OKP", crv: "Ed25519", x })),
      tokens: new Map(tokens.map((token) => [sha256Digest(token), token])),
    };

    using cleanup = new DisposableStack();
    try {
      const file = cleanup.use(
        new PartialFile(path, append ? "extend" : force ? "replace" : "create"),
      );
      const { header, headSigner, position, baseCount } = restoreExport(file, requested);
      this.partialPath = file.partialPath;
      this.resumedCount = position.count - baseCount;
      this.#header = header;
      this.#headKey = this.#keys.get(headSigner)!;
      this.#delegations = new DelegationChecker(header.tokens);
      this.#position = position;
      this.#baseCount = this.#repeatedIndex = baseCount;
      this.#resumedHashes = readLeafHashes(file, file.prefixSize);
      this.#nextResumedHash = this.#resumedHashes.next().value;
      this.#file = file;
    } catch (error) {
      throw toWriteError(error, path, "No export was written");
    }
    cleanup.move();
  }

  /** How many receipts the export has so far. */
  get count(): number {
    return this.#position.count;
  }

  /** How many calls of {@linkcode add} repeated a receipt that was already there, and so wrote nothing. */
  get skippedCount(): number {
    return this.#skippedCount;
  }

  /**
   * Signs a receipt and returns its index. From then on it survives a kill. Text and bytes go in
   * verbatim, less the white space around them; an object is written as canonical JSON. The signer is
   * the key with the thumbprint `keyid`, else the one that the receipt's `emitter.jkt` names, else the
   * first.
   *
   * After a resume, either add only new receipts, or add all of them again from the first: those that
   * are already there are skipped. If the first one added has a `receipt_id`, the repetition may start
   * at any receipt, also at one that the export had before an `append`.
   *
   * A receipt that the verifier would not accept throws, and the export goes on without it.
   */
  add(receipt: string | Uint8Array | object, keyid?: string): number {
    const file = this.#requireOpen();
    const position = this.#position;
    const leaf = this.#encoder.prepareLeaf(receipt, position.count);
    const { emitter, authority } = leaf.receipt;
    const [failure] = authority && this.#delegations.check(authority).failures || [];
    if (failure) {
      throw new Refusal("malformed", `The receipt would not verify: delegation ${failure}`);
    }
    const key = this.#selectKey(keyid, emitter);
    if (!this.#hasInput && leaf.receipt.id !== undefined) {
      this.#seekRepeatedReceipt(file, leaf.hash);
    }
    this.#hasInput = true;
    if (this.#matchResumedReceipt(leaf.hash)) return this.#repeatedIndex + this.#skippedCount++;

    const line = leaf.signLine(key);
    this.#runWrite(() => file.append(line));
    if (!this.#isBuffered) this.flush();
    position.head = sha256Pair(position.head, leaf.hash);
    if (emitter !== undefined && emitter !== key.thumbprint) this.#otherEmitters++;
    return position.count++;
  }

  /** Makes the receipts so far survive a kill. Needed only with the option `buffered`. */
  flush(): void {
    const file = this.#requireOpen();
    this.#runWrite(() => file.flush());
  }

  /** Makes the receipts so far survive a power cut too. */
  sync(): void {
    const file = this.#requireOpen();
    this.#runWrite(() => file.sync());
  }

  /** Signs the head and renames the file to its final path, durably. */
  finish(): WrittenExport {
    const file = this.#requireOpen();
    const head = encodeHead(this.#header.origin, this.#position, this.#headKey);
    this.#stopMatching();
    this.#runWrite(() => file.commit(head));
    this[Symbol.dispose]();
    const headSigner = this.#headKey.thumbprint;
    return { ...this.#position, otherEmitters: this.#otherEmitters, headSigner };
  }

  /** Closes the writer. If it is unfinished and has accepted a receipt, `PATH.partial` stays. */
  [Symbol.dispose](): void {
    this.#stopMatching();
    const file = this.#file;
    this.#file = undefined;
    file?.[Symbol.dispose]();
  }

  /**
   * A producer may retry from any receipt, and a writer that was killed after its rename leaves its
   * receipts in the export. If a stored receipt has this leaf `hash`, matching continues from there.
   */
  #seekRepeatedReceipt(file: PartialFile, hash: string): void {
    if (this.count === 0 || hash === this.#nextResumedHash) return;
    const hashes = readLeafHashes(file, 0);
    for (let index = 0; index < this.count; index++) {
      if (hashes.next().value !== hash) continue;
      this.#stopMatching();
      [this.#resumedHashes, this.#nextResumedHash, this.#repeatedIndex] = [hashes, hash, index];
      return;
    }
    hashes.return(undefined);
  }

  /** Whether the receipt with this leaf `hash` is the next resumed one. */
  #matchResumedReceipt(hash: string): boolean {
    if (this.#nextResumedHash === undefined) return false;
    if (hash === this.#nextResumedHash) {
      this.#nextResumedHash = this.#resumedHashes.next().value;
      return true;
    }
    if (this.#skippedCount === 0) {
      this.#stopMatching();
      return false;
    }
    const isInExport = this.#repeatedIndex < this.#baseCount;
    // Appending an edited input would put both versions of it in the export.
    throw new Refusal(
      "usage",
      `The input repeats ${formatCount(this.#skippedCount, "receipt")} of ` +
        `${quote(isInExport ? this.#file!.path : this.partialPath)}, then differs from receipt ` +
        `${this.#repeatedIndex + this.#skippedCount}`,
      {
        hint: `Send only the new receipts${
          isInExport ? "" : ", or delete that file to start again"
        }`,
      },
    );
  }

  #stopMatching(): void {
    this.#nextResumedHash = this.#resumedHashes.return(undefined).value;
  }

  #selectKey(keyid: string | undefined, emitter: string | undefined): SigningKey {
    if (keyid === undefined) return selectEmitterKey(this.#keys, emitter);
    const key = this.#keys.get(keyid);
    if (!key) throw new Refusal("usage", `The export has no key ${quote(keyid)}`);
    return key;
  }

  #requireOpen(): PartialFile {
    if (!this.#file) throw new Refusal("usage", "The export is finished or abandoned");
    return this.#file;
  }

  /** After a failed write the file's content is unknown, so only a new writer may finish it. */
  #runWrite(operation: () => void): void {
    try {
      operation();
    } catch (error) {
      this[Symbol.dispose]();
      throw toWriteError(
        error,
        this.partialPath,
        "The next run resumes after the receipts that were written",
      );
    }
  }
}
