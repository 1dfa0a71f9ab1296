import { match } from "../../testing/assert.ts";
import { createLoggedBundle } from "../../testing/tlog.ts";
import { renderMarkdown } from "./markdown.ts";

Deno.test("the Markdown report states when evidence was witnessed", async () => {
  using bundle = createLoggedBundle();
  bundle.writeExport("run.jsonl", 2);
  await bundle.append();
  await bundle.cosign();
  const report = renderMarkdown(await bundle.audit(), { now: new Date() });
  match(report, /run\.jsonl`: behalf, remote_witnessed by 2026-09-21T14:13:20Z, /);
});
