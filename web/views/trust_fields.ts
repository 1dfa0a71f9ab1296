/** The fields of the trust panel. The build renders them, so that a new trust input appears by itself. */
import { formatInputName, type TrustInputDefinition } from "../../lib/formats/constraints.ts";
import { FORMAT_OPTIONS, TRUST_INPUTS } from "../../lib/formats/mod.ts";
import { type Markup, markup } from "../../lib/render/markup.ts";

interface Field {
  /** The name of the command-line option. */
  name: string;
  label: string;
  help: string;
  isRepeatable?: boolean;
  isDirectory?: boolean;
}

/** Messages and hints refer to a field by its command-line option. */
function renderHelp(name: string, help: string): Markup {
  return markup`${help} <span class="option">(<code>--${name}</code>)</span>`;
}

function renderFileField({ name, label, help, isRepeatable, isDirectory }: Field): Markup {
  const id = `${name}-${isDirectory ? "directory" : "file"}`;
  return markup`<div class="field file-field"><label for="${id}">${label}</label>
<p id="${id}-help">${renderHelp(name, help)}</p>
<div><input id="${id}" name="${name}" type="file" aria-describedby="${id}-help" ${
    isDirectory ? "webkitdirectory" : isRepeatable && "multiple"
  }><button type="button" aria-label="Remove: ${label}" hidden>Remove</button></div></div>`;
}

function renderTextField({ name, label, help, isRepeatable }: Field): Markup {
  const id = `${name}-text`;
  const attributes =
    markup`id="${id}" name="${name}" aria-describedby="${id}-help" spellcheck="false" autocapitalize="off"`;
  return markup`<div class="field"><label for="${id}">${label}</label>
<p id="${id}-help">${renderHelp(name, help)}</p>
${
    isRepeatable
      ? markup`<textarea ${attributes} rows="2"></textarea>`
      : markup`<input ${attributes} type="text">`
  }</div>`;
}

/** An input that takes a file or a literal value, such as `VKEY|FILE`, gets a field for each. */
function renderInputFields(input: TrustInputDefinition): Markup[] {
  const name = formatInputName(input, "-");
  const label = name[0].toUpperCase() + name.slice(1).replaceAll("-", " ");
  const field = { name, label, help: input.help, isRepeatable: !!input.repetition };
  if (input.anchorLog) {
    return [
      renderFileField({ ...field, label: `${label} directory`, isDirectory: true }),
      renderFileField({ ...field, label: `${label} archive`, help: "Or that log as an archive" }),
    ];
  }
  return input.valueName.split("|").map((valueName) =>
    valueName === "FILE"
      ? renderFileField({ ...field, label: `${label} file` })
      : renderTextField(field)
  );
}

export function renderTrustFields(): Markup {
  const switches = FORMAT_OPTIONS.map(({ flag }) =>
    flag &&
    markup`<label class="switch"><input type="checkbox" name="${flag.name}">
${renderHelp(flag.name, flag.help)}</label>`
  );
  const key = { name: "key", isRepeatable: true };
  return markup`${
    renderFileField({ name: "policy", label: "Policy", help: "A pin that you downloaded earlier" })
  }
${renderFileField({ ...key, label: "Keys", help: "Accept only these signers (PEM or JWK)" })}
<details><summary>More trust inputs</summary>
${renderTextField({ ...key, label: "Key thumbprints", help: "Accepted signers, one a line" })}
${TRUST_INPUTS.map(renderInputFields)}
</details>
<details><summary>Scope</summary>
${
    renderTextField({
      name: "exclude",
      label: "Exclude",
      help: "Names to pass over, one a line, such as old or **/*.7z",
      isRepeatable: true,
    })
  }
${
    renderTextField({
      name: "allow-absent",
      label: "Allow absent",
      help: "Pinned paths that need not be in this run, one a line",
      isRepeatable: true,
    })
  }
${switches}
</details>`;
}
