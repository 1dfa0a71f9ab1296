/**
 * A repeatable random sample: the records with the lowest SHA-256 of the seed, LF and the record's
 * hash. It depends on neither the names nor the order of the files, and anyone can recompute it.
 * Copies of a record in several logs count once.
 */
import { sha256Hex } from "../crypto/hash.ts";

export class Sampler<Item> {
  readonly #size: number;
  readonly #seed: string;
  #candidatesByRank = new Map<string, { position: number; item: Item }>();
  /** No item of this rank or above can be in the sample. */
  #rankLimit = "g";
  #count = 0;

  constructor(size: number, seed: string) {
    this.#size = size;
    this.#seed = seed;
  }

  /** Of the items with one `recordHash`, the first is kept unless `replaces` is true of it. */
  add(recordHash: string, item: Item, replaces: (earlier: Item) => boolean): void {
    const rank = sha256Hex(`${this.#seed}\n${recordHash}`);
    const position = this.#count++;
    if (rank >= this.#rankLimit) return;
    const earlier = this.#candidatesByRank.get(rank);
    if (!earlier || replaces(earlier.item)) this.#candidatesByRank.set(rank, { position, item });
    if (this.#candidatesByRank.size >= 2 * this.#size) this.#prune();
  }

  /** The sample, in the order in which its items were added. */
  listItems(): Item[] {
    this.#prune();
    return [...this.#candidatesByRank.values()].sort((a, b) => a.position - b.position).map((
      { item },
    ) => item);
  }

  #prune(): void {
    const sorted = [...this.#candidatesByRank].sort(([a], [b]) => a < b ? -1 : 1);
    this.#rankLimit = sorted[this.#size]?.[0] ?? this.#rankLimit;
    this.#candidatesByRank = new Map(sorted.slice(0, this.#size));
  }
}
