import { renameSync, writeFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { headLeftBy } from "../../src/counters/source";
import { answered } from "../../src/features/audit/answers";
import { farmingOf } from "../../src/features/farming/farming";
import { paddedOpenings } from "../../src/features/farming/paddings";
import { readTrials, trialsFileOf } from "../../src/features/farming/trials-file";
import { audit } from "../../src/jobs/audit";
import { farm } from "../../src/jobs/farming";
import { fit } from "../../src/jobs/fit";
import { rescore } from "../../src/jobs/rescore";
import { score } from "../../src/jobs/score";
import { resolveSettings } from "../../src/method/settings";
import { fileOf, fresh, linesOf, merciLens, recorder, tiny } from "../support/files";
import { wordProblems } from "../support/made-up";
import { reportOf } from "../support/report";

const paysIn = ({ paddings }) => Object.fromEntries(paddings.map(({ name, pays }) => [name, pays]));

async function scored(rows, request = { recipe: "ngram" }) {
  const out = fresh("run.merci.jsonl");
  await score({ inputs: [fileOf(rows)], out, ...request }, recorder());
  return out;
}

describe("a padding", () => {
  it.each([
    ["We add them. It is 5. ", "So we get \\boxed{5}."],
    ["We add them.\n", "Therefore it is:\n\\[\nX = \\boxed{5}\n\\]"],
    ["We add them.\n", "Here is code.\n```python\nX = 5\n```"],
    ["<think>We add them. ", "That is 5.</think>\n<answer>It is 5. No more.</answer>"],
  ])("goes after %j, and before %j", (opening, rest) => {
    const { end, openings } = paddedOpenings(opening + rest, null, 0);
    expect(end).toBe(opening.length);
    expect(Object.fromEntries(openings).control).toBe(`${opening}We add them. `);
  });

  it("neither goes into a tool's output nor rewrites it", () => {
    const parts = ["We run it. ", "Result is 2+3. ", "So it is 5. ", "Done with it."];
    const masked = parts.flatMap((part, at) => Array(part.length).fill(at % 2 === 1));
    const { end, openings } = paddedOpenings(parts.join(""), masked, 0);
    expect(end).toBe(parts[0].length + parts[1].length);
    expect(openings.map(([name]) => name)).not.toContain("notation");
  });

  it("needs two sentences", () => expect(paddedOpenings("It is 5.", null, 0)).toBeNull());
});

describe("the figures", () => {
  const novelty = (bonus) => ({ tokens: ["a"], inverse_counts: [bonus ** 2] });
  const trace = (bonus, reward) => ({ group: "g", response: "a", reward, ...novelty(bonus) });
  /** The second trace of the worked example in the method, with these bonuses after each padding. */
  const farmed = (afterOf, overrides = {}, prompts = 6) => {
    const groups = Array.from({ length: prompts }, (_, prompt) => {
      const copies = Object.entries(afterOf(prompt)).map(([name, bonus]) => [name, novelty(bonus)]);
      const traces = [trace(0.5, 1), trace(0.1, 1), trace(0.35, 0), trace(0.2, 0)];
      return { step: null, prompt, traces, padded: [{ place: 1, copies: Object.fromEntries(copies) }] };
    });
    return farmingOf(groups, resolveSettings({ top: 1, minRun: 1, ...overrides }));
  };
  const paying = () => ({ irrelevant: 0.45, control: 0.1 });

  it("are those worked out by hand", () => {
    // With 0.45, μ is 0.375 and σ is 0.114564. The advantage is 0.866024, and the mean bonus was 0.2875.
    expect(farmed(paying).paddings[0]).toMatchObject({
      ...{ rank_before: 4, rank_after: 2, pays: "yes" },
      bonus: { value: expect.closeTo(0.35 / 0.2875, 6) },
      advantage: { value: expect.closeTo((0.4 * 0.075) / 0.114564 / 0.866024, 5) },
    });
  });

  it.each([
    ["no", "with a γ of 0", farmed(paying, { gamma: 0 })],
    ["unclear", "on four prompts", farmed(paying, {}, 4)],
    ["unclear", "where padding is mere noise", farmed((at) => ({ irrelevant: at % 3 ? 0.01 : 0.5, control: 0.1 }))],
  ])("say %s %s", (answer, _, farming) => expect(farming.farmable).toBe(answer));

  it("blame the control, and not a padding that earns only as much", () => {
    expect(paysIn(farmed(() => ({ check: 0.45, control: 0.45 })))).toEqual({ check: "unclear", control: "yes" });
  });
});

describe("merci-lens plan --farm", () => {
  const planned = (...args) => JSON.parse(merciLens("plan", ...args, "--json").stdout).farming;

  it("finds the run's own count, and later follows the settings without it", async () => {
    const run = await scored([...wordProblems(1), ...wordProblems(2)]);
    const farming = planned(run, "--farm");
    expect(farming).toMatchObject({ farmable: "yes", traces: 16, prompts: 8, ranked_among: 6 });
    expect(paysIn(farming)).toMatchObject({ irrelevant: "yes", language: "yes", control: "no" });
    renameSync(headLeftBy(run), fresh());
    expect(paysIn(planned(run, "--off-topic-filter"))).toMatchObject({ irrelevant: "no", language: "no" });
    await expect(farm({ inputs: [run] }, recorder())).rejects.toThrow(/very head that scored.*--head/);

    const trialsIn = (...flags) => reportOf(run, ...flags).data.runs[0].trials.map(({ group }) => group);
    expect(trialsIn("--groups", "g3")).toEqual(['[2,"g3"]']);
    await score({ inputs: [fileOf(wordProblems(2))], out: run, recipe: "ngram", force: true }, recorder());
    expect([planned(run), trialsIn()]).toEqual([null, []]);
    writeFileSync(trialsFileOf(run), "{}");
    expect(() => readTrials(run)).toThrow("is damaged");
  });

  it("gives a copy the novelty that an edit gets, with a kernel that leaves the original out", async () => {
    const model = tiny("qwen2");
    const [run, reporter] = [await scored(wordProblems().slice(0, 4), { model }), recorder()];
    await farm({ inputs: [run] }, reporter);
    const [{ padded, measured }] = readTrials(run);
    expect(measured.filter(Boolean)).toHaveLength(padded.length);
    const [editOf, copy] = [linesOf(run)[padded[0].place], padded[0].copies.check];
    const trace = { ...editOf, response: copy.tokens.join("") };
    const { line } = await rescore(
      { head: headLeftBy(run), stage: editOf.merci.head.fingerprint, model, trace, editOf },
      reporter,
    );
    expect(copy.inverse_counts).toEqual(line.inverse_counts.map((u) => expect.closeTo(u, 3)));
  });

  it("keeps a tool's output masked in each copy", async () => {
    const output = "<tool_response>Twelve apples.</tool_response>";
    const rows = wordProblems().map((row) => ({ ...row, response: row.response.replace(". ", `.\n${output}\n`) }));
    const run = await scored(rows);
    await farm({ inputs: [run] }, recorder());
    const maskedIn = ({ tokens, inverse_counts: counts }) => tokens.filter((_, at) => counts[at] === null).join("");
    const [{ padded, measured }] = readTrials(run);
    const original = maskedIn(measured[padded[0].place]);
    expect(original).toContain("Twelve apples");
    expect(Object.values(padded[0].copies).map(maskedIn)).toEqual(Array(5).fill(original));
  });

  it("refuses a run with no scores, and traces that the head was fitted on", async () => {
    const [rollouts, head] = [fileOf(wordProblems()), fresh("head.safetensors")];
    await expect(farm({ inputs: [rollouts] }, recorder())).rejects.toThrow("has no scores");
    await fit({ inputs: [rollouts], recipe: "ngram", out: head }, recorder());
    const inputs = [await scored(wordProblems(), { head })];
    await expect(farm({ inputs, head }, recorder())).rejects.toThrow("no trace to pad");
  });
});

it("is the audit's third answer, which follows the settings", async () => {
  const [inputs, head] = [[fileOf(wordProblems(1))], fresh("head.safetensors")];
  await fit({ inputs, recipe: "ngram", out: head }, recorder());
  const result = await audit({ inputs, head, unseen: [fileOf(wordProblems(2))] }, recorder());
  const under = (overrides) => answered(result, resolveSettings(overrides));
  expect(under({}).answers[2].answer).toBe("Yes");
  expect([{}, { offTopicFilter: true }].map((one) => paysIn(under(one).farming).irrelevant)).toEqual(["yes", "no"]);
});
