import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { drawFeatures } from "../../src/counters/fourier/features";
import { emptySums } from "../../src/counters/fourier/sums";
import { Summer } from "../../src/counters/fourier/summer";
import { fitWhitening } from "../../src/counters/fourier/whitening";
import { fourierHead } from "../../src/counters/fourier/head-file";
import { seededRandom } from "../../src/common/random";
import { fit } from "../../src/jobs/fit";
import { score } from "../../src/jobs/score";
import { mean } from "../../src/merci/statistics";
import { fileOf, fresh, linesOf, recorder, tiny } from "../support/files";

describe("the fourier recipe", () => {
  const WIDTH = 64;
  const random = seededRandom("states");
  // Off centre and far from round, as a model's states are.
  const states = (rows) => ({
    data: new Float32Array(rows * WIDTH).map((_, index) => 50 + (random() - 0.5) * (index % WIDTH < 4 ? 12 : 1)),
    dims: [rows, WIDTH],
  });

  /** `visits` are pairs of states and how often they count. */
  async function counterFor(visits, size) {
    const features = drawFeatures(await fitWhitening(() => visits.map(([set]) => set), WIDTH), size, 0);
    const tally = await Summer.open(emptySums(features, 0));
    for (const [set, times] of visits) await tally.add(set, times);
    const head = await tally.solve();
    const counter = await fourierHead(features, head.readout, {}).load();
    return { head, meanCount: async (tensor) => mean((await counter.measure({ chunks: [tensor] }, {})).u) };
  }

  it.each([
    ["one by one", (visits, set) => new Array(visits).fill([set, 1])],
    ["all at once", (visits, set) => (visits > 0 ? [[set, visits]] : [])],
  ])("scores a state near 1 / (1 + N) after N visits, counted %s", async (_, spread) => {
    const sets = [0, 1, 2, 4, 16, 64].map((visits) => [visits, states(80)]);
    const { meanCount } = await counterFor(
      sets.flatMap(([visits, set]) => spread(visits, set)),
      2048,
    );
    for (const [visits, set] of sets) expect(Math.abs((await meanCount(set)) * (1 + visits) - 1)).toBeLessThan(0.2);
  });

  it("still scores an unseen state near 1 when it is full, and says how little a visit counts", async () => {
    const { head, meanCount } = await counterFor([[states(3000), 1]], 256);
    expect(await meanCount(states(200))).toBeCloseTo(1, 0.7);
    expect(head.visitWeight).toBeLessThan(0.15);
  });
});

describe("fit", () => {
  const rows = ["Crate 1 holds 7 jars.", "Crate 2 holds 14 jars, and 3 lids."].map((response) => ({
    prompt: "p",
    response,
  }));

  async function fitted(request = {}) {
    const out = fresh();
    const result = await fit(
      { inputs: [fileOf(rows)], model: tiny("qwen2"), seed: 0, features: 512, out, ...request },
      recorder(),
    );
    return { out, result };
  }

  it("gives the same file for the same seed, and another for another", async () => {
    const bytes = async (seed) => readFileSync((await fitted({ seed })).out);
    expect((await bytes(1)).equals(await bytes(1))).toBe(true);
    expect((await bytes(1)).equals(await bytes(2))).toBe(false);
  });

  it("counts neither the prompt, nor masked tokens, nor the stop token", async () => {
    const inputs = [fileOf([{ prompt: "qq", response: "qzqz<|end|>", response_mask: [1, 0, 1, 1, 1] }])];
    expect((await fitted({ inputs })).result).toEqual({ traces: 1, visits: 3 });
  });

  it("records its backbone and its traces, so that score can find the one and warn of the other", async () => {
    const [{ out: head }, out, reporter] = [await fitted(), fresh(), recorder()];
    const inputs = [fileOf([rows[0], { prompt: "p", response: "new" }])];
    await score({ inputs, head, out }, reporter);
    expect(linesOf(out).map(({ merci }) => [merci.fitted_on, merci.head.offset])).toEqual([
      [true, 1],
      [undefined, 1],
    ]);
    await score({ inputs, head, model: tiny("llama"), out: fresh() }, reporter);
    expect(reporter.warnings).toEqual([
      expect.stringContaining("fitted on 1 of these 2"),
      expect.stringContaining("other weights"),
    ]);
  });

  it("refuses traces with nothing to count", async () => {
    await expect(fitted({ inputs: [fileOf([{ response: "" }])] })).rejects.toThrow("no response tokens");
  });
});
