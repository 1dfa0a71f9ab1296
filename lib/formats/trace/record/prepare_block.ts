/** The task that parses, redacts and serializes a block of `trace record`'s input lines. */
import { isUtf8, Utf8Buffer } from "../../../encoding/bytes.ts";
import { Refusal } from "../../../errors/refusal.ts";
import { LineCursor } from "../../../fs/lines.ts";
import { JsonError } from "../../../json/scanner.ts";
import {
  type BlockJob,
  type BlockPreparer,
  copyToScratch,
  type PreparedLines,
} from "../../../workers/prepare_blocks.ts";
import type { Task } from "../../../workers/task.ts";
import { RUN_END } from "../event.ts";
import { Redactor, type RedactRules } from "../redact/redactor.ts";
import { SecretSet } from "../redact/secret_set.ts";
import type { NewBlob } from "./blob_writer.ts";
import { EventLineParser } from "./event_data.ts";
import { type SerializedEvent, serializeEvent } from "./serialize_event.ts";

/** Every job carries the secrets. A run with more than this many is redacted on one thread. */
const MAX_SENT_SECRETS = 1000;

/** Valid only while the run knows exactly `secretCount` secrets, since those are redacted too. */
export interface PreparedEvent extends SerializedEvent<Uint8Array> {
  secretCount: number;
}

/**
 * The events of a block's lines, up to the first that has a new secret. They are stored by column,
 * because copying an object and its strings between threads costs more than chaining its event.
 */
export interface PackedEvents {
  secretCount: number;
  /** The concatenated prefixes. A line that is left to the writer has an empty one. */
  prefixes: Uint8Array;
  /** By line index, as are the members below. */
  prefixEnds: number[];
  timestamps: (string | undefined)[];
  blobs: (NewBlob[] | undefined)[];
}

type Rules = RedactRules | false;
/** The secrets that were known when the job was made, unless they are too many. */
type KnownSecrets = string[] | undefined;

export function createEventPreparer(
  rules: Rules,
  secrets: SecretSet,
): BlockPreparer<Rules, KnownSecrets, PackedEvents | undefined> {
  const getState = (): KnownSecrets =>
    secrets.size <= MAX_SENT_SECRETS ? secrets.list() : undefined;
  return { task, setup: rules, getState };
}

export const task: Task<Rules, BlockJob<KnownSecrets>, PackedEvents | undefined> = {
  name: "trace/prepare",
  prepare(rules, scratch) {
    const prefixes = new Utf8Buffer();
    return ({ bytes, state: knownSecrets }) =>
      knownSecrets && packEvents(copyToScratch(bytes, scratch), rules, knownSecrets, prefixes);
  },
};

function packEvents(
  lines: Uint8Array,
  rules: Rules,
  knownSecrets: string[],
  prefixes: Utf8Buffer,
): PackedEvents {
  const secrets = new SecretSet();
  for (const secret of knownSecrets) secrets.add(secret);
  const secretCount = secrets.size;
  const parser = new EventLineParser(new Redactor(rules, secrets));
  const isKnownUtf8 = isUtf8(lines);
  const prefixEnds: number[] = [];
  const timestamps: PackedEvents["timestamps"] = [];
  const blobs: PackedEvents["blobs"] = [];
  // A job that threw has left its prefixes.
  prefixes.take();
  for (const cursor = new LineCursor(lines); cursor.next();) {
    const event = cursor.blank ? undefined : serializeLine(cursor, parser, isKnownUtf8);
    if (secrets.size > secretCount) break;
    if (event) prefixes.append(event.prefix);
    prefixEnds.push(prefixes.length);
    timestamps.push(event?.ts);
    blobs.push(event?.blobs);
  }
  return { secretCount, prefixes: prefixes.take().slice(), prefixEnds, timestamps, blobs };
}

/** Makes each block's events accessible by line index. A block is valid until the next. */
export async function* unpackBlocks(
  blocks: AsyncIterable<{ bytes: Uint8Array; prepared?: PackedEvents }>,
): AsyncGenerator<{ bytes: Uint8Array; prepared?: PreparedLines<PreparedEvent> }> {
  for await (const { bytes, prepared } of blocks) {
    yield { bytes, prepared: prepared && { at: (index) => unpackEvent(prepared, index) } };
    // Garbage collection would free it too late.
    (prepared?.prefixes.buffer as ArrayBuffer | undefined)?.transfer(0);
  }
}

function unpackEvent(
  { secretCount, prefixes, prefixEnds, timestamps, blobs }: PackedEvents,
  index: number,
): PreparedEvent | undefined {
  if (index >= prefixEnds.length) return undefined;
  const prefix = prefixes.subarray(index === 0 ? 0 : prefixEnds[index - 1], prefixEnds[index]);
  if (prefix.length === 0) return undefined;
  return { secretCount, prefix, ts: timestamps[index], blobs: blobs[index] };
}

/** Undefined for `run.end`, which needs the chain, and for a line whose error the writer reports. */
function serializeLine(
  { bytes, start, end }: LineCursor,
  parser: EventLineParser,
  isKnownUtf8: boolean,
): SerializedEvent | undefined {
  try {
    const { event, data, ts } = parser.parseLine(bytes, start, end, isKnownUtf8);
    return event === RUN_END ? undefined : serializeEvent(event, data, ts);
  } catch (error) {
    if (![Refusal, JsonError, TypeError].some((type) => error instanceof type)) throw error;
  }
}
