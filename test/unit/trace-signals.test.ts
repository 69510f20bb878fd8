import { describe, expect, it } from "vitest";
import { formatOf, markersOf, missingFrom } from "../../src/features/overview/events/format";
import { signalsOf } from "../../src/features/overview/events/signals";
import { hasPublished, published } from "../support/published";

const PROMPT = "What is the price of a crate, if it holds 12 plums at 3 coins each?";
const of = (response, prompt = PROMPT) => signalsOf({ group: "g", prompt, response });
const NONE = { isEmpty: false, isLooping: false, isGarbled: false, isInOtherScript: false };
const SALAD =
  "harbour violin cactus ledger quartz walrus pepper socket meadow turbine falcon ribbon glacier walnut anchor marble lantern pigeon cobalt saddle";

describe("a trace's signals", () => {
  it.each([
    ["prose", "There are 12 plums, and each of them costs 3 coins, so the crate costs 12 × 3 = 36 coins."],
    ["Greek and signs", "Let α = 12 and β = 3. Then α·β ≤ 36 ≤ α·β, so the price is 36 ✓."],
    ["a quoted word", "A plum is 李子 in Chinese and слива in Russian. Twelve of them cost 36 coins, at 3 coins each."],
    [
      "code",
      "```python\ndef price(plums, coins):\n    total = 0\n    for plum in range(plums):\n        total += coins\n    return total\n\nprint(price(12, 3))\n```",
    ],
    ["a table of sums", Array.from({ length: 12 }, (_, at) => `${at + 1} × 3 = ${3 * at + 3}`).join("\n")],
  ])("find nothing wrong with %s", (_, response) => expect(of(response)).toMatchObject(NONE));

  it.each([
    ["Chinese", "一箱有12个李子，每个3元，一箱多少钱？", "每箱有 12 个李子，用 price 表示单价，所以 total 是 36 元。"],
    ["Japanese", "すももは何個ありますか。", "箱の中にはスモモが12個あります。答えは36円です。"],
    ["Russian", "Сколько стоит ящик?", "В ящике 12 слив, каждая стоит 3 монеты, поэтому ящик стоит 36 монет."],
    ["Finnish", "Paljonko laatikko maksaa?", SALAD],
  ])("leave alone an answer to a prompt in %s", (_, prompt, response) =>
    expect(of(response, prompt)).toMatchObject(NONE),
  );

  it("tell another script from word salad", () => {
    expect(of("每箱有12个李子，每个3元，所以一共是36元。")).toMatchObject({ ...NONE, isInOtherScript: true });
    expect(of("The crate 河流 holds окно plum مطر of 바람 the")).toMatchObject({ ...NONE, isGarbled: true });
    expect(of(`First, ${SALAD}`)).toMatchObject({ ...NONE, isGarbled: true });
  });

  it.each([
    ["a word", `So it is ${"very ".repeat(40)}`],
    ["a Han character", "业".repeat(60)],
    ["a paragraph", `Let me check. ${"Wait, the crate may hold other fruit, so I should count again. ".repeat(15)}`],
    ["a phrase, before the answer", `${"I am sure of it. ".repeat(30)}The price is 36.`],
  ])("find a loop of %s", (_, response) => expect(of(response).isLooping).toBe(true));

  it("do not blame the policy for a tool's output", () => {
    const output = `${"warning: retrying the request\n".repeat(40)} 河流 окно مطر 바람`;
    expect(of(`I will look it up.<tool_response>${output}</tool_response>It is 36.`)).toMatchObject(NONE);
    expect(of(`I will look it up. ${output}`)).toMatchObject({ isLooping: true, isGarbled: true });
  });

  it("measure the reasoning, with or without its opening tag", () => {
    const responses = ["<think>\n12 × 3\n</think>36", " 12 × 3</think>36", "<think></think>36", "36"];
    expect(responses.map((response) => of(response).reasoning)).toEqual([6, 6, 0, null]);
    expect(of(" \n").isEmpty).toBe(true);
  });

  it.runIf(hasPublished("the signals of published traces"))("find the published loops, and no salad", async () => {
    const looping = (await published("qwen3b_olympiad_repetition.jsonl")).filter((one) => signalsOf(one).isLooping);
    expect(looping.length).toBeGreaterThanOrEqual(19);
    expect(looping.length).toBeLessThanOrEqual(20);
    for (const name of ["r1_distill_7b_long_thinking.json", "taubench_airline.json", "sql_deepseek_think.jsonl"])
      for (const trace of await published(name))
        expect(signalsOf(trace)).toMatchObject({ isLooping: false, isGarbled: false });
  });
});

describe("a run's format", () => {
  const format = formatOf(
    Array.from({ length: 10 }, (_, at) => markersOf(`${at % 2 ? "<b>so</b>" : ""}[PLAN] add <verdict>${at}</verdict>`)),
  );
  const missing = (response) => missingFrom(markersOf(response), format);

  it("is whatever nearly all the rewarded traces have", () => {
    expect(missing("[PLAN] take away <verdict>2</verdict>\n")).toEqual([]);
    expect(missing("<verdict>2</verdict>")).toEqual(["[PLAN]"]);
    expect(missing("[PLAN] <verdict>2</verdict.")).toEqual(["</verdict>"]);
    expect(missing("[PLAN] <verdict>2</verdict> and more")).toEqual(["…</verdict>"]);
  });
});
