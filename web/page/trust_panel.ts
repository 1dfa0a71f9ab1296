/** The form that holds what the user trusts. No file reaches it from the evidence. */
import { Refusal } from "../../lib/errors/refusal.ts";
import type { RunInput } from "../protocol.ts";
import { getElement, listChosenFiles, splitLines } from "./dom.ts";

const form = getElement<HTMLFormElement>("trust");

/** Throws if a field rejected a drop, since a run without that input could pass. */
export function readTrustFields(): Pick<RunInput, "trustFiles" | "trustTexts"> {
  const trustFiles: RunInput["trustFiles"] = {};
  const trustTexts: RunInput["trustTexts"] = {};
  for (const input of form.querySelectorAll<HTMLInputElement>("input, textarea")) {
    if (input.validity.customError) {
      throw new Refusal("usage", `${input.labels![0].textContent}: ${input.validationMessage}`, {
        hint: "Choose again, or press Remove beside that field",
      });
    }
    if (input.type === "checkbox" && !input.checked) continue;
    if (input.files?.length) {
      trustFiles[input.name] = [...trustFiles[input.name] ?? [], ...listChosenFiles(input)];
    } else if (input.value.trim()) trustTexts[input.name] = splitLines(input.value);
  }
  return { trustFiles, trustTexts };
}

export function initializeTrustPanel(
  { onInput, onChange }: { onInput: () => void; onChange: () => void },
): void {
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", onInput);
  form.addEventListener("change", onChange);
  for (const type of ["dragenter", "dragover", "drop"] as const) {
    form.addEventListener(type, (event) => {
      // A file that misses its field must neither become evidence nor be opened by the browser.
      event.stopPropagation();
      const isFileInput = (event.target as Element).matches("input[type=file]");
      if (isFileInput || !event.dataTransfer!.types.includes("Files")) return;
      event.preventDefault();
      event.dataTransfer!.dropEffect = "none";
    });
  }
  for (const field of form.querySelectorAll<HTMLElement>(".file-field")) initializeFileField(field);
}

function initializeFileField(field: HTMLElement): void {
  const input = field.querySelector("input")!;
  const removeButton = field.querySelector("button")!;
  let firstFile: File | undefined;
  /** The error to report if the last drop leaves the input without a file. */
  let dropError = "";

  function dispatchChange(): void {
    input.dispatchEvent(new Event("change", { bubbles: true }));
  }

  input.addEventListener("drop", (event) => {
    dropError = "the dropped item holds no file";
    const { items } = event.dataTransfer!;
    if (!input.webkitdirectory || items[0]?.webkitGetAsEntry()?.isDirectory) return;
    // Chromium would ignore the drop and keep the previous choice.
    event.preventDefault();
    dropError = "the dropped item is not a directory";
    input.value = "";
    dispatchChange();
  });
  // If the paths are the same as before, Chromium replaces the files but fires only `cancel`.
  input.addEventListener("cancel", () => {
    if (dropError || input.files![0] !== firstFile) dispatchChange();
  });
  input.addEventListener("change", () => {
    firstFile = input.files![0];
    input.setCustomValidity(firstFile ? "" : dropError);
    dropError = "";
    removeButton.hidden = !firstFile && input.validity.valid;
    input.reportValidity();
  });
  removeButton.addEventListener("click", () => {
    input.value = "";
    dropError = "";
    dispatchChange();
    input.focus();
  });
}
