/** Patterns for a `name` and a `value` that no operator joins. Without a name it is a password. */
import { JWK_PRIVATE_NAMES, type NameContext } from "./names.ts";

const QUOTE = String.raw`\\{0,7}"`;
/** Up to the next name. A pattern that started with that optional quote would be searched slowly. */
const SEPARATOR = String.raw`,?(?:\s|\\{1,8}n){0,40}(?:${QUOTE})?`;
const NAME = String.raw`(?<name>[\w./-]{1,80})`;
/** JSON's punctuation alone lies between two strings, of which the first held the name. */
const VALUE = String.raw`(?![\s,:{}[\]]{1,80}["\\])(?<value>[^"\\]+)`;

/** The pattern of a JSON member or XML attribute whose value is a string, from its name on. */
function buildMemberPattern(name: string, value: string): string {
  return `${name}(?:${QUOTE})?[:=] ?${QUOTE}${value}${QUOTE}`;
}

const NAME_MEMBER = buildMemberPattern(
  String.raw`\b(?:(?:key|parameter)?name|(?:parameter)?key|type|field|header)`,
  NAME,
);
const VALUE_MEMBER = buildMemberPattern(String.raw`\b(?:parameter)?value`, VALUE);
const OTHER_MEMBERS = `${SEPARATOR}(?:${
  buildMemberPattern(String.raw`\w{1,40}`, String.raw`[^"\\]{0,200}`)
}${SEPARATOR}){0,3}`;

/** A line break, as it is or escaped, and the indentation after it. */
const NEXT_LINE = String.raw`(?:\r?\n|\\{1,8}n) {0,80}`;
const ANY_QUOTE = String.raw`\\{0,7}["']`;
const WORD_VALUE = String.raw`(?<value>[^\s"'\\<>$]{1,4000})`;
/** Where a word of prose could stand, the value must have a digit. */
const GENERATED_VALUE = String.raw`(?=[^\s"'\\]{0,80}\d)(?<value>[\w!@#%^*+/=.-]{7,4000}[\w!=])`;

function compilePattern(source: string): RegExp {
  return new RegExp(source, "dgi");
}

/** Every text that `UNNAMED_VALUES` match contains one of these. */
export const UNNAMED_VALUE_KEYWORD =
  /kty|grant_type|curl |mysql|sshpass|login|identified by|password|auth ?=|@tcp\(|jdbc:/i;

export const UNNAMED_VALUES: RegExp[] = [
  // A private JSON Web Key, whose members may precede or follow `kty`.
  compilePattern(
    String.raw`["'](?:${JWK_PRIVATE_NAMES.join("|")})${ANY_QUOTE}: ?${ANY_QUOTE}` +
      String.raw`(?<value>[\w-]{20,4000})(?:(?<=kty[^{}]{0,8000})|(?=[^{}]{0,8000}kty))`,
  ),
  // An OAuth authorization code in a token request.
  compilePattern(
    String.raw`["']code${ANY_QUOTE}: ?${ANY_QUOTE}${GENERATED_VALUE}` +
      String.raw`(?:(?<=grant_type[^{}]{0,2000})|(?=[^{}]{0,2000}grant_type))`,
  ),
  // Command lines.
  compilePattern(
    String.raw`\bcurl [^\n"]{0,300}?(?<= )(?:-u|--user) (?:${ANY_QUOTE})?[\w.@-]{1,80}:` +
      GENERATED_VALUE,
  ),
  new RegExp(
    String
      .raw`\b(?:mysql\w{0,8} [^\n"]{0,200}?(?<= )-p|(?:sshpass|login) [^\n"]{0,200}?(?<= )-p )` +
      `(?:${ANY_QUOTE})?${GENERATED_VALUE}`,
    "dg",
  ),
  // SQL, `.netrc` and prose.
  compilePattern(String.raw`\b(?:identified by|(?:with|encrypted|login) password) '${WORD_VALUE}'`),
  compilePattern(
    String.raw`(?:\blogin \S{1,80}(?:\s{1,20}|${NEXT_LINE})password|\bpassword is:?) ` +
      `(?:${ANY_QUOTE})?${GENERATED_VALUE}`,
  ),
  // Basic authentication in Python, and data source names that are not URLs.
  compilePattern(
    String.raw`\bauth ?= ?\(${ANY_QUOTE}[\w.@-]{0,80}${ANY_QUOTE}, ?${ANY_QUOTE}${GENERATED_VALUE}`,
  ),
  compilePattern(String.raw`\w:(?<value>[^\s"'\\:]{6,200})@tcp\(`),
  compilePattern(String.raw`jdbc:oracle:\w{1,10}:\w{1,80}/(?<value>[^\s"'\\@]{6,200})@`),
];

/** Every match contains `requiredText`, which is found many times as fast as the pattern. */
export const NAMED_VALUES: [pattern: RegExp, context: NameContext, requiredText?: string][] = [
  // An XML element. Go's JSON encoder escapes angle brackets.
  [
    /(?:<|\\u003c)(?:[\w-]{1,40}:)?(?<name>[\w.-]{1,80})(?: [^<>]{0,200})?(?:>|\\u003e)\s{0,80}(?:<!\[CDATA\[)?(?<value>[^<>"\s](?:(?:[^<>"]|"(?![,:\]}\s\\])){0,8000}?[^<>"\s])??)\s{0,80}(?:\]\]>)?(?:<|\\u003c)\\?\//dg,
    "member",
    "/",
  ],
  // A name and a value as two members or attributes, in either order.
  [new RegExp(`${NAME_MEMBER}(?=${OTHER_MEMBERS}${VALUE_MEMBER})`, "dgi"), "member", '"'],
  [new RegExp(VALUE_MEMBER + SEPARATOR + NAME_MEMBER, "dgi"), "member", '"'],
  // A header as a pair. Plain words are excluded, because they may be a list of names.
  [
    new RegExp(
      String.raw`\[${QUOTE}${NAME}${QUOTE}, ?${QUOTE}(?=[^"\\]*\d)${VALUE}${QUOTE}\]`,
      "dg",
    ),
    "member",
    "[",
  ],
  // An option or header and its value, among other arguments.
  [
    compilePattern(
      String.raw`["'](?<name>(?:--|x-)[\w-]{1,40}|api-key|authorization)${ANY_QUOTE}, ?` +
        `(?=${ANY_QUOTE}(?!-)${GENERATED_VALUE}${ANY_QUOTE})`,
    ),
    "parameter",
    ",",
  ],
  // A member whose name has a space, such as "API Key".
  [
    compilePattern(
      String
        .raw`"(?<name>[a-z]{2,20} [a-z]{3,20}(?: [a-z]{3,20})?)${QUOTE}: ?${QUOTE}${VALUE}${QUOTE}`,
    ),
    "member",
    '"',
  ],
  // A Dockerfile's variable, and a configuration command.
  [compilePattern(String.raw`(?:ENV|config(?:ure)? set) ${NAME} ${GENERATED_VALUE}`), "member"],
  // YAML: a block scalar's first line, and a name and a value as two members.
  [
    compilePattern(
      String.raw`: [|>][+-]?(?<=(?<![\w./-])${NAME}: [|>][+-]?)${NEXT_LINE}${GENERATED_VALUE}`,
    ),
    "member",
    ":",
  ],
  [
    compilePattern(String.raw`name: ${NAME}${NEXT_LINE}value: (?:${ANY_QUOTE})?${WORD_VALUE}`),
    "member",
    ":",
  ],
  // XML: a name and a value as two elements, and a name as an attribute.
  [
    compilePattern(
      String.raw`<(?:key|name)>${NAME}</\w{3,4}>(?:\s{0,80}|${NEXT_LINE})<(?:string|value)>` +
        String.raw`(?<value>[^<>"]{1,4000})</`,
    ),
    "member",
    "<",
  ],
  [
    compilePattern(
      String.raw` (?:key|name)=${QUOTE}${NAME}${QUOTE}>${GENERATED_VALUE}</`,
    ),
    "member",
    "<",
  ],
  // A part of a multipart form.
  [
    /; name="(?<name>[^"\r\n]{1,80})"\r\n(?:[^\r\n]{1,200}\r\n){0,4}\r\n(?<value>[^\r]+)/dg,
    "parameter",
    ";",
  ],
];
