/** Which pins of a policy a run needs evidence for. */
import { formatCount, quote } from "../../encoding/text.ts";
import type { Reason } from "../../errors/refusal.ts";
import { getFormat } from "../../formats/mod.ts";
import type { LoggedPin } from "../../policy/logged_pin.ts";
import { createExclusionTest, type Pin, type Policy } from "../../policy/policy.ts";
import { toPinKey } from "./relocate.ts";

const MAX_PATHS_SHOWN = 10;

/** A pin in a run. Its `path` follows the policy's root wherever that has moved. */
export interface RunPin extends Pin {
  /** The pin as the policy has it. */
  origin?: Pin;
  /** Why its evidence need not be present, if it need not. */
  absence?: "retired" | "retiring" | "allowed";
  /** Whether it may lie above the run's root, so that its path alone identifies no evidence. */
  isOutside?: boolean;
  /** For such a pin, whether its root may instead be the run's root under another name. */
  mayBeInPlace?: boolean;
}

export type LoggedRunPin = LoggedPin & RunPin;

export interface AbsenceOptions {
  allowAbsent?: readonly string[];
  retire?: readonly string[];
}

export function listRunPins(policy: Policy | undefined, options: AbsenceOptions): RunPin[] {
  const { evidence = [], retired = [] } = policy ?? {};
  const isRetiring = createExclusionTest(options.retire ?? []);
  const isAllowed = createExclusionTest(options.allowAbsent ?? []);
  return [
    ...retired.map((origin): RunPin => ({ ...origin, origin, absence: "retired" })),
    ...evidence.map((origin): RunPin => {
      const absence = isRetiring(origin.path) ? "retiring" : isAllowed(origin.path) && "allowed";
      return { ...origin, origin, ...(absence && { absence }) };
    }),
  ];
}

export function listLoggedRunPins(
  loggedPins: LoggedPin[],
  policyPins: RunPin[],
  { allowAbsent = [] }: AbsenceOptions,
): LoggedRunPin[] {
  const isAllowed = createExclusionTest(allowAbsent);
  const runPins = loggedPins.map((origin): LoggedRunPin => (
    { ...origin, origin, ...(isAllowed(origin.path) && { absence: "allowed" }) }
  ));
  return applyRetirements(runPins, policyPins);
}

/**
 * A log's owner cannot release evidence. The person verifying can, by retiring a pin of the same
 * name that covers no less than the log does.
 */
export function applyRetirements(loggedPins: LoggedRunPin[], policyPins: RunPin[]): LoggedRunPin[] {
  const retiredPins = new Map(
    policyPins.filter(({ absence }) => absence === "retired" || absence === "retiring")
      .map((pin) => [toPinKey(pin.format, pin.path), pin]),
  );
  return loggedPins.map((pin) => {
    const { getLength } = getFormat(pin.format).anchors;
    const retired = retiredPins.get(toPinKey(pin.format, pin.path));
    const isRetired = retired && !pin.isOutside &&
      (!retired.anchor ||
        pin.history.every(({ anchor }) => getLength(anchor) <= getLength(retired.anchor!)));
    return isRetired ? { ...pin, absence: "retired" } : pin;
  });
}

/** A pattern that applies to nothing is more likely a typing mistake than a wish. */
export function listUnusedPatterns(
  pins: RunPin[],
  absentPins: RunPin[],
  { allowAbsent = [], retire = [] }: AbsenceOptions,
): Reason[] {
  const isUnused = (pattern: string, among: RunPin[]): boolean => {
    const matches = createExclusionTest([pattern]);
    return !among.some(({ origin }) => matches(origin!.path));
  };
  return [
    ...allowAbsent.filter((pattern) => isUnused(pattern, pins)).map((pattern): Reason => (
      { code: "usage", message: `--allow-absent ${quote(pattern)} matches no pinned path` }
    )),
    ...retire.filter((pattern) => isUnused(pattern, absentPins)).map((pattern): Reason => ({
      code: "usage",
      message: `--retire ${quote(pattern)} matches no pin whose evidence is gone`,
      hint: "Evidence that is still present stays pinned",
    })),
  ];
}

export function describeAbsentPins(absentPins: RunPin[]): string[] {
  const causes = { allowed: "absent, as --allow-absent permits", retired: "retired, and absent" };
  return Object.entries(causes).flatMap(([absence, cause]) => {
    // The policy and a log may both name the evidence.
    const paths = [
      ...new Set(
        absentPins.filter((pin) => pin.absence === absence).map(({ path }) => quote(path)),
      ),
    ];
    const shown = paths.slice(0, MAX_PATHS_SHOWN).join(", ") +
      (paths.length > MAX_PATHS_SHOWN ? ", …" : "");
    return paths.length > 0 ? `${formatCount(paths.length, "pin")} ${cause}: ${shown}` : [];
  });
}
