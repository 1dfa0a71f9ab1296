import { equal } from "../../testing/assert.ts";
import { hasLineBreak } from "./syntax.ts";

Deno.test("hasLineBreak finds an LF or a CR at every offset, and no other byte", () => {
  for (const filler of [0x09, 0x41, 0x8a]) {
    for (let offset = 0; offset < 11; offset++) {
      for (let byte = 0; byte < 256; byte++) {
        const bytes = new Uint8Array(13).fill(0x0a).subarray(1, 12).fill(filler);
        bytes[offset] = byte;
        equal(hasLineBreak(bytes), byte === 0x0a || byte === 0x0d, `${byte} at ${offset}`);
      }
    }
  }
});
