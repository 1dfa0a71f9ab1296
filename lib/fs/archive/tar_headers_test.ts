import { equal } from "../../../testing/assert.ts";
import { hasTarChecksum } from "./tar_headers.ts";

Deno.test("a checksum counts only with the terminator that GNU tar requires", () => {
  // The sum of an empty block, whose checksum field counts as eight spaces, is 0o400.
  for (const [field, expected] of [["400", true], ["\0 0400 x", true], ["400x", false]]) {
    const block = new Uint8Array(512);
    block.set(new TextEncoder().encode(field), 148);
    equal(hasTarChecksum(block), expected, field);
  }
});
