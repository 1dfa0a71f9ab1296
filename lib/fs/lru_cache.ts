/** A map that drops its least recently set entries when their total weight exceeds a limit. */
export class LruCache<Key, Value> {
  readonly #entries = new Map<Key, { value: Value; weight: number }>();
  readonly #maxWeight: number;
  #totalWeight = 0;

  constructor(maxWeight: number) {
    this.#maxWeight = maxWeight;
  }

  get(key: Key): Value | undefined {
    return this.#entries.get(key)?.value;
  }

  set(key: Key, value: Value, weight: number): void {
    this.#delete(key);
    this.#entries.set(key, { value, weight });
    this.#totalWeight += weight;
    while (this.#totalWeight > this.#maxWeight) this.#delete(this.#entries.keys().next().value!);
  }

  #delete(key: Key): void {
    this.#totalWeight -= this.#entries.get(key)?.weight ?? 0;
    this.#entries.delete(key);
  }
}
