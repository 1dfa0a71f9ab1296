/** Heuristics that tell a credential from data by its value. */

export const REDACTED = "[REDACTED]";
/** Shorter values occur in unrelated text by chance. */
export const MIN_DISTINCTIVE_LENGTH = 8;
/** A smaller number under a name such as `password` is a flag or a count, not a PIN. */
export const MIN_SECRET_NUMBER = 1000;

/**
 * Which values of a name are credentials: all of them, those that pass the test of that name, or
 * none. `public` also overrides an enclosing name, and `verbatim` disables every other rule too.
 */
export type Sensitivity =
  | "always"
  | "distinctive"
  | "password-like"
  | "code"
  | "long"
  | "random"
  | "none"
  | "public"
  | "verbatim";

/** Such as `created_at`, `getToken`, `Europe/Paris` and `MAX_SIZE`. */
const WORDS = /^[_.]*(?:[A-Z]?[a-z]+(?:(?:[-_/.][A-Z]?|[A-Z])[a-z]+)*|[A-Z]+(?:_[A-Z]+)+)$/;
/** A timestamp, URL, URN, ARN, Ethereum address, e-mail address or file path. */
const STRUCTURED_DATA =
  /^(\d{4}-\d\d-\d\d([T ]\d\d:|$)|[a-z]+:\/\/|[au]rn:|0x[\da-fA-F]{40}$|[\w.+-]+@[a-z\d-]+\.[a-z.-]+$|[~.#]*\/[a-z$_.-]+(\/|$))/;
/** Such as `Uint8Array` and `Ed25519PrivateKey`. */
export const NUMBERED_IDENTIFIER =
  /^([a-z]{1,20}\d{0,5}\.)?([a-z]{1,20}|[A-Z][a-z]{1,20})?([A-Z][a-z]{0,20})?(8|16|32|64|256|384|448|509|512|25519)([A-Z][a-z]{2,20}){1,4}(\.[a-z_]{1,40})?$/;
const FILE_NAME = /\.[a-z][a-z\d]{1,4}$/;
/** What documentation and templates write in place of a credential. */
const EXAMPLE_VALUE =
  /^([Yy]our[-_ ]|YOUR[-_ ]|<[\w -]+>$|\$\{|\$[A-Z_]+$|\{\{|\{\w+\}$|(\*+|[xX]{3,}|[\w-]{0,8}\.{3}|%s|#[\da-f]{6}|\[redacted\])$)/;
/** A letter, a digit and punctuation that names and versions do not have. */
const TYPED_PASSWORD = /^(?=.*[a-z])(?=.*\d)(?=.*[!@#])[\w!@#$%^&*.-]{8,64}$/i;
/** Such as `hunter2`. The parts of `order-1001` and `gpt-4o` are unmixed or shorter. */
const MIXED_WORD = /(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{6}/i;
/** Such as `p@ssword` and `secret!`. A leading symbol marks a variable, a tag or a user name. */
const WORD_WITH_SYMBOL = /^(?=.*[a-z]{2}).*[a-z\d][!@#$%^&*]/i;
/** Such as `my-secret-1`, which otherwise has the form of an identifier. */
const NUMBERED_SECRET = /^(?=.*\d).*(secret|passw|(api|test)[-_]?key)/i;
const ALGORITHM_NAME = /^(sha|base|aes|argon|pbkdf|oauth|ed|utf)\d+[a-z]{0,2}$/i;
/** A colon or slash marks a namespaced key or a path, as in `user:42`. */
const PASSWORD_CHARACTERS = /^[^\s:/\\()[\]{}<>]{6,64}$/;

/** Whether `value` mixes letters with digits or symbols, as a password that a person chose does. */
function isPasswordLike(value: string): boolean {
  return PASSWORD_CHARACTERS.test(value) &&
    [MIXED_WORD, WORD_WITH_SYMBOL, NUMBERED_SECRET].some((pattern) => pattern.test(value)) &&
    ![STRUCTURED_DATA, FILE_NAME, NUMBERED_IDENTIFIER, ALGORITHM_NAME]
      .some((pattern) => pattern.test(value));
}

/** Whether `value` is unlikely to be ordinary data, so that it can be replaced wherever it occurs. */
export function isDistinctive(value: string): boolean {
  if (value.length < MIN_DISTINCTIVE_LENGTH || /\s/.test(value) || !/[a-z]/i.test(value)) {
    return false;
  }
  if (STRUCTURED_DATA.test(value)) return false;
  return value.length >= 24 || !WORDS.test(value) && (value.length >= 16 || /[^a-z]/i.test(value));
}

/** Whether `value` is a credential, given the sensitivity of its name. */
export function isCredential(value: string, sensitivity: Sensitivity): boolean {
  if (sensitivity === "none" || value === "" || value === REDACTED) return false;
  if (EXAMPLE_VALUE.test(value.replace(/^Bearer /, ""))) return false;
  switch (sensitivity) {
    case "always":
      return true;
    case "distinctive":
      return /^(?=.*\d)(?=.*[a-z])\S{6,7}$/i.test(value.slice(0, MIN_DISTINCTIVE_LENGTH)) ||
        isDistinctive(value.replace(/^(Bearer|Basic|Token) |; /gi, "")) || isPasswordLike(value);
    case "password-like":
      return isPasswordLike(value) || isCredential(value, "long");
    case "code":
      // An upper-case code such as `SAVE20` or `BA2490` names a product, a flight or an error.
      return isCredential(value, /[a-z]/.test(value) ? "password-like" : "long");
    case "long":
      if (TYPED_PASSWORD.test(value.slice(0, 65))) return isDistinctive(value);
      // The run of ten excludes names that consist of short words and numbers, as a model's does.
      return /[A-Za-z\d]{10}/.test(value) && (value.length >= 16 || /(\d[a-z]+){3}/i.test(value)) &&
        isDistinctive(value) && !FILE_NAME.test(value) && !WORDS.test(value.slice(0, 200));
    case "random":
      return isCredential(value, "long") && !NUMBERED_IDENTIFIER.test(value) &&
        [/[A-Za-z\d]{16}/, /[A-Z]/, /[a-z]/, /\d/].every((pattern) => pattern.test(value));
    default:
      return false;
  }
}
