import { quote } from "../../../encoding/text.ts";
import { Refusal } from "../../../errors/refusal.ts";
import { JsonError, JsonScanner } from "../../../json/scanner.ts";
import {
  buildValue,
  checkValueCount,
  EXACT,
  finishStrictly,
  isJsonObject,
  type JsonObject,
  MAX_DOCUMENT_VALUES,
} from "../../../json/value.ts";
import { computeFingerprint } from "../calls.ts";
import type { Redactor } from "../redact/redactor.ts";
import { encodeEventData } from "../values/encode.ts";

const LINE_MEMBERS = ["event", "data", "ts"];

/** Parses the lines of `trace record`'s input, and redacts their `data`. */
export class EventLineParser {
  readonly #redactor: Redactor;
  readonly #json = new JsonScanner(EXACT);

  constructor(redactor: Redactor) {
    this.#redactor = redactor;
  }

  parseLine(
    bytes: Uint8Array,
    start = 0,
    end: number = bytes.length,
    isKnownUtf8 = false,
  ): { event: unknown; data: JsonObject; ts: unknown } {
    const json = this.#json;
    json.reset(bytes, start, end).skipValue();
    finishStrictly(json, isKnownUtf8 || bytes.subarray(start, end));
    checkValueCount(json.valueCount, MAX_DOCUMENT_VALUES);
    const input = buildValue(json, bytes, start, end);
    if (!isJsonObject(input)) throw new JsonError("Expected a JSON object");
    const extra = Object.keys(input).find((name) => !LINE_MEMBERS.includes(name));
    if (extra !== undefined) {
      throw new Refusal("malformed", `The member ${quote(extra)} would not be recorded`, {
        hint: 'A line has "event", "data" and perhaps "ts"; put everything else in "data"',
      });
    }
    const { event, data = {}, ts } = input;
    return { event, data: redactEventData(data, this.#redactor), ts };
  }
}

export function assertEventData(data: unknown): asserts data is Record<string, unknown> {
  if (!isJsonObject(data) || Object.prototype.toString.call(data) !== "[object Object]") {
    throw new TypeError('"data" must be an object');
  }
}

/** Redacts the `data` of an event that the user wrote. */
export function redactEventData(data: unknown, redactor: Redactor): JsonObject {
  assertEventData(data);
  const { redactionCount } = redactor;
  const redacted = encodeEventData({ ...data }, redactor) as JsonObject;
  if (redactor.redactionCount === redactionCount) return redacted;
  // The producer's fingerprint would let a guess at the credential be confirmed, and fail a replay.
  if (data.request !== undefined && data.fingerprint === computeFingerprint(data.request)) {
    redacted.fingerprint = computeFingerprint(redacted.request);
  }
  return redacted;
}
