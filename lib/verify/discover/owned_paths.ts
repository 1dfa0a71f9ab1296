import type { Target } from "../../formats/claims.ts";
import type { OwnedPattern } from "../../formats/format.ts";
import { getFormat } from "../../formats/mod.ts";
import { appendSeparator } from "../../fs/names.ts";
import { dirname, sep } from "../../platform/path.ts";
import { getOrInsert } from "../../platform/maps.ts";

/** `path` as a pattern is tested on it: relative to the pattern's directory, and with `/`. */
export function toPatternInput({ directory }: OwnedPattern, path: string): string {
  return path.slice(appendSeparator(directory).length).replaceAll(sep, "/");
}

/** The files that belong to the evidence found so far. All paths are absolute. */
export class OwnedPaths {
  readonly #files = new Set<string>();
  readonly #patterns = new Map<string, Map<RegExp, OwnedPattern>>();
  /** Their paths are listed at the next query, which a directory of nothing but evidence never makes. */
  readonly #unlistedTargets: Target[];

  constructor(targets: Target[]) {
    this.#unlistedTargets = [...targets];
  }

  add(target: Target): void {
    this.#unlistedTargets.push(target);
  }

  /** Whether the path belongs to some evidence, and so is not listed as unrecognized. */
  has(path: string): boolean {
    this.#listNewTargets();
    return this.#files.has(path) || this.#matches(path, () => true);
  }

  /** Whether the path is an inner part, such as a blob, which cannot be evidence of its own. */
  isPart(path: string): boolean {
    this.#listNewTargets();
    return this.#matches(path, ({ isProbed }) => !isProbed);
  }

  #matches(path: string, isSelected: (owned: OwnedPattern) => boolean): boolean {
    for (let directory = path; directory !== (directory = dirname(directory));) {
      for (const owned of this.#patterns.get(directory)?.values() ?? []) {
        if (isSelected(owned) && owned.pattern.test(toPatternInput(owned, path))) return true;
      }
    }
    return false;
  }

  #listNewTargets(): void {
    for (const target of this.#unlistedTargets.splice(0)) this.#listPaths(target);
  }

  #listPaths({ format, absolutePath }: Target): void {
    for (const owned of format && getFormat(format).listOwnedPaths?.(absolutePath) || []) {
      if (typeof owned === "string") this.#files.add(owned);
      else getOrInsert(this.#patterns, owned.directory, () => new Map()).set(owned.pattern, owned);
    }
  }
}
