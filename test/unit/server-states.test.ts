import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { openBackbone } from "../../src/jobs/backbone";
import { fit } from "../../src/jobs/fit";
import { score } from "../../src/jobs/score";
import { allRows } from "../../src/model/tensor/tensor";
import { encodeSafetensors, openSafetensors, readTensor } from "../../src/model/tensor/safetensors";
import { fileOf, fixture, fresh, linesOf, recorder, tiny, variantOf } from "../support/files";
import { json, listing, runCli, serve } from "../support/server";

const MODEL = tiny("qwen2");
const WIDTH = 32;
let local, reader;
beforeAll(async () => {
  local = await openBackbone(MODEL, { device: "cpu" }, recorder());
  reader = await local.load();
});
afterAll(() => reader.release());

/** Answers as vLLM 0.35 does, with the tiny model's states. `change` may spoil the reply. */
const vllm = (change = () => ({}), routes = {}) =>
  serve({
    "/v1/models": listing({ id: "tiny", root: MODEL, owned_by: "vllm", max_model_len: 700 }),
    "/tokenize": async ({ prompt }, reply) =>
      json(reply, { tokens: (await local.tokenizer.encodeResponse(prompt)).ids }),
    "/pooling": async ({ input }, reply) => {
      let states = [];
      for await (const { chunks } of reader.read([{ promptIds: [], ids: input }], () => {})) {
        states = chunks.flatMap(({ data }) => [...data]);
      }
      const right = { model: "tiny", shape: [input.length, WIDTH], values: Float32Array.from(states) };
      const { model, shape, values } = { ...right, ...change(right) };
      const item = { index: 0, embed_dtype: "float32", endianness: "little", start: 0, end: values.byteLength, shape };
      reply.writeHead(200, { metadata: JSON.stringify({ model, data: [item] }) }).end(Buffer.from(values.buffer));
    },
    ...routes,
  });

const load = async (server) => (await openBackbone(MODEL, { server: server.url }, recorder())).load();

const TRACES = [
  { prompt: "How many jars?", response: "Crate 1 holds 12 jars." },
  { prompt: "How many jars?", response: "qz".repeat(300) },
  { response: "No prompt." },
  { prompt: "Nothing?", response: "" },
];

describe("states from vLLM", () => {
  it("score as local ones do, with no weights here, and a trace past the server's context stays unscored", async () => {
    const model = variantOf("qwen2");
    rmSync(join(model, "model.safetensors"));
    const inputs = [fileOf([...TRACES, { response: "qz".repeat(400) }])];
    const [server, here, there] = [await vllm(), fresh(), fresh()];
    const request = { inputs, head: fixture("heads/linear.safetensors") };
    await score({ ...request, model: MODEL, out: here }, recorder());
    await score({ ...request, model, server: server.url, servedModel: "tiny", concurrency: 1, out: there }, recorder());

    const [ours, theirs] = [linesOf(here), linesOf(there)];
    TRACES.forEach((_, line) =>
      expect(theirs[line].inverse_counts).toEqual(ours[line].inverse_counts.map((u) => expect.closeTo(u, 3))),
    );
    expect(theirs[0].merci).toMatchObject({ device: "server", precision: "fp32" });
    expect(theirs[0].merci.model.fingerprint).toMatch(/^served-/);
    expect(theirs.at(-1).merci.unscored).toMatch(/context of .* is 700/);
    expect(server.bodiesAt("/pooling")[0]).toMatchObject({ model: "tiny", task: "token_embed", use_activation: false });
  });

  it("follow the server's own limit, even above the config's, and cannot be taken past it", async () => {
    const [model, { url }] = [variantOf("qwen2", { max_position_embeddings: 100 }), await vllm()];
    const open = (context?) => openBackbone(model, { server: url, servedModel: "tiny", context }, recorder());
    expect([(await open()).context, (await open(300)).context]).toEqual([700, 300]);
    await expect(open(701)).rejects.toThrow("because the server takes no more");
  });

  it("fit a head from the command line, which holds no key", async () => {
    const [server, out] = [await vllm(), fresh("head.safetensors")];
    const flags = ["--model", MODEL, "--server", server.url, "--concurrency", "1", "--out", out];
    const { status, stderr } = await runCli(["fit", fileOf(TRACES), ...flags], { MERCI_LENS_API_KEY: "made-up" });
    expect(status, stderr).toBe(0);
    expect(new Set(server.requests.map(({ key }) => key))).toEqual(new Set(["Bearer made-up"]));
    expect(readFileSync(out, "latin1") + stderr).not.toContain("made-up");
  });

  it.each([
    ["bf16", 0xffff0000],
    ["fp16", 0xffffe000],
  ])("are known for %s by their digits", async (precision, mask) => {
    const narrow = ({ values }) => ({ values: new Uint32Array(values.buffer).map((bits) => bits & mask) });
    expect((await load(await vllm(narrow))).precision).toBe(precision);
  });

  it.each([
    ["normalises its states", ({ values }) => ({ values: values.map(() => WIDTH ** -0.5) })],
    ["gives one pooled state", ({ values }) => ({ shape: [WIDTH], values: values.slice(0, WIDTH) })],
    ["gives 1 state for", ({ values }) => ({ shape: [1, WIDTH], values: values.slice(0, WIDTH) })],
    ["gives states 16 wide", ({ shape }) => ({ shape: [shape[0], 16] })],
    ["sent 8 bytes", ({ values }) => ({ values: values.slice(0, 2) })],
    ["answers with other", () => ({ model: "other" })],
  ])("are refused where the server %s", async (message, change) =>
    expect(load(await vllm(change))).rejects.toThrow(message),
  );

  it.each([
    ["has another tokenizer", { "/tokenize": (_, reply) => json(reply, { tokens: [1] }) }],
    ["Start vLLM with --runner pooling", { "/pooling": undefined }],
    ["does not give states as vLLM does", { "/pooling": (_, reply) => json(reply, { data: [] }) }],
  ])("are refused with %j", async (message, routes) =>
    expect(load(await vllm(undefined, routes))).rejects.toThrow(message),
  );
});

describe("layers that vLLM extracts", () => {
  const gains = readTensor(openSafetensors(join(MODEL, "model.safetensors")).tensors.get("model.norm.weight")).data;

  /** As vLLM 0.36's ExampleHiddenStatesConnector does: it replies while it holds the lock, and writes afterwards. */
  async function extracting({ layersOf = (middle, last) => [middle, last], idsOf = (ids) => ids } = {}) {
    const folder = fresh("states");
    mkdirSync(folder);
    let requests = 0;
    async function complete({ prompt }, reply) {
      const path = join(folder, `${requests++}.safetensors`);
      const { value } = await reader.read([{ promptIds: [], ids: prompt }], () => {}).next();
      const middle = value.middle.flatMap(allRows);
      // Any stream that the final norm turns into the final states will do.
      const last = value.chunks.flatMap(allRows).map((row) => row.map((one, axis) => (9 * one) / gains[axis]));
      const rows = prompt.flatMap((_, token) => layersOf(middle[token], last[token]));
      const data = Float32Array.from(rows.flatMap((row) => [...row]));
      const ids = new Float64Array(BigInt64Array.from(idsOf(prompt), BigInt).buffer);
      const parts = encodeSafetensors(
        {
          hidden_states: { data, dims: [prompt.length, rows.length / prompt.length, WIDTH] },
          token_ids: { data: ids, dims: [ids.length] },
        },
        {},
      );
      const writer = spawn("flock", [`${path}.lock`, "sh", "-c", 'echo; sleep 0.05; cat > "$0"', path]);
      await once(writer.stdout, "data");
      json(reply, { choices: [{ text: "." }], kv_transfer_params: { hidden_states_path: path } });
      writer.stdin.end(Buffer.from(Buffer.concat(parts).toString("latin1").replace('"F64"', '"I64"'), "latin1"));
    }
    return { ...(await vllm(undefined, { "/pooling": undefined, "/v1/completions": complete })), folder };
  }

  it("count as the checkpoint does, with no warning and no file left behind", async () => {
    const [server, here, there, reporter] = [await extracting(), fresh(), fresh(), recorder()];
    const inputs = [fileOf([...TRACES, { prompt: "How many jars?", response: "Crate 2 holds 12 jars too." }])];
    const [ownHead, servedHead] = [fresh("own.safetensors"), fresh("served.safetensors")];
    await fit({ inputs, model: MODEL, out: ownHead }, recorder());
    await fit({ inputs, model: MODEL, server: server.url, concurrency: 1, out: servedHead }, reporter);
    expect(reporter.warnings.join()).not.toContain("last layer");
    await score({ inputs, head: ownHead, out: here }, recorder());
    await score({ inputs, head: servedHead, server: server.url, concurrency: 1, out: there }, recorder());
    expect(linesOf(there).map((line) => line.inverse_counts)).toEqual(
      linesOf(here).map((line) => line.inverse_counts.map((u) => expect.closeTo(u, 2))),
    );
    expect(readdirSync(server.folder)).toEqual([]);
  });

  it.each([
    ["gives other layers", (middle, last) => [last, last]],
    ["and not two layers", (middle) => [middle]],
  ])("are refused where the server %s, with the layers to ask for", async (message, layersOf) =>
    expect(load(await extracting({ layersOf }))).rejects.toThrow(new RegExp(`${message}.*set to \\[1, 2\\]`)),
  );

  it("leave a file alone that holds other tokens", async () => {
    const server = await extracting({ idsOf: (ids) => ids.map((id) => id + 1) });
    await expect(load(server)).rejects.toThrow("does not hold the states");
    expect(readdirSync(server.folder)).toContain("0.safetensors");
  });

  it("need a disk that both see", async () => {
    const elsewhere = (_, reply) => json(reply, { kv_transfer_params: { hidden_states_path: fresh("x.safetensors") } });
    await expect(load(await vllm(undefined, { "/v1/completions": elsewhere }))).rejects.toThrow("not on this machine");
  });

  it("are named as the remedy where a server gives only the last layer", async () => {
    const reporter = recorder();
    await fit(
      { inputs: [fileOf(TRACES)], model: MODEL, server: (await vllm()).url, concurrency: 1, out: fresh() },
      reporter,
    );
    expect(reporter.warnings.join()).toMatch(/does not recognise a rewording.*extract_hidden_states/);
  });
});
