/** Verifies the log of anchors that a trust input names, and turns its entries into pins. */
import { quote } from "../encoding/text.ts";
import { captureReason, type Reason, Refusal } from "../errors/refusal.ts";
import type { AnchorEntry, LogDescription } from "../formats/anchor_log.ts";
import type { Target } from "../formats/claims.ts";
import type { TrustInputDefinition } from "../formats/constraints.ts";
import { FORMATS } from "../formats/mod.ts";
import { diskFileSystem } from "../fs/disk.ts";
import { resolveParentSegments } from "../fs/parent_segments.ts";
import { getOrInsert } from "../platform/maps.ts";
import type { LoggedPin } from "../policy/logged_pin.ts";
import { normalizeName } from "../policy/policy.ts";
import type { Result } from "../result/result.ts";
import type { TargetVerifier } from "./target_verifier.ts";
import { toPinKey } from "./pins/relocate.ts";
import type { TrustInputs } from "./trust_inputs.ts";

export interface AnchorLog {
  target: Target;
  result: Result;
  pins: LoggedPin[];
  /** From which the log's format tells the trust inputs for it from those for the evidence. */
  identity?: object;
  /** Why no evidence can be held to the log. */
  problem?: Reason;
}

export async function readAnchorLog(
  { name, anchorLog, unusedMessage }: TrustInputDefinition,
  inputs: TrustInputs,
  verifier: TargetVerifier,
): Promise<AnchorLog> {
  const { mountLog, describeLog, identifyLog, readAnchorEntries } = await anchorLog!.load();
  const { fileSystem, path } = await mountLog(
    resolveParentSegments(diskFileSystem, inputs[name] as string),
  );
  const location = { fileSystem, path, absolutePath: fileSystem.resolve(path), name: path };
  const target: Target = { ...location, isNamed: true, format: anchorLog!.format };
  const [{ result }] = await verifier.verify([target]);
  const refuse = (problem: Reason): AnchorLog => ({ target, result, pins: [], problem });
  if (result.verdict !== "verified") {
    const message = `No evidence was checked, because the log ${quote(path)} did not verify`;
    return refuse({ code: "unproven", message });
  }
  const pins = captureReason(() =>
    createLoggedPins(readAnchorEntries(target, result), result, describeLog(result))
  );
  if (!Array.isArray(pins)) return refuse(pins);
  if (pins.length === 0) return refuse({ code: "usage", message: unusedMessage });
  return { target, result, pins, identity: identifyLog(target, result) };
}

/** `log` is the result that says how far the entries are trusted. */
export function createLoggedPins(
  entries: Iterable<[number, AnchorEntry]>,
  log?: Result,
  description?: LogDescription,
): LoggedPin[] {
  const { witnessed = 0, pinned = 0 } = log?.extent ?? {};
  const pins = new Map<string, LoggedPin>();
  for (const [index, entry] of entries) {
    assertValidEntry(index, entry);
    const { root, path, format, anchor, isRetirement } = entry;
    const pin = getOrInsert(pins, toPinKey(format, path), (): LoggedPin => (
      { path, format, history: [], log: description }
    ));
    pin.retirementIndex = isRetirement ? index : undefined;
    if (isRetirement && pin.history.length > 0) continue;
    pin.anchor = anchor;
    const logged = { index, root, path, anchor };
    pin.history.push(
      index < witnessed
        ? { ...logged, trustRoot: "remote_witnessed", witnessedAt: log!.witnessed_at }
        : { ...logged, trustRoot: index < pinned ? "checkpoint_witnessed" : "local_only" },
    );
  }
  return [...pins.values()];
}

function assertValidEntry(index: number, { path, format, anchor }: AnchorEntry): void {
  const scheme = FORMATS.find(({ name }) => name === format)?.anchors;
  if (!scheme) {
    throw new Refusal("unsupported", `Log entry ${index} is of unknown format ${quote(format)}`);
  }
  const isName = path === normalizeName(path) && !/^$|^\/|(^|\/)\.\.(\/|$)|\0/.test(path);
  if (isName && scheme.isAnchor(anchor)) return;
  throw new Refusal("malformed", `Log entry ${index} has an invalid path or anchor`);
}
