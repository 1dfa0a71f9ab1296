/** Converts the bytes of one note to its rows, without I/O. */
import { encodeUtf8, isUtf8 } from "../../../encoding/bytes.ts";
import { sha256Digest } from "../../../crypto/hash.ts";
import { encodeCanonicalJson } from "../../../json/canonical.ts";
import { stripBom } from "../../../json/document.ts";
import { splitNote, type Value } from "./frontmatter.ts";
import { getNoteId } from "./listing.ts";
import type { Rows } from "../tables.ts";
import type { NoteWarning } from "./warnings.ts";

export const DEFAULT_TYPE = "note";

const CR = 0x0d;
const LF = 0x0a;
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export interface Note {
  contentHash: string;
  rows: Rows;
  warnings: NoteWarning[];
}

/** The body in the rows is a view of `file`. */
export function parseNote(path: string, file: Uint8Array, commit: string | null): Note {
  const bytes = normalizeLineEndings(stripBom(file));
  const contentHash = sha256Digest(bytes);
  const isValid = isUtf8(bytes);
  const { frontmatter, body, parseError } = splitNote(
    isValid ? bytes : encodeUtf8(decoder.decode(bytes)),
  );
  const id = getNoteId(path);
  const type = getNonEmptyString(frontmatter.get("type")) ?? DEFAULT_TYPE;
  const title = getNonEmptyString(frontmatter.get("title")) ?? id.slice(id.lastIndexOf("/") + 1);
  const rows: Rows = {
    entities: [[id, path, type, title, body, contentHash, commit]],
    entity_fields: [],
    links: [],
    tags: parseTags(frontmatter.get("tags")).map((tag) => [id, tag]),
  };
  for (const [key, value] of frontmatter) {
    if (key === "type" || key === "title" || key === "tags") continue;
    rows.entity_fields.push([id, key, encodeCanonicalJson(value)]);
    for (const target of parseLinkTargets(value)) rows.links.push([id, key, target]);
  }

  const warnings: NoteWarning[] = [];
  if (!isValid) warnings.push({ kind: "encoding", path });
  if (parseError) warnings.push({ kind: "frontmatter", path, parseError });
  return { contentHash, rows, warnings };
}

function normalizeLineEndings(bytes: Uint8Array): Uint8Array {
  if (!bytes.includes(CR)) return bytes;
  const kept = new Uint8Array(bytes.length);
  let length = 0;
  for (let i = 0; i < bytes.length; i++) {
    if (bytes[i] !== CR || bytes[i + 1] !== LF) kept[length++] = bytes[i];
  }
  return kept.subarray(0, length);
}

function getNonEmptyString(value: Value | undefined): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

function parseTags(value: Value | undefined): string[] {
  const items = typeof value === "string" ? value.split(",") : Array.isArray(value) ? value : [];
  return removeDuplicates(
    items.map((item) => typeof item === "string" ? trimWhitespace(item).replace(/^#/, "") : ""),
  );
}

function parseLinkTargets(value: Value): string[] {
  if (Array.isArray(value)) return removeDuplicates([value, ...value].map(parseLinkTarget));
  const target = parseLinkTarget(value);
  return target === "" ? [] : [target];
}

/** The target of `"[[TARGET]]"`, or of the list in a list that it is without quotes. Else empty. */
function parseLinkTarget(value: Value): string {
  const unquoted = getOnlyItem(getOnlyItem(value));
  const text = typeof unquoted === "string" ? `[[${unquoted}]]` : value;
  const inside = typeof text === "string" && /^\[\[([^[\]]*)\]\]$/.exec(text)?.[1];
  return inside ? trimWhitespace(inside.split("|", 1)[0]) : "";
}

function getOnlyItem(value: Value | undefined): Value | undefined {
  return Array.isArray(value) && value.length === 1 ? value[0] : undefined;
}

/** Removes empty strings and duplicates. */
function removeDuplicates(texts: string[]): string[] {
  const kept = texts.filter(Boolean);
  return kept.length > 1 ? [...new Set(kept)] : kept;
}

function trimWhitespace(text: string): string {
  // Without the look-behind, a long run of spaces inside the text takes quadratic time.
  return text.replace(/^[ \t]+|(?<![ \t])[ \t]+$/g, "");
}
