/** One event: its shape, its hash, and its line. */
import {
  encodeUtf8,
  equalBytes,
  hasBytesAt,
  ScratchBuffer,
  toTextView,
} from "../../encoding/bytes.ts";
import { createHasher, sha256Hex } from "../../crypto/hash.ts";
import { encodeCanonicalJson } from "../../json/canonical.ts";
import { enterObject } from "../../json/members.ts";
import { JsonError, JsonScanner } from "../../json/scanner.ts";
import { CLOSE_BRACE, isJsonSpace, OPEN_BRACE, QUOTE } from "../../json/syntax.ts";
import {
  buildValue,
  checkValueCount,
  EXACT,
  finishStrictly,
  isJsonObject,
  type JsonObject,
  MAX_LINE_VALUES,
  parseJson,
} from "../../json/value.ts";
import { quote } from "../../encoding/text.ts";

export const DIGEST_PREFIX = "sha256:";
/** The `prev` of the first event. */
export const GENESIS: string = DIGEST_PREFIX + "0".repeat(64);
export const RUN_END = "run.end";
export const SNAPSHOT = "snapshot";

/** The members of an event that do not depend on its position in a chain, each as canonical JSON. */
export interface EventBody {
  data: string;
  event: string;
  runId: string;
  ts: string;
}

/** The canonical line of an event, without its LF, and its digest. */
export function sealEvent(
  body: EventBody,
  seq: number,
  prev: string,
): { line: string; hash: string } {
  const prefix = formatEventPrefix(body.data, body.event);
  const { suffix, hash } = sealEventPrefix(prefix, body, seq, prev);
  return { line: prefix + suffix, hash };
}

/** The start of an event's line, which does not depend on the chain. */
export function formatEventPrefix(data: string, event: string): string {
  return `{"data":${data},"event":${event},`;
}

/** The rest of the line that starts with `prefix`, which may be UTF-8, and the event's digest. */
export function sealEventPrefix(
  prefix: string | Uint8Array,
  { runId, ts }: Pick<EventBody, "runId" | "ts">,
  seq: number,
  prev: string,
): { suffix: string; hash: string } {
  const after = `"run_id":${runId},"seq":${seq},"ts":${ts},"v":1}`;
  const hash = DIGEST_PREFIX + createHasher().update(prefix).update(after + prev).digest("hex");
  return { suffix: `"hash":"${hash}","prev":"${prev}",${after}`, hash };
}

/** The blob that a member of `data` refers to, if it has the shape of a reference. */
export function getReferencedBlob(value: unknown): string | undefined {
  if (!isJsonObject(value) || Object.keys(value).length !== 1) return undefined;
  const { blob } = value;
  return typeof blob === "string" && blob.startsWith(DIGEST_PREFIX) ? blob : undefined;
}

/** In the order of a canonical line. */
const MEMBERS = ["data", "event", "hash", "prev", "run_id", "seq", "ts", "v"];
const [DATA, EVENT, HASH, PREV, RUN_ID, SEQ, TS, V] = MEMBERS.keys();
/** What stands before each member's value. */
const LABELS = MEMBERS.map((name, member) => encodeUtf8(`${member === DATA ? "" : ","}"${name}":`));
const REFERENCE_START = encodeUtf8(`{"blob":"${DIGEST_PREFIX}`);

/** The offset of a member's value, given the end offsets of the values before it. */
function getValueStart(valueEnds: number[], member: number): number {
  return (member === DATA ? 1 : valueEnds[member - 1]) + LABELS[member].length;
}

type BlobReference = [member: string, digest: string];

/** Where the members are in a canonical line. */
interface EventLayout {
  line: Uint8Array;
  /** The offset in `line` of the end of each member's value. */
  valueEnds: number[];
  references: BlobReference[];
}

/** A line that has the shape of an event. Valid for as long as the scanned bytes are unchanged. */
export class ScannedEvent {
  /** The canonical line, without its LF. */
  readonly line: Uint8Array;
  /** False if the scanned line differs from `line`. */
  readonly canonical: boolean;
  readonly seq: number;
  /** These four are the bytes between their quotes, one character a byte, with escapes left in. */
  readonly name: string;
  readonly runId: string;
  readonly prev: string;
  readonly hash: string;
  /** `ts` as canonical JSON, one character a byte. */
  readonly time: string;
  /** The members of `data` that refer to blobs. */
  readonly references: BlobReference[];
  readonly #valueEnds: number[];
  readonly #valueCount: number;

  /** `json` has just scanned `line`, and is not kept. Throws a `JsonError` for a wrong type. */
  constructor({ line, valueEnds, references }: EventLayout, canonical: boolean, json: JsonScanner) {
    this.line = line;
    this.canonical = canonical;
    this.references = references;
    this.#valueEnds = valueEnds;
    this.#valueCount = json.valueCount;

    if (line[getValueStart(valueEnds, DATA)] !== OPEN_BRACE) {
      throw createTypeError(DATA, "an object");
    }
    const versionStart = getValueStart(valueEnds, V);
    if (valueEnds[V] - versionStart !== 1 || line[versionStart] !== 0x31) {
      throw createTypeError(V, "the integer 1");
    }
    // Of the bytes that can start a value, only the quote, the minus and digits are this low.
    if (line[getValueStart(valueEnds, TS)] > 0x39) {
      throw createTypeError(TS, "a string or a number");
    }
    this.seq = this.#parseSequenceNumber();
    this.name = this.#readRawString(json, EVENT);
    this.runId = this.#readRawString(json, RUN_ID);
    this.prev = this.#readRawString(json, PREV);
    this.hash = this.#readRawString(json, HASH);
    const offset = json.position - line.length;
    this.time = json.sliceLatin1(offset + getValueStart(valueEnds, TS), offset + valueEnds[TS]);
  }

  get body(): EventBody {
    const buffer = toTextView(this.line);
    const decodeValue = (member: number): string =>
      buffer.toString("utf8", getValueStart(this.#valueEnds, member), this.#valueEnds[member]);
    return {
      data: decodeValue(DATA),
      event: decodeValue(EVENT),
      runId: decodeValue(RUN_ID),
      ts: decodeValue(TS),
    };
  }

  parseData(): JsonObject {
    checkValueCount(this.#valueCount, MAX_LINE_VALUES);
    const valueEnds = this.#valueEnds;
    return parseJson(
      this.line.subarray(getValueStart(valueEnds, DATA), valueEnds[DATA]),
    ) as JsonObject;
  }

  /** The hash that the event should have, in hex: that of {@linkcode sealEvent}, cut from the line. */
  computeHash(scratch: ScratchBuffer = new ScratchBuffer()): string {
    const { line, prev } = this;
    const cutStart = this.#valueEnds[EVENT];
    const cutEnd = this.#valueEnds[PREV];
    const message = scratch.reserve(line.length + prev.length);
    message.set(line);
    message.copyWithin(line.length, cutEnd - 1 - prev.length, cutEnd - 1);
    message.copyWithin(cutStart, cutEnd, line.length + prev.length);
    return sha256Hex(message.subarray(0, line.length + prev.length - (cutEnd - cutStart)));
  }

  #readRawString(json: JsonScanner, member: number): string {
    const start = getValueStart(this.#valueEnds, member);
    const end = this.#valueEnds[member];
    if (this.line[start] !== QUOTE || end - start === 2) {
      throw createTypeError(member, "a non-empty string");
    }
    const offset = json.position - this.line.length;
    return json.sliceLatin1(offset + start + 1, offset + end - 1);
  }

  #parseSequenceNumber(): number {
    let value = 0;
    for (let index = getValueStart(this.#valueEnds, SEQ); index < this.#valueEnds[SEQ]; index++) {
      const digit = this.line[index] - 0x30;
      if (digit < 0 || digit > 9) throw createTypeError(SEQ, "a positive integer");
      value = value * 10 + digit;
    }
    return value;
  }
}

/** Scans one line. For many lines, an {@linkcode EventScanner} is faster. */
export function scanEvent(line: Uint8Array): ScannedEvent {
  return new EventScanner().scan(line);
}

export class EventScanner {
  readonly #json = new JsonScanner(EXACT);

  /** Throws a `JsonError` if the line between `start` and `end` is not an event. */
  scan(
    bytes: Uint8Array,
    start = 0,
    end: number = bytes.length,
    isKnownUtf8 = false,
  ): ScannedEvent {
    const json = this.#json;
    // A line that is canonical but for trailing white space need not be encoded again.
    let trimmedEnd = end;
    while (trimmedEnd > start && isJsonSpace(bytes[trimmedEnd - 1])) trimmedEnd--;
    const layout = this.#scanLayout(bytes, start, trimmedEnd);
    if (!layout) json.reset(bytes, start, trimmedEnd).skipValue();
    const line = layout?.line ?? bytes.subarray(start, trimmedEnd);
    finishStrictly(json, isKnownUtf8 || line);
    if (layout && json.canonical) return new ScannedEvent(layout, trimmedEnd === end, json);

    checkValueCount(json.valueCount, MAX_LINE_VALUES);
    const canonicalLine = encodeUtf8(encodeCanonicalJson(buildValue(json, line)));
    const canonicalLayout = this.#scanLayout(canonicalLine, 0, canonicalLine.length);
    if (!canonicalLayout) throw this.#createMemberError(canonicalLine);
    return new ScannedEvent(
      canonicalLayout,
      trimmedEnd === end && equalBytes(line, canonicalLine),
      json,
    );
  }

  /** Scans the line, as long as it has exactly the members of an event in canonical order. */
  #scanLayout(bytes: Uint8Array, start: number, end: number): EventLayout | undefined {
    const json = this.#json;
    const valueEnds = new Array<number>(MEMBERS.length);
    const references: BlobReference[] = [];
    enterObject(json.reset(bytes, start, end));
    for (let member = 0; member < MEMBERS.length; member++) {
      if (!json.skipIfNext(LABELS[member])) return undefined;
      if (member === DATA && json.peek() === OPEN_BRACE) this.#scanData(references);
      else json.skipValue();
      valueEnds[member] = json.position - start;
    }
    if (json.peek() !== CLOSE_BRACE || json.next()) return undefined;
    return { line: bytes.subarray(start, end), valueEnds, references };
  }

  #scanData(references: BlobReference[]): void {
    const json = this.#json;
    for (json.enter(); json.next();) {
      const { position, nameStart, nameEnd } = json;
      json.skipValue();
      if (!hasBytesAt(json.bytes, REFERENCE_START, position)) continue;
      const digest = getReferencedBlob(JSON.parse(json.sliceUtf8(position, json.position)));
      if (digest !== undefined) references.push([json.decodeString(nameStart, nameEnd), digest]);
    }
  }

  #createMemberError(line: Uint8Array): JsonError {
    const json = this.#json;
    const names: string[] = [];
    for (
      json.reset(line).enter();
      names.length <= MEMBERS.length && json.next();
      json.skipValue()
    ) {
      names.push(json.decodeName());
    }
    const extra = names.find((name) => !MEMBERS.includes(name));
    if (extra !== undefined) return new JsonError(`No hash covers the member ${quote(extra)}`);
    return new JsonError(`Member "${MEMBERS.find((name) => !names.includes(name))}" is missing`);
  }
}

function createTypeError(member: number, type: string): JsonError {
  return new JsonError(`Member "${MEMBERS[member]}" is not ${type}`);
}
