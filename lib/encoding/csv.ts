import { escapeControlCharacters } from "./text.ts";

/** What a spreadsheet would take for the start of a formula, also quoted or in full-width forms. */
const FORMULA = /^[\s"]*[=+\-@＝＋－＠]/;
/** A spreadsheet leaves text out of a sum, so a negative amount must stay a number. */
const NEGATIVE_NUMBER = /^-\d+(\.\d+)?$/;

/** RFC 4180 text whose cells stay text. The byte order mark makes Excel read it as UTF-8. */
export function formatCsv(rows: string[][]): string {
  return `\ufeff${formatCsvRows(rows)}`;
}

/** Further rows of a file that {@linkcode formatCsv} began. */
export function formatCsvRows(rows: string[][]): string {
  return rows.map((row) => `${row.map(formatCell).join(",")}\r\n`).join("");
}

function formatCell(value: string): string {
  if (NEGATIVE_NUMBER.test(value)) return value;
  // Where the list separator is a semicolon, a spreadsheet starts a cell after each, quotes or not.
  const text = escapeControlCharacters(value).split(";").map((part) =>
    FORMULA.test(part) ? `'${part}` : part
  )
    .join(";");
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
