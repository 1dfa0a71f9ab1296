/** A note's frontmatter: YAML 1.2 in the failsafe schema, where every scalar is its text. */
import { type Event, EVENT_ID, getScalarValue, parseEvents, YAMLException } from "js-yaml";
import { decodeUtf8, toTextView } from "../../../encoding/bytes.ts";
import { quote } from "../../../encoding/text.ts";

const DASH = 0x2d;

export type Value = string | Value[] | Mapping;
export interface Mapping {
  [key: string]: Value;
}

export interface SplitNote {
  frontmatter: Map<string, Value>;
  body: Uint8Array;
  /** Why the delimited block is not valid frontmatter. */
  parseError?: string;
}

class FrontmatterError extends Error {}

/** Splits a note, given as valid UTF-8. Invalid frontmatter stays part of the body. */
export function splitNote(bytes: Uint8Array): SplitNote {
  const unsplitNote = { frontmatter: new Map(), body: bytes };
  if (bytes[0] !== DASH) return unsplitNote;
  // With one character for each byte, string indexes equal byte offsets.
  const text = toTextView(bytes).toString("latin1");
  // No `m` flag: it would end lines at CR too.
  const opening = /^---[ \t]*\n/.exec(text);
  const closing = opening && /\n---[ \t]*(?:\n|$)/.exec(text);
  if (!opening || !closing) return unsplitNote;
  try {
    return {
      frontmatter: parseMapping(decodeUtf8(bytes.subarray(opening[0].length, closing.index + 1))),
      body: bytes.subarray(closing.index + closing[0].length),
    };
  } catch (error) {
    if (error instanceof FrontmatterError) return { ...unsplitNote, parseError: error.message };
    if (!(error instanceof YAMLException)) throw error;
    const location = error.mark ? ` on line ${error.mark.line + 2}` : "";
    return { ...unsplitNote, parseError: `${error.reason}${location}` };
  }
}

function parseMapping(yaml: string): Map<string, Value> {
  const events = parseEvents(yaml, {});
  if (events.length === 0) return new Map();
  let position = 1;

  function readEvent(): Event {
    const event = events[position++];
    if (event.type === EVENT_ID.ALIAS) throw new FrontmatterError("it uses an alias");
    if ("tagStart" in event && event.tagStart >= 0) throw new FrontmatterError("it uses a ! tag");
    return event;
  }

  function readValue(event: Event = readEvent()): Value {
    if (event.type === EVENT_ID.SEQUENCE) return readSequence();
    if (event.type !== EVENT_ID.SCALAR) return Object.fromEntries(readMapping());
    const text = getScalarValue(yaml, event);
    if (text.isWellFormed()) return text;
    throw new FrontmatterError("it escapes a lone surrogate");
  }

  function readSequence(): Value[] {
    const items: Value[] = [];
    while (events[position].type !== EVENT_ID.POP) items.push(readValue());
    position++;
    return items;
  }

  function readMapping(): Map<string, Value> {
    const mapping = new Map<string, Value>();
    while (events[position].type !== EVENT_ID.POP) {
      const key = readValue();
      if (typeof key !== "string") throw new FrontmatterError("a key is not a scalar");
      if (mapping.has(key)) throw new FrontmatterError(`it repeats ${quote(key)}`);
      mapping.set(key, readValue());
    }
    position++;
    return mapping;
  }

  const root = readEvent();
  const value = root.type === EVENT_ID.MAPPING ? readMapping() : readValue(root);
  const isSingleDocument = position === events.length - 1;
  if (isSingleDocument && value instanceof Map) return value;
  throw new FrontmatterError("it is not one mapping");
}
