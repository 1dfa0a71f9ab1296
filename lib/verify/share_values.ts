/** Shrinks the results that a run of many files keeps. */
import type { Result } from "../result/result.ts";

/**
 * Makes `result` refer to the strings and checks of `previous` that equal its own. A worker's message
 * has its own copy of every one, though most are the same in each result.
 */
export function shareValues(result: Result, previous: Result): void {
  shareStrings(result, previous);
  for (const [index, { id, status, evidence }] of result.checks.entries()) {
    const check = previous.checks[index];
    if (id === check?.id && status === check.status && evidence === check.evidence) {
      result.checks[index] = check;
    }
  }
}

function shareStrings(value: unknown, previous: unknown): void {
  if (!isContainer(value) || !isContainer(previous)) return;
  for (const key in value) {
    if (value[key] === previous[key]) value[key] = previous[key];
    else shareStrings(value[key], previous[key]);
  }
}

function isContainer(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}
