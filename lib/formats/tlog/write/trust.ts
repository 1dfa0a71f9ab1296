/** Applies trust inputs to the log that is appended to, so that one policy serves writer and auditor. */
import { formatCount, quote } from "../../../encoding/text.ts";
import { Refusal } from "../../../errors/refusal.ts";
import type { TlogInputs } from "../inputs.ts";
import { listGivenKeys } from "../verify/scope.ts";
import type { LogWriter } from "./log_writer.ts";

/**
 * Whether the trust input `name`, which applies to no evidence, is meant for the writer's own log.
 * Throws if that log contradicts it. A witness quorum can be met only after the append.
 */
export function checkTrustInput(writer: LogWriter, inputs: TlogInputs, name: string): boolean {
  const { name: origin, text } = writer.verifierKey;
  switch (name) {
    case "logKey":
    case "witnessPolicy": {
      const keys = listGivenKeys(inputs);
      if (keys.length === 0 || keys.some((key) => key.text === text)) return true;
      throw new Refusal("usage", `The log's key is not among the given log keys: ${text}`);
    }
    case "logOrigin":
      if (inputs.logOrigin!.includes(origin)) return true;
      throw new Refusal("usage", `The log's origin ${quote(origin)} is not among the given ones`);
    case "checkpoint":
      for (const earlier of inputs.checkpoint!) {
        if (earlier.origin !== origin) return false;
        if (writer.hasPrefix(earlier)) continue;
        const entries = formatCount(earlier.size, "entry");
        throw new Refusal("usage", `The log does not extend the earlier checkpoint of ${entries}`, {
          hint: "A new checkpoint would fork it. Restore its newest files, or start another log",
        });
      }
      return true;
    default:
      return false;
  }
}
