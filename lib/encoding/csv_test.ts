import assert from "node:assert/strict";
import { formatCsv } from "./csv.ts";

Deno.test("formatCsv quotes separators, and lets no cell start a formula", () => {
  for (
    const [cell, expected] of [
      ["AL-BANK", "AL-BANK"],
      ['A, "B"', '"A, ""B"""'],
      ["=1+1", "'=1+1"],
      [" @SUM(A1)", "' @SUM(A1)"],
      ["-12.50", "-12.50"],
      ["-1+A1", "'-1+A1"],
      ["a;+1", `"a;'+1"`],
      [`a;"=1`, `"a;'""=1"`],
      ["\t=1\r\n", "\\t=1\\r\\n"],
    ]
  ) assert.equal(formatCsv([[cell, "x"]]), `\ufeff${expected},x\r\n`);
});
