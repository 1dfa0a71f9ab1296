/** JSON values that lose nothing: integers of any size, and floats that stay floats. */
import { Refusal } from "../errors/refusal.ts";
import { Float } from "./float.ts";
import { type Dialect, JsonError, JsonScanner } from "./scanner.ts";
import { OPEN_BRACE, OPEN_BRACKET, QUOTE } from "./syntax.ts";
import { isUtf8 } from "../encoding/bytes.ts";

/**
 * A JSON value. An integer past 2^53 is a `bigint`; a float with a whole value, such as `1.0`, is a
 * {@linkcode Float}; every other number is a `number`.
 */
export type JsonValue =
  | null
  | boolean
  | number
  | bigint
  | Float
  | string
  | JsonValue[]
  | JsonObject;

/** A JSON object. */
export interface JsonObject {
  /** A member. */
  [name: string]: JsonValue;
}

export const MAX_DEPTH = 512;
export const MAX_LINE_VALUES = 1_000_000;
export const MAX_DOCUMENT_VALUES = 3_000_000;
/** Python's limit, which also bounds the time to convert to `bigint`. */
export const MAX_INTEGER_DIGITS = 4300;

/** JSON as Python reads it, less repeated names. */
export const EXACT: Dialect = {
  maxDepth: MAX_DEPTH,
  uniqueNames: true,
  acceptsInteger: (token) => token.replace("-", "").length <= MAX_INTEGER_DIGITS,
};

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) &&
    !(value instanceof Float);
}

/** Ends a scan, and throws on invalid UTF-8 or a semantic error. `text` is `true` for known UTF-8. */
export function finishStrictly(json: JsonScanner, text: Uint8Array | true): void {
  json.finish();
  if (text !== true && !isUtf8(text)) throw new JsonError("The text is not valid UTF-8");
  if (json.semanticError) throw new JsonError(json.semanticError);
}

/** A value takes up to 200 bytes once built, so `valueCount` is limited before parsing. */
export function checkValueCount(valueCount: number, limit: number): void {
  if (valueCount > limit) {
    throw new Refusal("limit", `The JSON has more than the limit of ${limit} values`);
  }
}

/** Requires `bytes` to be one JSON text without a semantic error. Returns the scanner, at the end of it. */
export function checkJson(bytes: Uint8Array, dialect: Dialect = EXACT): JsonScanner {
  const json = new JsonScanner(dialect).reset(bytes);
  json.skipValue();
  finishStrictly(json, bytes);
  return json;
}

/** Parses one JSON text without a semantic error. */
export function parseJson(bytes: Uint8Array): JsonValue {
  return buildValue(checkJson(bytes), bytes);
}

/** Returns a `parseJson` that refuses to build more than `limit` values over all its calls. */
export function createLimitedParser(limit: number): typeof parseJson {
  let valueCount = 0;
  return (bytes) => {
    const json = checkJson(bytes);
    checkValueCount(valueCount += json.valueCount, limit);
    return buildValue(json, bytes);
  };
}

/** The value between `start` and `end`, in which `json` has just found no error. */
export function buildValue(
  json: JsonScanner,
  bytes: Uint8Array,
  start = 0,
  end: number = bytes.length,
): JsonValue {
  // The runtime builds values several times as fast, but knows only one kind of number.
  const { plainNumbers } = json;
  json.reset(bytes, start, end);
  return plainNumbers ? JSON.parse(json.sliceUtf8(start, end)) : scanValue(json);
}

/** Builds the value at the scanner's position. Of a repeated name, the last wins. */
export function scanValue(json: JsonScanner): JsonValue {
  const byte = json.peek();
  if (byte === OPEN_BRACE) {
    const object: JsonObject = {};
    for (json.enter(); json.next();) setMember(object, json.decodeName(), scanValue(json));
    return object;
  }
  if (byte === OPEN_BRACKET) {
    const array: JsonValue[] = [];
    for (json.enter(); json.next();) array.push(scanValue(json));
    return array;
  }
  const start = json.position;
  json.skipValue();
  if (byte === QUOTE) return json.decodeString(start, json.position);
  // A number out of range can be too long to convert in reasonable time.
  return json.semanticError ? null : parseScalar(json.sliceLatin1(start, json.position));
}

/** Sets an own member, even one named `__proto__`. */
export function setMember<T>(object: Record<string, T>, name: string, value: T): void {
  if (name !== "__proto__") object[name] = value;
  else {Object.defineProperty(object, name, {
      value,
      enumerable: true,
      writable: true,
      configurable: true,
    });}
}

function parseScalar(token: string): JsonValue {
  if (token === "null") return null;
  if (token === "true" || token === "false") return token === "true";
  const value = Number(token);
  if (/[.eE]/.test(token)) {
    return Number.isSafeInteger(value) && !Object.is(value, -0) ? new Float(value) : value;
  }
  // Adding zero turns the integer -0 into 0.
  return Number.isSafeInteger(value) ? value + 0 : BigInt(token);
}
