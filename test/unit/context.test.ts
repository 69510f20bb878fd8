import { describe, expect, it } from "vitest";
import { worded } from "../../src/common/remedies";
import { score } from "../../src/jobs/score";
import { fileOf, fixture, fresh, linesOf, merciLens, recorder, tiny, variantOf } from "../support/files";

const head = fixture("heads/linear.safetensors");
const SHORT = variantOf("qwen2", { max_position_embeddings: 100 });
/** Two of the eight are too long. */
const TRACES = [0, 1].flatMap((step) =>
  [5, 10, 20, 70 + 30 * step].map((pairs, at) => ({ prompt: "p", response: "qz".repeat(pairs), reward: at % 2, step })),
);

async function scored(model, context?) {
  const [out, told] = [fresh("run.merci.jsonl"), recorder()];
  await score({ inputs: [fileOf(TRACES)], model, head, context, out }, told);
  return { out, counts: linesOf(out).map((line) => line.inverse_counts), ...told };
}

describe("traces longer than the config's context", () => {
  it("are scored by default exactly as under a longer config, with one warning", async () => {
    const { counts, warnings } = await scored(SHORT);
    expect(counts.every(Boolean)).toBe(true);
    expect(counts).toEqual((await scored(tiny("qwen2"))).counts);
    expect(warnings).toEqual([expect.stringMatching(/^2 traces had more tokens than the model's config names/)]);
  });

  it("are unscored under a lower --context, and the first warning and the last name one that takes them", async () => {
    const { counts, warnings, messages } = await scored(SHORT, 100);
    expect(counts.map(Boolean)).toEqual([true, true, true, false, true, true, true, false]);
    expect(warnings[0]).toMatch(/141 tokens with its prompt.* is 100\. If training .* pass --context 256\.$/);
    expect(worded(messages.at(-1), "editor")).toMatch(
      /^2 traces were too long, at up to 201 .*merciLens\.context to 256/,
    );
  });

  it("score with --context exactly as under a longer config", async () => {
    const raised = await scored(SHORT, 256);
    expect([raised.counts, raised.warnings]).toEqual([(await scored(tiny("qwen2"))).counts, []]);
  });

  it("cannot be reached with learned positions, though a lower context holds", async () => {
    await expect(scored(tiny("gpt2"), 100_000)).rejects.toThrow("learned no positions beyond those");
    const [out, long] = [fresh(), { prompt: "p", response: "qz ".repeat(3000) }];
    await score({ inputs: [fileOf([long])], model: tiny("gpt2"), head, out }, recorder());
    expect(linesOf(out)[0].merci.unscored).toContain("the context of");
    expect((await scored(tiny("gpt2"), 15)).counts.filter(Boolean).length).toBe(2);
  });

  it("have their share beside the figures that leave them out", async () => {
    const [part, whole] = [(await scored(SHORT, 100)).out, (await scored(SHORT, 256)).out];
    const { stdout, stderr } = merciLens("compare", part, whole);
    expect(stdout).toMatch(/^Bonus +[\d.]+ \(25% unscored\) +[\d.]+ +[-−+\d]/m);
    expect(stdout).not.toMatch(/^Mean reward.*unscored/m);
    expect(stderr).toMatch(/have no score: 25% of those of .*, and 0% of those of/);
    const { runs } = JSON.parse(merciLens("compare", part, whole, "--json").stdout);
    expect(runs.map((run) => run.unscored_share)).toEqual([0.25, 0]);
    expect(merciLens("overview", part).stdout).toContain("Bonus (25% unscored)");
  });
});
