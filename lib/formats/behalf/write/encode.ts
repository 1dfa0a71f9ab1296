/** The lines of an export: members in the specification's order, and receipts' bytes unchanged. */
import { encodePae } from "../../../crypto/dsse.ts";
import { sha256Hex } from "../../../crypto/hash.ts";
import type { SigningKey } from "../../../crypto/keys.ts";
import {
  encodeBase64,
  encodeUtf8,
  encodeUtf8Into,
  ScratchBuffer,
} from "../../../encoding/bytes.ts";
import { Refusal } from "../../../errors/refusal.ts";
import { LINE_TOO_LONG, MAX_LINE_BYTES } from "../../../fs/lines.ts";
import { encodeCanonicalJson } from "../../../json/canonical.ts";
import { JsonError, JsonScanner } from "../../../json/scanner.ts";
import { hasLineBreak, trimJsonSpace } from "../../../json/syntax.ts";
import {
  EXPORT_FORMAT,
  HEAD_TYPE,
  type Header,
  type Leaf,
  LENIENT,
  type Receipt,
  RECEIPT_TYPE,
  RecordReader,
} from "../record.ts";

/** Ends a leaf that is not signed yet, so that the verifier's own reader can parse it. */
const UNSIGNED_SUFFIX = ',"sig":{"keyid":"","sig":""},"leaf_hash":""}';
/** An upper bound on the signed suffix of a leaf. */
const MAX_SUFFIX_BYTES = 256;

export function encodeHeader({ origin, keys, tokens }: Header): Uint8Array {
  const entries = keys.map(({ jkt, kty, crv, x }) => ({ jkt, jwk: { kty, crv, x } }));
  const line = encodeUtf8(
    `{"kind":"header","format":"${EXPORT_FORMAT}","log_origin":${encodeCanonicalJson(origin)},` +
      `"keys":${JSON.stringify(entries)}` +
      `${tokens.size > 0 ? `,"tokens":${encodeCanonicalJson(Object.fromEntries(tokens))}` : ""}}\n`,
  );
  checkLineLength(line.length);
  return line;
}

export function encodeHead(
  origin: string,
  { count, head: chain }: { count: number; head: string },
  key: SigningKey,
): Uint8Array {
  const head = `{"format":"${EXPORT_FORMAT}","log_origin":${encodeCanonicalJson(origin)},` +
    `"count":${count},"chain":"${chain}"}`;
  const signature = encodeSignature(encodePae(HEAD_TYPE, encodeUtf8(head)), key);
  return encodeUtf8(`{"kind":"head","head":${head},"sig":${signature}}\n`);
}

/** A leaf that the verifier can parse. Valid until its encoder prepares the next. */
export interface UnsignedLeaf {
  receipt: Receipt;
  hash: string;
  /** Returns the whole line, signed by `key`. */
  signLine(key: SigningKey): Uint8Array;
}

/** The costly parts of a leaf, none of which depends on its index. Any thread can compute them. */
export interface SignedParts {
  receipt: Receipt;
  hash: string;
  /** The thumbprint of the signing key. */
  signer: string;
  /** The line's text after the payload. */
  suffix: string;
}

/** A line of input with the parts that were computed from it ahead of the writer. */
export class PresignedReceipt {
  readonly payload: Uint8Array;
  readonly parts: SignedParts;

  constructor(line: Uint8Array, parts: SignedParts) {
    this.payload = trimJsonSpace(line);
    this.parts = parts;
  }
}

/** The key that `emitter` names, else the first of `keys`. */
export function selectEmitterKey(keys: Map<string, SigningKey>, emitter = ""): SigningKey {
  return keys.get(emitter) ?? keys.values().next().value!;
}

export class LeafEncoder {
  readonly #reader = new RecordReader();
  readonly #lineBuffer = new ScratchBuffer();
  readonly #messageBuffer = new ScratchBuffer();

  /** Throws a `Refusal` if the verifier could not parse a leaf with this `receipt`. */
  prepareLeaf(receipt: string | Uint8Array | object, index: number): UnsignedLeaf {
    const presigned = receipt instanceof PresignedReceipt ? receipt : undefined;
    const payload = presigned?.payload ?? encodePayload(receipt);
    const finishLine = this.#startLine(payload, index);
    const parts = presigned?.parts;
    const hash = parts?.hash ?? sha256Hex(this.#encodeMessage(payload));
    return {
      receipt: parts?.receipt ?? parseReceipt(this.#reader, finishLine(UNSIGNED_SUFFIX), payload),
      hash,
      signLine: (key) =>
        finishLine(
          parts?.signer === key.thumbprint ? parts.suffix : this.#signSuffix(payload, hash, key),
        ),
    };
  }

  /** Signs `line` with its emitter's key. Throws as {@linkcode prepareLeaf} does. */
  signParts(line: Uint8Array, keys: Map<string, SigningKey>): SignedParts {
    const { receipt, hash } = this.prepareLeaf(line, 0);
    const key = selectEmitterKey(keys, receipt.emitter);
    const suffix = this.#signSuffix(trimJsonSpace(line), hash, key);
    return { receipt, hash, signer: key.thumbprint, suffix };
  }

  /** Buffers a leaf up to the end of `payload`. Returns a function that adds a suffix to it. */
  #startLine(payload: Uint8Array, index: number): (suffix: string) => Uint8Array {
    const prefix = `{"kind":"leaf","index":${index},"payloadType":"${RECEIPT_TYPE}","payload":`;
    // The prefix and the suffix are ASCII, so their lengths count bytes.
    const suffixOffset = prefix.length + payload.length;
    checkLineLength(suffixOffset + MAX_SUFFIX_BYTES);
    const line = this.#lineBuffer.take(suffixOffset + MAX_SUFFIX_BYTES);
    encodeUtf8Into(prefix, line);
    line.set(payload, prefix.length);
    return (suffix) => {
      encodeUtf8Into(suffix, line.subarray(suffixOffset));
      return line.subarray(0, suffixOffset + suffix.length);
    };
  }

  #signSuffix(payload: Uint8Array, hash: string, key: SigningKey): string {
    return `,"sig":${encodeSignature(this.#encodeMessage(payload), key)},"leaf_hash":"${hash}"}\n`;
  }

  #encodeMessage(payload: Uint8Array): Uint8Array {
    return encodePae(RECEIPT_TYPE, payload, this.#messageBuffer);
  }
}

function encodeSignature(message: Uint8Array, key: SigningKey): string {
  return `{"keyid":"${key.thumbprint}","sig":"${encodeBase64(key.sign(message))}"}`;
}

function checkLineLength(lineBytes: number): void {
  if (lineBytes > MAX_LINE_BYTES) throw new Refusal(LINE_TOO_LONG.code, LINE_TOO_LONG.message);
}

function encodePayload(receipt: string | Uint8Array | object): Uint8Array {
  if (typeof receipt === "string" && !receipt.isWellFormed()) {
    throw new Refusal("malformed", "The receipt holds a lone surrogate");
  }
  const payload = trimJsonSpace(
    receipt instanceof Uint8Array
      ? receipt
      : encodeUtf8(typeof receipt === "string" ? receipt : encodeCanonicalJson(receipt)),
  );
  if (!hasLineBreak(payload)) return payload;
  throw new Refusal("malformed", "The receipt holds a line break", {
    hint: "Its bytes go into one line of the export unchanged, so write it on one line",
  });
}

/** Parses `line` as the verifier will, and requires its payload to be exactly `payload`. */
function parseReceipt(reader: RecordReader, line: Uint8Array, payload: Uint8Array): Receipt {
  try {
    try {
      const leaf = reader.read(line) as Leaf;
      if (leaf.payload?.length === payload.length) return leaf.receipt;
      throw new JsonError("The receipt is not one JSON object");
    } catch (error) {
      // Scan again, so that a syntax error gives its offset in the receipt, not in the leaf.
      const scanner = new JsonScanner(LENIENT).reset(payload);
      scanner.skipValue();
      scanner.finish();
      throw error;
    }
  } catch (error) {
    throw error instanceof JsonError ? new Refusal("malformed", error.message) : error;
  }
}
