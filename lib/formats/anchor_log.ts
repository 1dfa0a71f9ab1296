/** A trust input that is evidence itself, and whose entries are the anchors of other evidence. */
import type { Source } from "../fs/source.ts";
import type { Anchor, Result } from "../result/result.ts";

/** What a log says of one piece of evidence. */
export interface AnchorEntry {
  /** The evidence's name, as a pin has it. */
  path: string;
  /** The absolute directory that `path` is relative to, with each segment hashed, or "". */
  root: string;
  format: string;
  anchor: Anchor;
  /** True if the log's owner withdrew the evidence. `anchor` then repeats its last one. */
  isRetirement: boolean;
}

export interface LogDescription {
  name: string;
  witnesses: string[];
}

export interface AnchorLogReader {
  /** Where the log at `path` is read from, which may be inside an archive. */
  mountLog(path: string): Promise<Source>;
  /** How results name a log that verified with `result`, and the witnesses that cosigned it. */
  describeLog(result: Result): LogDescription;
  /** What verifiers get as `context.anchorLog`, for a non-empty log that verified with `result`. */
  identifyLog(source: Source, result: Result): object;
  /**
   * The entries of a log that verified with `result`, in order, each with its record's index. The
   * caller validates their paths and anchors. Throws a `Refusal` if the log cannot serve.
   */
  readAnchorEntries(source: Source, result: Result): Iterable<[index: number, entry: AnchorEntry]>;
}

export interface AnchorLogDefinition {
  /** The format as which the input, a path, is verified. */
  format: string;
  load(): Promise<AnchorLogReader>;
}
