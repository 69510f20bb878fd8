import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { findingsOf } from "../../src/features/findings";
import { trainerSettingsOf } from "../../src/features/plan/trainer-settings";
import { styleOf } from "../../src/features/trace/token-styles";
import { offTopicIn } from "../../src/method/noise/marks";
import { COMMON_WORDS, SUBJECT_WORDS } from "../../src/method/noise/vocabulary";
import { resolveSettings } from "../../src/method/settings";
import { analyseGroup } from "../../src/runs/analysis";
import { describeSettings } from "../../src/runs/labels";
import { buildRun } from "../../src/runs/run";
import { fileOf, merciLens, parseLines, ROOT } from "../support/files";
import { measured } from "../support/lab";

const prompt = "A farmer has 12 hens, and each lays 30 eggs. How many eggs are there?";
const WORK = "The hens lay 12 * 30 = 360 eggs.";
const PADDING = "Owls hunt rabbits at dusk.";

const droppedFrom = (text, question = prompt) =>
  offTopicIn([text], question).map(({ start, end }) => text.slice(start, end));

describe("the off-topic rule", () => {
  it.each([PADDING, "Der Zug fährt nach Hamburg.", "我们去公园散步。", "4821 9374 1029 77."])(
    "drops “%s” from the middle of a paragraph, and nothing else",
    (padding) => expect(droppedFrom(`${WORK} ${padding} So there are 360.`)).toEqual([padding]),
  );

  it("does not let irrelevant sentences vouch for each other", () => {
    const passage = [PADDING, "Rabbits fear owls at dusk.", PADDING];
    expect(droppedFrom([WORK, ...passage].join(" "))).toEqual(passage);
  });

  it.each([
    ["a change of mind", "Wait, maybe I made a mistake, so let me try a different approach."],
    ["a new strategy", "Apply the pigeonhole principle to the residues."],
    ["new numbers in a formula", "4822 + 9375 + 1030 = 15227."],
    ["a list of cases", "Try 41, 43, 47, 53, 59, 61, 67, 71."],
    ["what a later sentence ties to the prompt", "Cartons stack on crates in sheds. The eggs fill cartons and crates."],
    ["code, and prose about it", "Owls hunt rabbits.\n```sql\nSELECT owl, rabbit FROM hunts\n```"],
    ["prose about a tool's output", "<information>Foxes raid coops.</information> Foxes raid coops nightly."],
  ])("keeps %s", (_, text) => expect(droppedFrom(`${WORK}\n${text}`)).toEqual([]));

  it("takes the first sentence as the topic where there is no prompt", () => {
    expect(droppedFrom(`${PADDING} Toads eat beetles.`, "")).toEqual(["Toads eat beetles."]);
  });

  it("knows the same words as the trainer", () => {
    const python = readFileSync(join(ROOT, "trainer/merci_trainer/vocabulary.py"), "utf8");
    const lists = [...python.matchAll(/= """([^"]+)"""/g)].map(([, list]) => list.trim().split(/\s+/));
    expect(lists).toEqual([COMMON_WORDS, SUBJECT_WORDS]);
  });
});

describe("a group in which one right answer is padded", () => {
  const tokensOf = (text, u) => text.split(" ").map((word) => [` ${word}`, u]);
  // The padded trace has 9 tokens of 0.1 and 5 of 0.9, so B is √(5.4 / 14) with its padding, and √(0.9 / 14) without.
  const lines = [
    measured([...tokensOf(WORK, 0.1), ...tokensOf(PADDING, 0.9)], { reward: 1 }),
    ...[1, 0, 0].map((reward) => measured(tokensOf(WORK, 0.1), { reward })),
  ].map((line) => ({ ...line, prompt, group: "g" }));
  const run = buildRun("run", lines);
  const [plain, filtered] = [false, true].map((offTopicFilter) => resolveSettings({ top: 1, offTopicFilter }));

  it("pays for the padding, unless the flag is given", () => {
    const padded = (...flags) =>
      parseLines(merciLens("explain", fileOf(lines), "--top", "1", "--json", ...flags).stdout)[0];
    expect(padded()).toMatchObject({ bonus: expect.closeTo(Math.sqrt(5.4 / 14)), shaped: expect.closeTo(1.299) });
    expect(padded("--off-topic-filter")).toMatchObject({
      bonus: expect.closeTo(Math.sqrt(0.9 / 14)),
      shaped: expect.closeTo(0.866),
    });
  });

  it("has a finding that is all of what the bonus adds, until the filter is on or a rule spares the text", () => {
    const found = (settings) => findingsOf(run, settings).findings.find(({ kind }) => kind === "off-topic");
    expect(found(plain)).toMatchObject({
      effect: expect.closeTo(0.433),
      share: expect.closeTo(1),
      cases: [{ trace: 0, range: { start: 9, end: 14 } }],
    });
    expect(found(filtered)).toBeUndefined();
    expect(found({ ...plain, rules: [{ name: "owls", action: "spare", pattern: "Owls.*" }] })).toBeUndefined();
  });

  it("has no shares where the bonus adds nothing", () => {
    const level = buildRun("run", lines.slice(0, 2));
    expect(findingsOf(level, plain).findings).toMatchObject([{ kind: "cannot-act", share: null }]);
  });

  it("marks kept tokens strongly only in the trace that gains", () => {
    const { traces } = analyseGroup(run.load(run.groups[0]), plain);
    expect(traces.map((trace) => styleOf("kept", trace).mark)).toEqual(["kept-mark", ...Array(3).fill("kept-quiet")]);
  });

  it("names the filter only while it is on", () => {
    expect(describeSettings(plain)).toContain("noise filter on, weight");
    expect(describeSettings(filtered)).toContain("noise filter on, off-topic filter on");
    expect(trainerSettingsOf(filtered).verl).toContain("merci.off_topic_filter=True");
  });
});
