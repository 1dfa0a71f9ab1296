/** Rebuilds the value that `encodeValue` converted to JSON and annotations. */
import { encodeCanonicalJson } from "../../../json/canonical.ts";
import { Float } from "../../../json/float.ts";
import { isJsonObject, type JsonObject, type JsonValue } from "../../../json/value.ts";
import { decodeBinary, listClassNames, TEXT_CODECS } from "./builtins.ts";
import type { TypeAnnotation, TypeDescriptor } from "./annotations.ts";

export interface DecodeOptions {
  /** The caller's classes. Entries that are not classes are ignored. */
  classes: readonly unknown[];
  /** Throws, for a value that the trace does not hold. */
  rejectValue(description: string): never;
}

type Class = { prototype: object; name: string };

const BUILT_IN_ERRORS = [
  AggregateError,
  DOMException,
  Error,
  EvalError,
  RangeError,
  ReferenceError,
  SyntaxError,
  TypeError,
  URIError,
];

export function decodeValue(
  json: JsonValue,
  types: TypeAnnotation[] | undefined,
  options: DecodeOptions,
): unknown {
  return types?.length ? new ValueDecoder(types, options).decode(json) : json;
}

/** Rebuilds a thrown value. Without `types` it is another writer's, with at most a name for a class. */
export function decodeError(
  json: JsonValue,
  types: TypeAnnotation[] | undefined,
  options: DecodeOptions,
): unknown {
  if (types) return decodeValue(json, types, options);
  const { name = "Error", message = encodeCanonicalJson(json), ...fields } = isJsonObject(json)
    ? json
    : { message: json };
  if (name === "AbortError" || name === "TimeoutError") return new DOMException(`${message}`, name);
  const errorClass = listClasses(options).find((candidate) => candidate.name === name);
  const error = createError(errorClass?.prototype, { name, message });
  return Object.assign(error, error.name === name ? fields : { name, ...fields });
}

function listClasses({ classes }: DecodeOptions): Class[] {
  return [...classes, ...BUILT_IN_ERRORS].filter((value) => typeof value === "function");
}

/** The class's constructor is not run, because its parameters are unknown. */
function createError(prototype: object | undefined, { name, message }: JsonObject): Error {
  if (prototype === DOMException.prototype) return new DOMException(`${message}`, `${name}`);
  return Object.setPrototypeOf(new Error(`${message}`), prototype ?? Error.prototype);
}

class ValueDecoder {
  readonly #descriptors = new Map<number, TypeDescriptor>();
  readonly #prototypes = new Map<string[], object | undefined>();
  readonly #options: DecodeOptions;
  readonly #ancestors: unknown[] = [];
  #valueCount = 0;

  constructor(types: TypeAnnotation[], options: DecodeOptions) {
    for (const annotation of types) {
      for (const index of annotation.at) this.#descriptors.set(index, annotation);
    }
    this.#options = options;
  }

  decode(json: JsonValue): unknown {
    const descriptor = this.#descriptors.get(this.#valueCount++) ?? {};
    if (!Array.isArray(json) && !isJsonObject(json)) {
      return descriptor.type ? this.#decodeScalar(descriptor.type, json) : json;
    }
    const container = this.#createContainer(descriptor, json);
    this.#ancestors.push(container);
    if (Array.isArray(json)) this.#addElements(container, json);
    else this.#addMembers(container, json, descriptor);
    this.#ancestors.pop();
    return container;
  }

  #decodeScalar(type: string, json: JsonValue): unknown {
    switch (type) {
      case "undefined":
        return undefined;
      case "string":
        return JSON.parse(`"${json}"`);
      case "number":
        return Number(json);
      case "bigint":
        return BigInt(`${json}`);
      case "Float":
        return new Float(Number(json));
      case "cycle":
        return this.#ancestors[json as number];
      case "function":
        return () => this.#options.rejectValue("a function");
      default:
        return TEXT_CODECS.get(type)?.fromText(`${json}`) ?? decodeBinary(type, `${json}`) ??
          this.#options.rejectValue(`a value of type ${type === "unsupported" ? json : type}`);
    }
  }

  #createContainer(
    { type, classes, length }: TypeDescriptor,
    json: JsonObject | JsonValue[],
  ): object {
    const prototype = classes && this.#findPrototype(classes);
    switch (type) {
      case "Array":
        return Object.setPrototypeOf(new Array(length), prototype ?? Array.prototype);
      case "Map":
        return new Map();
      case "Set":
        return new Set();
      case "Headers":
        return new Headers();
      case "Error":
        return createError(prototype, json as JsonObject);
      case "null-prototype":
        return Object.create(null);
      default:
        if (prototype) return Object.create(prototype);
        return Array.isArray(json) && type !== "entries" ? [] : {};
    }
  }

  /** The nearest known class. Whole chains are compared, because two SDKs may share a class name. */
  #findPrototype(classNames: string[]): object | undefined {
    if (!this.#prototypes.has(classNames)) {
      const known = new Map(
        listClasses(this.#options).map((
          { prototype },
        ) => [`${listClassNames(prototype)}`, prototype]),
      );
      const chains = classNames.map((_, index) => `${classNames.slice(index)}`);
      this.#prototypes.set(classNames, chains.map((chain) => known.get(chain)).find(Boolean));
    }
    return this.#prototypes.get(classNames);
  }

  #addElements(container: object, elements: JsonValue[]): void {
    for (const element of elements) {
      if (Array.isArray(container)) container.push(this.decode(element));
      else if (container instanceof Set) container.add(this.decode(element));
      else {
        const [key, value] = (element as JsonValue[]).map((item) => this.decode(item));
        if (container instanceof Map) container.set(key, value);
        else if (container instanceof Headers) container.append(`${key}`, `${value}`);
        else defineMember(container, `${key}`, value, true);
      }
    }
  }

  #addMembers(container: object, json: JsonObject, descriptor: TypeDescriptor): void {
    const { keys = Object.keys(json), hidden = 0, symbols = [], getters = [] } = descriptor;
    keys.forEach((key, index) => {
      const isEnumerable = index >= hidden;
      const isPresent = Object.hasOwn(json, key);
      if (isPresent && this.#descriptors.get(this.#valueCount)?.type === "unsupported") {
        // The program diverges only if it uses this member.
        this.#valueCount++;
        const get = (): unknown => this.#decodeScalar("unsupported", json[key]);
        Object.defineProperty(container, key, {
          get,
          enumerable: isEnumerable,
          configurable: true,
        });
        return;
      }
      const value = isPresent ? this.decode(json[key]) : undefined;
      if (isEnumerable || Reflect.get(container, key) !== value) {
        defineMember(container, key, value, isEnumerable);
      }
    });
    for (const name of getters) {
      if (name in container) continue;
      const get = (): never => this.#options.rejectValue("a getter of a class not in `classes`");
      Object.defineProperty(container, name, { get, configurable: true });
    }
    for (const key of symbols) defineMember(container, Symbol.for(key), true, true);
  }
}

/** Unlike assignment, this bypasses `__proto__` and a class's accessors. */
function defineMember(object: object, key: PropertyKey, value: unknown, enumerable: boolean): void {
  Object.defineProperty(object, key, { value, enumerable, writable: true, configurable: true });
}
