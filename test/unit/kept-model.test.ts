import { utimesSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { Cancelled } from "../../src/common/errors";
import { runJobOn } from "../../src/jobs/process/client";
import { EnginePool } from "../../src/jobs/process/pool";
import { fileOf, fixture, fresh, linesOf, recorder, ROOT, tiny, variantOf } from "../support/files";

// The worker's bundle lies beside the other bundles, and not beside the source.
vi.mock("node:child_process", async (original) => {
  const { fork, ...rest } = await original();
  return { ...rest, fork: (_, ...more) => fork(join(ROOT, "dist", "worker.js"), ...more) };
});

describe("a model in the editor's process", () => {
  const head = fixture("heads", "linear.safetensors");
  const trace = { group: "g", prompt: "p", response: "qzqzww" };
  let pool, minutes;
  beforeEach(() => {
    [pool, minutes] = [new EnginePool(() => minutes), 10];
    onTestFinished(() => pool.unload());
  });

  async function run(job, request, cancel = new AbortController()) {
    const reporter = recorder();
    const result = await pool.use(request, (engine) => runJobOn(engine, job, request, reporter, cancel.signal));
    const loaded = reporter.stages.some(({ stage }) => stage.startsWith("Loading"));
    return { loaded, result, place: reporter.stages.findLast(({ place }) => place)?.place };
  }
  async function score(model, options = {}, cancel = undefined) {
    const out = fresh();
    const ran = await run("score", { inputs: [fileOf([trace])], model, head, out, ...options }, cancel);
    return { ...ran, counts: linesOf(out)[0].inverse_counts };
  }

  it("serves the next job and an edit with the same numbers, until another model or less memory is asked for", async () => {
    const [first, second] = [await score(tiny("qwen2")), await score(tiny("qwen2"))];
    expect([first.loaded, first.place, second]).toEqual([true, "cpu in fp32", { ...first, loaded: false }]);
    const edit = await run("rescore", { model: tiny("qwen2"), head, trace });
    expect([edit.loaded, edit.result.line.inverse_counts]).toEqual([
      false,
      first.counts.map((u) => expect.closeTo(u, 5)),
    ]);

    const adapted = await score(tiny("qwen2-lora"));
    expect([adapted.loaded, adapted.counts]).toEqual([true, expect.not.arrayContaining(first.counts)]);
    expect(await score(tiny("qwen2"))).toEqual(first);
    expect((await score(tiny("qwen2"), { memory: 1e-9 })).place).toBe("cpu in fp32, layer by layer");
  });

  it("is loaded again once a trainer has saved over it", async () => {
    const model = variantOf("qwen2");
    await score(model);
    utimesSync(join(model, "model.safetensors"), 1, 1);
    expect((await score(model)).loaded).toBe(true);
  });

  it("is unloaded on request, by a cancelled job, and when its time is up", async () => {
    await score(tiny("qwen2"));
    expect([await pool.unload(), await pool.unload()]).toEqual([true, false]);

    const cancel = new AbortController();
    cancel.abort();
    await expect(score(tiny("qwen2"), {}, cancel)).rejects.toThrow(Cancelled);
    expect(await pool.unload()).toBe(false);

    minutes = 0;
    const engine = await pool.use({}, async (started) => started);
    await vi.waitFor(() => expect(engine.alive).toBe(false));
  });
});
