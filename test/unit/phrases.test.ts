import { range, shuffler } from "d3-array";
import { randomLcg } from "d3-random";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { changedPhrases } from "../../src/features/phrases/phrases";
import { describeChanges } from "../../src/features/phrases/wording";
import { hasPublished, PUBLISHED } from "../support/published";

const NOUNS = "jar crate rope lamp shelf brick apple coin tile barrel ladder wheel".split(" ");
const between = (before, after) =>
  changedPhrases([...before.map((own) => [own, []]), ...after.map((own) => [[], own])]);
const named = (phrases) => phrases.map(({ phrase }) => phrase);
const said = (changes) => describeChanges(changes, ["steps 1 to 9", "steps 10 to 20"]).join(" ");

/** Groups of 8, each with its own prompt. */
const groupsOf = (count, textOf, questionOf = (noun) => `Count each ${noun}.`) =>
  range(count).map((prompt) => {
    const noun = NOUNS[prompt % NOUNS.length];
    return range(8).map((trace) => ({ trace, text: textOf(noun, trace), question: questionOf(noun, prompt) }));
  });

describe("what changed between ranges that share no prompt", () => {
  const plain = groupsOf(24, () => "Add them up. Done.");

  it("is a new habit, with its shares", () => {
    const changes = between(
      plain,
      groupsOf(24, (_, trace) => (trace < 6 ? "Wait. Add up. Done." : "Add them up. Done.")),
    );
    expect(changes).toMatchObject({ isPaired: false, prompts: [24, 24] });
    expect(changes.rising).toContainEqual(expect.objectContaining({ phrase: "wait", shares: [0, 0.75] }));
  });

  it("is a tag that is no longer closed", () => {
    const { rising, falling } = between(
      ...["</answer>", "</answer."].map((end) => groupsOf(24, () => `<answer>4${end}`)),
    );
    expect([named(falling), named(rising)]).toEqual([["</answer>"], ["</answer"]]);
  });

  it("is not function words alone", () => {
    expect(
      between(
        plain,
        groupsOf(24, () => "Add them up. So it is. Done."),
      ).found,
    ).toBe(0);
  });

  it("is not what longer responses hold more of, but is a habit that comes with them", () => {
    const random = randomLcg(1);
    const words = (count) =>
      range(count)
        .map(() => `${NOUNS[Math.floor(random() * 12)]}${"sxyz"[Math.floor(random() * 4)]}.`)
        .join(" ");
    const short = groupsOf(40, () => words(10));
    const longer = between(
      short,
      groupsOf(40, () => words(60)),
    );
    expect([longer.found, longer.tested]).toEqual([0, 48]);
    expect(said(longer)).toContain("changes that only follow from that are left out");
    expect(
      named(
        between(
          short,
          groupsOf(40, () => `${words(60)} Wait.`),
        ).rising,
      ),
    ).toEqual(["wait"]);
  });

  it("is not the prompt's own words, said again", () => {
    const repeating = groupsOf(120, (noun) => `Add them up. Done. ${noun}.`);
    expect(
      between(
        groupsOf(120, () => "Add them up. Done. It is so."),
        repeating,
      ).found,
    ).toBe(0);
  });

  it("is not what follows from a change of subject", () => {
    const geometry = groupsOf(
      24,
      () => "Hypotenuse. Done.",
      (noun) => `Measure each triangle ${noun}.`,
    );
    const mixed = between([...plain, ...plain], [...geometry, ...groupsOf(24, () => "Add them up. Wait.")]);
    expect(mixed.subjects).toContain("triangle");
    const replaced = between(plain, geometry);
    expect([named(mixed.rising), replaced.found]).toEqual([["wait"], 0]);
    expect(said(replaced)).toMatch(/differ in how often they say “\w+”.* too few/);
  });

  it("is not tested on two prompts", () => {
    const changes = between(
      plain.slice(0, 2),
      groupsOf(60, () => "Wait. Add up. Done."),
    );
    expect(said(changes)).toMatch(/^This has 2 prompts from steps 1 to 9 and 60 from steps 10 to 20, which is too few/);
  });
});

describe.runIf(hasPublished("what changed in the published runs"))("what changed in a published run", () => {
  const stepsOf = (run) =>
    readdirSync(join(PUBLISHED, "runs", run))
      .filter((name) => name.startsWith("grpo_step"))
      .sort()
      .map((step) =>
        readFileSync(join(PUBLISHED, "runs", run, step, "sample_rollouts.jsonl"), "utf8")
          .trim()
          .split("\n")
          .map((line) => JSON.parse(line))
          .map(({ response, prompt }, trace) => ({ trace, text: response, question: prompt })),
      );

  it("is the tag that broke", () => {
    const steps = stepsOf("no_clip");
    const { falling } = between(steps.slice(82, 135), steps.slice(135));
    expect(falling[0]).toMatchObject({ phrase: "</answer>", shares: [expect.closeTo(1, 1), expect.closeTo(0, 1)] });
  });

  it("is nothing once the steps are shuffled", () => {
    const steps = stepsOf("healthy");
    expect(named(between(steps.slice(0, 66), steps.slice(-66)).rising)).toContain("\\boxed");
    for (const seed of range(3)) {
      const shuffled = shuffler(randomLcg(seed))([...steps]);
      expect(between(shuffled.slice(0, 66), shuffled.slice(-66)).found).toBe(0);
    }
  });
});
