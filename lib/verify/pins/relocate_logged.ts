/** A log that is appended to from several roots has several names for one location. */
import type { Inventory } from "../../formats/claims.ts";
import { joinName } from "../../fs/names.ts";
import { appendToGroup } from "../../platform/maps.ts";
import { createRootNameLister } from "./logged_roots.ts";
import { createPresenceTest, findRelocation, relocatePins, toPinKey } from "./relocate.ts";
import type { LoggedRunPin } from "./selection.ts";

/** Gives a log's pins the names that their evidence has in this run, one pin for each name. */
export function relocateLoggedPins(pins: LoggedRunPin[], inventory: Inventory): LoggedRunPin[] {
  const listRootNames = createRootNameLister(pins, inventory);
  const parts: LoggedRunPin[] = [];
  const shorterPaths = new Map<string, string[]>();
  for (const pin of pins) {
    for (const [root, history] of Map.groupBy(pin.history, ({ root }) => root)) {
      const [longestName, ...shorterNames] = listRootNames(root);
      const path = joinName(longestName, pin.path);
      parts.push({ ...pin, path, history });
      for (const shorterPath of shorterNames.map((name) => joinName(name, pin.path))) {
        // Inside the root, another path is another record.
        if (shorterPath.startsWith(`${longestName}/`)) continue;
        appendToGroup(shorterPaths, toPinKey(pin.format, path), shorterPath);
      }
    }
  }
  const merged = mergePins(parts);
  // The run's root may have been renamed, so evidence under a shorter name is bound too.
  const shorterNamed = merged.flatMap((pin) =>
    [...new Set(shorterPaths.get(toPinKey(pin.format, pin.path)))]
      .map((path) => ({ ...pin, path }))
  ).filter(createPresenceTest(inventory.targets));

  const active = merged.filter(({ absence }) => absence !== "retired");
  const relocation = findRelocation(active, inventory);
  if (!relocation) return mergePins([...merged, ...shorterNamed]);
  const { inside, outside } = relocatePins(merged, relocation);
  if (relocation.removedPrefix === ".") return mergePins([...inside, ...shorterNamed]);

  // A root that the relocation applies to is not the run's root under another name.
  const outerRoots = new Set(inside.flatMap(({ history }) => history.map(({ root }) => root)));
  return [
    ...inside,
    ...outside.map((pin) => {
      const mayBeInPlace = pin.history.some(({ root }) => !outerRoots.has(root));
      return { ...pin, isOutside: true, mayBeInPlace };
    }),
  ];
}

/** One pin for each name, with all its entries. */
export function mergePins(pins: LoggedRunPin[]): LoggedRunPin[] {
  const groups = Map.groupBy(pins, ({ format, path }) => toPinKey(format, path));
  return Array.from(groups.values(), (parts) => {
    const history = [...new Set(parts.flatMap(({ history }) => history))]
      .sort((a, b) => a.index - b.index);
    const newest = history.at(-1)!;
    // Only a retirement that covers the newest entry releases the evidence.
    const pin = parts.find(({ history }) => history.at(-1) === newest)!;
    const { absence } = parts.find(({ absence }) => absence === "allowed") ?? pin;
    const { retirementIndex } = parts.find(({ retirementIndex = -1 }) =>
      retirementIndex > newest.index
    ) ?? pin;
    return { ...pin, anchor: newest.anchor, history, absence, retirementIndex };
  });
}
