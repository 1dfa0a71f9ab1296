/** The text of a checkpoint: a signed note whose first lines are an origin, a size and a root. */
import { decodeBase64, decodeHex, encodeBase64, encodeHex } from "../../encoding/bytes.ts";
import { decodeSavedText } from "../../encoding/saved_text.ts";
import { quote } from "../../encoding/text.ts";
import { Refusal } from "../../errors/refusal.ts";
import { HASH_BYTES, type TreeHead } from "./merkle.ts";

/** Of a checkpoint, a proof, a key file or a witness policy. */
export const MAX_TEXT_BYTES = 2 ** 20;
export const KEY_ID_BYTES = 4;
const MAX_SIGNATURE_LINES = 100;
const DASH_HINT = "It must start with an em dash (U+2014). The file may have been saved in " +
  "another encoding, as by `>` in Windows PowerShell";

export interface SignatureLine {
  name: string;
  /** In hex. */
  keyId: string;
  signature: Uint8Array;
  /** The whole line, with its line feed. */
  text: string;
}

export interface Checkpoint extends TreeHead {
  origin: string;
  hasExtensions: boolean;
  /** What the signatures cover. */
  body: string;
  signatures: SignatureLine[];
  /** The body, an empty line and the signature lines. */
  note: string;
}

/** Undoes what an editor, a shell or git does to a text file. No valid note holds a CR. */
export function decodeLines(bytes: Uint8Array): string {
  return `${decodeSavedText(bytes).replaceAll("\r\n", "\n").trimEnd()}\n`;
}

/** Checks the syntax of `note`, but no signature. */
export function parseCheckpoint(note: string): Checkpoint {
  // deno-lint-ignore no-control-regex -- a note may hold no control character but LF
  if (/[\0-\t\v-\x1f]/.test(note)) throwMalformed("it holds a control character");
  const bodyLength = note.lastIndexOf("\n\n") + 1;
  if (bodyLength === 0) throwMalformed("there is no empty line followed by a signature");
  const body = note.slice(0, bodyLength);
  const lines = body.slice(0, -1).split("\n");
  if (lines.includes("")) throwMalformed("one of its signed lines is empty");
  const [origin, sizeLine = "", rootLine = "", ...extensions] = lines;
  return {
    origin,
    size: parseDecimal(sizeLine) ?? throwMalformed(`the size ${quote(sizeLine)} is not a number`),
    root: decodeHash(rootLine) ?? throwMalformed("the root is not 32 bytes in base64"),
    hasExtensions: extensions.length > 0,
    body,
    signatures: parseSignatureLines(note.slice(bodyLength + 1)),
    note,
  };
}

/** Parses one or more signature lines, the last of which ends with a line feed too. */
export function parseSignatureLines(text: string): SignatureLine[] {
  const lines = text.slice(0, -1).split("\n");
  if (lines.length > MAX_SIGNATURE_LINES) {
    throw new Refusal("limit", `There are more than ${MAX_SIGNATURE_LINES} signature lines`);
  }
  return lines.map((line) => {
    const [, name, encoded = ""] = /^— ([^+\s]+) (\S+)$/.exec(line) ?? [];
    const bytes = decodeBase64(encoded);
    if (!bytes || bytes.length <= KEY_ID_BYTES) {
      const hint = /^[^—\s]{1,3} \S+ \S+$/.test(line) ? DASH_HINT : undefined;
      throw new Refusal("malformed", `${quote(line)} is not a signature line`, { hint });
    }
    const keyId = encodeHex(bytes.subarray(0, KEY_ID_BYTES));
    // A copy, since a view of a pooled buffer would take the whole pool to each worker.
    const signature = new Uint8Array(bytes.subarray(KEY_ID_BYTES));
    return { name, keyId, signature, text: `${line}\n` };
  });
}

/** The value of digits without a sign or a leading zero. */
export function parseDecimal(text: string): number | undefined {
  if (!/^(0|[1-9]\d*)$/.test(text)) return undefined;
  if (Number.isSafeInteger(Number(text))) return Number(text);
  throw new Refusal("limit", `${quote(text)} is past the limit of 2^53-1 entries`);
}

/** A hash in base64, as hex. */
export function decodeHash(text: string): string | undefined {
  const bytes = decodeBase64(text);
  return bytes?.length === HASH_BYTES ? encodeHex(bytes) : undefined;
}

/** Hashes in hex, as one line of base64 each. */
export function formatHashLines(hashes: readonly string[]): string {
  return hashes.map((hash) => `${encodeBase64(decodeHex(hash))}\n`).join("");
}

function throwMalformed(problem: string): never {
  throw new Refusal("malformed", `Not a checkpoint: ${problem}`);
}
