import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, describe, expect, it, vi } from "vitest";
import { z } from "zod";
import { Client } from "../../src/model/servers/client";
import { complete } from "../../src/model/servers/completion";
import { concurrently } from "../../src/model/servers/concurrently";
import { serverAddress } from "../../src/model/servers/options";
import { findServedModel } from "../../src/model/servers/served-model";
import { recorder } from "../support/files";
import { json, listing, sendEvents, serve } from "../support/server";

vi.mock("node:timers/promises", () => ({ setTimeout: vi.fn(async () => {}) }));
afterEach(() => {
  vi.unstubAllEnvs();
  sleep.mockClear();
});

const KEY = "made/up+key";
const ask = (server, options = {}, reporter = recorder()) =>
  new Client({ server: server.url, ...options }, reporter).json("/x", {}, z.object({ ok: z.boolean() }));
const fine = (_, reply) => json(reply, { ok: true });

describe("a server's address", () => {
  it.each(["", "/", "/v1", "/v1/", "/v1/chat/completions", "/pooling"])("may end in %j", (end) =>
    expect(serverAddress(`http://localhost:8000/team${end}`)).toBe("http://localhost:8000/team"),
  );

  it.each(["localhost:8000/secret", "http://me:secret@localhost", "http://localhost/?key=secret"])(
    "is refused as %s, without being repeated",
    (address) => expect(() => serverAddress(address)).toThrow(/^The server's address (?!.*secret)/),
  );
});

describe("the key", () => {
  it("comes from the request or our own variable, never from OpenAI's", async () => {
    const server = await serve({ "/x": fine });
    vi.stubEnv("OPENAI_API_KEY", "another-service");
    vi.stubEnv("MERCI_LENS_API_KEY", "");
    await ask(server);
    vi.stubEnv("MERCI_LENS_API_KEY", "from-environment\n");
    await ask(server);
    await ask(server, { serverKey: KEY });
    expect(server.requests.map(({ key }) => key)).toEqual([undefined, "Bearer from-environment", `Bearer ${KEY}`]);
  });

  it.each([200, 400, 401, 403, 500])("is in no message when a reply of status %d repeats it", async (status) => {
    const message = `Bad key ${KEY} (${encodeURIComponent(KEY)})`;
    const server = await serve({ "/x": (_, reply) => json(reply, { error: { message } }, status) });
    const reporter = recorder();
    const error = await ask(server, { serverKey: KEY }, reporter).catch((error) => error);
    expect(error.message).toContain(server.url);
    expect([error.message, ...reporter.warnings].join()).not.toContain("made");
    expect(error.kind).toBe(status === 401 ? "server-key" : undefined);
  });

  it("does not follow a redirect", async () => {
    const other = await serve({ "/x": fine });
    const server = await serve({ "/x": (_, reply) => json(reply, {}, 307, { location: `${other.url}/x` }) });
    await expect(ask(server, { serverKey: KEY })).rejects.toThrow(`redirects to ${other.url}/x`);
    expect(other.requests).toEqual([]);
  });

  it("is refused when it could not be a header", () =>
    expect(() => ask({ url: "http://localhost" }, { serverKey: "two\nlines" })).toThrow("a character that no key has"));

  it.each([
    ["http://gpu.invalid:8000", 1],
    ["https://gpu.invalid", 0],
    ["http://localhost:8000", 0],
  ])("on its way to %s gets %d warning", (server, count) => {
    const reporter = recorder();
    new Client({ server, serverKey: KEY }, reporter);
    expect(reporter.warnings).toHaveLength(count);
  });
});

describe("a failing request", () => {
  it("is tried again, after as long as the server asks, within reason", async () => {
    const replies = [
      (_, reply) => json(reply, {}, 429, { "retry-after": "3" }),
      (_, reply) => reply.destroy(),
      (_, reply) => json(reply, {}, 503, { "retry-after": "9999" }),
      fine,
    ];
    const reporter = recorder();
    expect(await ask(await serve({ "/x": (...args) => replies.shift()(...args) }), {}, reporter)).toEqual({ ok: true });
    expect(sleep.mock.calls.map(([pause]) => pause)).toEqual([3000, 2000, 60_000]);
    expect(reporter.warnings).toHaveLength(1);
  });

  it.each([
    [500, 4, "failed (HTTP 500: out of memory), at the last of 4 tries"],
    [400, 1, "refuses the request (HTTP 400: out of memory)"],
  ])("with status %d is made %d times", async (status, tries, message) => {
    const server = await serve({ "/x": (_, reply) => json(reply, { error: { message: "out of memory" } }, status) });
    await expect(ask(server)).rejects.toThrow(message);
    expect(server.requests).toHaveLength(tries);
  });

  it.each([
    ["before its reply", () => {}],
    ["within its reply", (_, reply) => reply.write("{")],
  ])("is given up when the server falls silent %s", async (_, route) =>
    expect(ask(await serve({ "/x": route }), { timeout: 0.05 })).rejects.toThrow("no answer within the --timeout"),
  );

  it("is not tried again where nothing listens", async () => {
    const server = await serve({});
    server.close();
    await expect(ask(server)).rejects.toThrow("cannot be reached (ECONNREFUSED)");
    expect(sleep).not.toHaveBeenCalled();
  });
});

describe("the served model", () => {
  const cards = [
    { id: "base", root: "/models/base", max_model_len: 99 },
    { id: "tuned", root: "/models/adapter", parent: "base" },
  ];
  const find = async (name, served = cards) =>
    findServedModel(new Client({ server: (await serve({ "/v1/models": listing(...served) })).url }, recorder()), name);

  it("is found by its name or by its folder, and an adapter has its base's context", async () => {
    expect(await find("/models/base/")).toEqual(await find("base"));
    expect(await find("tuned")).toMatchObject({ id: "tuned", context: 99 });
  });

  it("has another fingerprint when the same name is loaded from elsewhere", async () =>
    expect((await find("base", [{ id: "base", root: "/other" }])).fingerprint).not.toBe(
      (await find("base")).fingerprint,
    ));

  it("is not guessed", () => expect(find("other", [cards[0]])).rejects.toThrow("serves base, and not other"));
});

it("does work side by side, up to a limit", async () => {
  const [results, underWay] = [[], { now: 0, most: 0 }];
  const work = async (item) => {
    underWay.most = Math.max(underWay.most, ++underWay.now);
    await new Promise((resolve) => setTimeout(resolve, item % 3));
    underWay.now--;
    return item;
  };
  for await (const result of concurrently([1, 2, 3, 4, 5, 6, 7], 3, work)) results.push(result);
  expect([results.sort(), underWay.most]).toEqual([[1, 2, 3, 4, 5, 6, 7], 3]);
});

it("gives up on a server that streams past max_tokens", async () => {
  const endless = (_, reply) => {
    const timer = setInterval(() => sendEvents(reply, [{ choices: [{ text: "a" }] }]), 1);
    reply.on("close", () => clearInterval(timer));
  };
  const client = new Client({ server: (await serve({ "/v1/completions": endless })).url }, recorder());
  await expect(complete(client, { prompt: "p", max_tokens: 4 }, undefined, () => {})).rejects.toThrow(
    "past the limit of 4 tokens",
  );
});
