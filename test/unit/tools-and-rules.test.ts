import { readFileSync } from "node:fs";
import { describe, expect, it, vi } from "vitest";
import { findingsOf } from "../../src/features/findings";
import { noiseRegions } from "../../src/features/trace/regions";
import { weighRegion } from "../../src/features/trace/wording/regions";
import { analyseGroup } from "../../src/runs/analysis";
import { ruleForLoop, rulesLike, withRule } from "../../src/features/trace/rules-like";
import { traceBonus } from "../../src/method/bonus";
import { findCodeBlocks } from "../../src/method/noise/code";
import { findToolOutput } from "../../src/method/noise/tool-output";
import { findMatches } from "../../src/method/noise/user-rules";
import { resolveSettings } from "../../src/method/settings";
import { readRules, writeRules } from "../../src/runs/rules-file";
import { buildRun } from "../../src/runs/run";
import { writeResponse } from "../../src/features/trace/conversation";
import { PageWriter } from "../../src/features/trace/page-writer";
import { fileOf, fixture, fresh, linesOf } from "../support/files";

const EVERYTHING = { top: 1, minRun: 1 };
const FORMS = linesOf(fixture("cases/noise_forms.merci.jsonl"));
const texts = (text, spans) => spans.map(({ start, end }) => text.slice(start, end));
function keptOf({ prompt, tokens, inverse_counts: inverseCounts }, overrides) {
  const { decisions } = traceBonus({ prompt, tokens, inverseCounts }, resolveSettings({ ...EVERYTHING, ...overrides }));
  return tokens.filter((_, at) => decisions[at] === "kept").join("");
}

describe("code and tool output as people write them", () => {
  it.each(FORMS.filter(({ group }) => !["unfenced", "counting_loop"].includes(group)))("$group", (line) => {
    const kept = keptOf(line);
    expect(kept).not.toMatch(/total|SELECT|stdout/);
    expect(kept).toContain(line.group === "korean_hanja" ? line.response : "the shelf holds that many plums.");
  });

  it.each([
    "I will put it in <code> tags.\nThen I am done.",
    "Use `<python>` for that, and `</python>` after it.",
    "<tool_call> is the tag.\nNo call follows.",
    "Results come between <information> and </information>.",
    "The answer: <result>4</result>",
    "Wrap it in ```python and ```, or use ``` to open and ``` to close.",
    "The tables are\nuser\nand order.",
  ])("finds nothing in %j", (text) => {
    expect([...findCodeBlocks(text), ...findToolOutput(text)]).toEqual([]);
  });

  it("lets no fence in a tool's output swallow the prose after it", () => {
    const text = "<tool_call>\nf\n</tool_call>\nuser\n<tool_response>\n```\n</tool_response>\nassistant\nSo 4.";
    expect(texts(text, findCodeBlocks(text))).toEqual(["<tool_call>\nf\n</tool_call>"]);
    expect(texts(text, findToolOutput(text))).toEqual(["\nuser\n<tool_response>\n```\n</tool_response>\nassistant\n"]);
  });

  it("is shown turn by turn, with a call's code on its own lines", () => {
    const { response, tokens } = FORMS.find(({ group }) => group === "tool_call");
    for (const pieces of [tokens, undefined]) {
      const page = new PageWriter();
      const { turns } = writeResponse(page, { response }, pieces);
      expect(
        texts(
          page.text,
          turns.map(({ heading }) => heading),
        ),
      ).toEqual(["Tool call: python", "Tool output", "Assistant"]);
      expect(page.text.replaceAll("↵", "")).toContain("\ntotal = 0\nfor jar in range(6):\n    total += 7\n");
    }
  });
});

describe("the user's rules", () => {
  const measurement = { prompt: "", tokens: ["a", " <q>", "b", "</q>", " c"], inverseCounts: [1, 4, 4, 4, 1] };
  const under = (...rules) => traceBonus(measurement, resolveSettings({ ...EVERYTHING, rules }));
  const tagged = { name: "q", tags: ["<q>", "</q>"] };

  it("drop, mask and spare", () => {
    const drop = { ...tagged, action: "drop" };
    expect(under(drop).bonus).toBeCloseTo(Math.sqrt(2 / 5));
    expect(under({ ...tagged, action: "mask" })).toMatchObject({ bonus: 1, length: 2 });
    expect(under(drop, { name: "b", action: "spare", pattern: "b" }).decisions).toEqual([
      "kept",
      "rule",
      "kept",
      "rule",
      "kept",
    ]);
    expect(under({ ...drop, off: true }).bonus).toBe(under().bonus);
  });

  it.each([
    [{ pattern: "(" }, /rule "r" has a pattern that is not valid/],
    [{ pattern: "a(?=b)" }, /Look-around/],
    [{ pattern: "a*" }, /matches empty text/],
    [{ pattern: "(?:abc){900}" }, /too large/],
    [{ tags: ["<a>"] }, /an opening and a closing tag/],
    [{ pattern: "a", action: "delete" }, /needs an action/],
    [{ regex: "a" }, /has the key "regex"/],
  ])("refuse %j by name", (fields, message) => {
    expect(() => readRules(fileOf(JSON.stringify({ rules: [{ name: "r", action: "drop", ...fields }] })))).toThrow(
      message,
    );
  });

  it("leave a block in one piece where they spare a part of it", () => {
    const tokens = ["```\n", "x\n", "# why\n", "y\n", "```"];
    const settings = resolveSettings({ ...EVERYTHING, rules: [{ name: "comments", action: "spare", pattern: "#.*" }] });
    const run = buildRun("r", [{ group: "g", response: tokens.join(""), tokens, inverse_counts: [1, 1, 1, 1, 1] }]);
    const group = analyseGroup(run.load(run.groups[0]), settings);
    expect(noiseRegions(group.traces[0]).map((region) => weighRegion(region, group.traces[0], group))).toMatchObject([
      { start: 0, end: 5, places: 4, bonusIfDropped: Math.sqrt(1 / 5), bonusIfKept: 1 },
    ]);
  });

  it("finish with a pattern that would backtrack for ever", () => {
    expect(findMatches(`${"a".repeat(5000)}!`, { name: "r", action: "drop", pattern: "(a+)+$" })).toEqual([]);
  });

  it("are stopped, by name, when a search goes on too long", () => {
    const clock = vi.spyOn(performance, "now").mockReturnValueOnce(0).mockReturnValue(5000);
    expect(() => findMatches("aa", { name: "r", action: "drop", pattern: "a" })).toThrow(/rule "r" is too slow/);
    clock.mockRestore();
  });

  it("are never deleted by saving others", async () => {
    const [path, earlier, later] = [
      fresh("rules.json"),
      { ...tagged, action: "drop" },
      { name: "b", action: "mask", pattern: "b" },
    ];
    await writeRules(path, [later], [earlier]);
    expect(readRules(path)).toEqual([later, { ...earlier, off: true }]);
    expect(JSON.parse(readFileSync(path, "utf8")).version).toBe(1);
  });

  it("are made from a selection", () => {
    const text = "<s>Step 1 (a): go</s>\nStep 22  (a): stop\nStep (a)";
    const ideas = rulesLike(text, { start: 3, end: 13 });
    const matched = (idea) => texts(text, findMatches(text, idea));
    expect([matched(ideas[0]), matched(ideas.at(-1))]).toEqual([
      ["Step 1 (a)", "Step 22  (a)"],
      ["<s>Step 1 (a): go</s>"],
    ]);
    const call = '{"name": "f", "arguments": {"code": "# Try one\\nx = 1\\n  # So it is \\"two\\"\\nx"}}';
    const comments = rulesLike(call, { start: call.indexOf("So"), end: call.indexOf(" is") })[1];
    expect(texts(call, findMatches(call, comments))).toEqual(['": "# Try one', '\\n  # So it is \\"two\\"']);
    const once = withRule([], { ...tagged, action: "drop" });
    expect(withRule(once, { ...tagged, action: "mask" })).toEqual([{ ...tagged, action: "mask" }]);
    expect(ruleForLoop("No line.\nIs like another.")).toBeUndefined();
  });

  it.each([
    ["unfenced", "unfenced-code", /range|print/],
    ["counting_loop", "slipped-loop", /Try/],
  ])("are offered by the finding on %s", (group, kind, noise) => {
    const line = FORMS.find((one) => one.group === group);
    const { findings } = findingsOf(buildRun("r", [line]), resolveSettings(EVERYTHING));
    const kept = keptOf(line, { rules: [findings.find((one) => one.kind === kind).rule] });
    expect(kept).not.toMatch(noise);
    expect(kept).toContain("the shelf holds that many plums.");
  });
});
