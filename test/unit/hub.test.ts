import { createHash } from "node:crypto";
import { once } from "node:events";
import { cpSync, existsSync, readdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { createServer, get } from "node:http";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { EDITOR_NO_PROXY, EDITOR_PROXY } from "../../src/common/proxy";
import { openCheckpoint } from "../../src/model/checkpoint";
import { Decoder } from "../../src/model/decoder";
import { allRows } from "../../src/model/tensor/tensor";
import { editJson, fresh, recorder, tiny } from "../support/files";
import { referenceOf, statesOf, worstError } from "../support/reference";

const COMMIT = "c".repeat(40);
const OTHER_COMMIT = "d".repeat(40);
const SHARD = "model-00002-of-00002.safetensors";
const contentOf = (name) => readFileSync(join(tiny("llama-sharded"), name));
const etagOf = (name) =>
  (name.endsWith(".safetensors") ? createHash("sha256") : createHash("sha1").update(`blob ${contentOf(name).length}\0`))
    .update(contentOf(name))
    .digest("hex");

let hub, storage, proxy, requests, fault, root, branches, refusals;

async function listen(name, handle) {
  const server = createServer((request, response) => {
    requests.push({ server: name, method: request.method, url: request.url, ...request.headers });
    const refusal = refusals[0]?.server === name && refusals.shift();
    if (refusal) return response.writeHead(429, refusal.headers).end("Slow down");
    handle(request, response, request.url.split("/").at(-1));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return Object.assign(server, { url: `http://127.0.0.1:${server.address().port}` });
}

// As the real hub: small files come from it, and weights through a redirect to storage elsewhere.
beforeEach(async () => {
  [requests, fault, refusals, branches] = [[], null, [], { main: COMMIT, "refs%2Fpr%2F7": OTHER_COMMIT }];
  storage = await listen("storage", ({ headers }, response, name) => {
    const from = Number(/bytes=(\d+)/.exec(headers.range ?? "")?.[1] ?? 0);
    const body = contentOf(name).subarray(from);
    response.writeHead(from ? 206 : 200, { "content-length": body.length });
    if (name === SHARD && fault === "stall") response.write(body.subarray(0, 1000));
    else if (name === SHARD && fault === "cut")
      response.write(body.subarray(0, 1000), () => setTimeout(() => response.destroy(), 200));
    else response.end(name === SHARD && fault === "corrupt" ? body.reverse() : body);
  });
  hub = await listen("hub", ({ url }, response, name) => {
    if (fault === "redirect") return response.writeHead(302, { location: "http://[" }).end();
    if (url.startsWith("/org/gated/")) return response.writeHead(401).end();
    if (!url.startsWith("/org/tiny/") || !existsSync(join(tiny("llama-sharded"), name)))
      return response.writeHead(404).end();
    const [etag, size] = [`"${etagOf(name)}"`, contentOf(name).length];
    const revision = url.split("/")[4];
    const commit = [COMMIT, OTHER_COMMIT].includes(revision) ? revision : branches[revision];
    if (!commit) return response.writeHead(404).end();
    response.setHeader("x-repo-commit", fault === "one revision" ? COMMIT : commit);
    if (!name.endsWith(".safetensors"))
      return response.writeHead(200, { etag, "content-length": size }).end(contentOf(name));
    response.writeHead(302, { location: `${storage.url}/${name}`, "x-linked-etag": etag, "x-linked-size": size }).end();
  });
  proxy = await listen("proxy", (request, response) => {
    const { url, method, headers } = request;
    if (![hub.url, storage.url].includes(new URL(url).origin)) return response.writeHead(502).end();
    get(url, { method, headers }, (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers)));
  });
  proxy.on("connect", ({ url, headers }, socket) => {
    requests.push({ server: "proxy", method: "CONNECT", url, ...headers });
    socket.end("HTTP/1.1 407 Proxy Authentication Required\r\n\r\n");
  });
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) vi.stubEnv(name, undefined);
  const home = fresh("home");
  root = join(home, "hub", "models--org--tiny");
  for (const name of ["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_IMPLICIT_TOKEN"])
    vi.stubEnv(name, undefined);
  vi.stubEnv("HF_HOME", home).stubEnv("HF_ENDPOINT", `${hub.url}/`).stubEnv("HF_TOKEN", "secret");
});

const stop = (server) => server.close().closeAllConnections();
afterEach(() => {
  [hub, storage, proxy].forEach(stop);
  vi.unstubAllEnvs();
});

const open = (name = "org/tiny", reporter = recorder()) => openCheckpoint(name, reporter);

it("downloads into Python's cache layout, with progress, and runs the model through its links", async () => {
  const reporter = recorder();
  const decoder = await Decoder.load(await open("org/tiny", reporter));
  expect(readFileSync(join(root, "refs", "main"), "utf8")).toBe(COMMIT);
  expect(realpathSync(join(root, "snapshots", COMMIT, SHARD))).toBe(realpathSync(join(root, "blobs", etagOf(SHARD))));
  expect(reporter.stages.map(({ stage }) => stage)).toContain(`Downloading ${SHARD} of org/tiny`);
  const reference = referenceOf("llama-sharded");
  const states = await statesOf(decoder, reference.prompt_ids, reference.response_ids);
  expect(worstError(states, allRows(reference.hidden))).toBeLessThan(1e-4);
});

it("sends the token to the hub, and not to storage", async () => {
  await open();
  expect([...new Set(requests.map(({ server, authorization }) => `${server} ${authorization}`))]).toEqual([
    "hub Bearer secret",
    "storage undefined",
  ]);
});

it("downloads nothing twice, asks nothing when offline, and falls back on the cache when the hub is down", async () => {
  const { identity } = await open();
  requests = [];
  await open();
  expect(requests.filter(({ method }) => method === "GET")).toEqual([]);
  requests = [];
  vi.stubEnv("HF_HUB_OFFLINE", "1");
  expect((await open()).identity).toEqual(identity);
  await expect(open("org/other")).rejects.toThrow("HF_HUB_OFFLINE is set");
  expect(requests).toEqual([]);
  vi.stubEnv("HF_HUB_OFFLINE", "0");
  stop(hub);
  const reporter = recorder();
  await open("org/tiny", reporter);
  expect(reporter.warnings).toEqual([expect.stringContaining("Using the cached copy")]);
});

it("leaves no half file that looks whole, and resumes a broken download", async () => {
  fault = "cut";
  await expect(open()).rejects.toThrow("broke off");
  expect(readdirSync(join(root, "snapshots", COMMIT))).not.toContain(SHARD);
  expect(readdirSync(join(root, "blobs"))).not.toContain(etagOf(SHARD));
  fault = null;
  await open();
  expect(requests.findLast(({ url }) => url.endsWith(SHARD)).range).toBe("bytes=1000-");
  expect(readFileSync(join(root, "snapshots", COMMIT, SHARD))).toEqual(contentOf(SHARD));
});

it("discards a download with the wrong checksum", async () => {
  fault = "corrupt";
  await expect(open()).rejects.toThrow("checksum");
  expect(readdirSync(join(root, "blobs")).filter((name) => name.startsWith(etagOf(SHARD)))).toEqual([]);
});

it.each([
  ["org/gated", "set HF_TOKEN"],
  ["org/missing", "the hub has no such model"],
  ["org/tiny@gone", "the hub has no such model or revision"],
  ["org/tiny@../main", "neither a folder nor a hub name"],
  ["./runs/step_10", "neither a folder nor a hub name"],
])("says why %s cannot be had", async (name, message) => {
  await expect(open(name)).rejects.toThrow(message);
});

it.each([
  ["stall", "nothing came for 1 s"],
  ["redirect", "redirects to something that is no address"],
])("names the cause of a %s that leads nowhere", async (kind, message) => {
  fault = kind;
  vi.stubEnv("HF_HUB_DOWNLOAD_TIMEOUT", "1");
  await expect(open()).rejects.toThrow(message);
});

describe("HF_HUB_DISABLE_IMPLICIT_TOKEN", () => {
  it.each([
    ["1", "secret", undefined],
    ["Yes", undefined, undefined],
    ["0", "secret", "Bearer secret"],
    ["", undefined, "Bearer saved"],
  ])("set to %j, with HF_TOKEN %j and a saved login, sends %j", async (value, token, sent) => {
    const saved = fresh("token");
    writeFileSync(saved, "saved");
    vi.stubEnv("HF_TOKEN_PATH", saved).stubEnv("HF_TOKEN", token).stubEnv("HF_HUB_DISABLE_IMPLICIT_TOKEN", value);
    await open();
    const toHub = requests.filter(({ server }) => server === "hub");
    expect(new Set(toHub.map(({ authorization }) => authorization))).toEqual(new Set([sent]));
  });

  it("is named when the hub then refuses a model", async () => {
    vi.stubEnv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1");
    await expect(open("org/gated")).rejects.toThrow("unset HF_HUB_DISABLE_IMPLICIT_TOKEN");
  });
});

describe("a revision", () => {
  it("is recorded as its commit, which opens the same files after the branch has moved, and offline", async () => {
    const { identity, folder } = await open("org/tiny@refs/pr/7");
    expect([identity.name, folder]).toEqual([`org/tiny@${OTHER_COMMIT}`, join(root, "snapshots", OTHER_COMMIT)]);
    expect(readFileSync(join(root, "refs", "refs", "pr", "7"), "utf8")).toBe(OTHER_COMMIT);
    branches["refs%2Fpr%2F7"] = COMMIT;
    expect((await open(identity.name)).folder).toBe(folder);
    vi.stubEnv("HF_HUB_OFFLINE", "1");
    for (const name of [identity.name, "org/tiny@refs/pr/7"]) expect((await open(name)).identity).toEqual(identity);
    await expect(open("org/tiny")).rejects.toThrow("is not in the hub cache");
  });

  it("is not added to a name that has none", async () => {
    expect((await open()).identity.name).toBe("org/tiny");
  });

  it("is not taken from a mirror that answers with another", async () => {
    fault = "one revision";
    await expect(open(`org/tiny@${OTHER_COMMIT}`)).rejects.toThrow(`answers with another commit, ${COMMIT}`);
  });

  it("of an adapter's base is the one in its config", async () => {
    const adapter = fresh("adapter");
    cpSync(tiny("qwen2-plain-lora"), adapter, { recursive: true });
    const base = { base_model_name_or_path: "org/tiny", revision: "refs/pr/7" };
    editJson(join(adapter, "adapter_config.json"), (config) => ({ ...config, ...base }));
    await open(adapter);
    expect(readdirSync(join(root, "snapshots"))).toEqual([OTHER_COMMIT]);
  });
});

describe("HTTP 429", () => {
  const refusal = (server, headers = { "retry-after": "0" }) => ({ server, headers });

  it("is waited out, for as long as the hub or its storage asks in either header", async () => {
    const past = { "retry-after": new Date(0).toUTCString() };
    refusals = [refusal("hub"), refusal("hub", { ratelimit: '"resolvers";r=0;t=1' }), refusal("storage", past)];
    const reporter = recorder();
    await open("org/tiny", reporter);
    const waits = reporter.stages.flatMap(({ stage }) => /Trying again in (\d+) s/.exec(stage)?.[1] ?? []);
    expect(waits).toEqual(["0", "1", "0"]);
    expect(readFileSync(join(root, "snapshots", COMMIT, SHARD))).toEqual(contentOf(SHARD));
  });

  it.each([
    ["goes on", Array.from({ length: 6 }, () => refusal("hub"))],
    ["asks for an hour", [refusal("storage", { "retry-after": "3600" })]],
  ])("is an error when it %s", async (_, replies) => {
    refusals = [...replies];
    await expect(open()).rejects.toThrow("HTTP 429 (too many requests");
  });

  it("is not waited out when the model is in the cache", async () => {
    await open();
    refusals = [refusal("hub", { "retry-after": "200" })];
    const reporter = recorder();
    await open("org/tiny", reporter);
    expect(reporter.warnings).toEqual([expect.stringMatching(/Using the cached copy.*429/)]);
  });
});

describe("a proxy", () => {
  const seenBy = (name) => requests.filter(({ server }) => server === name);
  const host = () => new URL(proxy.url).host;

  it.each(["http_proxy", "HTTP_PROXY", "ALL_PROXY", EDITOR_PROXY])("in %s carries every request", async (name) => {
    vi.stubEnv(name, name === "http_proxy" ? host() : proxy.url);
    await open();
    expect(seenBy("storage").map(({ authorization }) => authorization)).toEqual([undefined, undefined]);
    expect(seenBy("proxy")).toHaveLength(seenBy("hub").length + 2);
  });

  it.each(["no_proxy", EDITOR_NO_PROXY])("is passed by for the hosts in %s", async (name) => {
    vi.stubEnv("HTTP_PROXY", proxy.url).stubEnv(name, `example.org,${new URL(hub.url).host}`);
    await open();
    expect(seenBy("proxy").map(({ url }) => new URL(url).origin)).toEqual([storage.url, storage.url]);
  });

  it("is asked for a tunnel to an https hub, and is named without its password when it refuses", async () => {
    vi.stubEnv("HF_ENDPOINT", hub.url.replace("http:", "https:"));
    vi.stubEnv("HTTPS_PROXY", storage.url).stubEnv(EDITOR_PROXY, `http://me:p%40ss@${host()}`);
    const { message } = await open().catch((error) => error);
    expect(message).toMatch(new RegExp(`407.*the setting http.proxy names the proxy ${host()}\\)`));
    const [{ method, url, authorization, "proxy-authorization": login }] = requests;
    expect([method, url, authorization]).toEqual(["CONNECT", new URL(hub.url).host, undefined]);
    expect(login).toBe(`Basic ${btoa("me:p@ss")}`);
  });

  it("is refused by its variable's name when it is no address", async () => {
    vi.stubEnv("https_proxy", "ftp://[");
    await expect(open()).rejects.toThrow("The proxy in https_proxy is not an http, https or socks5 address");
  });
});
