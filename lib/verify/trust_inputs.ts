/** Reads the trust inputs that formats declare, from the options and from a policy's `trust`. */
import { encodeUtf8 } from "../encoding/bytes.ts";
import { Refusal } from "../errors/refusal.ts";
import { formatInputName, type TrustInputDefinition } from "../formats/constraints.ts";
import { type FormatTrustOptions, TRUST_INPUTS } from "../formats/mod.ts";
import { isAbsolute, sep } from "../platform/path.ts";
import type { Policy } from "../policy/policy.ts";

/** The values of the trust inputs, by name. */
export type TrustInputs = Record<string, unknown>;

/** `policyDirectory` is where a relative path in `settings` starts. */
export async function readTrustInputs(
  options: FormatTrustOptions,
  settings: Policy["trust"] = {},
  policyDirectory: string,
): Promise<TrustInputs> {
  const inputs: TrustInputs = {};
  for (const input of TRUST_INPUTS) {
    const given = await readValues(input, options[input.name as keyof FormatTrustOptions]);
    const texts = [settings[formatInputName(input, "_")] ?? []].flat();
    const set = await readValues(
      input,
      texts.map((text) => toOption(input, text, policyDirectory)),
    );
    const values = set.length > 0 ? mergeValues(input, given, set) : given;
    if (values.length > 0) inputs[input.name] = input.repetition ? values : values[0];
  }
  return inputs;
}

/** The settings that hold `inputs` in a new policy, without reference to any file. */
export function createTrustSettings(inputs: TrustInputs): Policy["trust"] {
  const settings = TRUST_INPUTS.flatMap((input) => {
    const { name, setting, repetition } = input;
    if (!setting || !(name in inputs)) return [];
    const value = inputs[name];
    const text = repetition ? (value as unknown[]).map(setting.format) : setting.format(value);
    return [[formatInputName(input, "_"), text] as const];
  });
  return settings.length > 0 ? Object.fromEntries(settings) : undefined;
}

async function readValues(input: TrustInputDefinition, option: unknown): Promise<unknown[]> {
  const options = [option ?? []].flat() as (string | Uint8Array)[];
  if (options.length > 1 && !input.repetition) {
    throw new Refusal("usage", `The option ${input.name} takes one value, not a list`);
  }
  const values: unknown[] = [];
  for (const option of options) values.push(await input.read(option));
  return values;
}

function toOption(
  { setting }: TrustInputDefinition,
  text: string,
  policyDirectory: string,
): string | Uint8Array {
  if (text.includes("\n") || setting!.isLiteral?.(text)) return encodeUtf8(text);
  // Not joined, which would resolve `..` without regard to symbolic links.
  return isAbsolute(text) ? text : policyDirectory + sep + text;
}

/** An option may add to what a policy demands, but never to what it accepts. */
function mergeValues(input: TrustInputDefinition, given: unknown[], set: unknown[]): unknown[] {
  const { format } = input.setting!;
  const setTexts = new Set(set.map(format));
  const added = given.filter((value) => !setTexts.has(format(value)));
  if (input.repetition === "all") return [...set, ...added];
  if (added.length === 0) return given.length > 0 ? given : set;
  const [flag, name] = [formatInputName(input, "-"), formatInputName(input, "_")];
  throw new Refusal("usage", `--${flag} differs from the policy's trust.${name}`, {
    hint: "Leave out the option, or change the policy",
  });
}
