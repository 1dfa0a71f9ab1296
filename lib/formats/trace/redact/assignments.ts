/**
 * Finds credentials in text by the name that they are assigned to: in JSON at any depth of string
 * escaping, XML, YAML, URLs, forms, environment files, connection strings and command lines. The
 * text is not parsed, because it may be a fragment or prose that quotes one of these.
 */
import { getOrInsert } from "../../../platform/maps.ts";
import { NAMED_VALUES, UNNAMED_VALUE_KEYWORD, UNNAMED_VALUES } from "./named_values.ts";
import {
  inheritSensitivity,
  mayContainSensitiveName,
  NAME_KEYWORD,
  type NameContext,
  toKebabCase,
} from "./names.ts";
import { decodePercentEscapes } from "./secret_set.ts";
import { findMatches, type Span } from "./shapes.ts";
import {
  isCredential,
  MIN_SECRET_NUMBER,
  NUMBERED_IDENTIFIER,
  REDACTED,
  type Sensitivity,
} from "./values.ts";

export type NameClassifier = (name: string, context: NameContext) => Sensitivity;

/** The groups are the name and its closing quote. */
const ASSIGNMENT =
  /(?<![\w.%[\]-])([\w.%[\]-]{1,80})(\\{0,15}["']|)(?:(?:\](?= ?=)|: (?:str|string|String|&str)(?= =))?\s{0,40}(?:=>|:=|[:=])(?![=:])(?:\s|\\{1,8}[nt](?=\s)){0,80}|(?<=--[\w-]{3,40}) )/y;
/** Every match of `ASSIGNMENT` contains or follows one of these. */
const OPERATOR_PARTS = [":", "=", "--"];
/** The groups are the parts of a name before and from an index. */
const NAME_AROUND = /(?<=([\w.%[\]-]*))([\w.%[\]-]+)/y;
const ANY_NAME_PART = /[\w.%[\]-]/g;
const SENSITIVE_NAME_PART = new RegExp(NAME_KEYWORD, "gi");
/** Of a triple quote, the first two are skipped. */
const OPENING_QUOTE = /(?:(\\{0,15}["'])\1(?=\1\w))?(\\{0,15}["'`])/y;
/** A password may contain punctuation, but not at its end or before the next assignment. */
const UNQUOTED_VALUE =
  /(?:[^\s"'`\\&;,<>(){}[\]]|[&;,)](?![\w-]{1,40}[=:])(?=[\w!@#$%^*])){1,4000}/y;
/** A connection string's password ends only at a semicolon, and may be in braces. */
const CONNECTION_PASSWORD = /\{[^}"\n]{1,200}\}|[^;"\\\n]{1,200}(?=;)|[^\s;"\\]+/y;
/** What precedes a parameter of a URL, a cookie header, a connection string or a log line. */
const PARAMETER_PREFIX = /(?<=[?&;#]|\w=[^\s,]{0,80}; |\w=[^\s,]{1,80} )/y;
const AUTHORIZATION_SCHEME = /(?:Bearer|Basic|Token|Bot|Key|ApiKey) /iy;
/** It ends at `?`, because a value may be a URL with parameters of its own. */
const PARAMETER_VALUE = /[^\s"\\&;?#<>()]+/y;
const ENVIRONMENT_VARIABLE = /^[A-Z\d_]+=$/;
const JSON_NUMBER = /^-?[\d.]+$/;
const CONTAINER_TOKEN = /[{}[\]]|(?<!\\)\\{0,15}"/g;
const AFTER_JSON_STRING = /(?:\s|\\{1,8}[nrt]){0,80}[,:}\]]/y;
/** Such as `process.env.API_KEY`, in source code. */
const VARIABLE =
  /^(![A-Za-z]+|[A-Za-z_$]{1,40}((\??\.[A-Za-z_$][\w$]{0,40}){1,8}(?<!\d)|(_[A-Za-z]{1,40}){1,8})!?)$/;
/** A type or variable if it also contains a sensitive name, as `X509Credential` does. */
const IDENTIFIER = /^[A-Za-z_]{1,80}(\d{1,4}[A-Za-z_]{0,40})?$/;
/** Such as `api_keys_1.APIKeys` in compiled code, with the same condition. */
const MEMBER_PATH = /^[a-z_]{1,40}\d{1,5}\.[A-Z][A-Za-z_]{1,80}$/;
/** Such as `1*tchar` in ABNF. */
const GRAMMAR_RULE = /^\d?\*[A-Za-z-]+$/;
/** A quoted type, an attribute's name or an error message, in source code. */
const SOURCE_LITERAL =
  /^(_[A-Z][A-Za-z]+Key|([a-z_]+\.){2,}[a-z_]+_tokens|(Invalid|Missing|Incorrect|Wrong) [ -~]+)$/;

/** `isUrl` says that `text` is a URL or a form, so that none of its parameters is an example. */
export function findAssignedCredentials(
  text: string,
  classify: NameClassifier,
  isUrl: boolean,
  hasCustomNames: boolean,
): Span[] {
  const scanner = new AssignmentScanner(text, classify, isUrl);
  const namePart = hasCustomNames ? ANY_NAME_PART : SENSITIVE_NAME_PART;
  for (const match of findAssignments(text, namePart)) scanner.scanAssignment(match);
  for (const [pattern, context, requiredText = ""] of NAMED_VALUES) {
    if (!text.includes(requiredText)) continue;
    for (const { groups, indices } of findMatches(text, pattern)) {
      scanner.addIfCredential(...indices!.groups!.value!, classify(groups!.name, context));
    }
  }
  return scanner.spans;
}

/** Tries `ASSIGNMENT` only at the names that `namePart` matches, which is several times as fast. */
function findAssignments(text: string, namePart: RegExp): RegExpExecArray[] {
  const assignments: RegExpExecArray[] = [];
  if (!OPERATOR_PARTS.some((part) => text.includes(part))) return assignments;
  for (let part, end = 0; (part = matchAt(namePart, text, end));) {
    const { 1: before, 2: after } = matchAt(NAME_AROUND, text, part.index)!;
    const assignment = matchAt(ASSIGNMENT, text, part.index - before.length);
    if (assignment) assignments.push(assignment);
    end = part.index + after.length;
  }
  return assignments;
}

/** Finds passwords that only their position identifies, as in `mysql -pPASSWORD`. */
export function findUnnamedCredentials(text: string): Span[] {
  if (!UNNAMED_VALUE_KEYWORD.test(text)) return [];
  return UNNAMED_VALUES.flatMap((pattern) => [...findMatches(text, pattern)])
    .filter(({ groups }) => isCredential(groups!.value, "distinctive"))
    .map(({ indices }) => ({
      start: indices!.groups!.value![0],
      end: indices!.groups!.value![1],
    }));
}

/** Whether a constant's value spells its name, as in `ERR_INVALID_PASSWORD = "Invalid password"`. */
function isRestatedName(name: string, value: string): boolean {
  if (!/^[A-Za-z][A-Za-z_. -]{0,80}$/.test(value)) return false;
  const nameWords = toKebabCase(name).split("-");
  const valueWords = toKebabCase(value).split("-");
  const otherCount = valueWords.filter((word) => !nameWords.includes(word)).length;
  return otherCount <= (valueWords.length >= 4 && nameWords.length >= 4 ? 1 : 0);
}

class AssignmentScanner {
  readonly spans: Span[] = [];
  readonly #text: string;
  readonly #classify: NameClassifier;
  readonly #isUrl: boolean;
  /** The ends of the last container and unquoted value scanned. Rescanning would be quadratic. */
  #containerEnd = 0;
  #unquotedEnd = 0;
  /** By quote, how far its strings have been tracked, and whether one is open there. */
  readonly #quoteStates = new Map<string, { offset: number; isOpen: boolean }>();

  constructor(text: string, classify: NameClassifier, isUrl: boolean) {
    this.#text = text;
    this.#classify = classify;
    this.#isUrl = isUrl;
  }

  addIfCredential(start: number, end: number, sensitivity: Sensitivity): void {
    if (isCredential(this.#text.slice(start, end), sensitivity)) this.spans.push({ start, end });
  }

  scanAssignment({ 0: head, 1: rawName, 2: nameQuote, index }: RegExpExecArray): void {
    const text = this.#text;
    const isEscapedAmpersand = text[index - 1] === "\\" && rawName.startsWith("u0026");
    const name = rawName.slice(isEscapedAmpersand ? 5 : 0).replace(/%5B/gi, "[")
      .replace(/%5D/gi, "]");
    const isParameter = head === `${rawName}=` &&
      (isEscapedAmpersand ||
        (index === 0 ? this.#isUrl : !!matchAt(PARAMETER_PREFIX, text, index)));
    const sensitivity = this.#classify(name, isParameter ? "parameter" : "member");
    if (sensitivity === "none" || sensitivity === "public" || sensitivity === "verbatim") return;

    const start = index + head.length;
    const quote = matchAt(OPENING_QUOTE, text, start);
    if (quote) {
      // The docstring of a class such as `AccessToken`.
      if (quote[1] && /\n|\\n/.test(head)) return;
      const valueStart = start + quote[0].length;
      // In `prompt("Password: ")` the quote closes the string that holds the name.
      if (nameQuote !== quote[2] && /[\s,;:+)}\]]/.test(text[valueStart] ?? " ")) return;
      const end = findStringEnd(text, valueStart, quote[2]);
      const value = text.slice(valueStart, end);
      // An apostrophe whose partner is on another line or in another JSON string is no quote.
      if (!quote[2].endsWith('"') && /\n|"\s*[,}\]]/.test(value)) return;
      if (!nameQuote && head.endsWith(" ") && isRestatedName(name, value)) return;
      if (SOURCE_LITERAL.test(value) && !nameQuote) return;
      if (/^(Bearer|Basic|Token) $/.test(value)) return;
      // In Markdown, backticks enclose code.
      if (quote[2].endsWith("`")) {
        if (/\d/.test(value)) this.addIfCredential(valueStart, end, "long");
      } else this.addIfCredential(valueStart, end, sensitivity);
    } else if (text.startsWith(REDACTED, start)) return;
    else if (/[{[]/.test(text[start] ?? "") && nameQuote) {
      this.#scanContainer(start, sensitivity, nameQuote);
    } else if (start < this.#unquotedEnd) return;
    else if (isParameter) this.#scanParameter(start, sensitivity);
    else this.#scanUnquoted(start, sensitivity, nameQuote, ENVIRONMENT_VARIABLE.test(head));
  }

  #scanParameter(start: number, sensitivity: Sensitivity): void {
    const text = this.#text;
    if (text.startsWith("[]", start)) return;
    const prefix = text.slice(Math.max(start - 11, 0), start);
    const isPassword = /(pwd|password)=$/i.test(prefix);
    const pattern = /; ?(pwd|password)=$/i.test(prefix) ? CONNECTION_PASSWORD : PARAMETER_VALUE;
    const end = start + (matchAt(pattern, text, start)?.[0].length ?? 0);
    this.#unquotedEnd = end;
    // In prose, `?token=value` is an example. Connection strings have no such convention.
    const mayBeExample = !this.#isUrl && sensitivity === "always" && !isPassword;
    const value = text.slice(start, end);
    // Escapes hide the separators of `user%3A42`, and look like a password's digits and symbols.
    const isSecret = sensitivity === "password-like" || sensitivity === "code"
      ? isCredential(decodePercentEscapes(value), sensitivity) || isCredential(value, "long")
      : isCredential(value, mayBeExample ? "distinctive" : sensitivity);
    if (isSecret) this.spans.push({ start, end });
  }

  #scanUnquoted(
    start: number,
    sensitivity: Sensitivity,
    nameQuote: string,
    isEnvironmentVariable: boolean,
  ): void {
    const scheme = matchAt(AUTHORIZATION_SCHEME, this.#text, start)?.[0] ?? "";
    start += scheme.length;
    const value = matchAt(UNQUOTED_VALUE, this.#text, start)?.[0] ?? "";
    const end = this.#unquotedEnd = start + value.length;
    if (nameQuote && JSON_NUMBER.test(value)) {
      // The replacement is quoted, so that the JSON stays valid.
      const replacement = nameQuote + REDACTED + nameQuote;
      if (sensitivity === "always" && +value >= MIN_SECRET_NUMBER) {
        this.spans.push({ start, end, replacement });
      }
      return;
    }
    if (
      VARIABLE.test(value.replace(/=(null|undefined)(;[a-z]+)?$/, "")) ||
      /[([]/.test(this.#text[end] ?? "")
    ) return;
    if (NUMBERED_IDENTIFIER.test(value) || GRAMMAR_RULE.test(value)) return;
    const isIdentifier = MEMBER_PATH.test(value) ||
      sensitivity !== "always" && IDENTIFIER.test(value);
    if (isIdentifier && mayContainSensitiveName(value)) return;
    // Prose and source code, as in `password: string`, have this syntax too.
    const mayBeWord = !isEnvironmentVariable && scheme !== "Basic " &&
      (value.length < 6 || !/[\d!@#%^]/.test(value));
    if (mayBeWord && /^[A-Za-z_]{1,31}:?$/.test(value)) return;
    this.addIfCredential(start, end, sensitivity === "always" && mayBeWord ? "long" : sensitivity);
  }

  /** Scans the strings of the JSON object or array at `start`. */
  #scanContainer(start: number, sensitivity: Sensitivity, nameQuote: string): void {
    if (start < this.#containerEnd) return;
    const text = this.#text;
    const tokens = new RegExp(CONTAINER_TOKEN);
    const enclosing: Sensitivity[] = [];
    let current = sensitivity;
    tokens.lastIndex = start;
    for (let token; (token = tokens.exec(text));) {
      if (token[0] === "{" || token[0] === "[") enclosing.push(current);
      else if (token[0] === "}" || token[0] === "]") current = enclosing.pop()!;
      else {
        const valueStart = tokens.lastIndex;
        // In `{"a": "password': [", "b": 1}` the quote closes the string that holds the name.
        const mayClose = token[0] !== nameQuote && matchAt(AFTER_JSON_STRING, text, valueStart);
        if (mayClose && this.#isInsideString(start, token[0])) break;
        const end = findStringEnd(text, valueStart, token[0]);
        // A fragment of a stream ends before its container does.
        if (!text.startsWith(token[0], end)) break;
        tokens.lastIndex = end + token[0].length;
        if (!matchAt(/\s*:/y, text, tokens.lastIndex)) {
          this.addIfCredential(valueStart, end, current);
        } else {
          const name = text.slice(valueStart, end);
          const isData = /public|verbatim/.test(this.#classify(name, "member"));
          current = isData ? "none" : inheritSensitivity(enclosing.at(-1)!, name);
        }
      }
      if (enclosing.length === 0) break;
    }
    this.#containerEnd = tokens.lastIndex || text.length;
  }

  /** Whether a string opened by `quote` encloses `index`, which must not decrease between calls. */
  #isInsideString(index: number, quote: string): boolean {
    const text = this.#text;
    const state = getOrInsert(this.#quoteStates, quote, () => ({ offset: 0, isOpen: false }));
    while (state.offset < index) {
      const end = findStringEnd(text, state.offset, quote);
      const nextOffset = text.indexOf('"', end) + 1;
      if (nextOffset === 0 || end >= index) {
        state.offset = index;
        break;
      }
      // A quote of a lower escape depth ends all strings inside its own.
      state.isOpen = !state.isOpen && text.startsWith(quote, end);
      state.offset = nextOffset;
    }
    return state.isOpen;
  }
}

/** `pattern` is sticky, or global to search from `index` on. */
function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

/**
 * Returns the end of the string that starts at `start`, after `openingQuote` and its backslashes.
 * At escape depth d a quote has 2^d - 1 backslashes of its own, so its depth is the number of
 * trailing one bits in the count of backslashes before it.
 */
function findStringEnd(text: string, start: number, openingQuote: string): number {
  const quote = openingQuote.at(-1)!;
  for (let index = start; (index = text.indexOf(quote, index)) >= 0; index++) {
    let backslashCount = 0;
    while (text[index - backslashCount - 1] === "\\") backslashCount++;
    const ownCount = backslashCount & ~(backslashCount + 1);
    if (ownCount < openingQuote.length) return Math.max(index - ownCount, start);
  }
  // An apostrophe need not open a string. An unterminated double quote is a truncated one.
  return quote === '"' ? text.length : start;
}
