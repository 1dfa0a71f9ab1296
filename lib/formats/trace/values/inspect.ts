/** Tells what kind of object a value is. */
import type { TypeDescriptor } from "./annotations.ts";
import { listClassNames, listGetterNames } from "./builtins.ts";

export function getTag(value: object): string {
  const description = Object.prototype.toString.call(value);
  return description === "[object Object]" ? "Object" : description.slice(8, -1);
}

/** A socket or an HTTP request, as a client's error may hold, leads to much of the heap. */
export function isResource(value: object): boolean {
  return Symbol.asyncIterator in value || typeof (value as { emit?: unknown }).emit === "function";
}

export function describeClass(prototype: object): TypeDescriptor {
  const getters = listGetterNames(prototype);
  return { classes: listClassNames(prototype), ...getters.length > 0 && { getters } };
}

/** A hidden object is usually a client or a cache, not data. */
export function isHiddenPrimitive(object: object, name: string): boolean {
  const { enumerable, value } = Object.getOwnPropertyDescriptor(object, name)!;
  return !enumerable && value !== undefined && Object(value) !== value;
}

export function isPlainContainer(value: object): boolean {
  if (typeof (value as { toJSON?: unknown }).toJSON === "function") return false;
  return Array.isArray(value) ||
    Object.getPrototypeOf(value) === Object.prototype && !isResource(value);
}
