import { generateKeyPairSync } from "node:crypto";
import { readFileSync } from "node:fs";
import { deepEqual, equal, ok, rejects } from "../../../../testing/assert.ts";
import { createTempDirectory } from "../../../../testing/files.ts";
import { LineCursor } from "../../../fs/lines.ts";
import { WorkerGroup } from "../../../workers/worker_group.ts";
import { PresignedReceipt } from "./encode.ts";
import { ExportWriter, parseSigningKey } from "./mod.ts";
import { createSigner } from "./sign_block.ts";
import { prepareBlocks } from "../../../workers/prepare_blocks.ts";
import { SIGNING_WORKER_ENTRY } from "./worker.ts";

const keyTexts = [0, 1].map(() =>
  generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" })
);
const keys = keyTexts.map(parseSigningKey);

/** Receipts of both keys and of an unknown emitter, with white space around them. */
function createBlock(blockIndex) {
  const lines = Array.from({ length: 30 }, (_, index) => {
    const emitter = { jkt: keys[index % 3]?.thumbprint ?? "unknown" };
    const receipt = { receipt_id: `${blockIndex}-${index}`, emitter, text: "é".repeat(5000) };
    return ` ${JSON.stringify(receipt)}\r\n`;
  });
  return { bytes: new TextEncoder().encode(lines.join("")) };
}

Deno.test("receipts that workers sign give the same export as one thread", {
  ignore: navigator.hardwareConcurrency < 2,
}, async () => {
  using directory = createTempDirectory();
  const group = new WorkerGroup(SIGNING_WORKER_ENTRY);
  const { statistics } = group;
  async function* createBlocks() {
    for (let index = 0; index < 2000; index++) {
      if ((statistics.workerJobCounts.get("behalf/sign") ?? 0) >= 3) return;
      yield createBlock(index);
    }
  }
  const paths = [directory.join("actual.jsonl"), directory.join("expected.jsonl")];
  using actual = new ExportWriter(paths[0], { origin: "example.org/run", keys });
  using expected = new ExportWriter(paths[1], { origin: "example.org/run", keys });
  for await (
    const { bytes, prepared } of prepareBlocks(createBlocks(), createSigner(keyTexts), group)
  ) {
    for (const cursor = new LineCursor(bytes); cursor.next();) {
      actual.add(new PresignedReceipt(cursor.line, prepared[cursor.number - 1]));
      expected.add(cursor.line);
    }
  }
  deepEqual(actual.finish(), expected.finish());
  ok(readFileSync(paths[0]).equals(readFileSync(paths[1])));
  ok(statistics.workerJobCounts.get("behalf/sign") >= 3);
  equal(statistics.fallbackCount, 0);
});

Deno.test("prepareBlocks throws a read error after the lines before it", async () => {
  async function* createBlocks() {
    yield createBlock(0);
    throw new Error("The read failed");
  }
  let lineCount = 0;
  await rejects(async () => {
    for await (
      const { prepared } of prepareBlocks(
        createBlocks(),
        createSigner(keyTexts),
        new WorkerGroup(SIGNING_WORKER_ENTRY),
      )
    ) {
      lineCount += prepared.length;
    }
  }, /The read failed/);
  equal(lineCount, 30);
});
