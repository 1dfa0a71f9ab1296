/** How a format's anchors are compared, and the scheme that all chains of records share. */
import { formatCount } from "../encoding/text.ts";
import type { AnchorPosition, Comparison, Inspection, Mismatch } from "../result/comparison.ts";
import type { Anchor, Finding, LogAnchor, Result } from "../result/result.ts";

export interface AnchorScheme<A extends Anchor = Anchor> {
  /** The id of the check that a pin decides. */
  checkId: string;
  /** Whether a value has the shape of this format's anchors. */
  isAnchor(value: unknown): value is A;
  /** Equal for anchors that demand the same work of the verifier. */
  getRequestKey(anchor: A): AnchorPosition;
  /** Identifies the content that an anchor covers. Undefined if it covers none. */
  getContentKey(anchor: A): string | undefined;
  /** Ranks anchors so that one which can extend another comes higher. */
  getLength(anchor: A): number;
  /** Compares evidence that was verified with `expected` among its requested anchors. */
  compare(expected: A, inspection: Inspection): Comparison;
  /** What a pin with this anchor demands, as a comment for the policy. */
  describe(anchor: A): string;
  /** What the result's own anchor leaves out, if anything. */
  describeUncovered?(result: Result): string | undefined;
  /** A warning for an anchor that is appended to a log, from which it cannot be removed. */
  describeLoggingLimit?(anchor: A): string | undefined;
}

/** The classes of a difference from an anchor. */
export type AnchorFindingClass = "rollback" | "fork" | "stripped";

export function createMismatch(
  findingClass: AnchorFindingClass,
  finding: Omit<Finding, "class" | "index"> & Partial<Pick<Finding, "index">>,
): Mismatch {
  return { status: "mismatch", finding: { class: findingClass, index: -1, ...finding } };
}

/** The comparison with evidence whose verifier stopped before it had an anchor. */
export const NO_ANCHOR: Comparison = {
  status: "incomparable",
  reason: { code: "unproven", message: "it did not verify" },
};

/** The anchors of a chain of records. A document is a chain of one. */
export const LOG_ANCHORS: AnchorScheme<LogAnchor> = {
  checkId: "pin",
  isAnchor(value): value is LogAnchor {
    const { count, head, proofs = 0 } = Object(value);
    return [count, proofs].every((number) => Number.isSafeInteger(number) && number >= 0) &&
      typeof head === "string" && !("commit" in Object(value));
  },
  getRequestKey: ({ count }) => count,
  getContentKey: ({ count, head }) => count > 0 ? `${count} ${head}` : undefined,
  getLength: ({ count }) => count,
  compare: compareLogAnchor,
  describe: () => "The first `count` records must stay as they are.",
};

/** The record counts at which a log's verifier must record its anchor. */
export function getRequestedCounts(anchors: readonly Anchor[] = []): Set<number> {
  return new Set(anchors.map((anchor) => (anchor as LogAnchor).count));
}

/** The anchor that a log had at `count` records. */
export function getLogAnchorAt({ history }: Inspection, count: number): LogAnchor | undefined {
  return history.get(count)?.anchor as LogAnchor | undefined;
}

function compareLogAnchor(expected: LogAnchor, inspection: Inspection): Comparison {
  const { result: { extent }, history } = inspection;
  if (history.size === 0) return NO_ANCHOR;
  const { unit = "record", first = 1, sound: count = 1 } = extent ?? {};
  const records = formatCount(expected.count, unit);
  const found = getLogAnchorAt(inspection, expected.count);
  if (!found) {
    return createMismatch("rollback", {
      index: first + count,
      message: `rolled back: ${records} anchored, ${count} present`,
      expected: records,
      found: formatCount(count, unit),
    });
  }
  if (found.head !== expected.head) {
    const mismatch = createMismatch("fork", {
      index: extent ? first + expected.count - 1 : -1,
      message: `rewritten or forked: not the ${records} that the anchor covers`,
      expected: expected.head,
      found: found.head,
    });
    return { ...mismatch, isRewritten: true };
  }
  const [expectedProofs, foundProofs] = [expected.proofs ?? 0, found.proofs ?? 0];
  if (foundProofs < expectedProofs) {
    const message = `proofs have been stripped: ${expectedProofs} anchored, ${foundProofs} present`;
    return createMismatch("stripped", { message });
  }
  const relation = count === expected.count ? "equals" : "extends";
  return {
    status: "match",
    evidence: `${relation} the anchored ${records}, head ${expected.head}`,
    coveredCount: expected.count,
  };
}
