/**
 * The entries that `tlog append` writes, each one JSON object:
 *
 *     {"schema":"sealcheck.anchor/1","root":…,"path":…,"format":…,"anchor":{…}}
 *     {"schema":"sealcheck.retirement/1","root":…,"path":…,"format":…,"anchor":{…}}
 */
import { decodeUtf8, encodeUtf8, hasBytesAt } from "../../encoding/bytes.ts";
import { Refusal } from "../../errors/refusal.ts";
import type { AnchorEntry } from "../anchor_log.ts";

const ANCHOR_SCHEMA = "sealcheck.anchor/1";
const RETIREMENT_SCHEMA = "sealcheck.retirement/1";
/** Locating an entry takes time that is quadratic in this. */
const MAX_SEGMENTS = 256;
const ENTRY_START = encodeUtf8('{"schema":"sealcheck.');

export function encodeAnchorEntry(
  { root, path, format, anchor, isRetirement }: AnchorEntry,
): Uint8Array {
  assertSegmentCount(root, path);
  const schema = isRetirement ? RETIREMENT_SCHEMA : ANCHOR_SCHEMA;
  return encodeUtf8(JSON.stringify({ schema, root, path, format, anchor }));
}

/** Returns `undefined` for another program's entry. One of ours that is not understood is refused. */
export function parseAnchorEntry(bytes: Uint8Array, index: number): AnchorEntry | undefined {
  if (!hasBytesAt(bytes, ENTRY_START)) return undefined;
  const text = decodeUtf8(bytes);
  try {
    const { schema, root, path, format, anchor } = JSON.parse(text);
    const isRetirement = schema === RETIREMENT_SCHEMA;
    // Only the exact encoding, so that no other parser can read another meaning.
    const isValid = (isRetirement || schema === ANCHOR_SCHEMA) &&
      typeof (root ?? "") === "string" &&
      typeof path === "string" && typeof format === "string" && typeof anchor === "object" &&
      JSON.stringify({ schema, root, path, format, anchor }) === text;
    if (isValid) {
      assertSegmentCount(root ?? "", path);
      return { root: root ?? "", path, format, anchor, isRetirement };
    }
  } catch (error) {
    // A `RangeError` comes from nesting that is too deep to encode.
    if (!(error instanceof SyntaxError || error instanceof RangeError)) throw error;
  }
  throw new Refusal("unsupported", `Log entry ${index} is not a known anchor or retirement`, {
    hint: "A later version of sealcheck may have written it",
  });
}

function assertSegmentCount(root: string, path: string): void {
  if (`${root}/${path}`.split("/").length <= MAX_SEGMENTS) return;
  throw new Refusal("limit", `A log entry's root and path have over ${MAX_SEGMENTS} segments`);
}
