/** Relates the time at which a copy of the list was used to the times at which it was current. */
import type { TrustRoot } from "../../../result/result.ts";
import { getProvenance } from "./evidence.ts";
import { getObservationTime, type VerifiedLog } from "./log.ts";
import type { Period } from "../../../encoding/period.ts";

/** Whether a copy was out of date when it was used. */
export interface Usage {
  /**
   * - `current`: the observations on both sides of that time saw it.
   * - `uncertain`: it appeared or was replaced between those observations.
   * - `replaced`: it had been replaced.
   * - `not_yet_seen`: the log saw it only later.
   * - `unknown`: the log does not cover that time, or never saw it.
   */
  status: "current" | "uncertain" | "replaced" | "not_yet_seen" | "unknown";
  /** If `replaced`, the time since the first observation of its successor. */
  min_seconds?: number;
  /** If `replaced`, the time since its own last observation. */
  max_seconds?: number;
  /** Unless `unknown`, the trust root of the observations around the time of use. */
  trust_root?: TrustRoot;
}

export function assessUsage(log: VerifiedLog, sha256: string, period: Period): Usage {
  const { before, after, observations } = log.findBracket(period);
  const matchCount = observations.filter((observation) => observation.sha256 === sha256).length;
  if (!before || !log.log.versions.has(sha256) || (matchCount > 0 && !after)) {
    return { status: "unknown" };
  }
  const { trust_root } = getProvenance(log, observations);
  if (matchCount > 0) {
    return { status: matchCount === observations.length ? "current" : "uncertain", trust_root };
  }
  const last = log.observations.slice(0, before.seq).findLast((seen) => seen.sha256 === sha256);
  if (!last) return { status: "not_yet_seen", trust_root };
  const [lastTime, successorTime] = [last, log.observations[last.seq]].map(getObservationTime);
  // Missing or reversed times give no bounds.
  if (!(lastTime! <= successorTime! && successorTime! <= period.from)) {
    return { status: "replaced", trust_root };
  }
  return {
    status: "replaced",
    min_seconds: Math.floor((period.from - successorTime!) / 1000),
    max_seconds: Math.ceil((period.to - lastTime!) / 1000),
    trust_root,
  };
}
