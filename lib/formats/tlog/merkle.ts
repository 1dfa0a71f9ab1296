/** The Merkle tree of RFC 6962. Hashes are in hex, which the runtime returns fastest. */
import { createPrefixedSha256, sha256Hex } from "../../crypto/hash.ts";
import { decodeHexInto } from "../../encoding/bytes.ts";

export const HASH_BYTES = 32;

/** What a checkpoint commits to. */
export interface TreeHead {
  size: number;
  root: string;
}

/** The leaves from `start` up to, but without, `end`. */
export type LeafRange = [start: number, end: number];

export const hashLeaf: (entry: Uint8Array) => string = createPrefixedSha256(Uint8Array.of(0x00));
const hashNode = createPrefixedSha256(Uint8Array.of(0x01));

const PAIR_BYTES = 2 * HASH_BYTES;
const PAIRS_PER_BATCH = 128;
const batch = new Uint8Array(PAIRS_PER_BATCH * PAIR_BYTES);
const batchPairs = Array.from(
  { length: PAIRS_PER_BATCH },
  (_, pair) => batch.subarray(pair * PAIR_BYTES, (pair + 1) * PAIR_BYTES),
);

/** The next level of the tree. An odd last hash moves up as it is. */
function hashPairs(hashes: readonly string[]): string[] {
  const parents: string[] = [];
  for (let start = 0; start < hashes.length; start += 2 * PAIRS_PER_BATCH) {
    const children = hashes.slice(start, start + 2 * PAIRS_PER_BATCH);
    decodeHexInto(children.join(""), batch);
    for (let pair = 0; pair < children.length >> 1; pair++) {
      parents.push(hashNode(batchPairs[pair]));
    }
  }
  if (hashes.length % 2 === 1) parents.push(hashes.at(-1)!);
  return parents;
}

/** The root over adjacent subtrees of one height, of which the last may be incomplete. */
export function computeRoot(hashes: readonly string[]): string {
  while (hashes.length > 1) hashes = hashPairs(hashes);
  return hashes[0] ?? sha256Hex("");
}

/** The left subtree has the largest power of two of leaves that leaves the right one some. */
function findSplit(start: number, end: number): number {
  let leftSize = 1;
  while (leftSize * 2 < end - start) leftSize *= 2;
  return start + leftSize;
}

/** The subtrees whose hashes prove that leaf `index` is in a tree of `size`, lowest first. */
export function listInclusionRanges(index: number, size: number): LeafRange[] {
  return descend(index, size, ([start, end]) => end - start === 1).siblings;
}

/** The subtrees whose hashes prove that a tree of `size` extends one of `oldSize`, lowest first. */
export function listConsistencyRanges(oldSize: number, size: number): LeafRange[] {
  if (oldSize === 0) return [];
  const { node, siblings } = descend(oldSize - 1, size, ([, end]) => end === oldSize);
  // A node that starts at 0 is the old root, which the verifier has.
  return node[0] === 0 ? siblings : [node, ...siblings];
}

/** Walks from the root towards leaf `index`, as far as the first node that `isLast` accepts. */
function descend(
  index: number,
  size: number,
  isLast: (node: LeafRange) => boolean,
): { node: LeafRange; siblings: LeafRange[] } {
  const siblings: LeafRange[] = [];
  let node: LeafRange = [0, size];
  while (!isLast(node)) {
    const split = findSplit(...node);
    const [left, right]: LeafRange[] = [[node[0], split], [split, node[1]]];
    siblings.unshift(index < split ? right : left);
    node = index < split ? left : right;
  }
  return { node, siblings };
}

/** Whether `proof` leads from `leafHash` at `index` to the root of `tree`. */
export function verifyInclusion(
  leafHash: string,
  index: number,
  proof: readonly string[],
  tree: TreeHead,
): boolean {
  if (index >= tree.size) return false;
  const ranges = listInclusionRanges(index, tree.size);
  if (ranges.length !== proof.length) return false;
  return tree.root === ranges.reduce(
    (hash, [start], step) => computeRoot(start < index ? [proof[step], hash] : [hash, proof[step]]),
    leafHash,
  );
}
