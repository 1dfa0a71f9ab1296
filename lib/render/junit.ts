/** A run as JUnit XML, with one test case for each piece of evidence. */
import type { Result } from "../result/result.ts";
import { formatTimestamp } from "../encoding/time.ts";
import type { Verification } from "../result/verification.ts";
import { type Markup, markup } from "./markup.ts";
import { listRunFailures, type ReportOptions, summarizeException } from "./overview.ts";
import { formatResult } from "./text.ts";

export function generateJunit(
  verification: Verification,
  options: ReportOptions,
): Iterable<string> {
  // XML forbids these two characters, even as references.
  return generateElements(verification, options)
    .map((element) => element.markup.replace(/[\ufffe\uffff]/g, "\ufffd"));
}

function* generateElements(
  verification: Verification,
  { now, title = "sealcheck" }: ReportOptions,
): Generator<Markup> {
  const { results } = verification;
  const runFailures = listRunFailures(verification);
  const countElements = (name: string): number =>
    results.filter((result) => getElementName(result) === name).length;
  const counts = markup`name="${title}" tests="${results.length + runFailures.length}" failures="${
    countElements("failure")
  }" errors="${countElements("error") + runFailures.length}"`;
  yield markup`<?xml version="1.0" encoding="UTF-8"?>
<testsuites ${counts}>
<testsuite ${counts} timestamp="${formatTimestamp(now.getTime()).slice(0, -1)}">
`;
  for (const result of results) yield renderCase(result);
  yield markup`${runFailures.map(renderRunFailure)}</testsuite>\n</testsuites>\n`;
}

function getElementName({ verdict }: Result): string {
  return verdict === "verified" ? "system-out" : verdict === "unverifiable" ? "error" : "failure";
}

function renderCase(result: Result): Markup {
  const { path, format, verdict, headline } = result;
  const name = getElementName(result);
  const message = verdict === "verified" || verdict === "unverifiable"
    ? headline
    : `${headline}: ${summarizeException(result)}`;
  const attributes = verdict !== "verified" && markup` type="${verdict}" message="${message}"`;
  const lines = formatResult(result).map((line) => markup`${line}\n`);
  return markup`<testcase classname="${format}" name="${path}"><${name}${attributes}>${lines}</${name}></testcase>\n`;
}

function renderRunFailure(message: string): Markup {
  return markup`<testcase classname="run" name="${message}"><error message="${message}"/></testcase>\n`;
}
