import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { fit } from "../../src/jobs/fit";
import { score } from "../../src/jobs/score";
import { fileOf, fresh, linesOf, recorder, tiny } from "../support/files";

describe("fit", () => {
  const rows = ["Crate 1 holds 7 jars.", "Crate 2 holds 14 jars, and 3 lids."].map((response) => ({
    prompt: "p",
    response,
  }));

  // A head records where each visit came from.
  const input = fileOf(rows);

  async function fitted(request = {}) {
    const out = fresh();
    const result = await fit({ inputs: [input], model: tiny("qwen2"), seed: 0, out, ...request }, recorder());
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
