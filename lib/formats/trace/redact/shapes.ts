/** Credentials that are recognizable under any name, by their issuer's prefix or their syntax. */
import { isCredential, isDistinctive } from "./values.ts";

/** A range of UTF-16 offsets in a text, with what replaces it if that is not the placeholder. */
export interface Span {
  start: number;
  end: number;
  replacement?: string;
}

const KEY_PREFIXES = [
  "sk-|ek_|gsk_|xai-|pplx-|hf_|r8_|nvapi-|tvly-|pcsk_|lsv2_", // Model and agent services
  "gh[pousr]_|github_pat_|gl(?:pat|rt|dt|sa)[-_]|npm_|pypi-|dckr_pat_", // Code hosts, registries
  "AIza|ya29\\.|GOCSPX-|do[opr]_v1_|hv[sb]\\.|sb_secret_|sbp_|AGE-SECRET-KEY-", // Infrastructure
  "[sr]k_|whsec_|shp(?:at|ca|pa|ss)_|sq0(?:atp|csp)-", // Payments
  "xox[abeprs]-|xapp-|SG\\.[\\w-]{16,32}\\.|lin_api_|ntn_|ATATT|PMAK-", // Collaboration tools
].join("|");

/** An escape sequence that ends in a letter or digit is a word boundary too. */
const WORD_START = String.raw`(?:(?<![\w-])|(?<=\\[nrt]|%[\dA-F]{2}|\\u[\da-f]{4}))`;
const AWS_PREFIX = "A[KS]IA";
const JWT_PREFIX = "eyJ";
/** Rules most texts out several times as fast as `KEY`, which looks behind at every position. */
const KEY_START = new RegExp(`${KEY_PREFIXES}|${AWS_PREFIX}|${JWT_PREFIX}`);
const KEY = new RegExp(
  String.raw`${WORD_START}(?:(?:${KEY_PREFIXES})([\w-]{16}[\w-]*)|${AWS_PREFIX}[A-Z\d]{16}\b` +
    String.raw`|${JWT_PREFIX}[\w-]{8}[\w-]*(?:\.[\w-]*){1,3}\.[\w-]+)`,
  "g",
);

/** In each pattern, the first group is the credential. */
const PREFIXED_CREDENTIALS = [
  /(?:[Bb]earer|Basic) ([\w.~+/-]{15}[\w.~+/-]*[\w+/-]=*)/dg,
  /hooks\.slack\.com\/services\/([\w/]+)/dg,
  /discord(?:app)?\.com\/api\/webhooks\/\d+\/([\w-]+)/dg,
  /\d{6}:(AA[\w-]{30}[\w-]*)/dg, // Telegram
];
/** A credential in prose, or in a `curl` command. Here the value must look generated. */
const LABELLED_CREDENTIAL =
  /(?:(?<!public )key|token|secret|password|-u [\w.@-]{1,80})(?: is)?[ :=*`]{1,6}([\w+/=.-]{15}[\w+/=.-]*[\w+/=])/dgi;
const PRIVATE_KEY =
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----((?:[\w+/=\s\\:,.]|-(?!----)){31,20000}[\w+/=\s])/dg;
const USER_INFO = /:\\?\/\\?\/([!$-.\d:->@-[\]-~]+)@/dg;
/** Every request has one as its fingerprint, and no shape is made of these characters alone. */
const DIGEST = /^sha256:[0-9a-f]*$/;
const EXAMPLE_PASSWORD = /^(my)?(pass(word)?|pwd|secret|token)$/i;

/** Every shape but a URL's password has at least this many characters without a space. */
const MIN_KEY_LENGTH = 16;

export function findCredentialShapes(text: string): Span[] {
  const spans: Span[] = [];
  if (!hasLongWord(text) && !text.includes("@") || DIGEST.test(text)) return spans;
  for (const { 0: key, 1: suffix, index } of KEY_START.test(text) ? findMatches(text, KEY) : []) {
    if (suffix !== undefined && !isKeySuffix(suffix)) continue;
    // A large base64 value, such as an image, contains a short prefix by chance.
    if (/^[A-Za-z\d+/]{40}/.test(text.slice(Math.max(index - 40, 0), index))) continue;
    spans.push({ start: index, end: index + key.length });
  }
  function addMatches(pattern: RegExp, isSecret: (value: string) => boolean): void {
    for (const { 1: value, indices } of findMatches(text, pattern)) {
      if (isSecret(value)) spans.push({ start: indices![1]![0], end: indices![1]![1] });
    }
  }
  for (const pattern of PREFIXED_CREDENTIALS) {
    addMatches(pattern, (value) => isCredential(value, "long"));
  }
  addMatches(LABELLED_CREDENTIAL, (value) => isCredential(value, "random"));
  addMatches(PRIVATE_KEY, () => true);
  addMatches(USER_INFO, hasPassword);
  return spans;
}

/** Skips ahead by up to `MIN_KEY_LENGTH` at a time, so it reads a fraction of ordinary prose. */
function hasLongWord(text: string): boolean {
  for (let start = 0; start + MIN_KEY_LENGTH <= text.length;) {
    let index = start + MIN_KEY_LENGTH - 1;
    while (index >= start && text.charCodeAt(index) !== 0x20) index--;
    if (index < start) return true;
    start = index + 1;
  }
  return false;
}

/** As `matchAll`, which copies `pattern` first. That costs more than searching a short text. */
export function findMatches(text: string, pattern: RegExp): Iterable<RegExpExecArray> {
  return text.search(pattern) < 0 ? [] : text.matchAll(pattern);
}

/** Excludes identifiers such as `npm_config_user_agent` and `sk-learn-tutorial-2024`. */
function isKeySuffix(suffix: string): boolean {
  return /\d/.test(suffix) && /[A-Z]|[a-z\d]{16}|\d{10}/.test(suffix) ||
    /[A-Za-z]{20}/.test(suffix);
}

function hasPassword(userInfo: string): boolean {
  const colonIndex = userInfo.indexOf(":");
  const password = colonIndex < 0 ? "" : userInfo.slice(colonIndex + 1);
  // Some services take the key as the user name.
  if (password === "") return isDistinctive(userInfo) && userInfo.length >= 16;
  return isCredential(password, "always") && !EXAMPLE_PASSWORD.test(password);
}
