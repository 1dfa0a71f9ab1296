/** Finds the evidence of each logged pin, by the same rules as that of a policy's pin. */
import type { Target } from "../../formats/claims.ts";
import type { LoggedPin } from "../../policy/logged_pin.ts";
import type { Discovery } from "../discover/discover.ts";
import type { TargetVerifier } from "../target_verifier.ts";
import { matchPins, type PinMatches } from "./match.ts";

export interface LoggedPinMatches extends Omit<PinMatches, "pins"> {
  pins: Map<Target, LoggedPin[]>;
}

/** A stream cannot be read again for further anchors. */
export function requestStreamAnchors(
  loggedPins: readonly LoggedPin[],
  target: Target,
  verifier: TargetVerifier,
): void {
  const { format } = target;
  if (!format) return;
  const anchors = loggedPins.filter((pin) => pin.format === format)
    .flatMap(({ history }) => history.map(({ anchor }) => anchor));
  verifier.requestAnchors(format, [target], anchors);
}

export async function matchLoggedPins(
  loggedPins: readonly LoggedPin[],
  discovery: Discovery,
  verifier: TargetVerifier,
  listExcludedTargets: () => Promise<Target[]>,
): Promise<LoggedPinMatches> {
  const { pins: matchedPins, ...matches } = await matchPins(
    loggedPins,
    discovery,
    verifier,
    listExcludedTargets,
    // Evidence that was renamed and appended again stays in the log under both names.
    { allowSharedTargets: true },
  );
  const pins = new Map<Target, LoggedPin[]>();
  for (const [target, matched] of matchedPins) {
    // An unmarked directory that the policy has made a target is found both ways.
    pins.set(target, [...new Set(matched as LoggedPin[])]);
    for (const { format, history } of pins.get(target)!) {
      verifier.requestAnchors(format, [target], history.map(({ anchor }) => anchor));
    }
  }
  return { ...matches, pins };
}
