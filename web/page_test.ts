/** The page as an auditor uses it. */
import { deepEqual, doesNotMatch, equal, match, ok } from "../testing/assert.ts";
import { testInBrowser } from "../testing/browser.ts";
import { sealcheck } from "../testing/cli.ts";
import { createTempDirectory, testdata } from "../testing/files.ts";
import {
  createSteps,
  deriveKey,
  forgeExport,
  forgeReceipts,
  forgeTrace,
} from "../testing/forge.ts";

const clickButton = (page, name) => page.getByRole("button", { name, exact: true }).click();

testInBrowser("verify, pin, verify again and download, without a request", async (tab) => {
  const { page } = tab;
  using directory = createTempDirectory();
  const evidence = directory.copy(testdata("evidence"));
  directory.write("evidence/q.jsonl", forgeExport(forgeReceipts(3)));
  equal(await tab.chooseDirectory(evidence), "VERIFIED");
  match(await page.innerText("#verdict"), /6 verified[^]*local_only/);
  const policy = directory.write("policy.jsonc", await tab.downloadText("Pin"));
  const { stdout } = await sealcheck([evidence, "--policy", policy, "--json"]);
  equal(JSON.parse(stdout).trust_root, "checkpoint_witnessed");

  equal(await tab.getHeadlineAfter(() => tab.dropPaths("#policy-file", policy)), "VERIFIED");
  match(await page.innerText("#verdict"), /checkpoint_witnessed/);

  directory.write("evidence/q.jsonl", forgeExport(forgeReceipts(5)));
  equal(await tab.chooseDirectory(evidence), "VERIFIED");
  match(await page.innerText("#result-list"), /3 of 5 receipts pinned/);
  match(await tab.downloadText("Updated pin"), /"count": 5/);
  match(await page.innerText("#download-outcome"), /grew q\.jsonl/);

  directory.write("evidence/q.jsonl", forgeExport(forgeReceipts(5, "rewritten")));
  equal(await tab.chooseDirectory(evidence), "AGAINST THE POLICY");
  match(await page.innerText("#result-list > :first-child"), /q\.jsonl[^]*\[fork\]/);
  await page.getByText("Options").click();
  await page.getByLabel("Workpaper title").fill("Third quarter");
  match(
    await tab.downloadText("Workpaper"),
    /Third quarter[^]*AGAINST THE POLICY[^]*--policy policy\.jsonc/,
  );
  equal(JSON.parse(await tab.downloadText("JSON")).verdict, "tampered");
  await clickButton(page, "Updated pin");
  await page.getByText("Nothing was pinned").waitFor();

  equal(await tab.getHeadlineAfter(() => clickButton(page, "Remove: Policy")), "VERIFIED");
  deepEqual(tab.incidents, []);
});

testInBrowser("the browser blocks requests of the page and of its worker", async (tab) => {
  const { page } = tab;
  const paths = [];
  await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, ({ url }) => {
    paths.push(new URL(url).pathname);
    return new Response();
  });
  const origin = `http://127.0.0.1:${server.addr.port}`;
  const fetchUrl = (url) => fetch(url, { mode: "no-cors" }).then(() => "sent", () => "blocked");
  await tab.getHeadlineAfter(() => clickButton(page, "intact sample"));
  equal(await page.evaluate(fetchUrl, `${origin}/page`), "blocked");
  equal(await page.workers()[0].evaluate(fetchUrl, `${origin}/worker`), "blocked");
  match(await page.getAttribute("meta[http-equiv]", "content"), /^default-src 'none';/);

  using directory = createTempDirectory();
  await page.goto(`file://${directory.write("unrestricted.html", "<p>")}`);
  equal(await page.evaluate(fetchUrl, `${origin}/control`), "sent");
  deepEqual(paths, ["/control"]);
});

testInBrowser("the samples work by keyboard, and fit a phone", async (tab) => {
  const { page } = tab;
  for (const [tabCount, headline] of [[3, "VERIFIED"], [4, "TAMPERED"]]) {
    await page.reload();
    for (let count = 0; count < tabCount; count++) await page.keyboard.press("Tab");
    equal(await tab.getHeadlineAfter(() => page.keyboard.press("Enter")), headline);
    equal((await page.innerText(":focus")).trim(), headline);
    equal(await page.getByRole("status").textContent(), headline);
  }
  await page.getByRole("img", { name: "breaks at receipt 2" }).waitFor();
  equal(await page.evaluate(() => document.documentElement.scrollWidth), 320);
}, { viewport: { width: 320, height: 640 } });

testInBrowser("a drop takes every file of a directory, and never a trust input", async (tab) => {
  const { page } = tab;
  const drop = (...paths) => tab.getHeadlineAfter(() => tab.dropPaths("#drop-zone", ...paths));
  using directory = createTempDirectory();
  const intact = directory.write("evidence/a.jsonl", forgeExport(forgeReceipts(2)));
  const policy = directory.write(
    "evidence/policy.jsonc",
    (await sealcheck(["pin", intact])).stdout,
  );
  equal(await drop(intact, policy), "UNVERIFIABLE");
  equal(await drop(directory.join("evidence")), "VERIFIED");
  match(await page.innerText("#verdict"), /omits symbolic links[^]*local_only/);

  directory.copy(testdata("behalf/content_edit.jsonl"), "evidence/10:30.jsonl");
  equal(await drop(directory.join("evidence")), "TAMPERED");
  equal(await drop(directory.join("evidence"), intact), "No answer");
  Deno.mkdirSync(directory.join("empty"));
  equal(await drop(directory.join("empty")), "UNVERIFIABLE");
  deepEqual(tab.incidents, []);
});

testInBrowser("keys bind, and bad input gets a clear error and no verdict", async (tab) => {
  const { page } = tab;
  using directory = createTempDirectory();
  const path = directory.write("a.jsonl", forgeExport(forgeReceipts(2)));
  const chooseFile = (selector, content) =>
    tab.getHeadlineAfter(() =>
      page.setInputFiles(selector, directory.write(crypto.randomUUID(), content))
    );
  await tab.chooseFiles(path);
  equal(await chooseFile("#key-file", JSON.stringify(deriveKey("b").jwk)), "AGAINST THE POLICY");
  equal(await chooseFile("#key-file", JSON.stringify(deriveKey("a").jwk)), "VERIFIED");

  directory.write("a.jsonl", forgeExport(forgeReceipts(3)));
  await clickButton(page, "Pin");
  await page.getByText("Nothing was pinned").waitFor();
  equal(await chooseFile("#key-file", JSON.stringify(deriveKey("a").jwk)), "UNVERIFIABLE");
  match(await page.innerText("#output"), /The browser cannot read "a.jsonl"/);

  equal(await chooseFile("#policy-file", "{ not a policy"), "No answer");
  match(await page.innerText("#output"), /line 1: .* in the policy/);
});

testInBrowser("a trust file that is chosen again is applied again", async (tab) => {
  using directory = createTempDirectory();
  await tab.chooseFiles(directory.write("a.jsonl", forgeExport(forgeReceipts(2))));
  for (const [seed, headline] of [["a", "VERIFIED"], ["b", "AGAINST THE POLICY"]]) {
    const path = directory.write("key.jwk", JSON.stringify(deriveKey(seed).jwk));
    equal(await tab.getHeadlineAfter(() => tab.dropPaths("#key-file", path)), headline);
  }
});

testInBrowser("a drop that gives the log field no log prevents a verdict", async (tab) => {
  const { page, getHeadlineAfter } = tab;
  using directory = createTempDirectory();
  Deno.mkdirSync(directory.join("empty"));
  await tab.chooseFiles(testdata("audit/q1.zip"));
  await page.getByText("More trust inputs").click();
  for (
    const [path, message] of [
      [directory.join("empty"), /Log directory: the dropped item holds no file/],
      [testdata("audit/q2.zip"), /Log directory: the dropped item is not a directory/],
    ]
  ) {
    const drop = () => tab.dropPaths("[name=log][webkitdirectory]", path);
    equal(await getHeadlineAfter(drop), "No answer");
    match(await page.innerText("#output"), message);
    equal(await tab.chooseFiles(testdata("audit/q1.zip")), "No answer");
    equal(await getHeadlineAfter(() => clickButton(page, "Remove: Log directory")), "VERIFIED");
  }
  deepEqual(tab.incidents, []);
});

testInBrowser("each trust field shows the option that hints call it by", async ({ page }) => {
  for (const input of await page.locator("#trust [name]").all()) {
    const text = await input.evaluate((element) => element.closest(".field, .switch").textContent);
    ok(text.includes(`--${await input.getAttribute("name")}`), text);
  }
});

testInBrowser("receipts are paged, filtered and sampled as on the command line", async (tab) => {
  const { page } = tab;
  using directory = createTempDirectory();
  const payloads = Array.from({ length: 150 }, (_, index) =>
    JSON.stringify({
      receipt_id: `r${index}`,
      risk_class: index % 2 ? "high" : "low",
      captured_at: index < 50 ? "2026-06-30T00:00:00Z" : "2026-07-01T00:00:00Z",
    }));
  await tab.chooseFiles(
    directory.write("a.jsonl", forgeExport(payloads)),
    directory.write("trace.jsonl", forgeTrace(createSteps(3))),
  );
  await clickButton(page, "Browse all receipts");
  await page.locator("#record-counts", { hasText: "150 receipts; page 1 of 2" }).waitFor();
  await clickButton(page, "Next page");
  await page.getByRole("cell", { name: "r149" }).waitFor();

  await page.getByLabel("Since").fill("2026-07-01");
  await page.getByLabel("Where").fill("risk_class=high");
  await page.getByLabel("Sample size").fill("7");
  const csv = await tab.downloadText("Download CSV");
  match(await page.innerText("#record-counts"), /^50 of 150 receipts selected; 7 sampled/);
  const seed = await page.getByLabel("Seed").inputValue();
  const flags = `--since 2026-07-01 --where risk_class=high --sample 7 --seed ${seed} --csv`;
  const { stdout } = await sealcheck(["behalf", "show", "a.jsonl", ...flags.split(" ")], {
    cwd: directory.path,
  });
  equal(csv.replace(/^\ufeff/, ""), stdout);

  await page.keyboard.press("Escape");
  await clickButton(page, "Browse all events");
  await page.getByRole("cell", { name: "run.end", exact: true }).waitFor();
  deepEqual(tab.incidents, []);
});

testInBrowser("evidence text stays text, and a failed log's records are marked", async (tab) => {
  const { page } = tab;
  using directory = createTempDirectory();
  const html = "<img src=x><i>\u202e";
  const payloads = [0, 1].map((index) => JSON.stringify({ receipt_id: `${html}${index}` }));
  const text = forgeExport(payloads).replace(`${html}1`, `${html}2`);
  equal(await tab.chooseFiles(directory.write(`${html}.jsonl`, text)), "TAMPERED");
  await clickButton(page, "Browse its receipts");
  match(await page.innerText("#record-constants"), /<img src=x>[^]*status signature only/);
  await page.locator("#record-table").getByRole("button", { name: "JSON" }).click();
  match(await page.innerText("#record-table pre"), /<img src=x><i>/);
  equal(await page.locator("img, i").count(), 0);
  doesNotMatch(await page.textContent(".columns") + await page.textContent("dialog"), /\u202e/);
  deepEqual(tab.incidents, []);
});

testInBrowser("many records are listed in pages, worst first", async (tab) => {
  const { page } = tab;
  using directory = createTempDirectory();
  const text = forgeExport(forgeReceipts(1));
  for (let index = 0; index < 150; index++) directory.write(`evidence/${index}.jsonl`, text);
  directory.write("evidence/z.jsonl", text.replace("r0", "r1"));
  equal(await tab.chooseDirectory(directory.join("evidence")), "TAMPERED");
  const rows = page.locator("#result-list > li");
  equal(await rows.count(), 100);
  match(await rows.first().innerText(), /z\.jsonl/);
  await clickButton(page, "Show more");
  equal(await rows.count(), 151);
  await page.getByLabel("Filter the records").fill("149");
  equal(await rows.count(), 1);
});

testInBrowser("a run can be cancelled and repeated", async (tab) => {
  const { page } = tab;
  // In one task, so that the run cannot finish in between.
  await page.evaluate(async () => {
    document.getElementById("tampered-sample").click();
    await new Promise(queueMicrotask);
    document.getElementById("cancel").click();
  });
  equal(await page.innerText("#output h2"), "Cancelled");
  ok(await page.locator("#progress").isHidden());
  equal(await tab.getHeadlineAfter(() => clickButton(page, "Verify again")), "TAMPERED");
  deepEqual(tab.incidents, []);
});

testInBrowser("typing a trust input discards the verdict at once", async (tab) => {
  const { page, getHeadlineAfter } = tab;
  await tab.chooseFiles(testdata("audit/q1.zip"));
  await page.getByText("More trust inputs").click();
  const field = page.getByLabel("Key thumbprints");
  equal(await getHeadlineAfter(() => field.press("x")), "The input has changed");
  // Reverting the edit fires no `change`.
  await field.press("Backspace");
  equal(await getHeadlineAfter(() => clickButton(page, "Verify again")), "VERIFIED");
  await field.press("x");
  equal(await getHeadlineAfter(() => field.press("Tab")), "No answer");
});

testInBrowser("evidence can be dropped while receipts are browsed", async (tab) => {
  const { page } = tab;
  await tab.chooseFiles(testdata("audit/q1.zip"));
  await clickButton(page, "Browse all receipts");
  await page.locator("#record-counts").waitFor();
  const drop = () => tab.dropPaths("#close-dialog", testdata("behalf/content_edit.jsonl"));
  equal(await tab.getHeadlineAfter(drop), "TAMPERED");
  await page.locator("#drop-input").waitFor({ state: "hidden" });
});

testInBrowser("a pin advances to the second quarter, with a retired run", async (tab) => {
  const { page } = tab;
  using directory = createTempDirectory();
  const choosePolicy = (name, text) =>
    tab.getHeadlineAfter(() => page.setInputFiles("#policy-file", directory.write(name, text)));
  await tab.chooseFiles(testdata("audit/q1.zip"));
  await choosePolicy("q1.jsonc", `// Keys confirmed\n${await tab.downloadText("Pin")}`);
  equal(await tab.chooseFiles(testdata("audit/q2-corrected.zip")), "AGAINST THE POLICY");
  await clickButton(page, "Updated pin");
  await page.getByText("list its path in Options").waitFor();
  await page.getByText("Options", { exact: true }).click();
  await page.getByLabel("Retire pins").fill("runs/january");
  const policy = await tab.downloadText("Updated pin");
  match(policy, /Keys confirmed/);
  match(await page.innerText("#download-outcome"), /moved[^]*grew[^]*new[^]*retired runs/);
  equal(await choosePolicy("q2.jsonc", policy), "VERIFIED");
  deepEqual(tab.incidents, []);
});

testInBrowser("coverage and period equal the workpaper's when a record fails", async (tab) => {
  const { page } = tab;
  using directory = createTempDirectory();
  const { stdout } = await sealcheck(["pin", testdata("audit/q1.zip")]);
  await page.setInputFiles("#policy-file", directory.write("policy.jsonc", stdout));
  await tab.chooseFiles(testdata("audit/q2.zip"));
  for (const text of [await page.innerText("#verdict"), await tab.downloadText("Workpaper")]) {
    match(text, /10 of 50 receipts pinned[^]*2026-01-05T09:00:00Z to 2026-06-10T09:00:00Z/);
  }
});
