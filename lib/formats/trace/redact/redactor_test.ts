import * as fc from "fast-check";
import { createHash } from "node:crypto";
import { deepEqual, doesNotMatch, equal, match, ok, rejects } from "../../../../testing/assert.ts";
import { sealcheck } from "../../../../testing/cli.ts";
import { createTempDirectory } from "../../../../testing/files.ts";
import { getPropertyOptions } from "../../../../testing/property.ts";
import {
  createEventStream,
  runInAllModes,
  runToEnd,
  SECRET,
} from "../../../../testing/recording.ts";
import { readFilesRecursively, WRITE } from "../../../../testing/traces.ts";
import { DivergenceError, Replay } from "../mod.ts";
import { encodeEventData } from "../values/encode.ts";
import { Redactor } from "./redactor.ts";

const URL_BASE = "http://127.0.0.1:1";
const readStore = (store) => Object.values(readFilesRecursively(store.path)).join("\n");

/** In each text, `§` stands for a credential. */
const TEXTS_WITH_CREDENTIALS = [
  ...["password", "clientSecret", "assertion", "code_verifier", "SecretString", "token", "key"]
    .map((name) => `{"${name}": "§"}`),
  '{"credentials": {"aws": {"region": "eu-west-1", "material": "§"}}}',
  '{"api_keys": ["§"]}',
  '{"env": [{"name": "DB_PASSWORD", "value": "§"}]}',
  "{'api_key': '§'}",
  "<Credentials><SessionToken>§</SessionToken></Credentials>",
  '<wsse:Password Type="text"><![CDATA[§]]></wsse:Password>',
  '<add key="ApiKey" value="§" />',
  "db:\n  password: §\n",
  "# production\nexport STRIPE_KEY=§\nDEBUG=1",
  "Server=db;User Id=sa;Pwd=§;",
  "AccountName=a;AccountKey=§==;EndpointSuffix=core",
  "redis://:§@cache:6379",
  "https://h.example/callback?code=§&state=1",
  "curl -H 'Authorization: Bearer §'",
  "mysql --password §",
  "curl -u admin:§ https://h.example",
  "Authorization: token §\nAccept: */*",
  '{"kty":"OKP","x":"abc","d":"§"}',
  '{"code":"§","grant_type":"authorization_code"}',
  '{"API Key":"§"}',
  '{"api_key_prod":"§"}',
  '{"ParameterKey":"DBPassword","ParameterValue":"§"}',
  '["mysql","--password","§","shop"]',
  "mysql -u root -p§ shop",
  "docker login -u me -p §",
  "machine h.example login me password §",
  "CREATE USER a IDENTIFIED BY '§'",
  "requests.get(url, auth=('me', '§'))",
  "os.environ['API_KEY'] = '§'",
  'const apiKey: string = "§";',
  'apiKey := "§"',
  "password = " + "'".repeat(3) + "§" + "'".repeat(3),
  'headers.set("x-api-key", "§")',
  "password: |\n  §\n",
  "- name: DB_PASSWORD\n  value: §\n",
  "<key>password</key><string>§</string>",
  "me:§@tcp(db:3306)/shop",
  "SECRET_KEY_BASE=§",
  "Cookie: lang=en; sid=§",
  "Server=db; Password={a;§};",
  "host=db password=§ dbname=shop",
  "password: p@ss;§",
  "My API key is `§`.",
  "/login?next=%2Fapi%3Faccess_token%3D§",
  "&lt;Password&gt;§&lt;/Password&gt;",
  '{"Name":"/prod/db","Type":"SecureString","ARN":"a","Value":"§"}',
  '{"value":"§","name":"API_KEY"}',
  '{"headers":[["x-api-key","§"]]}',
  ...["sk-proj-", "ghp_", "xoxb-", "AIza", "eyJhbGciOiJub25lIn0.e30."].map((prefix) =>
    `see\n${prefix}§`
  ),
  "-----BEGIN RSA PRIVATE KEY-----\n§\n-----END RSA PRIVATE KEY-----",
];

Deno.test("a credential is found in each syntax, at each depth of JSON escaping", () => {
  for (const template of TEXTS_WITH_CREDENTIALS) {
    for (let depth = 0, text = template.replace("§", SECRET); depth < 4; depth++) {
      const redacted = new Redactor().redactText(text);
      ok(!redacted.includes(SECRET), text);
      if (depth > 0) deepEqual(Object.keys(JSON.parse(redacted)), ["content", "next"], text);
      text = JSON.stringify({ content: text, next: 1 });
    }
  }
});

Deno.test("any password is replaced whole, and nothing around it", () => {
  const password = fc.string({ unit: fc.constantFrom(..."a1\"\\ ,}\n'é"), minLength: 1 });
  const property = fc.property(password, fc.nat(3), (password, depth) => {
    const nest = (password) =>
      Array.from({ length: depth + 1 }).reduce((inner) => JSON.stringify(inner), {
        password,
        n: "1",
      });
    equal(new Redactor().redactText(nest(password)), nest("[REDACTED]"));
  });
  return fc.assert(property, getPropertyOptions(300));
});

Deno.test("redacting JSON text leaves its structure as it was", () => {
  const fragment = fc.constantFrom(
    ..."'\"\\\n :=;&?{}[],@",
    ...["password", "token", "name", "value", "<password>", "</password>", "://", "sk-", SECRET],
    "-----BEGIN PRIVATE KEY-----",
  );
  const text = fc.string({ unit: fragment, maxLength: 7 });
  const property = fc.property(text, text, text, (a, b, c) => {
    const json = JSON.stringify({ a, nested: JSON.stringify({ b, c }) });
    const { nested, ...others } = JSON.parse(new Redactor().redactText(json));
    deepEqual(Object.keys({ ...others, ...JSON.parse(nested) }), ["a", "b", "c"]);
  });
  const examples = [["password':[", "", ""], ["", "password'={", ""], ["", 'my password":', ""], [
    `<password>${SECRET}\\</password>`,
    "",
    `${SECRET}"`,
  ]];
  return fc.assert(property, { ...getPropertyOptions(2000), examples });
});

Deno.test("a container with mixed quotes is redacted whatever its strings start with", () => {
  const templates = [
    `config = {'api_keys': ["+@"]}`,
    `A 5" disk has {'api_keys': ["+@"]}`,
    `{'secrets': ["it's", ";@"]}`,
    `load("a.ini", {'credentials': {"delimiter": ",", "value": "@"}})`,
  ];
  const nest = (text) => JSON.stringify({ text });
  for (const template of templates.flatMap((text) => [text, nest(text), nest(nest(text))])) {
    equal(
      new Redactor().redactText(template.replace("@", SECRET)),
      template.replace(/[+;]?@/, "[REDACTED]"),
    );
  }
});

const DATA = [
  { key: "alice", sort_key: "created_at", s3_key: "reports/2027-01-07-summary.pdf" },
  { token: "_function", max_tokens: 100, nextPageToken: SECRET, signature: SECRET },
  {
    properties: { password: { type: "string", description: "The password" } },
    required: ["password", "email"],
  },
  {
    assertion: "the total equals 12",
    pwd: "/home/alice/project-2",
    session_id: crypto.randomUUID(),
  },
  { auth: { type: "oauth2", issuer: "https://login.example/v2", expires: "2027-01-07T00:00:00Z" } },
  { tokens: { input: 12, model: "example-model-4-5-20270107" } },
  { prompt: "Enter password: ", next: "x" },
  'const apiKey = process.env.OPENAI_API_KEY; login(password=password, api_key="YOUR_API_KEY")',
  'password: string; token = getToken2(); input("Password: ") + "x"',
  "postgres://user:password@localhost/db, git@github.com:a/b, https://h.example/?token=value",
  "{ apiKey: process.env.S3_KEY!, token: options?.token, credential: X509Credential }",
  { has_password: 1, jwt: "urn:ietf:params:oauth:token-type:jwt" },
  "function sign(secretKey: Uint8Array, password: Uint8Array): Uint8Array",
  "Projects.APIKeys = api_keys_1.APIKeys; exports.exchangeX509Token = exchangeX509Token;",
  'const ERR_INVALID_PASSWORD = "Invalid password", GRANT_TYPE_REFRESH_TOKEN = "refresh_token";',
  'headers["authorization"] = "Basic " + encoded; token = 1*tchar; --password=%s',
  "{ apiKey: 'sk-...', Authorization: 'Bearer your-token', Token: '#d0d0d0' }",
  { api_key_id: SECRET, password_reset_url: "https://h.example/reset", d: SECRET },
  'class AccessToken:\n    """An OAuth access token."""',
  "t.password=t.rawPassword=null;let tokens=[],last=null; case 'client_credentials':\n default:",
  "public_key = ed25519.Ed25519PublicKey.from_public_bytes(data)",
  "Basic authentication, sk-learn-tutorial-2024, task-1234567890123456789, npm_config_user_agent",
];

Deno.test("data that resembles a credential replays unchanged, as a value and as a body", async () => {
  const { replayed } = await runInAllModes(async (run) => [
    await run.call("tool", {}, () => DATA),
    await (await run.fetch(`data:,${encodeURIComponent(JSON.stringify(DATA))}`)).json(),
  ]);
  deepEqual(replayed, [DATA, DATA]);
});

const PASSWORDS = "hunter2 s3cr3t abc123 Summer2024 Tr0ub4dor&3 pa$$wd secret! my-secret-1".split(
  " ",
);
const IDENTIFIERS = [
  ..."alice 1234567 user:42 user:ab12cd order-1001 PROJ-123 created_at gpt-4o-mini sha256".split(
    " ",
  ),
  ..."reports/2027/q1.pdf report2027.pdf /etc/app2/conf 2027-01-07 bob1990@h.example".split(" "),
  "new york",
  "注文",
];

Deno.test("an ambiguous parameter loses a password-like value, and keeps an identifier", () => {
  for (const name of ["key", "user_key", "appid", "session", "sid", "code"]) {
    const formatUrl = (value) => `https://h.example/x?${name}=${value}&q=1`;
    for (const value of [...PASSWORDS, ...IDENTIFIERS]) {
      const url = formatUrl(encodeURIComponent(value));
      const expected = PASSWORDS.includes(value) ? formatUrl("[REDACTED]") : url;
      equal(new Redactor().redactUrl(url), expected);
      equal(new Redactor().redactText(`GET ${url} failed`), `GET ${expected} failed`);
    }
  }
  equal(new Redactor().redactUrl("/?code=SAVE20&key=ABC123"), "/?code=SAVE20&key=[REDACTED]");
});

Deno.test("a member loses a password-like value only if its name makes a credential likely", () => {
  const likelyNames = ["token", "secret", "STRIPE_KEY", "x-app-key", "api_key_prod"];
  for (const name of [...likelyNames, "key", "code"]) {
    for (const password of PASSWORDS) {
      const data = { [name]: password };
      const expected = likelyNames.includes(name) ? { [name]: "[REDACTED]" } : data;
      deepEqual(encodeEventData(data, new Redactor()), expected);
      equal(new Redactor().redactText(JSON.stringify(data)), JSON.stringify(expected));
    }
  }
  for (const key of IDENTIFIERS) deepEqual(encodeEventData({ key }, new Redactor()), { key });
});

Deno.test("random bytes and their base64 contain no credential", () => {
  const bytes = createHash("shake128", { outputLength: 1e6 }).update("seed").digest();
  const redactor = new Redactor();
  redactor.redactBytes(bytes);
  for (const encoding of ["base64", "base64url"]) redactor.redactText(bytes.toString(encoding));
  equal(redactor.redactionCount, 0);
});

Deno.test("no route writes a credential to disk", async () => {
  const text = `{"password":"${SECRET}"}`;
  const halves = [text.slice(0, 20), text.slice(20)];
  const toDelta = (half) => ({ delta: { partial_json: half } });
  const results = [
    { earlier: SECRET, nested: { password: SECRET } },
    { credentials: { material: SECRET } },
    { [`sk-${SECRET}`]: 1 },
    { kty: "oct", k: SECRET },
    { grant_type: "authorization_code", code: SECRET },
    ["mysql", "--password", SECRET, "shop"],
    { rawHeaders: ["Host", "h.example", "X-Api-Key", SECRET] },
    { password: { old: SECRET } },
    new Map([["api_key", SECRET]]),
    [["Authorization", `Bearer ${SECRET}`]],
    { name: "DB_PASSWORD", value: SECRET },
    { Name: "/prod/db", Type: "SecureString", Value: SECRET },
    new URL(`https://me:${SECRET}@h.example/`),
    new TextEncoder().encode(text),
    ReadableStream.from(halves),
    ReadableStream.from(halves.map(toDelta)),
    createEventStream(halves.map(toDelta)),
  ];
  const consume = (result) =>
    result instanceof Response
      ? result.text()
      : result instanceof ReadableStream && Array.fromAsync(result);
  const programs = [
    ...results.map((result) => async (run) =>
      await consume(await run.call("tool", {}, () => result))
    ),
    (run) => run.call("tool", { text }, () => 1),
    (run) =>
      run.call("tool", {}, () => Promise.reject(new Error("x", { cause: { text } }))).catch(
        () => {},
      ),
    (run) => run.append("note", { text }),
    (run) => run.fetch(URL_BASE, { method: "POST", body: text }),
  ];
  for (const [index, program] of programs.entries()) {
    using store = createTempDirectory();
    await runToEnd(store, program, { fetch: () => new Response() });
    const stored = readStore(store);
    ok(!stored.includes(SECRET.slice(-12)) && !stored.includes(btoa(text)), `program ${index}`);
    await runToEnd(store, program);
  }
});

Deno.test("a credential in a model's deltas is redacted when other events come between them", async () => {
  const fragments = ['{"pass', 'word":"', ...SECRET.match(/.{8}/g), '"}'];
  const { live, replayed, stored } = await runInAllModes(async (run) => {
    let controller;
    const body = new ReadableStream({ start: (value) => void (controller = value) });
    const headers = { "content-type": "text/event-stream" };
    const response = await run.call("llm", {}, () => new Response(body, { headers }));
    const reader = response.body.getReader();
    const order = [];
    for (const [index, fragment] of fragments.entries()) {
      const reading = reader.read().then(() => order.push("chunk"));
      await run.call("tool", { index }, () => index);
      order.push("tool");
      const delta = JSON.stringify({ delta: { partial_json: fragment } });
      controller.enqueue(new TextEncoder().encode(`data: ${delta}\n\n`));
      await reading;
    }
    controller.close();
    return [order, await reader.read()];
  });
  for (const fragment of fragments.slice(2, -1)) ok(!stored.includes(fragment));
  deepEqual(replayed, live);
});

Deno.test("a credential stays known after many others", () => {
  const redactor = new Redactor();
  for (let index = 0; index < 1000; index++) redactor.redactText(`${SECRET}${index}x`, "always");
  equal(redactor.redactText(`a ${SECRET}0x b`), "a [REDACTED] b");
});

Deno.test("a redacted value matches any dummy, and nothing else in its text does", async () => {
  using store = createTempDirectory();
  const program = (query) => (run) => run.fetch(`${URL_BASE}/?key=${query}`);
  await runToEnd(store, program(`${SECRET}&q=1`), { fetch: () => new Response() });
  await runToEnd(store, program("unused&q=1"));
  for (const query of ["unused&q=2", "unused&admin=1&q=1"]) {
    await rejects(runToEnd(store, program(query)), DivergenceError);
  }
});

Deno.test("verbatim, keep and redact: false record a value as it is", async () => {
  const result = { password: SECRET };
  for (
    const [runOptions, callOptions] of [[{}, { verbatim: true }], [{
      redact: { keep: ["password"] },
    }], [{ redact: false }]]
  ) {
    const { replayed } = await runInAllModes(
      (run) => run.call("tool", result, () => result, callOptions),
      runOptions,
    );
    deepEqual(replayed, result);
  }
});

Deno.test("trace record redacts unless told not to, and its fingerprint follows", async () => {
  using store = createTempDirectory();
  const request = { password: SECRET, tenant: "acme" };
  const digest = await crypto.subtle.digest(
    "SHA-256",
    new TextEncoder().encode(JSON.stringify(request)),
  );
  const fingerprint = `sha256:${new Uint8Array(digest).toHex()}`;
  const stdin = [
    { event: "tool.request", data: { request, fingerprint } },
    { event: "tool.response", data: { response: 1 } },
    { event: "run.end", data: { access_token: SECRET } },
  ].map((line) => `${JSON.stringify(line)}\n`).join("");
  const record = async (id, ...flags) => {
    await sealcheck(["trace", "record", store.path, "--run", id, ...flags], { ...WRITE, stdin });
    return Deno.readTextFileSync(store.join("runs", id, "trace.jsonl"));
  };
  const [redacted, verbatim] = await Promise.all([
    record("a", "--redact", "tenant"),
    record("b", "--verbatim"),
  ]);
  doesNotMatch(redacted, new RegExp(`${SECRET}|acme|${fingerprint}`));
  match(verbatim, new RegExp(`${fingerprint}.*${SECRET}`));
  equal(await (await Replay.open(store.join("runs/a/trace.jsonl"))).call("tool", request), 1);
});
