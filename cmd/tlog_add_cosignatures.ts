import { addCosignatures } from "../lib/anchoring/cosignatures.ts";
import { formatCount } from "../lib/encoding/text.ts";
import { MAX_TEXT_BYTES } from "../lib/formats/tlog/checkpoint.ts";
import { readStream } from "../lib/fs/source.ts";
import { defineCommand } from "./_command.ts";
import { printStderr } from "./_terminal.ts";

export default defineCommand({
  operands: "LOG",
  description:
    `Reads a witness's reply to \`sealcheck tlog witness-request\` from stdin, verifies its
cosignatures, and stores those of the policy's witnesses in the log's checkpoint.`,
  examples: ["sealcheck tlog add-cosignatures log/ --witness-policy witness.policy < reply"],
  permissions: ["read", "write"],
  options: {
    "witness-policy": { value: "FILE", required: true, help: "The witnesses and their quorum" },
  },
  async run([path], options) {
    if (Deno.stdin.isTerminal()) printStderr(["Reading the witness's reply from the terminal"]);
    const reply = await readStream(Deno.stdin.readable, MAX_TEXT_BYTES);
    const { size, witnesses, isQuorumMet } = await addCosignatures(
      path,
      reply,
      options["witness-policy"],
    );
    printStderr([
      `The checkpoint of ${formatCount(size, "entry")} is cosigned by ${witnesses.join(", ")}`,
      ...isQuorumMet === undefined ? [] : [`The quorum is ${isQuorumMet ? "met" : "not met yet"}`],
    ]);
    return 0;
  },
});
