import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { difference } from "../../src/jobs/difference";
import { fit } from "../../src/jobs/fit";
import { scoreTogether } from "../../src/jobs/score-together";
import { score } from "../../src/jobs/score";
import { layOutDifference } from "../../src/features/trace/difference";
import { editJson, fileOf, fresh, linesOf, merciLens, recorder, tiny, variantOf } from "../support/files";
import { traceFor } from "../support/made-up";

const base = tiny("qwen2");
const policies = [tiny("qwen3"), tiny("trl/checkpoint-1")];
const prompts = fileOf(["a + b", "c + d"].map((question) => ({ question, answer: "4" })));
const sampling = { prompts, groupSize: 4, seed: 3, temperature: 1, topP: 1, maxTokens: 8 };
const headFor = async (traces) => {
  const out = fresh("head.safetensors");
  await fit({ inputs: [fileOf(traces)], model: base, out }, recorder());
  return out;
};

describe("two checkpoints", () => {
  const out = fresh("comparison");
  const flags = ["--prompts", prompts, "--model", base, "--out", out, "-n", "4", "--max-tokens", "8", "--json"];

  it("are sampled alike, and scored by one head that counted the base model's answers", () => {
    const { stdout, stderr } = merciLens("compare", ...policies, ...flags);
    const result = JSON.parse(stdout || stderr);
    expect(result).toMatchObject({ paired_groups: 2, bonuses_comparable: true, warnings: [] });
    expect(result.runs.map(({ entropy }) => entropy > 0)).toEqual([true, true]);
    const [a, b, fitted] = ["a.merci", "b.merci", "base.fit"].map(
      (name) => linesOf(join(out, `${name}.jsonl`))[0].merci,
    );
    expect([a.head, a.model, a.sampling.seed]).toEqual([b.head, b.model, b.sampling.seed]);
    expect(fitted.sampling.policy.fingerprint).toBe(a.model.fingerprint);
    expect(a.policy.fingerprint).not.toBe(b.policy.fingerprint);
  });

  it("are not worked out twice, nor mixed with other inputs", () => {
    const written = () => readdirSync(out).map((name) => statSync(join(out, name)).mtimeMs);
    const before = written();
    expect(merciLens("compare", ...policies, ...flags).status).toBe(0);
    expect(merciLens("compare", ...policies, ...flags, "--seed", "9").stderr).toContain("a comparison of other inputs");
    const inside = ["a", "b"].map((side) => join(out, `${side}.merci.jsonl`));
    const { stderr } = merciLens("compare", ...inside, "--rescore", "--model", base, "--out", out, "--force");
    expect([stderr, written()]).toEqual([expect.stringContaining("inputs are never changed"), before]);
  });

  it("are refused before any sampling where their tokenizers differ", async () => {
    const [other, folder] = [variantOf("qwen2"), fresh()];
    editJson(join(other, "tokenizer.json"), (tokenizer) => {
      const [names, ids] = [Object.keys(tokenizer.model.vocab), Object.values(tokenizer.model.vocab)];
      const vocab = Object.fromEntries(names.map((name, at) => [name, at >= 10 && at < 110 ? ids[119 - at] : ids[at]]));
      return { ...tokenizer, model: { ...tokenizer.model, vocab } };
    });
    await expect(
      scoreTogether({ source: { policies: [base, other], sampling }, out: folder }, recorder()),
    ).rejects.toThrow("different tokenizers");
    expect(existsSync(folder)).toBe(false);
  });

  it("give equal held-out shares to the head when one of them is the backbone", async () => {
    const folder = fresh();
    await scoreTogether({ source: { policies: [base, policies[0]], sampling }, model: base, out: folder }, recorder());
    const [a, b] = ["a", "b"].map((side) => linesOf(join(folder, `${side}.fit.jsonl`)));
    expect([a.length, b.length, a[0].merci.sampling.seed]).toEqual([4, 4, 4]);
  });
});

describe("two runs", () => {
  const runOf = (side, size) =>
    ["p", "q"].flatMap((prompt) =>
      Array.from({ length: size }, (_, at) => traceFor(`${side}${prompt}${at}`, { group: prompt, prompt })),
    );
  const runs = [runOf("a", 4), runOf("b", 6)].map((traces) => ({ inputs: [fileOf(traces)] }));

  it("are rescored by a head that has seen equal shares of both, and none of what it scores", async () => {
    const out = fresh();
    const made = await scoreTogether({ source: { runs }, model: base, out }, recorder());
    expect(["a", "b"].map((side) => linesOf(join(out, `${side}.fit.jsonl`)).length)).toEqual([4, 4]);
    const scored = made.runs.map((path) => linesOf(path).filter(({ tokens, merci }) => tokens && !merci.fitted_on));
    expect(scored.map(({ length }) => length)).toEqual([4, 8]);
  });

  it("keep the reward figures of all their traces, and their own names", () => {
    const rewarded = (side) => runOf(side, 8).map((trace, at) => ({ ...trace, reward: Number(at % 8 === 0) }));
    const files = ["grpo", "merci"].map((name) => fileOf(rewarded(name), `${name}.jsonl`));
    const compared = (...flags) => JSON.parse(merciLens("compare", ...files, "--json", ...flags).stdout);
    const [before, after] = [compared(), compared("--rescore", "--model", base, "--out", fresh())];
    const figures = ({ runs }) =>
      runs.map(({ traces, mean_reward, pass_at_k, solved_alone }) => [traces, mean_reward, pass_at_k, solved_alone]);
    expect(figures(after)).toEqual(figures(before));
    expect([after.labels, after.runs[0].tokens > 0, after.bonuses_comparable]).toEqual([["grpo", "merci"], true, true]);
    expect(after.warnings).toEqual([expect.stringContaining("cover only 16 of the 32 traces")]);
  });

  it("are rescored whole by a head that is given", async () => {
    const made = await scoreTogether(
      { source: { runs }, head: await headFor([traceFor("x")]), out: fresh() },
      recorder(),
    );
    expect(made.runs.map((path) => linesOf(path).length)).toEqual([8, 12]);
  });
});

describe("one trace's difference", () => {
  const trace = traceFor("one");
  const scored = async (request) => {
    const out = fresh();
    await score({ inputs: [fileOf([trace])], out, ...request }, recorder());
    return linesOf(out)[0];
  };
  const close = (series) => series.map((value) => expect.closeTo(value, 4));

  it("has what score gives under each head, and each policy", async () => {
    const heads = [await headFor([trace]), await headFor([traceFor("other")])];
    const lines = [
      await scored({ head: heads[0], policy: policies[0] }),
      await scored({ head: heads[1], policy: policies[1] }),
    ];
    const ofHeads = await difference({ trace, between: { heads: heads.map((head) => ({ head })) } }, recorder());
    expect(ofHeads.values).toEqual(lines.map((line) => close(line.inverse_counts)));
    const ofPolicies = await difference({ trace, between: { policies } }, recorder());
    expect(ofPolicies.values).toEqual(lines.map(({ merci }) => close(merci.log_probs)));
  });

  it("is refused between two tokenizers", async () => {
    const other = variantOf("qwen2");
    editJson(join(other, "tokenizer.json"), (tokenizer) => ({
      ...tokenizer,
      normalizer: { type: "Replace", pattern: { String: "the" }, content: "t" },
    }));
    const request = {
      trace: { group: "g", prompt: "p", response: "the answer is the sum" },
      between: { policies: [base, other] },
    };
    await expect(difference(request, recorder())).rejects.toThrow("different tokens");
  });

  it("is orange where the second is higher and blue where it is lower, and rounding is left plain", () => {
    const fills = (values) =>
      layOutDifference("", { quantity: "u", names: ["A", "B"], pieces: ["a", "b", "c", "d"], values }).page.tokens.map(
        ({ fill }) => fill,
      );
    expect(
      fills([
        [0, 1, 1, null],
        [1, 0, 1, 1],
      ]),
    ).toEqual(["tint7", "cool7", null, null]);
    expect(
      fills([
        [1, 1, 1, 1],
        [1 + 1e-6, 1, 1, 1],
      ]),
    ).toEqual([null, null, null, null]);
  });
});
