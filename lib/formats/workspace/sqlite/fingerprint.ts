/**
 * A fingerprint of a set of postings, each a term at a position in a column of a row. It does not
 * depend on their order, so an inverted index and its text can be compared in constant memory.
 *
 * The set is a polynomial, the sum of `term(x) * column(y) * position(z)`, evaluated at two random
 * points that are drawn after the index was written. Different sets give different polynomials of
 * degree at most 5, which by the Schwartz-Zippel lemma agree at both with a probability
 * below 2^-47.
 */

/** The largest prime below 2^26, so that a product of two residues is exact in a double. */
const PRIME = 2 ** 26 - 5;
/** FTS5 truncates longer tokens. */
export const MAX_TERM_BYTES = 32_768;
/** Rowids and positions must be below this. It is also the range of a four-byte varint. */
export const INTEGER_LIMIT = 2 ** 28;

/** An integer's monomial is the product of one variable for each of its two digits. */
const DIGIT_BITS = 15;
const DIGIT_RANGE = 2 ** DIGIT_BITS;
/** The most values that `crypto.getRandomValues` fills at once. */
const RANDOM_BATCH_LENGTH = 16_384;
/** A double this large has no fraction, so adding and subtracting it rounds. */
const ROUNDING_OFFSET = 1.5 * 2 ** 52;

/** The values of the variables. Those of the first point have even indexes, the second's odd. */
export interface EvaluationPoints {
  term: Int32Array;
  column: Int32Array;
  position: Int32Array;
}

export function createEvaluationPoints(): EvaluationPoints {
  return {
    term: createRandomResidues(2 * MAX_TERM_BYTES),
    column: createRandomResidues(4 * DIGIT_RANGE),
    position: createRandomResidues(4 * DIGIT_RANGE),
  };
}

function createRandomResidues(length: number): Int32Array {
  const residues = new Int32Array(length);
  for (let start = 0; start < length; start += RANDOM_BATCH_LENGTH) {
    crypto.getRandomValues(residues.subarray(start, start + RANDOM_BATCH_LENGTH));
  }
  for (let i = 0; i < length; i++) residues[i] >>= 6;
  return residues;
}

/** A residue of `value` near zero, which may be negative. `%` takes many times as long. */
function reduceModulo(value: number): number {
  return value - (value * (1 / PRIME) + ROUNDING_OFFSET - ROUNDING_OFFSET) * PRIME;
}

function evaluateMonomial(variables: Int32Array, integer: number, point: number): number {
  const low = variables[2 * (integer & DIGIT_RANGE - 1) + point];
  if (integer < DIGIT_RANGE) return low;
  return reduceModulo(low * variables[2 * (DIGIT_RANGE + (integer >> DIGIT_BITS)) + point]);
}

/**
 * Postings are added in groups that share a factor, to save multiplications: `addToken` or
 * `addPosition` for each, then `endColumn`. After `addPosition`, `endTerm` follows as well.
 */
export class PostingsFingerprint {
  readonly #points: EvaluationPoints;
  /** For each point: the term that was evaluated last, and the sums of the three levels. */
  readonly #term = new Float64Array(2);
  readonly #columnSum = new Float64Array(2);
  readonly #termSum = new Float64Array(2);
  readonly #total = new Float64Array(2);
  #postingCount = 0;

  constructor(points: EvaluationPoints) {
    this.#points = points;
  }

  /** Adds the first `length` of `bytes` as the term at `position`. */
  addToken(bytes: Uint8Array, length: number, position: number): void {
    this.#evaluateTerm(bytes, length);
    const variables = this.#points.position;
    const term = this.#term;
    const sum = this.#columnSum;
    sum[0] = reduceModulo(sum[0] + term[0] * evaluateMonomial(variables, position, 0));
    sum[1] = reduceModulo(sum[1] + term[1] * evaluateMonomial(variables, position, 1));
    this.#postingCount++;
  }

  /** Adds a position of the term that `endTerm` will name. */
  addPosition(position: number): void {
    const variables = this.#points.position;
    const sum = this.#columnSum;
    sum[0] += evaluateMonomial(variables, position, 0);
    sum[1] += evaluateMonomial(variables, position, 1);
    this.#postingCount++;
  }

  /** `column` is 0 or 1. */
  endColumn(rowid: number, column: number): void {
    const variables = this.#points.column;
    const id = 2 * rowid + column;
    const columnSum = this.#columnSum;
    const sum = this.#termSum;
    sum[0] = reduceModulo(sum[0] + evaluateMonomial(variables, id, 0) * reduceModulo(columnSum[0]));
    sum[1] = reduceModulo(sum[1] + evaluateMonomial(variables, id, 1) * reduceModulo(columnSum[1]));
    columnSum[0] = columnSum[1] = 0;
  }

  endTerm(bytes: Uint8Array): void {
    this.#evaluateTerm(bytes, bytes.length);
    for (let point = 0; point < 2; point++) {
      this.#total[point] = reduceModulo(
        this.#total[point] + this.#term[point] * this.#termSum[point],
      );
      this.#termSum[point] = 0;
    }
  }

  equals(other: PostingsFingerprint): boolean {
    return this.#postingCount === other.#postingCount &&
      [0, 1].every((point) => (this.#getValue(point) - other.#getValue(point)) % PRIME === 0);
  }

  #getValue(point: number): number {
    return this.#total[point] + this.#termSum[point];
  }

  #evaluateTerm(bytes: Uint8Array, length: number): void {
    const variables = this.#points.term;
    // The constant counts the terms at a position, so that several cannot add up to another.
    let first = 1;
    let second = 1;
    for (let i = 0; i < length; i++) {
      const coefficient = bytes[i] + 1;
      first += coefficient * variables[2 * i];
      second += coefficient * variables[2 * i + 1];
    }
    this.#term[0] = reduceModulo(first);
    this.#term[1] = reduceModulo(second);
  }
}
