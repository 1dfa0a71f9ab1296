/** `Map.prototype.getOrInsertComputed`, which Node 24 lacks. */
export function getOrInsert<Key, Value>(
  map: {
    has(key: Key): boolean;
    get(key: Key): Value | undefined;
    set(key: Key, value: Value): unknown;
  },
  key: Key,
  computeValue: (key: Key) => NoInfer<Value>,
): Value {
  const stored = map.get(key);
  if (stored !== undefined || map.has(key)) return stored as Value;
  const value = computeValue(key);
  map.set(key, value);
  return value;
}

/** Adds `item` to the list under `key`. */
export function appendToGroup<Key, Item>(groups: Map<Key, Item[]>, key: Key, item: Item): void {
  const group = groups.get(key);
  // Pushing to an empty array would reserve 17 items, and most groups have one.
  if (group) group.push(item);
  else groups.set(key, [item]);
}
