/** Selects records by time and by the values of their fields. */
import { parsePeriod } from "../encoding/period.ts";
import { parseRecordTime } from "../encoding/record_time.ts";
import { formatCount, quote } from "../encoding/text.ts";
import { Refusal } from "../errors/refusal.ts";
import { Float } from "../json/float.ts";
import { formatField, getField, type ListedRecord } from "./fields.ts";

export interface FilterOptions {
  /** An ISO 8601 time with its zone, or a date in UTC. Both ends are included. */
  since?: string;
  until?: string;
  /** Conditions `FIELD=VALUE`, which must all hold. */
  where?: readonly string[];
}

const MAX_EXAMPLE_COUNT = 3;

interface Condition {
  path: string;
  text: string;
  /** A condition that no record satisfies is probably mistyped. */
  isSatisfied: boolean;
  /** The first values that the field had, for the notice in that case. */
  examples: Set<string>;
}

export class RecordFilter {
  readonly #fromMs: number;
  readonly #toMs: number;
  readonly #conditions: Condition[];
  #undatedCount = 0;

  constructor({ since, until, where = [] }: FilterOptions) {
    this.#fromMs = since === undefined ? -Infinity : parsePeriod(since).from;
    this.#toMs = until === undefined ? Infinity : parsePeriod(until).to;
    if (this.#fromMs > this.#toMs) {
      throw new Refusal("usage", `--since ${quote(since!)} is later than --until ${quote(until!)}`);
    }
    this.#conditions = where.map(parseCondition);
  }

  matches(listed: ListedRecord): boolean {
    const outcomes = this.#conditions.map((condition) => {
      const { path, text, examples } = condition;
      const value = getField(listed, path);
      if (value !== undefined && examples.size < (condition.isSatisfied ? 1 : MAX_EXAMPLE_COUNT)) {
        examples.add(quote(formatField(value)));
      }
      const isMatch = equalsText(value, text);
      condition.isSatisfied ||= isMatch;
      return isMatch;
    });
    if (outcomes.includes(false)) return false;
    if (this.#fromMs === -Infinity && this.#toMs === Infinity) return true;
    const timeMs = parseRecordTime(listed.record.time);
    if (timeMs === undefined) this.#undatedCount++;
    return timeMs !== undefined && timeMs >= this.#fromMs && Math.floor(timeMs) <= this.#toMs;
  }

  /** What may have kept records out by mistake, once all have been tested. */
  listNotices(unit: string): string[] {
    return [
      ...this.#conditions.flatMap(({ path, text, isSatisfied, examples }) => {
        if (examples.size === 0) return `no ${unit} has the field ${quote(path)}`;
        const values = [...examples].join(", ");
        return isSatisfied
          ? []
          : `no ${unit} has ${quote(text)} in ${quote(path)}; its values include ${values}`;
      }),
      ...this.#undatedCount > 0
        ? [`left out for having no time: ${formatCount(this.#undatedCount, unit)}`]
        : [],
    ];
  }
}

function parseCondition(condition: string): Condition {
  // Otherwise `a!=1` and `a>=1` would test the fields `a!` and `a>`.
  const [, path, text] = /^([^=]+)(?<![!<>])=(.*)$/s.exec(condition) ?? [];
  if (!path) throw new Refusal("usage", `--where must be FIELD=VALUE, not ${quote(condition)}`);
  return { path: path.trim(), text: normalizeText(text), isSatisfied: false, examples: new Set() };
}

function equalsText(value: unknown, text: string): boolean {
  return typeof value === "number" || value instanceof Float
    ? text !== "" && Number(value) === Number(text)
    : normalizeText(formatField(value)) === text;
}

/** Amounts are often strings, so a decimal loses the trailing zeros of its fraction. */
function normalizeText(text: string): string {
  const normalized = text.trim().normalize();
  return /^-?\d+\.\d{1,20}$/.test(normalized) ? normalized.replace(/\.?0{1,20}$/, "") : normalized;
}
