/** Strict assertions. In Deno 2.9, the named exports of `node:assert/strict` compare loosely. */
export {
  deepStrictEqual as deepEqual,
  doesNotMatch,
  fail,
  match,
  notDeepStrictEqual as notDeepEqual,
  notStrictEqual as notEqual,
  ok,
  rejects,
  strictEqual as equal,
  throws,
} from "node:assert";
