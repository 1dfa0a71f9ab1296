/** The anchors in a verified log, for holding other evidence to them. */
import { quote } from "../../../encoding/text.ts";
import { Refusal } from "../../../errors/refusal.ts";
import type { Source } from "../../../fs/source.ts";
import type { Result } from "../../../result/result.ts";
import type { AnchorEntry, LogDescription } from "../../anchor_log.ts";
import { parseAnchorEntry } from "../anchor_entry.ts";
import type { TlogDetails } from "../format.ts";
import type { AnchorLogIdentity } from "../inputs.ts";
import { LogDirectory } from "./directory.ts";
import { TreeReader } from "./tree.ts";

export { mountLog } from "./mount.ts";

export function describeLog({ details }: Result): LogDescription {
  const { origin, witnesses = [] } = details as unknown as TlogDetails;
  return { name: origin, witnesses: witnesses.map(({ key }) => key) };
}

export function identifyLog(source: Source, result: Result): AnchorLogIdentity {
  const details = result.details as unknown as TlogDetails;
  return {
    origin: details.origin,
    keyLabel: details.log_key,
    firstLeafHash: new TreeReader(new LogDirectory(source), details).readRoot([0, 1]),
    isAppending: false,
  };
}

export function* readAnchorEntries(
  source: Source,
  result: Result,
): Generator<[number, AnchorEntry]> {
  const details = result.details as unknown as TlogDetails;
  if (!details.origin_expected) {
    throw new Refusal(
      "unproven",
      `The log's origin ${quote(details.origin)} is not its key's name`,
      {
        hint:
          "One key can sign a second history under another origin. Pass the right one as --log-origin",
      },
    );
  }
  if (details.witnesses && result.trust_root !== "remote_witnessed") {
    throw new Refusal("unproven", "The witness quorum is met, but no log key or origin is given", {
      hint:
        "Witnesses also cosign other logs. Pass --log-key or --log-origin, or list the log in the witness policy",
    });
  }
  for (const [index, bytes] of new TreeReader(new LogDirectory(source), details).readEntries()) {
    const entry = parseAnchorEntry(bytes, index);
    if (entry) yield [index, entry];
  }
}
