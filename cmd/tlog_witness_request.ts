import { createWitnessRequest } from "../lib/anchoring/proofs.ts";
import { defineCommand, parseWholeNumber } from "./_command.ts";
import { printDocument } from "./_terminal.ts";

export default defineCommand({
  operands: "LOG",
  description:
    `Prints the body of a witness's add-checkpoint request: the log's checkpoint, and a proof that
it extends the one that the witness saw last. Give the reply to \`sealcheck tlog add-cosignatures\`.`,
  examples: [
    "sealcheck tlog witness-request log/ | curl -sS --data-binary @- https://witness.example/add-checkpoint",
  ],
  permissions: ["read"],
  options: {
    "old-size": {
      value: "N",
      help: "The size that the witness saw last; by default the last with a quorum, or 0",
    },
  },
  async run([path], { "old-size": sizeText }) {
    const oldSize = sizeText === undefined ? undefined : parseWholeNumber(sizeText, "--old-size");
    printDocument(await createWitnessRequest(path, oldSize));
    return 0;
  },
});
