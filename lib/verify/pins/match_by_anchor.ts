/** Recognizes renamed evidence by its content, in time linear in the pins and the candidates. */
import type { AnchorScheme } from "../../formats/anchors.ts";
import type { Target } from "../../formats/claims.ts";
import { getFormat } from "../../formats/mod.ts";
import type { Pin } from "../../policy/policy.ts";
import type { Inspection } from "../../result/comparison.ts";
import type { Anchor } from "../../result/result.ts";
import type { TargetVerifier } from "../target_verifier.ts";
import { appendToGroup } from "../../platform/maps.ts";

/** Pairs pins with the candidates that equal or extend their anchors. No candidate meets two pins. */
export async function matchByAnchor(
  pins: Pin[],
  candidates: Target[],
  verifier: TargetVerifier,
): Promise<[Target, Pin][]> {
  const matches: [Target, Pin][][] = [];
  for (
    const [format, group] of Map.groupBy(pins.filter((pin) => pin.anchor), (pin) => pin.format)
  ) {
    const targets = candidates.filter((target) => target.format === format);
    verifier.requestAnchors(format, targets, group.map(({ anchor }) => anchor!));
    const pairs = pairByAnchor(group, await verifier.verify(targets), getFormat(format).anchors);
    matches.push(Array.from(pairs, ([index, pin]) => [targets[index], pin]));
  }
  return matches.flat();
}

/** Pairs each pin with every candidate that equals or extends its anchor. A candidate may repeat. */
export async function findExtensions(
  pins: Pin[],
  candidates: Target[],
  verifier: TargetVerifier,
): Promise<[Target, Pin][]> {
  const matches: [Target, Pin][] = [];
  for (
    const [format, group] of Map.groupBy(pins.filter((pin) => pin.anchor), (pin) => pin.format)
  ) {
    const scheme = getFormat(format).anchors;
    const targets = candidates.filter((target) => target.format === format);
    verifier.requestAnchors(format, targets, group.map(({ anchor }) => anchor!));
    const inspections = await verifier.verify(targets);
    const indexesByContent = new Map<string, number[]>();
    for (const [index, inspection] of inspections.entries()) {
      for (const key of listContentKeys(inspection, scheme)) {
        appendToGroup(indexesByContent, key, index);
      }
    }
    for (const pin of group) {
      for (const index of indexesByContent.get(scheme.getContentKey(pin.anchor!) ?? "") ?? []) {
        const { status } = scheme.compare(pin.anchor!, inspections[index]);
        if (status === "match") matches.push([targets[index], pin]);
      }
    }
  }
  return matches;
}

/** The content keys of all anchors that the evidence was found to have had. */
export function listContentKeys({ history }: Inspection, scheme: AnchorScheme): string[] {
  return [...history.values()].flatMap(({ anchor }) =>
    anchor && scheme.getContentKey(anchor) || []
  );
}

/** The pin of each inspection that has one, by index. */
function pairByAnchor(
  pins: Pin[],
  inspections: Inspection[],
  scheme: AnchorScheme,
): Map<number, Pin> {
  const byWholeAnchor = new Map<string, number[]>();
  const byContent = new Map<string, number[]>();
  // In reverse, so that `pop` gives the first.
  for (let index = inspections.length - 1; index >= 0; index--) {
    const { anchor } = inspections[index].result;
    if (anchor) appendToGroup(byWholeAnchor, serializeAnchor(anchor), index);
    for (const key of listContentKeys(inspections[index], scheme)) {
      appendToGroup(byContent, key, index);
    }
  }

  const pairs = new Map<number, Pin>();
  const takeCandidate = (pin: Pin, indexes: number[] = []): boolean => {
    while (pairs.has(indexes.at(-1)!)) indexes.pop();
    if (indexes.length > 0) pairs.set(indexes.at(-1)!, pin);
    return indexes.length > 0;
  };
  const getExtensions = ({ anchor }: Pin): number[] =>
    byContent.get(scheme.getContentKey(anchor!) ?? "") ?? [];
  // Whatever extends a long anchor also extends its prefixes, so the longest chooses first.
  const sorted = pins.toSorted((a, b) => scheme.getLength(b.anchor!) - scheme.getLength(a.anchor!));
  const grown = sorted.filter((pin) =>
    !takeCandidate(pin, byWholeAnchor.get(serializeAnchor(pin.anchor!)))
  );
  for (const pin of grown) takeCandidate(pin, getExtensions(pin));
  // A pin's requirements bind further copies too.
  for (const pin of sorted) while (takeCandidate(pin, getExtensions(pin)));
  return pairs;
}

export function serializeAnchor(anchor: Anchor): string {
  return JSON.stringify(anchor, Object.keys(anchor).sort());
}
