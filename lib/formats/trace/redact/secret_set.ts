import { getOrInsert } from "../../../platform/maps.ts";
import type { Span } from "./shapes.ts";
import { MIN_DISTINCTIVE_LENGTH } from "./values.ts";

/** A character affects the rolling hash until it has been shifted out, after this many others. */
const WINDOW_LENGTH = MIN_DISTINCTIVE_LENGTH;
const SHIFT_BITS = 32 / WINDOW_LENGTH;
const FILTER_BITS = 16;

/** Unlike `decodeURIComponent`, this accepts a stray percent sign. */
export function decodePercentEscapes(text: string): string {
  return new URLSearchParams(`v=${text.replace(/[+&]/g, encodeURIComponent)}`).get("v")!;
}

/** A secret as is, JSON-escaped once and twice, and percent-encoded. */
export function listEncodings(secret: string): string[] {
  const escape = (text: string): string => JSON.stringify(text).slice(1, -1);
  const escaped = escape(secret);
  const percentEncoded = encodeURIComponent(secret.toWellFormed());
  return [secret, escaped, escape(escaped), escaped.replaceAll("/", "\\/"), percentEncoded];
}

/**
 * The credentials found so far in one run. They are indexed by a rolling hash of their last
 * characters, so that the time to search a text does not depend on their number.
 */
export class SecretSet {
  readonly #added: string[] = [];
  /** Those, in each of their encodings. */
  readonly #secrets = new Set<string>();
  readonly #lengthsByHash = new Map<number, Set<number>>();
  readonly #filter = new Uint8Array(2 ** FILTER_BITS);

  get size(): number {
    return this.#added.length;
  }

  /** What to add to an empty set, in order, to get an equal one. */
  list(): string[] {
    return [...this.#added];
  }

  /** `secret` must have at least `MIN_DISTINCTIVE_LENGTH` characters. */
  add(secret: string): void {
    if (this.#secrets.has(secret)) return;
    this.#added.push(secret);
    for (const encoded of [secret, decodePercentEscapes(secret)].flatMap(listEncodings)) {
      if (encoded.length < WINDOW_LENGTH) continue;
      let hash = 0;
      for (let index = encoded.length - WINDOW_LENGTH; index < encoded.length; index++) {
        hash = updateHash(hash, encoded.charCodeAt(index));
      }
      this.#secrets.add(encoded);
      this.#filter[getFilterIndex(hash)] = 1;
      getOrInsert(this.#lengthsByHash, hash, () => new Set()).add(encoded.length);
    }
  }

  findOccurrences(text: string): Span[] {
    const spans: Span[] = [];
    if (this.size === 0) return spans;
    for (let end = 1, hash = 0; end <= text.length; end++) {
      hash = updateHash(hash, text.charCodeAt(end - 1));
      if (this.#filter[getFilterIndex(hash)] === 0) continue;
      for (const length of this.#lengthsByHash.get(hash) ?? []) {
        const start = end - length;
        if (start >= 0 && this.#secrets.has(text.slice(start, end))) spans.push({ start, end });
      }
    }
    return spans;
  }
}

function updateHash(hash: number, charCode: number): number {
  return (hash << SHIFT_BITS) ^ charCode;
}

function getFilterIndex(hash: number): number {
  return Math.imul(hash, 0x9e3779b1) >>> (32 - FILTER_BITS);
}
