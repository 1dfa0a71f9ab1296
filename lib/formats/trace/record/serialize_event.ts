/** The part of recording an event that does not depend on the chain. */
import { encodeCanonicalJson } from "../../../json/canonical.ts";
import { Float } from "../../../json/float.ts";
import { formatEventPrefix, SNAPSHOT } from "../event.ts";
import { type NewBlob, serializeData } from "./blob_writer.ts";
import { assertEventData } from "./event_data.ts";

export interface SerializedEvent<Prefix extends string | Uint8Array = string> {
  /** The start of the event's line, as text or as UTF-8. */
  prefix: Prefix;
  /** Canonical JSON. Without it, the event gets the time at which it is staged. */
  ts: string | undefined;
  /** Undefined if there are none. */
  blobs: NewBlob[] | undefined;
}

/** Throws a `TypeError` for a value that the format cannot hold. */
export function serializeEvent(event: unknown, data: unknown, ts: unknown): SerializedEvent {
  if (typeof event !== "string" || event === "") {
    throw new TypeError('"event" must be a non-empty string');
  }
  if (event === SNAPSHOT) {
    throw new TypeError('The event name "snapshot" is reserved for compaction');
  }
  assertEventData(data);
  if (!["undefined", "string", "number", "bigint"].includes(typeof ts) && !(ts instanceof Float)) {
    throw new TypeError('"ts" must be a string or a number');
  }
  const blobs: NewBlob[] = [];
  const eventJson = encodeCanonicalJson(event);
  return {
    prefix: formatEventPrefix(serializeData(data, blobs), eventJson),
    ts: ts === undefined ? undefined : encodeCanonicalJson(ts),
    blobs: blobs.length > 0 ? blobs : undefined,
  };
}
