/** Classifies the name of a member, parameter or header by how likely its value is a credential. */
import type { Sensitivity } from "./values.ts";

/** Where a name occurs. `key` is usually a credential in a header, and usually data in an object. */
export type NameContext = "header" | "parameter" | "member";

export type NameRule = string | RegExp;

// These patterns match kebab-case names. Dashes are optional because headers lose their capitals.
const SECRET_NAME =
  /(authorization|(api|secret|secret-?access|shared-?access|private|account|subscription)-?key|(^|-)(access|refresh|id|auth|authorization|session|api|bearer|security)-?token|(client|app|api|webhook|signing|consumer|shared|jwt)-?secret|client-?assertion|secure-?string|passw(or)?d|pass-?(phrase|code)|(seed|recovery|mnemonic)-?phrase|secret-?(string|binary)|code-?verifier|connection-?string)$/;
const LIKELY_NAME =
  /(token|secret|jwt|assertion|credential|cookie2?|pwd|authentication|(^|-)(auth|pass|bearer|totp)|(access|signing|encryption|master|license|hmac)-?key|(private|client)-key-data|device-code|saml-?response)s?$|(api-?key|password|connection-?string)s$/;
/** After a credential's name, these words mean the credential itself. */
const VALUE_SUFFIX = /-(v?\d+|value|pem|base(64)?|b64|hex|hash|confirm(ation)?|plain(text)?)$/;
/** Any other word may be a qualifier, as in `api_key_prod`. These describe the credential. */
const METADATA_SUFFIX =
  /-(ids?|name|type|ur[il]|arn|path|file|ref|hint|prefix|fingerprint|digest|sha\d*|version|etag)$/;
const AMBIGUOUS_NAME = /(key|session-?id|sessid|(^|-)(sid|session|appid))$/;
/** In a body, a signature is data: a model signs its reasoning, for one. */
const SIGNATURE_NAME = /(signature|(^|-)sig)$/;
/** Cursors, database keys and a CDN's visitor cookies, which grant no access. */
const DATA_NAME =
  /(page|next|continuation|sync|progress)-?token$|(sort|order|group|partition|row|primary|foreign|project|issue|object|cache|routing|lookup|search|public|idempotency)-?key$|^-+cf(-bm|uvid)$/;

/** Every name that the patterns above match contains one of these. */
export const NAME_KEYWORD =
  /key|token|secret|secure|pass|pwd|auth|jwt|assert|cred|cookie|code|connec|saml|sig|sess|sid|appid|totp|bearer|phrase/i;

/** A quick test that rules most texts out. */
export function mayContainSensitiveName(text: string): boolean {
  return NAME_KEYWORD.test(text);
}

export function toKebabCase(name: string): string {
  return name.replace(/(?<=[a-z\d])(?=[A-Z])|[_./[ ]/g, "-").replaceAll("]", "").toLowerCase();
}

export function matchesNameRule(name: string, rules: NameRule[]): boolean {
  const normalize = (text: string): string => toKebabCase(text).replaceAll("-", "");
  return rules.some((rule) =>
    typeof rule === "string"
      ? normalize(rule) === normalize(name)
      : new RegExp(rule.source, rule.unicode ? "iu" : "i").test(name)
  );
}

export function classifyName(name: string, context: NameContext): Sensitivity {
  const kebabName = toKebabCase(name).replace(VALUE_SUFFIX, "");
  if (DATA_NAME.test(kebabName)) return "public";
  // A key that is a sentence, as in a translation catalog, names nothing.
  if (/ .* .* /.test(name)) return "none";
  if (SECRET_NAME.test(kebabName)) return "always";
  if (LIKELY_NAME.test(kebabName)) {
    // A plural is often a count or a flag, as in `x-ratelimit-remaining-tokens`.
    return context === "member" || /(token|credential)s$/.test(kebabName)
      ? "distinctive"
      : "always";
  }
  const unqualifiedName = kebabName.replace(/-[a-z]+$/, "");
  if (SECRET_NAME.test(unqualifiedName) && !METADATA_SUFFIX.test(kebabName)) return "password-like";
  if (context === "member") {
    // A header in an object.
    if (/^x-/i.test(name) && AMBIGUOUS_NAME.test(kebabName)) return "password-like";
    // An environment variable such as STRIPE_KEY.
    if (/^[A-Z\d_]+_KEY$/.test(name)) return "password-like";
    return kebabName.endsWith("key") ? "random" : "none";
  }
  if (SIGNATURE_NAME.test(kebabName)) return context === "header" ? "always" : "distinctive";
  if (AMBIGUOUS_NAME.test(kebabName)) return context === "header" ? "always" : "password-like";
  // An OAuth authorization code.
  return context === "parameter" && kebabName === "code" ? "code" : "none";
}

const INHERITED_SENSITIVITIES: readonly Sensitivity[] = [
  "always",
  "distinctive",
  "password-like",
  "long",
];

/** The sensitivity of member `name` of a container whose own sensitivity is `parent`. */
export function inheritSensitivity(parent: Sensitivity, name: string): Sensitivity {
  if (parent === "none" || !INHERITED_SENSITIVITIES.includes(parent)) return "none";
  // Other members are often metadata, such as the JSON Schema of a parameter named `password`.
  return /^(value|old|new|current)$/i.test(name)
    ? parent
    : /(^|_)id$|Id$|name$/.test(name)
    ? "none"
    : "long";
}

/** In `{ name: "DB_PASSWORD", value: "…" }` and the like, one member names the value of another. */
export const ENTRY_NAME_KEY = /^((key|parameter)?name|(parameter)?key|type|field|header)$/i;
export const ENTRY_VALUE_KEYS: readonly string[] = ["value", "Value", "ParameterValue"];

export const JWK_PRIVATE_NAMES: readonly string[] = ["d", "p", "q", "dp", "dq", "qi", "k"];

/** Whether another member of `object` shows that its member `name` is a credential. */
export function isSecretBySibling(object: object, name: string): boolean {
  if (name === "code") return "grant_type" in object && !("kty" in object);
  return JWK_PRIVATE_NAMES.includes(name) && "kty" in object;
}
