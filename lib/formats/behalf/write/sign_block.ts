/** The task that parses, hashes and signs a block of input lines. */
import { parseSigningKey } from "../../../crypto/keys.ts";
import { Refusal } from "../../../errors/refusal.ts";
import { LineCursor } from "../../../fs/lines.ts";
import type { Task } from "../../../workers/task.ts";
import { LeafEncoder, type SignedParts } from "./encode.ts";
import {
  type BlockJob,
  type BlockPreparer,
  copyToScratch,
} from "../../../workers/prepare_blocks.ts";

/** An element for each line. The writer reports why a line has no parts when it reaches that line. */
export type SignedBlock = (SignedParts | undefined)[];

export function createSigner(keyTexts: string[]): BlockPreparer<string[], undefined, SignedBlock> {
  return { task, setup: keyTexts, getState: () => undefined };
}

export const task: Task<string[], BlockJob<undefined>, SignedBlock> = {
  name: "behalf/sign",
  prepare(keyTexts, scratch) {
    const keys = new Map(keyTexts.map(parseSigningKey).map((key) => [key.thumbprint, key]));
    const encoder = new LeafEncoder();
    function signLine({ blank, line }: LineCursor): SignedParts | undefined {
      try {
        return blank ? undefined : encoder.signParts(line, keys);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
      }
    }
    return ({ bytes }) => {
      const signed: SignedBlock = [];
      for (const cursor = new LineCursor(copyToScratch(bytes, scratch)); cursor.next();) {
        signed.push(signLine(cursor));
      }
      return signed;
    };
  },
};
