/** One pass over a listing: filters its records, samples them, and counts them. */
import { formatCount, quote } from "../encoding/text.ts";
import { appendToGroup } from "../platform/maps.ts";
import type { Result } from "../result/result.ts";
import { getField, type ListedRecord } from "./fields.ts";
import { type FilterOptions, RecordFilter } from "./filter.ts";
import type { Listing } from "./listing.ts";
import { Sampler } from "./sample.ts";

export interface SelectionOptions extends FilterOptions {
  sampleSize?: number;
  /** Default: random. */
  seed?: string;
  /** The fields that the user asked to print. A notice names any that no record has. */
  printedFields?: readonly string[];
}

export interface PassOptions {
  /** The logs to read. Default: all of the listing's. */
  results?: Result[];
  withSummary: boolean;
  onRecord(listed: ListedRecord): void;
  /** Called after each batch, with the number of records that have been read. */
  onBatch(readCount: number): void;
}

export class RecordSelection {
  readonly seed: string;
  readonly #filter: RecordFilter;
  readonly #sampler: Sampler<ListedRecord> | undefined;
  readonly #unseenFields: Set<string>;
  readonly #counts = { total: 0, matching: 0, sampled: 0 };
  /** Logs that start with the same record overlap. Comparing all records would take unbounded memory. */
  readonly #filesByFirstHash = new Map<string, string[]>();

  /** Throws a `Refusal` for a wrong option, before any evidence is read. */
  constructor(
    { sampleSize, seed = crypto.randomUUID().slice(0, 8), printedFields, ...filter }:
      SelectionOptions,
  ) {
    this.seed = seed;
    this.#unseenFields = new Set(printedFields);
    this.#filter = new RecordFilter(filter);
    this.#sampler = sampleSize === undefined ? undefined : new Sampler(sampleSize, seed);
  }

  async selectRecords(
    listing: Listing,
    { results = listing.results, withSummary, onRecord, onBatch }: PassOptions,
  ): Promise<void> {
    for (const result of results) {
      const startCount = this.#counts.total;
      for await (const batch of listing.readRecords(result, withSummary)) {
        for (const listed of batch) {
          if (this.#counts.total++ === startCount) {
            appendToGroup(this.#filesByFirstHash, listed.record.hash, listed.file);
          }
          for (const path of this.#unseenFields) {
            if (getField(listed, path) !== undefined) this.#unseenFields.delete(path);
          }
          if (!this.#filter.matches(listed)) continue;
          this.#counts.matching++;
          if (!this.#sampler) onRecord(listed);
          else this.#sampler.add(listed.record.hash, listed, ({ isPartial }) => isPartial);
        }
        onBatch(this.#counts.total);
      }
    }
    const sample = this.#sampler?.listItems() ?? [];
    this.#counts.sampled = sample.length;
    for (const listed of sample) onRecord(listed);
  }

  listNotices(unit: string): string[] {
    if (this.#counts.total === 0) return [];
    const effect = this.#sampler ? "counted for both, but sampled once" : "listed for both";
    const overlaps = [...this.#filesByFirstHash.values()].flatMap(([first, ...others]) =>
      others.map((file) =>
        `${quote(first)} and ${quote(file)} overlap: a shared ${unit} is ${effect}`
      )
    );
    return [
      ...overlaps,
      ...Array.from(
        this.#unseenFields,
        (path) => `no ${unit} has the field ${quote(path)} to print`,
      ),
      ...this.#filter.listNotices(unit),
    ];
  }

  /** The population and the sample, or `undefined` if every record was selected. */
  describeCounts(unit: string): string | undefined {
    const { total, matching, sampled } = this.#counts;
    const population = `${matching} of ${formatCount(total, unit)} selected`;
    if (this.#sampler) return `${population}; ${sampled} sampled with --seed ${quote(this.seed)}`;
    return matching < total ? population : undefined;
  }
}
