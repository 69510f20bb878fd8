import { existsSync, readFileSync } from "node:fs";
import { describe, expect, it, vi } from "vitest";
import { sample } from "../../src/jobs/sample";
import { SAMPLING_DEFAULTS } from "../../src/jobs/sample-request";
import { fileOf, fresh, linesOf, recorder } from "../support/files";
import { json, listing, sendEvents, serve, stream } from "../support/server";

// Replies have the shapes of vLLM 0.35's. Here a token is a character, 1 opens a prompt, and 2 ends an answer.
const idsOf = (text) => [...text].map((character) => character.codePointAt(0));
const vllm = (routes) => ({
  "/v1/models": listing({ id: "policy", owned_by: "vllm", max_model_len: 40 }),
  "/tokenize": ({ prompt, messages, add_special_tokens: special }, reply) =>
    json(reply, { tokens: idsOf(messages ? `\x01<${messages[0].content}>` : `${special ? "\x01" : ""}${prompt}`) }),
  "/detokenize": ({ tokens }, reply) => json(reply, { prompt: String.fromCodePoint(...tokens) }),
  "/v1/completions": (_, reply) => stream(reply, answerOf("It is 4")),
  ...routes,
});
const answerOf = (text) => [
  ...[...text].map((piece) => ({ choices: [{ index: 0, text: piece, finish_reason: null, token_ids: idsOf(piece) }] })),
  { choices: [{ index: 0, text: "", finish_reason: "stop", stop_reason: null, token_ids: [2] }] },
  { choices: [], usage: { completion_tokens: text.length + 1 } },
];
const generic = (route) => ({ "/v1/models": listing({ id: "policy" }), "/v1/chat/completions": route });
const delta = (said, reason = null) => ({ choices: [{ delta: said, finish_reason: reason }] });

const QUESTION = { question: "2+2", answer: 4 };
const requestFor = (server, prompts, more) => ({
  ...{ ...SAMPLING_DEFAULTS, groupSize: 1, policy: "policy", server: server.url },
  ...{ prompts: fileOf(prompts), out: fresh(), ...more },
});
async function sampled(server, prompts = [QUESTION], more = {}, reporter = recorder()) {
  const request = requestFor(server, prompts, more);
  await sample(request, reporter);
  return linesOf(request.out);
}

describe("sampling on vLLM", () => {
  it("sends ids with every setting spelt out, and records what the model saw and wrote", async () => {
    const server = await serve(vllm());
    const [trace] = await sampled(server, [QUESTION], { temperature: 0.7, stop: ["#"] });
    expect(trace).toMatchObject({
      ...{ prompt: "\x01<2+2>", prompt_ids: idsOf("\x01<2+2>"), response: "It is 4", response_ids: idsOf("It is 4") },
      ...{ finish_reason: "stop", reward: 1, merci: { prompt: "exact", sampling: { server: { software: "vllm" } } } },
    });
    expect(server.bodiesAt("/v1/completions")).toMatchObject([
      {
        ...{ prompt: trace.prompt_ids, temperature: 0.7, top_p: 1, max_tokens: 34, stop_token_ids: idsOf("#") },
        ...{ top_k: -1, min_p: 0, repetition_penalty: 1, skip_special_tokens: false },
      },
    ]);
  });

  it("holds SGLang to what its cache takes, and says that answers may be cut off", async () => {
    const server = await serve(
      vllm({
        "/v1/models": listing({ id: "policy", owned_by: "sglang", max_model_len: 32_768 }),
        "/server_info": (_, reply) => json(reply, { max_req_input_len: 19 }),
      }),
    );
    const reporter = recorder();
    await sampled(server, [QUESTION], {}, reporter);
    expect(server.bodiesAt("/v1/completions")).toMatchObject([{ max_tokens: 14 }]);
    expect(reporter.warnings.join()).toContain("takes 20 tokens for a prompt and its answer together");
  });

  it("keeps the text so far when llama.cpp finds that it does not match its format", async () => {
    const error = {
      code: 500,
      message: "The model produced output that does not match the expected peg-native format",
    };
    const server = await serve({
      ...generic((_, reply) => stream(reply, [delta({ content: "It is" }), { error }])),
      "/v1/models": listing({ id: "policy", owned_by: "llamacpp" }),
    });
    expect(await sampled(server)).toMatchObject([{ response: "It is", finish_reason: "invalid_utf8" }]);
  });

  it("gives a written prompt its opening token once", async () => {
    const traces = await sampled(await serve(vllm()), [{ prompt: "a" }, { prompt: "\x01a" }]);
    expect(traces.map((trace) => trace.prompt_ids)).toEqual([idsOf("\x01a"), idsOf("\x01a")]);
  });

  it("keeps no ids when the server showed only some", async () => {
    const server = await serve(vllm({ "/v1/completions": (_, reply) => stream(reply, answerOf("abc").slice(1)) }));
    expect((await sampled(server))[0]).not.toHaveProperty("response_ids");
  });

  it("has several requests under way, each with a seed of its own, and keeps the answers in order", async () => {
    const waiting = [];
    const inThrees = ({ seed }, reply) => {
      if (waiting.push(() => stream(reply, answerOf(String(seed)))) === 3)
        waiting
          .splice(0)
          .reverse()
          .forEach((answer) => answer());
    };
    const responses = async (routes, more) =>
      (await sampled(await serve(vllm(routes)), [QUESTION, QUESTION], { groupSize: 3, ...more })).map(
        (trace) => trace.response,
      );
    const together = await responses({ "/v1/completions": inThrees }, { concurrency: 3 });
    const atOnce = { "/v1/completions": ({ seed }, reply) => stream(reply, answerOf(String(seed))) };
    expect(await responses(atOnce, { concurrency: 1 })).toEqual(together);
    expect(new Set([...together, ...(await responses(atOnce, { seed: 1 }))]).size).toBe(12);
  });

  it.each([
    ["ends early", (reply) => stream(reply, answerOf("lost").slice(0, 2))],
    ["reports an error", (reply) => stream(reply, [answerOf("lost")[0], { error: { message: "engine died" } }])],
    ["is aborted", (reply) => stream(reply, [{ choices: [{ text: "lo", finish_reason: "abort" }] }])],
  ])("begins an answer again whose stream %s", async (_, fail) => {
    const replies = [fail, (reply) => stream(reply, answerOf("whole"))];
    const server = await serve(vllm({ "/v1/completions": (_, reply) => replies.shift()(reply) }));
    expect(await sampled(server)).toMatchObject([{ response: "whole", response_ids: idsOf("whole") }]);
  });

  it("asks only for the missing answers after a failure, and writes the key nowhere", async () => {
    let left = 3;
    const route = (_, reply) => (left-- === 0 ? json(reply, { message: "no" }, 400) : stream(reply, answerOf("4")));
    const server = await serve(vllm({ "/v1/completions": route }));
    const request = requestFor(server, [QUESTION, QUESTION], { groupSize: 2, concurrency: 1, serverKey: "made-up" });
    await expect(sample(request, recorder())).rejects.toThrow(/line 2 cannot be sampled: .*HTTP 400: no/);
    expect(existsSync(request.out)).toBe(false);
    expect(readFileSync(`${request.out}.partial`, "utf8")).not.toContain("made-up");
    expect(await sample(request, recorder())).toEqual({ traces: 4, tokens: 4, right: 4 });
    expect(server.bodiesAt("/v1/completions")).toHaveLength(5);
    expect(readFileSync(request.out, "utf8")).not.toContain("made-up");
  });

  it("previews an answer while it is being written", async () => {
    const previews = [];
    const route = async (_, reply) => {
      sendEvents(reply, answerOf("It is 4").slice(0, 2));
      await vi.waitUntil(() => previews.at(-1)?.answers[0].text === "It", { timeout: 60_000 });
      stream(reply, answerOf("It is 4").slice(2));
    };
    const reporter = { ...recorder(), preview: (data) => previews.push(data) };
    await sampled(await serve(vllm({ "/v1/completions": route })), [QUESTION], {}, reporter);
    expect(previews).toContainEqual({
      prompt: 1,
      prompts: 1,
      question: "2+2",
      answers: [{ text: "It", finished: false }],
    });
    expect(previews.at(-1).answers).toEqual([{ text: "It is 4", finished: true }]);
  });

  it.each([
    [[QUESTION, { prompt: "x".repeat(39) }], {}, "line 2 cannot be sampled: it has 40 tokens"],
    [[{ prompt: "" }], {}, "line 1 cannot be sampled: it is empty"],
    [[QUESTION], { stop: ["ab"] }, "is 2 tokens, and a stop token must be one"],
    [[QUESTION], { server: undefined, servedModel: "policy" }, "Pass --server too"],
  ])("refuses %j %j before it samples", async (prompts, more, message) => {
    const server = await serve(vllm());
    await expect(sampled(server, prompts, more)).rejects.toThrow(message);
    expect(server.bodiesAt("/v1/completions")).toEqual([]);
  });
});

describe("sampling on a server that hides its tokenizer", () => {
  it("sends only OpenAI's fields, and does not claim to know the prompt", async () => {
    const whole = { choices: [{ message: { content: "4" }, finish_reason: "content_filter" }] };
    const [server, reporter] = [await serve(generic((_, reply) => json(reply, whole))), recorder()];
    const [trace] = await sampled(server, [QUESTION], {}, reporter);
    expect(Object.keys(server.bodiesAt("/v1/chat/completions")[0]).sort().join()).toBe(
      "max_tokens,messages,model,seed,stream,stream_options,temperature,top_p",
    );
    expect(trace).toMatchObject({ response: "4", finish_reason: "content_filter", merci: { prompt: "rebuilt" } });
    expect(trace).not.toHaveProperty("prompt");
    expect(reporter.warnings.join()).toMatch(/may apply a top-k.*ended 1 answer early/);
  });

  it.each([
    [[delta({ reasoning: "Hm" }), delta({ content: "4" }, "stop")], "<think>Hm</think>4"],
    [[delta({ reasoning_content: "Hm" }, "length")], "<think>Hm"],
  ])("joins reasoning to the answer", async (events, response) =>
    expect(await sampled(await serve(generic((_, reply) => stream(reply, events))))).toMatchObject([
      { response, reasoning_content: "Hm" },
    ]),
  );

  it("takes the ids that vLLM shows through a gateway", async () => {
    const events = [
      { ...delta({ role: "assistant", content: "" }), prompt_token_ids: [1, 9] },
      { choices: [{ delta: { content: "4" }, finish_reason: "length", token_ids: [52] }] },
      { choices: [], usage: { completion_tokens: 1 } },
    ];
    const server = await serve(
      vllm({ "/tokenize": undefined, "/v1/chat/completions": (_, reply) => stream(reply, events) }),
    );
    expect(await sampled(server)).toMatchObject([
      { prompt_ids: [1, 9], response_ids: [52], merci: { prompt: "exact" } },
    ]);
  });
});
