/**
 * Removes credentials before anything is hashed or written. They are found by name and by shape.
 * Each one found is then also removed wherever else it occurs, as when a server quotes a bad key in
 * an error, or a program passes a token on under another name.
 */
import {
  decodeBase64,
  decodeLatin1,
  decodeUtf8,
  encodeBase64,
  encodeLatin1,
  encodeUtf8,
} from "../../../encoding/bytes.ts";
import { findAssignedCredentials, findUnnamedCredentials } from "./assignments.ts";
import {
  classifyName,
  matchesNameRule,
  mayContainSensitiveName,
  NAME_KEYWORD,
  type NameContext,
} from "./names.ts";
import { UNNAMED_VALUE_KEYWORD } from "./named_values.ts";
import { decodePercentEscapes, listEncodings, SecretSet } from "./secret_set.ts";
import { findCredentialShapes, type Span } from "./shapes.ts";
import {
  isCredential,
  isDistinctive,
  MIN_DISTINCTIVE_LENGTH,
  REDACTED,
  type Sensitivity,
} from "./values.ts";

/** Changes to what is redacted by default. Give the same rules when recording and when replaying. */
export interface RedactRules {
  /** Names of headers, cookies, URL parameters, form fields and members whose values are secret. */
  names?: (string | RegExp)[];
  /** Texts or patterns that are secret wherever they appear. */
  values?: (string | RegExp)[];
  /** Names that only look like those of credentials. */
  keep?: (string | RegExp)[];
}

/** No shape, assignment or known secret is shorter than `;pwd=x`. */
const MIN_SCANNED_LENGTH = 6;
const XML_ENTITIES: Record<string, string> = { lt: "<", gt: ">", quot: '"' };
/** Rules most texts out with one search. A one-character alternative would double its time. */
const ANY_KEYWORD = new RegExp(`${NAME_KEYWORD.source}|${UNNAMED_VALUE_KEYWORD.source}`, "i");
const MAX_CACHED_NAMES = 10_000;
/** The members in which model APIs stream text and tool arguments, a few characters at a time. */
const DELTA_MEMBER =
  /"(content|text|delta|arguments|partial_json|thinking|reasoning|reasoning_content|response|transcript)": ?"([^"\\]*(?:\\.[^"\\]*){0,1000})"/dg;

export class Redactor {
  /** How many values have been replaced. It tells a caller whether an operation redacted any. */
  redactionCount = 0;

  readonly #rules: Required<RedactRules>;
  readonly #isEnabled: boolean;
  readonly #patterns: RegExp[];
  readonly #secrets: SecretSet;
  #disabled: Redactor | undefined;
  readonly #sensitivities: Record<NameContext, Map<string, Sensitivity>> = {
    header: new Map(),
    parameter: new Map(),
    member: new Map(),
  };

  /** With `false` for `rules`, nothing is redacted. */
  constructor(rules: RedactRules | false = {}, secrets: SecretSet = new SecretSet()) {
    const { names = [], values = [], keep = [] } = rules || {};
    this.#rules = { names, values, keep };
    this.#isEnabled = rules !== false;
    this.#secrets = secrets;
    this.#patterns = values.filter(Boolean).map((value) =>
      typeof value === "string"
        ? new RegExp(listEncodings(value).map(RegExp.escape).join("|"), "g")
        : new RegExp(value, `${value.flags.replace(/[gy]/g, "")}g`)
    );
  }

  /** Returns a redactor with additional rules that shares the secrets found by this one. */
  extend(rules: RedactRules | false | undefined): Redactor {
    if (rules === undefined) return this;
    if (rules === false) return this.#disabled ??= new Redactor(false, this.#secrets);
    const { names, values, keep } = this.#rules;
    return new Redactor(
      {
        names: [...names, ...rules.names ?? []],
        values: [...values, ...rules.values ?? []],
        keep: [...keep, ...rules.keep ?? []],
      },
      this.#secrets,
    );
  }

  /** Runs `redact` again if it found a new secret, which may also occur in an earlier field. */
  redactAll<T>(redact: () => T): T {
    const secretCount = this.#secrets.size;
    const result = redact();
    return this.#secrets.size === secretCount ? result : redact();
  }

  readonly getSensitivity = (name: string, context: NameContext): Sensitivity => {
    const cache = this.#sensitivities[context];
    let sensitivity = cache.get(name);
    if (sensitivity === undefined) {
      if (cache.size >= MAX_CACHED_NAMES) cache.clear();
      cache.set(name, sensitivity = this.#classifyName(name, context));
    }
    return sensitivity;
  };

  /** Redacts a value whose name has the given sensitivity. All other text stays as it is. */
  redactText(text: string, sensitivity: Sensitivity = "none"): string {
    if (sensitivity === "verbatim" || !this.#isEnabled) return text;
    if (isCredential(text, sensitivity)) return this.#replaceSecret(text);
    if (text.length < MIN_SCANNED_LENGTH && this.#patterns.length === 0) return text;
    return this.#replaceSpans(text, this.#findSpans(text, false));
  }

  /** Redacts a URL or a URL-encoded form. */
  redactUrl(url: string): string {
    return this.#isEnabled ? this.#replaceSpans(url, this.#findSpans(url, true)) : url;
  }

  redactBytes(bytes: Uint8Array, sensitivity?: Sensitivity): Uint8Array {
    const text = decodeLatin1(bytes);
    const redacted = this.redactText(text, sensitivity);
    return redacted === text ? bytes : encodeLatin1(redacted);
  }

  redactHeader(name: string, value: string): string {
    const sensitivity = this.getSensitivity(name, "header");
    if (sensitivity === "verbatim") return value;
    if (sensitivity !== "always") return this.redactUrl(value);
    if (name === "set-cookie") return value.replace(/^[^;]*/, (pair) => this.#redactCookie(pair));
    if (name === "cookie") value.split(/; */).forEach((pair) => this.#redactCookie(pair));
    return this.#replaceSecret(value);
  }

  /** Redacts credentials that a model's stream splits across the JSON events in `text`. */
  redactDeltas(text: string): string {
    if (!this.#isEnabled) return text;
    const spans: Span[] = [];
    for (const deltas of Map.groupBy(text.matchAll(DELTA_MEMBER), (match) => match[1]).values()) {
      const joined = deltas.map((match) => match[2]).join("");
      let [deltaIndex, offset] = [0, 0];
      for (const { start, end, replacement } of mergeSpans(this.#findSpans(joined, false))) {
        for (; offset < end; offset += deltas[deltaIndex++][2].length) {
          const [deltaStart, deltaEnd] = deltas[deltaIndex].indices![2]!;
          const shift = deltaStart - offset;
          if (start + shift >= deltaEnd) continue;
          spans.push({
            start: Math.max(start + shift, deltaStart),
            end: Math.min(end + shift, deltaEnd),
            replacement: start >= offset ? replacement : "",
          });
          if (end + shift <= deltaEnd) break;
        }
      }
    }
    return this.#replaceSpans(text, spans);
  }

  #classifyName(name: string, context: NameContext): Sensitivity {
    if (!this.#isEnabled) return "verbatim";
    if (matchesNameRule(name, this.#rules.names)) return "always";
    return matchesNameRule(name, this.#rules.keep) ? "verbatim" : classifyName(name, context);
  }

  /** Only a likely credential is searched for elsewhere: a cookie can also hold a model's name. */
  #redactCookie(pair: string): string {
    const valueStart = pair.indexOf("=") + 1;
    const [prefix, value] = [pair.slice(0, valueStart), pair.slice(valueStart)];
    const sensitivity = this.getSensitivity(prefix.slice(0, -1), "header");
    if (value === "" || sensitivity === "verbatim" || sensitivity === "public") return pair;
    if (sensitivity === "always" || isCredential(value, "long") && /[A-Za-z\d]{12}/.test(value)) {
      return prefix + this.#replaceSecret(value);
    }
    if (/^[a-z]{1,7}([-_][A-Z]{2})?$|^\d$/.test(value)) return pair;
    if (isDistinctive(value)) this.#secrets.add(pair);
    this.redactionCount++;
    return prefix + REDACTED;
  }

  #findSpans(text: string, isUrl: boolean): Span[] {
    // What is found in the decoded text becomes a known secret, which is then found in `text`.
    if (text.includes("%") && /%(3D|22|3A)/i.test(text)) {
      this.#findNewSecrets(decodePercentEscapes(text), false);
    }
    if (text.includes("&") && /&(lt|quot);/.test(text)) {
      this.#findNewSecrets(text.replace(/&(lt|gt|quot);/g, (_, name) => XML_ENTITIES[name]), false);
    }
    const spans = this.#findNewSecrets(text, isUrl);
    return this.#secrets.size === 0 ? spans : spans.concat(this.#secrets.findOccurrences(text));
  }

  #findNewSecrets(text: string, isUrl: boolean): Span[] {
    let spans = findCredentialShapes(text);
    const hasCustomNames = this.#rules.names.length > 0;
    const hasKeyword = ANY_KEYWORD.test(text);
    if (hasKeyword) spans = spans.concat(findUnnamedCredentials(text));
    if (hasCustomNames || hasKeyword && mayContainSensitiveName(text)) {
      spans = spans.concat(
        findAssignedCredentials(text, this.getSensitivity, isUrl, hasCustomNames),
      );
    }
    for (const pattern of this.#patterns) {
      for (const { 0: value, index } of text.matchAll(pattern)) {
        if (value !== "") spans.push({ start: index, end: index + value.length });
      }
    }
    for (const { start, end } of spans) {
      const isUserInfo = text[end] === "@" && text[start - 1] === "/";
      if (isUserInfo) this.#addUserInfo(text.slice(start, end));
      else this.#addSecret(text.slice(start, end));
    }
    return spans;
  }

  #replaceSpans(text: string, spans: Span[]): string {
    if (spans.length === 0) return text;
    let [redacted, offset] = ["", 0];
    for (const { start, end, replacement = REDACTED } of mergeSpans(spans)) {
      redacted += text.slice(offset, start) + replacement;
      offset = end;
    }
    this.redactionCount++;
    return redacted + text.slice(offset);
  }

  #replaceSecret(secret: string): string {
    // The value may be a document or a connection string, with credentials of its own.
    this.#findSpans(secret, false);
    this.#addSecret(secret);
    this.redactionCount++;
    return REDACTED;
  }

  #addSecret(value: string): void {
    const [, scheme, secret] = /^(?:(Bearer|Basic|Token|Bot|Key|ApiKey) +)?([^]*)/i.exec(value)!;
    if (secret.includes(REDACTED) || !isDistinctive(secret.replaceAll(" ", "-"))) return;
    // Elsewhere in JSON text, a quote or backslash beside the rest may be that text's own syntax.
    const trimmed = secret.replace(/^["\\]+|(?<!["\\])["\\]+$/g, "");
    this.#secrets.add(trimmed.length >= MIN_DISTINCTIVE_LENGTH ? trimmed : secret);
    const userInfo = scheme?.toLowerCase() === "basic" && decodeBase64(secret);
    if (userInfo) this.#addUserInfo(decodeUtf8(userInfo));
  }

  #addUserInfo(userInfo: string): void {
    const [user, ...passwordParts] = userInfo.split(":");
    this.#addSecret(passwordParts.join(":") || user);
    this.#addSecret(encodeBase64(encodeUtf8(decodePercentEscapes(userInfo))));
  }
}

/** Sorts spans and joins those that overlap. */
function mergeSpans(spans: Span[]): Span[] {
  const merged: Span[] = [];
  for (const span of spans.sort((left, right) => left.start - right.start)) {
    const last = merged.at(-1);
    if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
    else merged.push(span);
  }
  return merged;
}
