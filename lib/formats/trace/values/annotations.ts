/** What a stored value was, where its JSON does not say. */

export type TypeDescriptor = {
  type?: string;
  /** An object's keys in their original order. One that the JSON lacks was `undefined`. */
  keys?: string[];
  /** The length of an array that has holes, named members or a class, and so is stored by key. */
  length?: number;
  /** The object's prototype chain. */
  classes?: string[];
  /** The getters of `classes`. Their values are not recorded, since reading one may have effects. */
  getters?: string[];
  /** How many of the first `keys` are not enumerable. */
  hidden?: number;
  /** Registered symbols that are `true` on an error. Some SDKs test these, not the class. */
  symbols?: string[];
};

/** `at` lists the values that have this type, by their index in a pre-order traversal. */
export type TypeAnnotation = TypeDescriptor & { at: number[] };

/** Up to this length, searching an array is faster than building a map. */
export const MAX_LINEAR_SEARCH_LENGTH = 16;

/** Collects annotations, one for each distinct descriptor. */
export class AnnotationList {
  readonly annotations: TypeAnnotation[] = [];
  #annotationsByDescriptor: Map<string, TypeAnnotation> | undefined;

  add(valueIndex: number, descriptor: TypeDescriptor): void {
    const annotations = this.#annotationsByDescriptor ??= new Map();
    const key = JSON.stringify(descriptor);
    let annotation = annotations.get(key);
    if (!annotation) {
      annotations.set(key, annotation = { at: [], ...descriptor });
      this.annotations.push(annotation);
    }
    annotation.at.push(valueIndex);
  }

  /** A value has few distinct shapes, so comparing keys is faster than serializing a descriptor. */
  addKeyOrder(valueIndex: number, keys: string[]): void {
    if (this.annotations.length >= MAX_LINEAR_SEARCH_LENGTH) return this.add(valueIndex, { keys });
    const annotation = this.annotations.find((other) =>
      other.keys?.length === keys.length && !other.type && !other.classes && !other.hidden &&
      other.keys.every((key, index) => key === keys[index])
    );
    if (annotation) annotation.at.push(valueIndex);
    else this.annotations.push({ at: [valueIndex], keys });
  }
}
