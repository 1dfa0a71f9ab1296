/** Every small way of damaging a file, for showing that none passes unnoticed. */
import { Buffer } from "node:buffer";
import { ok } from "./assert.ts";
import { FUZZ } from "./property.ts";

/** CI and the fuzz task damage every byte. Elsewhere a sample keeps the tests quick. */
const BYTE_STEP = FUZZ || Deno.env.get("CI") ? 1 : 5;

export function* generateMutations(original, { lines = true } = {}) {
  const bytes = Buffer.from(original);
  for (let at = 0; at < bytes.length; at += BYTE_STEP) {
    // The bit moves along, so that letters change case, digits change value and text stops being UTF-8.
    for (const mask of [1, 2 << at % 7]) {
      yield [`byte ${at} ^ ${mask}`, Buffer.from(bytes.with(at, bytes[at] ^ mask))];
    }
    yield [`cut at ${at}`, bytes.subarray(0, at)];
  }
  if (!lines) return;
  const all = bytes.toString().split(/(?<=\n)/);
  for (const [n, line] of all.entries()) {
    yield [`line ${n + 1} dropped`, Buffer.from(all.toSpliced(n, 1).join(""))];
    yield [`line ${n + 1} repeated`, Buffer.from(all.toSpliced(n, 0, line).join(""))];
    if (n > 0) {
      yield [
        `line ${n + 1} moved up`,
        Buffer.from(all.toSpliced(n - 1, 2, line, all[n - 1]).join("")),
      ];
    }
  }
}

/** Requires that each damaged copy fails `getVerdict`, unless `isEquivalent` shows that it means the same. */
export async function assertMutationsDetected(
  original,
  getVerdict,
  { isEquivalent = () => false, lines } = {},
) {
  ok(await getVerdict(Buffer.from(original)) === "verified", "the original must verify");
  for (const [description, bytes] of generateMutations(original, { lines })) {
    ok(
      await getVerdict(bytes) !== "verified" || isEquivalent(bytes),
      `${description} went unnoticed`,
    );
  }
}
