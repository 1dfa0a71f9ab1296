/** What a log of anchors demands of one piece of evidence, and holding evidence to that. */
import { formatCount, quote } from "../encoding/text.ts";
import { describeReason } from "../errors/refusal.ts";
import type { AnchorEntry, LogDescription } from "../formats/anchor_log.ts";
import type { AnchorScheme } from "../formats/anchors.ts";
import type { ResultBuilder } from "../result/builder.ts";
import type { Inspection, Match } from "../result/comparison.ts";
import type { Finding, TrustRoot } from "../result/result.ts";
import type { Pin } from "./policy.ts";

const LOG_HEADLINE = "AGAINST THE LOG";
const CHECK_ID = "log";

export interface LoggedAnchor extends Pick<AnchorEntry, "root" | "path" | "anchor"> {
  /** Of its entry in the log. */
  index: number;
  /** What that entry rests on. */
  trustRoot: TrustRoot;
  /** The time by which witnesses had seen it. */
  witnessedAt?: string;
}

/** A pin whose `anchor`, the newest, finds the evidence. All of `history` binds. */
export interface LoggedPin extends Pin {
  /** Oldest first, and never empty. */
  history: LoggedAnchor[];
  /** Absent for the log's own writer. */
  log?: LogDescription;
  /** The index of its last entry, if that retires it. */
  retirementIndex?: number;
  /** The pin under the name that the log has for it, if its root has moved. */
  origin?: Pin;
}

export function checkLoggedPin(
  pin: LoggedPin,
  name: string,
  { compare }: AnchorScheme,
  inspection: Inspection,
  builder: ResultBuilder,
): void {
  const matches: [LoggedAnchor, Match][] = [];
  for (const logged of inspection.history.size > 0 ? pin.history : []) {
    const comparison = compare(logged.anchor, inspection);
    const entry = `log entry ${logged.index}${
      logged.path === name ? "" : `, of ${quote(logged.path)}`
    }`;
    if (comparison.status === "match") matches.push([logged, comparison]);
    else if (comparison.status === "incomparable") {
      // A later entry may still be contradicted, which outranks this.
      const { message, ...reason } = comparison.reason;
      builder.setError({
        ...reason,
        message: `The anchor in ${entry} cannot be checked: ${message}`,
      });
    } else {
      const { finding, isRewritten } = comparison;
      if (isRewritten) builder.updateExtent({ sound: 0 });
      builder.settleConfirmation(true);
      const message = `${finding.message} (${entry})`;
      const hint = comparison.logHint ?? finding.hint ??
        (pin.log ? undefined : createWriterHint(pin, name));
      return builder.fail(CHECK_ID, { ...finding, message, ...(hint && { hint }) }, LOG_HEADLINE);
    }
  }
  const { reason } = inspection.result;
  if (!builder.hasFailed && reason && ["missing", "malformed", "unsigned"].includes(reason.code)) {
    // It verified when it was logged, so destroying it must not turn exit 1 into exit 2.
    failAbsent(pin, describeReason(reason), builder);
  }
  if (matches.length < pin.history.length || builder.hasFailed) return;
  if (pin.path !== name) builder.addNotice(`held to the log's entries for ${quote(pin.path)}`);
  recordMatches(matches, pin.log, builder);
}

/** The log's writer may have reused a name, which looks the same as a rewrite. */
function createWriterHint(pin: LoggedPin, name: string): string {
  const { path } = pin.origin ?? pin;
  return path === name
    ? "If this is new evidence, it needs a new name: rename it or, if the logged evidence is " +
      "in another directory, append the parent of PATH"
    : `If this is new evidence, and that of ${quote(path)} is gone, pass --retire ${quote(path)}`;
}

/** The log's owner cannot release evidence, so a retirement there only explains its absence. */
function failAbsent(pin: LoggedPin, cause: string, builder: ResultBuilder): void {
  const { path, format, anchor } = pin.origin ?? pin;
  const finding: Finding = {
    class: "missing",
    index: -1,
    message: `logged evidence is gone: ${cause}`,
    hint: "If it is elsewhere, name a directory that contains it too. " +
      `To accept its absence, pass --allow-absent ${quote(path)}`,
  };
  if (pin.retirementIndex !== undefined) {
    finding.message += `; the log's owner retired it in entry ${pin.retirementIndex}`;
    const retired = JSON.stringify({ path, format, anchor });
    finding.hint = `To accept that retirement, put this in the policy's "retired" list: ${retired}`;
  }
  builder.fail(CHECK_ID, finding, LOG_HEADLINE);
}

function recordMatches(
  matches: [LoggedAnchor, Match][],
  log: LogDescription | undefined,
  builder: ResultBuilder,
): void {
  builder.settleConfirmation(true);
  const [newest, { evidence, notice }] = matches.at(-1)!;
  const entries = `${formatCount(matches.length, "entry")} of the log${
    log ? ` ${quote(log.name)}` : ""
  }`;
  const witnesses = log?.witnesses.join(", ");
  builder.pass(CHECK_ID, `${entries}, of which the newest is ${newest.index}: ${evidence}`);
  builder.addFact(`  agrees with ${entries}, of which the newest is entry ${newest.index}`);
  if (notice) builder.addNotice(notice);

  const covering = matches.filter(([, { isEmpty, coveredCount }]) =>
    !isEmpty && coveredCount !== 0
  );
  const findNewest = (root: TrustRoot): [LoggedAnchor, Match] | [] =>
    covering.findLast(([{ trustRoot }]) => trustRoot === root) ?? [];
  const [pinned, pinnedMatch] = findNewest("checkpoint_witnessed");
  if (pinned) {
    const count = Math.max(pinnedMatch!.coveredCount ?? 0, builder.extent?.pinned ?? 0);
    builder.updateExtent({ pinned: count });
    builder.raiseTrustRoot("checkpoint_witnessed");
  }
  const [witnessed, witnessedMatch] = findNewest("remote_witnessed");
  if (witnessed) {
    builder.setWitnessed(witnessed.witnessedAt!, witnessedMatch!.coveredCount ?? 0);
    builder.addFact(
      `  log entry ${witnessed.index} was witnessed by ${witnessed.witnessedAt}: ${witnesses}`,
    );
  }
  // Evidence without a count of records has no extent to show what lies beyond the trusted entry.
  const [trusted, trustedMatch] = witnessed ? [witnessed, witnessedMatch] : [pinned, pinnedMatch];
  if (trusted && trusted !== newest && trustedMatch!.notice) {
    builder.addNotice(`as of log entry ${trusted.index}: ${trustedMatch!.notice}`);
  }
}
