import { describe, expect, it } from "vitest";
import { DEFAULT_MODEL } from "../../src/common/defaults";
import { markNoise } from "../../src/method/noise/marks";
import { resolveSettings } from "../../src/method/settings";
import { openCheckpoint } from "../../src/model/checkpoint";
import { promptTextOf } from "../../src/rollouts/trace";
import { recorder } from "../support/files";
import { canUseModel } from "../support/pretrained";
import { hasPublished, published } from "../support/published";

const TESTS = "the noise rules on published rollouts";
// Only its tokenizer is used.
const model = process.env.MERCI_TOKENIZER ?? DEFAULT_MODEL;
const LOOPING = [28, 82, 97, 182, 193, 209, 266, 289, 356, 400, 422, 427, 452, 498, 503, 521, 534, 545, 558, 576];

describe.runIf(hasPublished(TESTS) && (await canUseModel(model, TESTS)))(TESTS, () => {
  async function marksOf(traces) {
    const { tokenizer } = await openCheckpoint(model, recorder());
    return Promise.all(
      traces.map(async (trace) => {
        const { pieces } = await tokenizer.encodeResponse(trace.response);
        return { trace, pieces, ...markNoise(pieces, promptTextOf(trace), resolveSettings()) };
      }),
    );
  }
  const share = (marks) => marks.filter(Boolean).length / marks.length;

  it("marks every python and output block of ToRA, and none of the prose", async () => {
    let withBlocks = 0;
    for (const { trace, pieces, code } of await marksOf(await published("tora_tool_integrated_gsm8k.jsonl"))) {
      const blocks = [...trace.response.matchAll(/```(?:python|output)\n[^]*?(?:```|$)/g)];
      let end = 0;
      const inBlock = pieces.map((piece) => {
        const start = end;
        end += piece.length;
        return blocks.some(({ index, 0: text }) => start < index + text.length && Math.max(end, start + 1) > index);
      });
      expect(code.map(Boolean), trace.group).toEqual(inBlock);
      if (blocks.length > 1 && !code.at(-1)) withBlocks++;
    }
    expect(withBlocks).toBe(199);
  });

  it("marks the ends of looping traces, and little of correct ones", async () => {
    const all = await published("qwen3b_olympiad_repetition.jsonl");
    const looping = await marksOf(all.filter(({ group }) => LOOPING.includes(Number(group))));
    const correct = await marksOf((await published("qwen25math_cot_n8.jsonl")).filter((trace) => trace.correct));
    const least = Math.min(...looping.map(({ repetition }) => share(repetition.slice(-500))));
    const ofCorrect = share(correct.flatMap(({ pieces, repetition }) => pieces.map((_, at) => repetition[at])));
    console.log(
      `${model}: at least ${least} of each loop's last 500 tokens, and ${ofCorrect.toFixed(4)} of correct traces.`,
    );
    expect(looping).toHaveLength(20);
    expect(least).toBeGreaterThanOrEqual(0.85);
    expect(ofCorrect).toBeLessThan(0.03);
  });
});
