/** Comparing evidence with what a pin or another document says of it. All of it is plain data. */
import type { Reason } from "../errors/refusal.ts";
import type { Anchor, Finding, Result } from "./result.ts";

/** The evidence equals or extends what was expected. */
export interface Match {
  /** The discriminant of a comparison. */
  status: "match";
  /** What was seen. */
  evidence: string;
  /** How many records the expected anchor covers, for a log. */
  coveredCount?: number;
  /** True if the expected anchor covers no content, and so raises no trust. */
  isEmpty?: boolean;
  /** What the match leaves uncovered. */
  notice?: string;
  /** A line for the facts of a pinned result. */
  fact?: string;
  /** Additions to the details of a pinned result. */
  details?: Record<string, unknown>;
}

/** The evidence contradicts what was expected. */
export interface Mismatch {
  /** The discriminant of a comparison. */
  status: "mismatch";
  /** The contradiction. */
  finding: Finding;
  /** True if any of the records may be the one that differs. */
  isRewritten?: boolean;
  /** Replaces the finding's hint if the anchor is a log's entry, which cannot be renewed as a pin can. */
  logHint?: string;
}

/** The evidence lacks something that the comparison needs. */
export interface Incomparable {
  /** The discriminant of a comparison. */
  status: "incomparable";
  /** What it lacks. */
  reason: Reason;
}

/** How evidence compares with what a pin or a document says of it. */
export type Comparison = Match | Mismatch | Incomparable;

/** Where in the evidence's history an anchor lies, such as a record count or a commit. */
export type AnchorPosition = number | string | null;

/** For each requested position, the evidence's anchor there, or why it has none. */
export type AnchorHistory = Map<AnchorPosition, { anchor?: Anchor; comparison?: Comparison }>;

/** What a format's verifier found, before any pin or relation is applied. */
export interface Inspection {
  result: Result;
  history: AnchorHistory;
}
