// Web Crypto costs ten to twenty times as much per call on short messages and cannot stream.
import { createHash } from "node:crypto";

/** The hash functions that some format names. */
export type HashAlgorithm = "sha256" | "sha1" | "ripemd160";

/** An incremental hash. */
export interface Hasher {
  update(data: Uint8Array | string): Hasher;
  digest(encoding: "hex"): string;
  copy(): Hasher;
}

/** Copying an empty hasher is faster than creating one by algorithm name. */
const emptyHashers: Partial<Record<HashAlgorithm, Hasher>> = {};

const HASHERS_PER_COLLECTION = 65_536;
let hasherCount = 0;

/** Starts an incremental hash. */
export function createHasher(algorithm: HashAlgorithm = "sha256"): Hasher {
  return copyHasher(emptyHashers[algorithm] ??= createHash(algorithm));
}

/** Returns a function that gives the SHA-256 of `prefix` followed by its argument, in hex. */
export function createPrefixedSha256(prefix: Uint8Array): (data: Uint8Array) => string {
  const hasher = createHash("sha256").update(prefix);
  return (data) => copyHasher(hasher).update(data).digest("hex");
}

function copyHasher(hasher: Hasher): Hasher {
  // Each hasher leaves a native object that only a full garbage collection frees, and V8 lets over
  // 100 MB of them accumulate per thread. A large buffer triggers one, and untouched takes no memory.
  if (++hasherCount % HASHERS_PER_COLLECTION === 0) new ArrayBuffer(64 * 2 ** 20);
  return hasher.copy();
}
