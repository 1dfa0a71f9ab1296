import { deepEqual, equal, ok } from "../../../../testing/assert.ts";
import { ScratchBuffer } from "../../../encoding/bytes.ts";
import { prepareBlocks } from "../../../workers/prepare_blocks.ts";
import { WorkerGroup } from "../../../workers/worker_group.ts";
import { SecretSet } from "../redact/secret_set.ts";
import { createEventPreparer, task, unpackBlocks } from "./prepare_block.ts";
import { RECORDING_WORKER_ENTRY } from "./worker.ts";

Deno.test("a block keeps each line's time and blobs, and leaves invalid lines to the writer", async () => {
  const encode = (text) => new TextEncoder().encode(text);
  const bytes = Uint8Array.from([
    ...encode(`{"event":"é","ts":1.0}\n\n{"event":"b","data":{"x":"${"y".repeat(5000)}"}}\n`),
    ...encode('{"event":"'),
    0xff,
    ...encode('"}\n{"event":"run.end"}\n{"event":"c"}\n'),
  ]);
  const packed = await task.prepare({}, new ScratchBuffer())({ bytes, state: [] });
  for await (const { prepared } of unpackBlocks([{ bytes, prepared: packed }])) {
    const events = Array.from({ length: 6 }, (_, index) => prepared.at(index));
    deepEqual(events.map(Boolean), [true, false, true, false, false, true]);
    deepEqual(events[0].prefix, encode('{"data":{},"event":"é",'));
    deepEqual([events[0].ts, events[2].ts, events[2].blobs.length], ["1.0", undefined, 1]);
    deepEqual(events[5].prefix, encode('{"data":{},"event":"c",'));
  }
});

Deno.test("workers redact known secrets, and stop at a line that has a new one", {
  ignore: navigator.hardwareConcurrency < 2,
}, async () => {
  const secrets = new SecretSet();
  secrets.add("Zq81hTk29vLmXw7Rb4");
  const known = '{"event":"a","data":{"note":"use Zq81hTk29vLmXw7Rb4"}}\n';
  const unknown = '{"event":"b","data":{"password":"Xw7Rb4Zq81hTk29vLm"}}\n';
  const bytes = new TextEncoder().encode(known.repeat(3000) + unknown + known.repeat(3000));
  const group = new WorkerGroup(RECORDING_WORKER_ENTRY);
  const hasUsedWorker = () => group.statistics.workerJobCounts.has("trace/prepare");
  async function* createBlocks() {
    for (let index = 0; index < 2000 && !hasUsedWorker(); index++) yield { bytes: bytes.slice() };
  }
  const preparer = createEventPreparer({}, secrets);
  for await (const { prepared } of unpackBlocks(prepareBlocks(createBlocks(), preparer, group))) {
    const { prefix, secretCount } = prepared.at(2999);
    equal(new TextDecoder().decode(prefix), '{"data":{"note":"use [REDACTED]"},"event":"a",');
    equal(secretCount, 1);
    deepEqual([prepared.at(3000), prepared.at(3001)], [undefined, undefined]);
  }
  ok(hasUsedWorker());
  equal(group.statistics.fallbackCount, 0);
});
