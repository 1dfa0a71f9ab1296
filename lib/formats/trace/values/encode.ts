/**
 * Converts a JavaScript value to redacted, readable JSON. What canonical JSON cannot express (key
 * order, `Date`, bytes, classes) goes into a separate list of annotations, so no JSON value is
 * reserved and a trace without annotations is plain JSON.
 */
import { encodeBase64 } from "../../../encoding/bytes.ts";
import { encodeCanonicalJson, sortNames } from "../../../json/canonical.ts";
import { Float } from "../../../json/float.ts";
import { EXACT, type JsonObject, type JsonValue, setMember } from "../../../json/value.ts";
import {
  ENTRY_NAME_KEY,
  ENTRY_VALUE_KEYS,
  inheritSensitivity,
  isSecretBySibling,
} from "../redact/names.ts";
import type { Redactor } from "../redact/redactor.ts";
import { MIN_SECRET_NUMBER, type Sensitivity } from "../redact/values.ts";
import {
  AnnotationList,
  MAX_LINEAR_SEARCH_LENGTH,
  type TypeAnnotation,
  type TypeDescriptor,
} from "./annotations.ts";
import { getBytes, listClassNames, TEXT_CODECS } from "./builtins.ts";
import {
  describeClass,
  getTag,
  isHiddenPrimitive,
  isPlainContainer,
  isResource,
} from "./inspect.ts";

export interface EncodedValue {
  json: JsonValue;
  types: TypeAnnotation[];
}

/** Every reader accepts 500 levels, of which the event and its `data` are two. */
export const MAX_FIELD_DEPTH = 498;
/** Shared references are expanded, so a small object graph can have exponentially many values. */
const MAX_VALUE_COUNT = 10_000_000;
/** In a command's arguments or a flat list of headers, such an element names the next one. */
const OPTION_OR_HEADER = /^(--[\w-]{1,40}|x-[\w-]{1,40}|api-key|authorization)$/i;

/** Encodes a call's result or error. Throws a `TypeError` past the depth and size limits. */
export function encodeValue(value: unknown, redactor: Redactor): EncodedValue {
  return runEncoder(value, redactor, false, MAX_FIELD_DEPTH);
}

/**
 * Encodes a request, which is compared and never rebuilt. Throws a `TypeError` if it holds a value
 * whose content cannot be compared, such as a function or a stream.
 */
export function encodeRequest(request: unknown, redactor: Redactor): JsonValue {
  const { json, types } = runEncoder(request, redactor, true, MAX_FIELD_DEPTH);
  if (types.some(({ type }) => type === "function" || type === "unsupported")) {
    throw new TypeError("The request holds a function, symbol, stream or other non-data value");
  }
  return json;
}

/** Redacts an event's `data`. Throws a `TypeError` if it holds a value that JSON cannot. */
export function encodeEventData(data: object, redactor: Redactor): JsonValue {
  const { json, types } = runEncoder(data, redactor, true, MAX_FIELD_DEPTH + 1);
  if (types.length > 0) encodeCanonicalJson(data);
  return json;
}

function runEncoder(
  value: unknown,
  redactor: Redactor,
  isJsonOnly: boolean,
  maxDepth: number,
): EncodedValue {
  return redactor.redactAll(() => {
    const encoder = new ValueEncoder(redactor, isJsonOnly, maxDepth);
    return { json: encoder.encode(value, "none"), types: encoder.types.annotations };
  });
}

class ValueEncoder {
  readonly types = new AnnotationList();
  readonly #redactor: Redactor;
  /** Whether key order and classes are left out. */
  readonly #isJsonOnly: boolean;
  readonly #maxDepth: number;
  readonly #ancestors: object[] = [];
  #valueCount = 0;

  constructor(redactor: Redactor, isJsonOnly: boolean, maxDepth: number) {
    this.#redactor = redactor;
    this.#isJsonOnly = isJsonOnly;
    this.#maxDepth = maxDepth;
  }

  encode(value: unknown, sensitivity: Sensitivity): JsonValue {
    if (++this.#valueCount > MAX_VALUE_COUNT) {
      throw new TypeError(`The value has more than ${MAX_VALUE_COUNT} members and elements`);
    }
    switch (typeof value) {
      case "string": {
        const text = this.#redactor.redactText(value, sensitivity);
        return text.isWellFormed() ? text : this.#tag("string", JSON.stringify(text).slice(1, -1));
      }
      case "number":
        if (sensitivity === "always" && value >= MIN_SECRET_NUMBER) {
          return this.#redactor.redactText(`${value}`, sensitivity);
        }
        return Number.isFinite(value) ? value : this.#tag("number", `${value}`);
      case "boolean":
        return value;
      case "bigint":
        return this.#tag("bigint", EXACT.acceptsInteger(`${value}`) ? value : `${value}`);
      case "undefined":
        return this.#tag("undefined", null);
      case "function":
        return this.#tag("function", null);
      case "symbol":
        return this.#tag("unsupported", "Symbol");
      default:
        return value === null ? null : this.#encodeObject(value as object, sensitivity);
    }
  }

  #encodeObject(value: object, sensitivity: Sensitivity): JsonValue {
    if (value instanceof Float) {
      return this.#isJsonOnly ? value : this.#tag("Float", value.value);
    }
    const ancestorIndex = this.#ancestors.indexOf(value);
    if (ancestorIndex >= 0) return this.#tag("cycle", ancestorIndex);
    if (isPlainContainer(value)) {
      this.#pushAncestor(value);
      const json = Array.isArray(value)
        ? this.#encodeArray(value, sensitivity)
        : this.#encodeInstance(value, sensitivity, undefined);
      this.#ancestors.pop();
      return json;
    }
    const tag = Array.isArray(value) ? "Array" : getTag(value);
    const codec = TEXT_CODECS.get(tag);
    if (codec) {
      const text = codec.toText(value);
      const isForm = tag === "URLSearchParams" && sensitivity !== "verbatim";
      const redacted = isForm
        ? this.#redactor.redactUrl(text)
        : this.#redactor.redactText(text, sensitivity === "verbatim" ? sensitivity : "none");
      return this.#tag(tag, redacted.toWellFormed());
    }
    const bytes = getBytes(value);
    if (bytes) return this.#encodeBytes(bytes, "toJSON" in value ? "Buffer" : tag, sensitivity);

    const isError = value instanceof Error || tag === "Error";
    const { toJSON } = value as { toJSON?: unknown };
    if (typeof toJSON === "function" && (this.#isJsonOnly || !isError)) {
      const replacement = toJSON.call(value);
      if (replacement !== value) {
        this.#valueCount--;
        return this.encode(replacement, sensitivity);
      }
    }
    this.#pushAncestor(value);
    const json = isError
      ? this.#encodeError(value as Error)
      : this.#encodeContainer(value, tag, sensitivity);
    this.#ancestors.pop();
    return json;
  }

  #pushAncestor(container: object): void {
    if (this.#ancestors.push(container) > this.#maxDepth) {
      throw new TypeError(`The value is nested more than ${MAX_FIELD_DEPTH} levels deep`);
    }
  }

  #encodeBytes(bytes: Uint8Array, type: string, sensitivity: Sensitivity): JsonValue {
    const isByteArray = /^(Buffer|ArrayBuffer|Uint8Array)$/.test(type);
    const redacted = isByteArray ? this.#redactor.redactBytes(bytes, sensitivity) : bytes;
    if (this.#isJsonOnly && type === "Buffer") return { type, data: Array.from(redacted) };
    return this.#tag(type, encodeBase64(redacted));
  }

  #encodeContainer(value: object, tag: string, sensitivity: Sensitivity): JsonValue {
    if (Array.isArray(value)) return this.#encodeArray(value, sensitivity);
    if (tag === "Set") {
      this.#annotate({ type: tag });
      return this.#encodeElements([...value as Set<unknown>], sensitivity);
    }
    if (tag === "Map" || tag === "Headers") {
      this.#annotate({ type: tag });
      return this.#encodeEntries([...value as Map<unknown, unknown>], sensitivity);
    }
    if (isResource(value)) return this.#tag("unsupported", "stream");
    if (tag !== "Object") return this.#tag("unsupported", tag);
    const prototype = Object.getPrototypeOf(value);
    const descriptor = this.#isJsonOnly || prototype === Object.prototype
      ? undefined
      : prototype === null
      ? { type: "null-prototype" }
      : describeClass(prototype);
    return this.#encodeInstance(value, sensitivity, descriptor);
  }

  /** SDKs attach metadata such as `_request_id` to a result as a member that is not enumerable. */
  #encodeInstance(
    object: object,
    sensitivity: Sensitivity,
    descriptor: TypeDescriptor | undefined,
  ): JsonValue {
    const keys = Object.keys(object);
    const names = this.#isJsonOnly ? keys : Object.getOwnPropertyNames(object);
    const hiddenKeys = names.length === keys.length
      ? []
      : names.filter((name) => isHiddenPrimitive(object, name));
    if (hiddenKeys.length === 0) return this.#encodeMembers(object, keys, sensitivity, descriptor);
    return this.#encodeMembers(object, [...hiddenKeys, ...keys], sensitivity, {
      ...descriptor,
      hidden: hiddenKeys.length,
    });
  }

  #encodeError(error: Error): JsonValue {
    const keys = Object.keys(error);
    const hiddenKeys = ["name", "message", "cause", "errors"]
      .filter((key) => key in error && !keys.includes(key));
    const symbols = Object.getOwnPropertySymbols(error)
      .flatMap((symbol) => Reflect.get(error, symbol) === true && Symbol.keyFor(symbol) || []);
    return this.#encodeMembers(error, [...hiddenKeys, ...keys], "none", {
      type: "Error",
      classes: listClassNames(Object.getPrototypeOf(error)),
      hidden: hiddenKeys.length,
      ...symbols.length > 0 && { symbols },
    });
  }

  /** A regular expression's match and a database driver's rows have named members, for example. */
  #encodeArray(array: unknown[], sensitivity: Sensitivity): JsonValue {
    if (this.#isJsonOnly) return this.#encodeElements(array, sensitivity);
    const prototype = Object.getPrototypeOf(array);
    if (prototype !== Array.prototype) {
      const classes = listClassNames(prototype);
      // An array of another realm has another prototype too.
      if (classes.length > 1) return this.#encodeArrayMembers(array, sensitivity, classes);
    }
    // Indices come first, so the last key shows whether there is a named member.
    const keys = Object.keys(array);
    const isDense = keys.length === array.length &&
      (keys.length === 0 || +keys[keys.length - 1] === keys.length - 1);
    return isDense
      ? this.#encodeElements(array, sensitivity)
      : this.#encodeArrayMembers(array, sensitivity, undefined);
  }

  #encodeArrayMembers(
    array: unknown[],
    sensitivity: Sensitivity,
    classes: string[] | undefined,
  ): JsonValue {
    const descriptor = { type: "Array", length: array.length, ...classes && { classes } };
    return this.#encodeMembers(array, Object.keys(array), sensitivity, descriptor);
  }

  #encodeElements(elements: unknown[], sensitivity: Sensitivity): JsonValue[] {
    const json: JsonValue[] = [];
    for (let index = 0, previous; index < elements.length; previous = elements[index++]) {
      // It may also be a list of names, so the value must be distinctive.
      const isSecretValue = sensitivity === "none" && typeof previous === "string" &&
        (elements.length === 2 || OPTION_OR_HEADER.test(previous)) &&
        this.#redactor.getSensitivity(previous, elements.length === 2 ? "member" : "parameter") ===
          "always";
      json.push(this.encode(elements[index], isSecretValue ? "distinctive" : sensitivity));
    }
    return json;
  }

  /** The pairs themselves are not counted as values. */
  #encodeEntries(entries: [unknown, unknown][], sensitivity: Sensitivity): JsonValue[] {
    return entries.map(([key, value]) => [
      this.encode(key, sensitivity === "verbatim" ? sensitivity : "none"),
      this.encode(
        value,
        this.#getMemberSensitivity(typeof key === "string" ? key : "", sensitivity),
      ),
    ]);
  }

  #encodeMembers(
    object: object,
    keys: string[],
    sensitivity: Sensitivity,
    descriptor: TypeDescriptor | undefined,
  ): JsonValue {
    // `map` returns another kind of array once it is optimized, which would deoptimize this method.
    const values: unknown[] = [];
    for (const key of keys) values.push((object as Record<string, unknown>)[key]);
    const names = keys.every(isPlainKey) ? keys : this.#redactKeys(keys, sensitivity);
    if (!names) {
      if (!this.#isJsonOnly || !keys.every((key) => key.isWellFormed())) {
        this.#annotate({ ...descriptor, type: "entries" });
      }
      return this.#encodeEntries(keys.map((key, index) => [key, values[index]]), sensitivity);
    }
    const sortedNames = sortNames(names);
    if (descriptor) this.#annotate({ ...descriptor, keys: names });
    else if (!this.#isJsonOnly && (sortedNames !== names || values.includes(undefined))) {
      this.types.addKeyOrder(this.#valueCount - 1, names);
    }
    const members = values as (JsonValue | undefined)[];
    for (let index = 0; index < keys.length; index++) {
      if (values[index] === undefined) continue;
      const key = keys[index];
      const name = isSecretBySibling(object, key)
        ? "password"
        : ENTRY_VALUE_KEYS.includes(key) && this.#findEntryName(object) || key;
      members[index] = this.encode(values[index], this.#getMemberSensitivity(name, sensitivity));
    }
    return createSortedObject(names, sortedNames, members);
  }

  /** Returns `undefined` if the result cannot be the names of a JSON object. */
  #redactKeys(keys: string[], sensitivity: Sensitivity): string[] | undefined {
    const names = sensitivity === "verbatim"
      ? keys
      : keys.map((key) => this.#redactor.redactText(key));
    const isValid = names.every((name) => name.isWellFormed()) &&
      new Set(names).size === keys.length;
    return isValid ? names : undefined;
  }

  /** The sensitive name in an object such as `{ name: "DB_PASSWORD", value: "…" }`. */
  #findEntryName(object: object): string | undefined {
    return Object.entries(object).find(([key, name]) =>
      ENTRY_NAME_KEY.test(key) && typeof name === "string" &&
      this.#redactor.getSensitivity(name, "member") !== "none"
    )?.[1];
  }

  #getMemberSensitivity(name: string, parent: Sensitivity): Sensitivity {
    if (parent === "verbatim") return parent;
    const own = this.#redactor.getSensitivity(name, "member");
    return own === "none" || own === "random" && parent !== "none"
      ? inheritSensitivity(parent, name)
      : own;
  }

  #tag(type: string, json: JsonValue): JsonValue {
    this.#annotate({ type });
    return json;
  }

  /** Annotates the value that was counted last. */
  #annotate(descriptor: TypeDescriptor): void {
    this.types.add(this.#valueCount - 1, descriptor);
  }
}

/** Such a key is too short and too plain to be a credential. */
function isPlainKey(key: string): boolean {
  if (key.length > 23) return false;
  for (let index = 0; index < key.length; index++) {
    const code = key.charCodeAt(index);
    const isLetter = (code | 0x20) >= 0x61 && (code | 0x20) <= 0x7a;
    if (!isLetter && code !== 0x5f) return false;
  }
  return true;
}

/** Members are in canonical order, so that the runtime's own encoder can serialize the object. */
function createSortedObject(
  names: string[],
  sortedNames: string[],
  members: (JsonValue | undefined)[],
): JsonObject {
  const indices = names.length > MAX_LINEAR_SEARCH_LENGTH
    ? new Map(names.map((name, index) => [name, index]))
    : undefined;
  const json: JsonObject = {};
  for (const name of sortedNames) {
    const member = members[indices?.get(name) ?? names.indexOf(name)];
    if (member !== undefined) setMember(json, name, member);
  }
  return json;
}
