import * as fc from "fast-check";
import { equal, throws } from "../../../../testing/assert.ts";
import { getPropertyOptions } from "../../../../testing/property.ts";
import { compareBytes, decodeUtf8, encodeUtf8 } from "../../../encoding/bytes.ts";
import { KEY_ESCAPES } from "../tables.ts";
import { LineWriter } from "./lines.ts";

const text = fc.string({
  unit: fc.oneof(
    fc.constantFrom(...'a]\\"\t\n\r\0\x1f\x7f\x80\u07ff\u0800\ud7ff\uffff\u{10000}\u{10ffff}'),
    fc.string({ unit: "binary", minLength: 1, maxLength: 1 }),
  ),
});

function formatFieldLine([id, key, value]) {
  const keys = [id, key].map((part) => part.replace(/[\\\t\n\r]/g, (raw) => KEY_ESCAPES[raw]));
  return `entity_fields\t${keys.join("\t")}\t${JSON.stringify({ entity_id: id, key, value })}\n`;
}

Deno.test("a LineWriter escapes any text, as a string or as bytes, and sorts lines by bytes", () => {
  const fields = fc.uniqueArray(fc.tuple(text, text), { selector: ([key]) => key });
  fc.assert(
    fc.property(text, fields, fc.boolean(), (id, fields, isEncoded) => {
      const writer = new LineWriter("entity_fields");
      writer.addRows(
        fields.map(([key, value]) => [id, key, isEncoded ? encodeUtf8(value) : value]),
      );
      const expected = fields.map((field) => formatFieldLine([id, ...field]))
        .sort((left, right) => compareBytes(encodeUtf8(left), encodeUtf8(right)));
      equal(decodeUtf8(new Uint8Array(writer.copyLines())), expected.join(""));
    }),
    getPropertyOptions(300),
  );
});

Deno.test("a LineWriter refuses a lone surrogate", () => {
  throws(() => new LineWriter("tags").addRows([["a\ud800", "tag"]]), /lone surrogate/);
});
