import { randomLcg, randomNormal } from "d3-random";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { meanDifference } from "../../src/features/compare/bootstrap";
import { compareRuns } from "../../src/features/compare/comparison";
import { digestRun } from "../../src/features/compare/digest";
import { surveyOf } from "../../src/features/table/survey";
import { distinctAmong } from "../../src/features/overview/answers";
import { labelsOf } from "../../src/features/compare/labels";
import { figureCells } from "../../src/features/compare/wording";
import { paragraphOf } from "../../src/features/compare/paragraph";
import { resolveSettings } from "../../src/method/settings";
import { buildRun } from "../../src/runs/run";
import { fileOf, merciLens } from "../support/files";
import { LAB, measured, words } from "../support/lab";
import { hasPublished, PUBLISHED } from "../support/published";

const compare = (a, b, options) =>
  compareRuns(
    [a, b].map((lines) => digestRun(buildRun("run", lines), resolveSettings({ top: 1 }))),
    options,
  );
const figure = ({ figures }, key) => figures.find((one) => one.key === key);
const kinds = ({ cautions }) => cautions.map(({ kind }) => kind);
const groupOf = (prompt, rewards, fields = {}) =>
  rewards.map((reward) => ({ group: prompt, prompt, response: `It is ${reward}`, reward, ...fields }));
/** Every trace's B is √u. */
const scoredGroup = (prompt, counts, merci = {}, fields = {}) =>
  counts.map((u, at) =>
    measured(words(6, u), {
      group: prompt,
      prompt,
      reward: at % 2,
      merci: { head: { name: "h", fingerprint: "1" }, ...merci },
      ...fields,
    }),
  );
const near = (value) => expect.closeTo(value, 9);

describe("pairing", () => {
  const QUESTIONS = ["What is 2 + 2?", "What is 12 + 2?", "Name a prime."];
  const bare = QUESTIONS.flatMap((question, at) => groupOf(question, [at]));

  it.each([
    [
      "ChatML",
      (q) => `<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\n${q}<|im_end|>\n<|im_start|>assistant\n`,
    ],
    [
      "Llama 3",
      (q) =>
        `<|start_header_id|>system<|end_header_id|>\n\nHi<|eot_id|><|start_header_id|>user<|end_header_id|>\n\n${q}<|eot_id|>`,
    ],
    ["Llama 2", (q) => `<s>[INST] <<SYS>>\nHi\n<</SYS>>\n\n${q} [/INST]`],
    ["DeepSeek", (q) => `<｜User｜>${q}<｜Assistant｜><think>\n`],
    ["stripped ChatML", (q) => `system\nHi\nuser\n${q}\nassistant\n`],
  ])("sees through %s", (_, template) => {
    const other = bare.map((line, at) => ({ ...line, group: `g${at}`, prompt: template(line.prompt) })).reverse();
    const result = compare(bare, other);
    expect([result.pairs, kinds(result), figure(result, "mean_reward").difference.interval]).toEqual([
      3,
      ["unscored"],
      [0, 0],
    ]);
  });

  it("sees through a template that it does not know, and says so", () => {
    const result = compare(
      bare,
      bare.map((line) => ({ ...line, prompt: `### Task\n${line.prompt}\n### Answer` })).reverse(),
    );
    expect([result.pairs, figure(result, "mean_reward").difference.interval]).toEqual([3, [0, 0]]);
    expect(result.cautions.at(-1).text).toContain("“### Task … ### Answer” in the second");
  });

  it("does not take one prompt for another that holds it, or trust a shared name", () => {
    const named = (...prompts) => prompts.flatMap((prompt, at) => groupOf(prompt, [1], { group: String(at) }));
    const result = compare(named("2 + 2", "Name a prime."), named("12 + 2", "2 + 2 + 5", "Name a prime."));
    expect(result.pairs).toBe(1);
    expect(result.leftOver.map((side) => side.map(({ question }) => question))).toEqual([
      ["2 + 2"],
      ["12 + 2", "2 + 2 + 5"],
    ]);
  });

  it("keeps to the steps that both runs have, and to one of them if asked", () => {
    const at = (...steps) => steps.flatMap((step) => groupOf("q", [step], { step }));
    const [a, b] = [at(1, 2, 3), at(3, 2, 9)];
    expect(compare(a, b)).toMatchObject({
      pairs: 2,
      prompts: 1,
      steps: [2, 3],
      leftOver: [[{ step: 1 }], [{ step: 9 }]],
    });
    expect(figure(compare(a, b), "mean_reward").values).toEqual([2.5, 2.5]);
    expect(figure(compare(a, b, { step: 3 }), "mean_reward").values).toEqual([3, 3]);
    expect(compare(a, b).curves[0].points[1]).toEqual([2, 3, 9].map((step) => ({ step, value: step })));
    expect(kinds(compare(at(400), at(800)))).toEqual(["unscored", "steps"]);
  });
});

describe("figures", () => {
  it("are those worked out by hand", () => {
    const a = [...groupOf("p", [1, 0, 0, 0]), ...groupOf("q", [0, 0, 0, 0])];
    const b = [...groupOf("p", [1, 1, 1, 1]), ...groupOf("q", [1, 1, 0, 0])];
    const result = compare(a, b);
    expect(Object.fromEntries(result.figures.map(({ key, values }) => [key, values]))).toMatchObject({
      mean_reward: [1 / 8, 3 / 4],
      "pass@2": [near(1 / 4), near(11 / 12)],
      "pass@4": [1 / 2, 1],
      distinct_answers: [1.5, 1.5],
      ngram_overlap: [3 / 4, near(2 / 3)],
      no_variance_share: [1 / 2, 1 / 2],
      characters: [7, 7],
      tokens: [null, null],
      entropy: [null, null],
    });
    expect(result.solvedOnlyBy).toMatchObject([
      [],
      [
        {
          question: "q",
          solved: [
            [0, 4],
            [2, 4],
          ],
          traces: [4, 4],
        },
      ],
    ]);
    expect(figureCells(figure(result, "mean_reward")).at(-1)).toBe("within noise");
  });

  it("count distinct answers among equally many traces", () => {
    expect(
      distinctAmong(
        [
          ["a", 2],
          ["b", 1],
          ["c", 1],
        ],
        2,
      ),
    ).toBeCloseTo(11 / 6, 12);
    const result = compare(groupOf("p", [1, 2, 3, 4]), groupOf("p", [1, 2]));
    expect(figure(result, "distinct_answers").values).toEqual([2, 2]);
    expect(kinds(result)).toContain("group-size");
  });

  it("say when only some pairs have them", () => {
    const lines = [...groupOf("p", [1, 0]), ...groupOf("q", [undefined, undefined])];
    expect(figureCells(figure(compare(lines, lines), "mean_reward")).slice(0, 2)).toEqual([
      "Mean reward (1 pair)",
      "0.500",
    ]);
  });

  it("measure noise and entropy", () => {
    const lines = (response, entropies) => [{ group: "g", prompt: "p", response, merci: { entropies } }];
    const result = compare(lines("prose", [1, 3]), lines("```python\nx = 1\n```", [0.5, null]));
    expect([figure(result, "noise_share").values, figure(result, "entropy").values]).toEqual([
      [0, 1],
      [2, 0.5],
    ]);
  });

  it("give the table's noise share, which is of characters under any tokenizer", () => {
    const [prose, code] = ["Here is code:", "\n```python\nx = 1\n```"];
    const cuts = [[prose, code], [...(prose + code)]];
    const [a, b] = cuts.map((tokens) => [
      measured(
        tokens.map((token) => [token, 0.5]),
        { group: "g", prompt: "p" },
      ),
    ]);
    const inTable = [a, b].map((lines) => {
      const run = buildRun("run", lines);
      return surveyOf(run, run.groups[0], resolveSettings()).traces[0].figures.noise_share;
    });
    const share = code.length / (prose + code).length;
    expect([...inTable, ...figure(compare(a, b), "noise_share").values]).toEqual([share, share, share, share]);
  });
});

describe("bonuses", () => {
  const [a, b] = [scoredGroup("p", [0.04, 0.16]), scoredGroup("p", [0.25, 0.81])];

  it("are compared under one head, for right and wrong traces apart", () => {
    const result = compare(a, b);
    expect(figure(result, "bonus_right")).toMatchObject({
      values: [near(0.4), near(0.9)],
      difference: { value: near(0.5) },
    });
    expect(result.bonuses[1].wrong.quantiles[2]).toBeCloseTo(0.5, 9);
    expect([kinds(result), result.noveltyMoved[0].traces]).toEqual([[], [1, 1]]);
  });

  it.each([
    ["another head", { head: { name: "h", fingerprint: "2" } }],
    ["another backbone", { model: { name: "m", fingerprint: "2" } }],
    ["a head that is not recorded", { head: undefined }],
  ])("are not compared under %s", (_, merci) => {
    const result = compare(a, scoredGroup("p", [0.25, 0.81], merci));
    expect([kinds(result), result.noveltyMoved, figureCells(figure(result, "mean_bonus")).slice(3)]).toEqual([
      ["heads"],
      [],
      ["–", "–", "not comparable"],
    ]);
  });

  it("come with a warning where the head has seen one side, or the sampling differs", () => {
    const sampled = (temperature, more) =>
      scoredGroup("p", [0.1, 0.2], { sampling: { temperature, seed: temperature }, ...more });
    const { cautions } = compare(sampled(1, { fitted_on: true }), sampled(0.6));
    expect(cautions.map(({ text }) => text)).toEqual([
      expect.stringMatching(
        /100% of the traces of the first.*0% of those of the second.*makes the second look more novel/,
      ),
      expect.stringContaining("(temperature 1 and 0.6)"),
    ]);
  });
});

describe("the interval", () => {
  const normal = randomNormal.source(randomLcg(1))();
  const drawn = (prompts, shift) =>
    Array.from({ length: prompts }, (_, at) => ({ prompt: String(at), difference: shift + normal() }));
  const shareBeyondNoise = (prompts, shift) =>
    Array.from({ length: 400 }, () => meanDifference(drawn(prompts, shift), 0)).filter((one) => !one.within_noise)
      .length / 400;

  it.each([7, 30])("raises a false alarm about once in 20, with %i prompts", (prompts) => {
    expect(Math.abs(shareBeyondNoise(prompts, 0) - 0.05)).toBeLessThan(0.03);
  });

  it("finds a real difference", () => expect(shareBeyondNoise(30, 1)).toBeGreaterThan(0.98));

  it("is seeded, and is no narrower for the same prompt at many steps", () => {
    const pairs = drawn(10, 0);
    const { interval } = meanDifference(pairs, 0);
    expect(meanDifference([...pairs, ...pairs, ...pairs], 0).interval).toEqual(interval.map(near));
    expect(meanDifference(pairs, 1).interval).not.toEqual(interval);
  });

  it("claims nothing from five prompts", () => expect(meanDifference(drawn(5, 100), 0).within_noise).toBe(true));
});

describe("the command", () => {
  it("shows no difference between a run and itself", () => {
    const run = fileOf(LAB);
    const {
      differences,
      warnings,
      novelty_moved: moved,
      runs,
    } = JSON.parse(merciLens("compare", run, run, "--json").stdout);
    const { pass_at_k: passes, ...others } = differences;
    const values = Object.values({ ...passes, ...others })
      .filter(Boolean)
      .map(({ value }) => value);
    expect([new Set(values), values.length > 10, warnings, moved, runs[0]]).toEqual([
      new Set([0]),
      true,
      [],
      [],
      runs[1],
    ]);
    expect(paragraphOf(compare(LAB, LAB))).toEqual(["The runs show no difference."]);
  });

  it.each([
    [[], "nothing can be paired"],
    [["--step", "4"], "Step 4 is not in both runs"],
    [["--model", "m"], "go with --prompts or --rescore"],
    [["--rescore"], "Pass --out"],
  ])("refuses %j clearly", (flags, message) => {
    const { status, stderr } = merciLens("compare", fileOf(groupOf("p", [1])), fileOf(groupOf("q", [1])), ...flags);
    expect([status, stderr]).toEqual([1, expect.stringContaining(message)]);
  });

  it.runIf(hasPublished("the comparison of the published checkpoints"))(
    "gives the published checkpoints' figures",
    () => {
      const files = [400, 800].map((step) => join(PUBLISHED, `llama3b_amc23_step${step}.json`));
      const { paired_groups: paired, runs, differences } = JSON.parse(merciLens("compare", ...files, "--json").stdout);
      expect([paired, ...runs.flatMap(({ pass_at_k: pass }) => [pass[1].toFixed(3), pass[8].toFixed(3)])]).toEqual([
        7,
        "0.337",
        "0.761",
        "0.403",
        "0.832",
      ]);
      expect(differences.pass_at_k[1].within_noise).toBe(true);
    },
  );
});

describe("the headline", () => {
  const random = randomLcg(0.7);
  const sideOf = (lift) =>
    Array.from({ length: 24 }, (_, prompt) =>
      Array.from({ length: 8 }, () => {
        const reward = Number(random() < 0.2 + prompt / 60 + lift);
        const fields = {
          group: `p${prompt}`,
          prompt: `p${prompt}`,
          reward,
          merci: { head: { name: "h", fingerprint: "1" } },
        };
        return measured(
          [...words(4 + Math.floor(20 * random()), random()), [` ${Math.floor(4 * random())}`, 0]],
          fields,
        );
      }),
    ).flat();
  const namesOne = (lift) =>
    /is more than chance|By more than chance|Tested prompt/.test(
      paragraphOf(compare(sideOf(0), sideOf(lift))).join(" "),
    );

  it("names a difference between two samples of one run about once in 20", () => {
    expect(Array.from({ length: 80 }, () => namesOne(0)).filter(Boolean).length).toBeLessThanOrEqual(8);
  });

  it("still names a real one", () => expect(namesOne(0.3)).toBe(true));
});

it("keeps an interval within what the figure can differ by", () => {
  const [a, b] = [
    [0, 0, 1],
    [1, 1, 1],
  ].map((rewards) => rewards.flatMap((reward, at) => groupOf(`p${at}`, [reward])));
  expect(["mean_reward", "pass@1"].map((key) => figure(compare(a, b), key).difference.interval)).toEqual([
    [-1, 1],
    [-1, 1],
  ]);
});

it.each([
  [
    ["/x/grpo/rollouts", "/x/merci/rollouts"],
    ["grpo", "merci"],
  ],
  [
    ["/x/grpo.merci.jsonl", "/y/merci.merci.jsonl"],
    ["grpo", "merci"],
  ],
  [
    ["/x/a.jsonl", "/x/b.jsonl"],
    ["a.jsonl", "b.jsonl"],
  ],
  [
    ["/A/out", "/B/out"],
    ["run A", "run B"],
  ],
  [
    ["/x/qwen2.5_7b_dapo_grpo_validation_dumps", "/x/qwen2.5_7b_dapo_merci_validation_dumps"],
    ["grpo", "merci"],
  ],
  [
    ["/x/x_grpo_val", "/x/x_merci_val"],
    ["x_grpo_val", "x_merci_val"],
  ],
  [
    ["/x/qwen2.5_7b_seed_1_validation_dumps.jsonl", "/x/qwen2.5_7b_seed_2_validation_dumps.jsonl"],
    ["seed_1_validation", "seed_2_validation"],
  ],
  [
    ["/x/qwen2.5_7b_dapo_validation_dumps", "/x/qwen2.5_7b_dapo_merci_validation_dumps"],
    ["dapo_validation", "dapo_merci_validation"],
  ],
  [
    ["/x/QwenBaseModelGrpoValidationDumps", "/x/QwenBaseModelMerciValidationDumps"],
    ["QwenBaseModelGrpoVali…", "QwenBaseModelMerciVal…"],
  ],
  [
    ["/x/run.jsonl", "/x/run.merci.jsonl"],
    ["run.jsonl", "run.merci.jsonl"],
  ],
  [
    ["/x/same", "/x/same"],
    ["the first", "the second"],
  ],
])("names %j by what tells them apart", (paths, labels) => expect(labelsOf(paths)).toEqual(labels));
