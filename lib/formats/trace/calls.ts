/**
 * A call is two events. `KIND.request` holds `request` and its `fingerprint`. `KIND.response` holds
 * `response`, or `error` if the call threw.
 *
 * The specification pairs a request with the next response of its kind, which cannot describe calls
 * that overlap. So we add `request_seq` to a response, `within` to a request that was made from
 * inside another call, and `KIND.progress` for a stream that delivered data before another event.
 */
import { sha256Digest } from "../../crypto/hash.ts";
import { encodeCanonicalJson } from "../../json/canonical.ts";
import type { JsonObject, JsonValue } from "../../json/value.ts";
import { RUN_END } from "./event.ts";
import type { TypeAnnotation } from "./values/annotations.ts";

export const REQUEST = ".request";
export const RESPONSE = ".response";
export const PROGRESS = ".progress";
/** A resumed run repeats a call that was in flight. Its earlier progress events no longer count. */
export const RETRY = ".retry";

/** The key of what `recordFetch` and `replayFetch` need from a run, which is not public API. */
export const CALL_HANDLER = Symbol("call handler");

/** What an agent is written against, so that the same code is recorded and replayed. */
export interface Run {
  /** Records an event that has no response. */
  append(event: string, data?: object, options?: VerbatimOption): unknown;
  /** Gets the response to `request`: from `live` when recording, from the trace when replaying. */
  call<T>(
    kind: string,
    request: unknown,
    live: () => T | Promise<T>,
    options?: CallOptions,
  ): Promise<T>;
  /** Ends the run. */
  end(data?: object): Promise<unknown>;
}

/** Turns redaction off for one event or call. */
export interface VerbatimOption {
  /** Whether to record the values as they are, credentials included. */
  verbatim?: boolean;
}

/** Options for one call. */
export interface CallOptions extends VerbatimOption {
  /** Whether a resumed run may repeat the call, if it was in flight or its result was redacted. */
  repeatable?: boolean;
}

/** The `data` of a response or progress event, less `request_seq`. */
export type ResponseData = {
  response?: JsonValue;
  types?: TypeAnnotation[];
  error?: JsonValue;
  error_types?: TypeAnnotation[];
  /** The kind of stream that `call` returned. */
  stream?: "ReadableStream" | "AsyncIterable" | "Response";
  /** What a generator returned after its last chunk. */
  returned?: { response?: JsonValue; types?: TypeAnnotation[] };
  /** The names of the other members of an async iterable, which are not recorded. */
  members?: string[];
  /** Whether the async iterable is not its own iterator, so that it can be iterated again. */
  reiterable?: true;
  /** How many messages of the response event had arrived since the previous progress event. */
  deferred?: number;
  /** Why a stream or request has no end: the caller aborted it, or the run ended first. */
  stopped?: "aborted" | "open";
  /** Why the result is not in the trace. */
  unrecorded?: string;
  redacted?: true;
  /** The `seq` of each event that was appended from inside the call. */
  appended?: number[];
};

export type EventRole = "request" | "response" | "progress" | "retry" | "appended" | "end";

export function getEventRole({ event, data }: { event: string; data: JsonObject }): EventRole {
  if (event.endsWith(REQUEST)) return "request";
  if (event.endsWith(RESPONSE)) return "response";
  if (event === RUN_END) return "end";
  // Users may append events with these suffixes too.
  if (typeof data.request_seq !== "number") return "appended";
  return event.endsWith(PROGRESS) ? "progress" : event.endsWith(RETRY) ? "retry" : "appended";
}

/** The name of a call's event without its suffix. */
export function getKind(eventName: string): string {
  return eventName.slice(0, eventName.lastIndexOf("."));
}

export function computeFingerprint(request: unknown): string {
  return sha256Digest(encodeCanonicalJson(request));
}

/** The time between two values of `ts`, if both are date strings and in order. */
export function getElapsedMs(start: JsonValue, end: JsonValue): number | undefined {
  if (typeof start !== "string" || typeof end !== "string") return undefined;
  const elapsedMs = Date.parse(end) - Date.parse(start);
  return elapsedMs >= 0 ? elapsedMs : undefined;
}
