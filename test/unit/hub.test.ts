import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { openCheckpoint } from "../../src/model/checkpoint";
import { Decoder } from "../../src/model/decoder";
import { allRows } from "../../src/tensor/tensor";
import { fresh, recorder, tiny } from "../support/files";
import { referenceOf, statesOf, worstError } from "../support/reference";

const COMMIT = "c".repeat(40);
const SHARD = "model-00002-of-00002.safetensors";
const contentOf = (name) => readFileSync(join(tiny("llama-sharded"), name));
const etagOf = (name) =>
  (name.endsWith(".safetensors") ? createHash("sha256") : createHash("sha1").update(`blob ${contentOf(name).length}\0`))
    .update(contentOf(name))
    .digest("hex");

let hub, storage, requests, fault, root;

async function listen(name, handle) {
  const server = createServer((request, response) => {
    requests.push({ server: name, method: request.method, url: request.url, ...request.headers });
    handle(request, response, request.url.split("/").at(-1));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return Object.assign(server, { url: `http://127.0.0.1:${server.address().port}` });
}

// As the real hub: small files come from it, and weights through a redirect to storage elsewhere.
beforeEach(async () => {
  [requests, fault] = [[], null];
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
    response.setHeader("x-repo-commit", COMMIT);
    if (!name.endsWith(".safetensors"))
      return response.writeHead(200, { etag, "content-length": size }).end(contentOf(name));
    response.writeHead(302, { location: `${storage.url}/${name}`, "x-linked-etag": etag, "x-linked-size": size }).end();
  });
  const home = fresh("home");
  root = join(home, "hub", "models--org--tiny");
  for (const name of ["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HUB_OFFLINE"]) vi.stubEnv(name, undefined);
  vi.stubEnv("HF_HOME", home).stubEnv("HF_ENDPOINT", `${hub.url}/`).stubEnv("HF_TOKEN", "secret");
});

const stop = (server) => server.close().closeAllConnections();
afterEach(() => {
  [hub, storage].forEach(stop);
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
