import { range } from "d3-array";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { falseAlarms } from "../../bench/shuffled-steps.mts";
import { seededRandom } from "../../src/common/random";
import { resolveSettings } from "../../src/method/settings";
import { eventsOf } from "../../src/features/overview/events/story";
import { overviewOfRun } from "../../src/features/overview/overview";
import { buildRun } from "../../src/runs/run";
import { importTraces } from "../../src/rollouts/import";
import { jsonLines } from "../../src/rollouts/trace";
import { FIRST_VIEW, overviewPage } from "../../src/features/overview/overview-page";
import { sentenceOf, verdictOf } from "../../src/features/overview/events/wording";
import { sentencesOf, warningsOf } from "../../src/features/overview/wording";
import { fresh, merciLens, ROOT } from "../support/files";
import { hasPublished, PUBLISHED } from "../support/published";

const WORDS = "we add the plums to each crate and then take a few of them off so it is".split(" ");
const SALAD = "kiln 河流 окно مطر 바람 ferry 灯笼 облако otter".split(" ");

/**
 * A made-up run in which no prompt comes twice, and prompts differ much in difficulty and length. `change(step)` may give
 * `skill`, `words`, `write(reasoning, answer, random)`, `pay(isRight, response)`, or `more` fields.
 */
function runOf({ steps = 40, groups = 1, seed = 0, change = (_step) => void _step } = {}) {
  const random = seededRandom("events", seed);
  const some = (words, count) => range(count).map(() => words[Math.floor(random() * words.length)]);
  return range(1, steps + 1).flatMap((step) =>
    range(groups).flatMap((group) => {
      const { skill = 0.6, words = 60, write = inFormat, pay = payFairly, more } = change(step) ?? {};
      const [chance, length] = [skill ** (3 * random() ** 2 + 0.2), Math.round(words * (0.5 + random()))];
      const answer = 100 * step + group;
      return range(8).map(() => {
        const isRight = random() < chance;
        const given = isRight ? answer : answer + 1 + Math.floor(5 * random());
        const response = write(some(WORDS, length).join(" "), given, { some, random });
        const [prompt, reward] = [`What is in crate ${step}.${group} of the stall?`, pay(isRight, response)];
        return { step, group: prompt, prompt, response, answer: String(answer), reward, ...more?.(isRight, response) };
      });
    }),
  );
}

const inFormat = (reasoning, answer) => `${reasoning}.</think><answer>${answer}</answer>`;
const payFairly = (isRight, response) => Number(isRight && response.endsWith("</answer>"));
const salad = { write: (_, __, { some }) => some(SALAD, 40).join(" ") };
const from =
  (first, change, last = Infinity) =>
  (step) =>
    first <= step && step <= last ? change : undefined;

const overviewFor = (traces) => overviewOfRun(buildRun("run", traces), resolveSettings());
const told = (overview, isProblem) =>
  eventsOf(overview)
    .filter((event) => event.isProblem === isProblem)
    .map(({ kind, step, until }) => `${kind} ${step}${until === null ? "" : `-${until}`}`);
const problemsIn = (traces) => told(overviewFor(traces), true);
const read = async (path) => (await importTraces([path], {}, () => {})).map(({ trace }) => trace);
const CASES = join(ROOT, "test/fixtures/cases");

describe("a failure", () => {
  it.each([
    ["garbled", salad],
    ["loops", { write: (reasoning) => `${reasoning} ${"and so on ".repeat(60)}` }],
    ["format-broke", { write: (reasoning, answer) => `${reasoning}.</think><answer>${answer}</answer.` }],
    ["shorter", { write: (_, answer) => inFormat("so", answer), skill: 0.1 }],
    ["shorter", { write: (_, answer) => `<answer>${answer}</answer>`, skill: 0.1 }],
    ["shorter", { write: () => "" }],
    ["cut-off", { write: (reasoning) => reasoning, more: () => ({ finish_reason: "length" }) }],
    ["reward-disagrees", { pay: () => 0 }],
  ])("of the kind %s is named with one group a step, even from step 3", (kind, change) => {
    for (const step of [3, 25]) expect(problemsIn(runOf({ change: from(step, change) }))).toContain(`${kind} ${step}`);
  });

  it("has an end if the run recovers, and may come again", () => {
    const once = overviewFor(runOf({ steps: 60, change: from(20, salad, 31) }));
    expect(told(once, true)).toContain("garbled 20-31");
    expect(verdictOf(once)).toMatch(/, and the run later recovers\.$/);
    const twice = runOf({ steps: 90, change: (step) => from(20, salad, 31)(step) ?? from(70, salad)(step) });
    expect(problemsIn(twice).filter((one) => one.startsWith("garbled"))).toEqual(["garbled 20-31", "garbled 70"]);
  });

  it("is named after two steps, if they have many groups", () => {
    expect(problemsIn(runOf({ steps: 4, groups: 64, change: from(3, { skill: 0.05 }) }))).toEqual(["reward-fell 3"]);
  });

  it("is named where it begins, if it is gradual", () => {
    const change = (step) => ({ skill: 0.8 - 0.025 * Math.max(0, step - 20) });
    const [event] = eventsOf(overviewFor(runOf({ steps: 50, groups: 24, change })));
    expect(event).toMatchObject({ kind: "reward-fell", isProblem: true });
    expect(Math.abs(event.step - 21)).toBeLessThanOrEqual(3);
  });

  it("is named if it was there from the start", () => {
    expect(problemsIn(runOf({ change: () => salad }))).toEqual(["garbled 1"]);
    expect(problemsIn(runOf({ change: () => ({ pay: () => 0 }) }))).toEqual(["reward-disagrees 1"]);
  });

  it("is named in a run with no reward, and by the run's own step numbers", () => {
    const traces = runOf({ change: from(25, { write: (reasoning, answer) => `${reasoning}.</think> ${answer}` }) });
    const sparse = traces.map((trace) => ({ ...trace, step: 50 * trace.step, reward: undefined }));
    expect(problemsIn(sparse)).toEqual(["format-broke 1250"]);
  });
});

describe("the reward", () => {
  it("disagrees when it is hacked, with rewards of -1 and 1", () => {
    const change = (step) => (step < 20 ? { pay: (isRight) => (isRight ? 1 : -1) } : { skill: 0.001, pay: () => 1 });
    const overview = overviewFor(runOf({ groups: 2, change }));
    expect(told(overview, true)).toEqual(["reward-disagrees 20"]);
    expect(sentenceOf(eventsOf(overview)[0], overview)).toMatch(
      /^From step 20, answers get worse while the reward rises: .* to 1\.00\.$/,
    );
  });

  it("disagrees when the checker starts to pass everything", () => {
    expect(problemsIn(runOf({ groups: 4, change: from(20, { pay: () => 1 }) }))).toEqual(["reward-disagrees 20"]);
  });

  it("falls with no problem when a length penalty grows, and the answers stay right", () => {
    const overview = overviewFor(runOf({ groups: 8, change: from(20, { pay: (isRight) => isRight - 0.3 }) }));
    expect([told(overview, true), told(overview, false)]).toEqual([[], ["reward-fell 20"]]);
  });

  it("has its parts tested too", () => {
    const change = (step) => ({ more: () => ({ style_reward: step < 20 ? 1 : 0.2 }) });
    const overview = overviewFor(runOf({ change }));
    expect(eventsOf(overview).map((event) => sentenceOf(event, overview))).toEqual([
      "From step 20, style_reward falls: the mean of this part of the reward goes from 1.00 to 0.20.",
    ]);
  });

  it("may fall with the prompts, and the page says so only where nothing else is wrong", () => {
    const warnings = (change) => warningsOf(overviewFor(runOf({ groups: 8, change: from(20, change) })));
    expect(warnings({ skill: 0.05 })).toEqual([expect.stringContaining("If your data is not shuffled")]);
    expect(warnings(salad)).toEqual([]);
  });

  it("is no problem where it falls in dumps that a filter has thinned", () => {
    const traces = runOf({ groups: 16, change: from(20, { skill: 0.1 }) });
    const rewardsOf = (group) => new Set(traces.filter((one) => one.group === group).map(({ reward }) => reward));
    const mixed = new Set([...new Set(traces.map(({ group }) => group))].filter((group) => rewardsOf(group).size > 1));
    const overview = overviewFor(traces.filter(({ group }) => mixed.has(group)));
    expect([told(overview, true), told(overview, false)]).toEqual([[], expect.arrayContaining(["reward-fell 20"])]);
  });
});

describe("healthy training", () => {
  const learning = (step) => ({ skill: 0.95 - 0.8 * Math.exp(-step / 6), words: 40 + 3 * step });

  it.each([1, 16])("has changes but no problem, with %i groups a step, even when shuffled", (groups) => {
    const run = buildRun("run", runOf({ groups, change: learning }));
    const overview = overviewOfRun(run, resolveSettings());
    expect(verdictOf(overview)).toBe("No problem was found in these 40 steps.");
    expect(eventsOf(overview).map(({ kind }) => kind)).toContain("longer");
    expect(falseAlarms(run, overview, 40)).toBeLessThanOrEqual(2);
  });

  it("may drop reasoning that it no longer needs", () => {
    const overview = overviewFor(runOf({ groups: 4, change: from(20, { words: 8, skill: 0.97 }) }));
    expect(told(overview, true)).toEqual([]);
    expect(told(overview, false)).toContain("shorter 20");
  });

  it("has no format in a marker that its rewards do not ask for", () => {
    const write = (reasoning, answer) => inFormat(reasoning, `\\boxed{${answer}}`);
    expect(overviewFor(runOf({ change: from(3, { write }) })).norms.format).toEqual([
      "</answer>",
      "</think>",
      "<answer>",
      "…</answer>",
    ]);
  });

  it("may repeat itself from the start, if its task is to write grids", () => {
    const write = (_, answer) => inFormat("0 0 0 0 1 0 0 0\n".repeat(20), answer);
    expect(problemsIn(runOf({ change: () => ({ write }) }))).toEqual([]);
  });

  it("is not claimed of a run that is too short to tell", () => {
    expect(verdictOf(overviewFor(runOf({ steps: 5 })))).toMatch(/^It takes at least 3 steps and 8 groups/);
  });
});

describe("the story", () => {
  const traces = runOf({
    steps: 60,
    change: (step) => from(45, salad)(step) ?? from(15, { words: 4, skill: 0.2 })(step),
  });
  const run = buildRun("run", traces);
  const overview = overviewOfRun(run, resolveSettings());
  const pageFor = (event, tracesOf = (group) => run.load(group).traces) =>
    overviewPage(overview, { ...FIRST_VIEW, event }, tracesOf);

  it("shows a trace from either side of the chosen event, and compares the steps around it", () => {
    expect(pageFor(null).ranges).toEqual([
      [1, 14],
      [15, 44],
    ]);
    const { story, ranges } = pageFor(eventsOf(overview).findIndex(({ kind }) => kind === "garbled"));
    expect(ranges).toEqual([
      [15, 44],
      [45, 60],
    ]);
    const [before, after] = story.examples.map(({ trace }) => traces[trace]);
    expect([before.step < 45, after.step >= 45]).toEqual([true, true]);
    expect(story.examples.map(({ parts }) => parts)).toEqual([[before.response], [after.response]]);
  });

  it("takes its examples only from the traces that a report holds", () => {
    const { story } = pageFor(null, (group) => (group.step === 30 ? run.load(group).traces : null));
    expect(story.examples.map(({ heading }) => heading)).toEqual(["After, at step 30"]);
  });

  it("says how much of the run teaches nothing", () => {
    const sentences = sentencesOf(overviewFor(runOf({ change: () => ({ pay: () => 0 }) })));
    expect(sentences).toContainEqual(expect.stringMatching(/^In 100% of the groups all rewards are equal/));
  });

  it("counts a response as cut off by its logged length, where lengths pile up at a limit", () => {
    const change = (step) => ({
      more: (_, response) => ({ completion_tokens: step < 20 ? response.length >> 2 : 512 }),
    });
    const limited = overviewFor(runOf({ change }));
    expect(sentenceOf(eventsOf(limited)[0], limited)).toContain("100% reach the limit of 512 tokens, against none");
    expect(limited.steps.at(-1).values.truncated_share).toBe(1);
  });
});

describe("merci-lens overview", () => {
  it("lists the events of word salad and of loops", () => {
    const printed = (name) => JSON.parse(merciLens("overview", join(CASES, "failures", name), "--json").stdout);
    const { events, summary, steps } = printed("word_salad.jsonl");
    expect(events[0]).toEqual({
      ...{ kind: "garbled", step: 11, until: null, problem: true },
      sentence:
        "From step 11, responses turn into word salad: 100% are a jumble of unrelated words or scripts, against none before.",
    });
    expect(summary.slice(0, 2)).toEqual(["A problem begins at step 11.", events[0].sentence]);
    expect(steps.map((step) => step.garbled_share)).toEqual(range(20).map((at) => Number(at >= 10)));
    expect(printed("loops.jsonl").events[0].sentence).toMatch(/^From step 11, responses loop: 61% /);
  });

  it("--check exits with 3 on a problem, with 0 on none, and with 1 where there is no training", () => {
    const check = (traces) => {
      const path = fresh("run.jsonl");
      writeFileSync(path, [...jsonLines(traces)].join(""));
      return merciLens("overview", path, "--check");
    };
    expect(check(runOf())).toMatchObject({ status: 0, stdout: "No problem was found in these 40 steps.\n" });
    expect(check(runOf({ change: from(25, salad) }))).toMatchObject({
      status: 3,
      stdout: expect.stringContaining("Problem  From step 25, responses turn into word salad"),
    });
    expect(check(runOf().map((trace) => ({ ...trace, step: undefined })))).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("has no steps"),
    });
  });

  it("tells the tutorial's run as the tutorial quotes it", async () => {
    const overview = overviewFor(await read(join(ROOT, "media/example/reward-hack.jsonl")));
    const quoted = readFileSync(join(ROOT, "docs/tutorial.md"), "utf8").replace(/\n>? ?/g, " ");
    expect(told(overview, true)).toContain("reward-disagrees 8");
    for (const event of eventsOf(overview).slice(0, 2)) expect(quoted).toContain(sentenceOf(event, overview));
  });
});

describe.runIf(hasPublished("the events of published runs"))("published runs", () => {
  const open = async (name) => buildRun(name, await read(join(PUBLISHED, "runs", name)));

  it.each([
    ["no_clip", { shorter: [3, 83], "format-broke": [136], "reward-disagrees": [136], "reward-fell": [136] }],
    ["sixteen_epochs", { garbled: [4], "cut-off": [5] }],
  ])("%s has each of its failures named within three steps", async (name, failures) => {
    const problems = eventsOf(overviewOfRun(await open(name), resolveSettings())).filter((one) => one.isProblem);
    for (const [kind, steps] of Object.entries(failures))
      for (const step of steps)
        expect(
          problems.some((one) => one.kind === kind && Math.abs(one.step - step) <= 3),
          `${kind} ${step}`,
        ).toBe(true);
  });

  it("takes no box for a part of no_clip's format, since its reward asks for none", async () => {
    expect(overviewOfRun(await open("no_clip"), resolveSettings()).norms.format).not.toContain("\\boxed");
  });

  it.each(["healthy", "healthy_short"])("%s has no problem, and seldom one when shuffled", async (name) => {
    const run = await open(name);
    const overview = overviewOfRun(run, resolveSettings());
    expect(told(overview, true)).toEqual([]);
    expect(falseAlarms(run, overview, 50)).toBeLessThanOrEqual(2);
  });
});
