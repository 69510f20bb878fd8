import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { resolveSettings } from "../../src/method/settings";
import { buildRun } from "../../src/runs/run";
import { DEFAULT_DISPLAY } from "../../src/features/trace/display";
import { tokensOf } from "../../src/features/trace/place";
import { readingOf } from "../../src/features/trace/reading/markdown";
import { readingPage } from "../../src/features/trace/reading/page";
import { subjectIn } from "../../src/features/trace/subject";
import { charactersUnder, layOutTrace, spanOfPlace } from "../../src/features/trace/trace-page";
import { termsIn } from "../../src/common/terms";
import { measured, words } from "../support/lab";

const settings = resolveSettings({ top: 0.5 });
const subjectOf = (trace) => subjectIn(buildRun("run", [{ group: "g", ...trace }]), 0, { settings, saved: settings });
const leavesOf = (nodes) => nodes.flatMap((node) => (node.children ? leavesOf(node.children) : node));

function outline(response) {
  const write = (node) => {
    if (node.kind === "text") return response.slice(node.start, node.end);
    if (node.kind === "formula") return `${node.isDisplay ? "DISPLAY" : "MATH"}⟨${node.tex}⟩`;
    return `${node.kind}⟨${node.children.map(write).join("")}⟩`;
  };
  return readingOf({ response }).map(write).join("");
}

describe("a response to typeset", () => {
  it.each([
    ["## Step **1**", "h3⟨ Step strong⟨1⟩⟩"],
    ["So \\(a*b\\), $c$ and $ d $.", "p⟨So MATH⟨a*b⟩, MATH⟨c⟩ and MATH⟨ d ⟩.⟩"],
    ["\\[\n- x\n\n|y|\n\\]", "p⟨DISPLAY⟨\n- x\n\n|y|\n⟩⟩"],
    ["\\begin{align*}a\\\\[2pt]b\\end{align*}", "p⟨DISPLAY⟨\\begin{align*}a\\\\[2pt]b\\end{align*}⟩⟩"],
    ["It is \\boxed{\\frac{1}{2}}.", "p⟨It is MATH⟨\\boxed{\\frac{1}{2}}⟩.⟩"],
    ["$$5% + 6\\% = x$$", "p⟨DISPLAY⟨5\\% + 6\\% = x⟩⟩"],
    ["\\(n = 3, so \\(m\\)", "p⟨\\(n = 3, so MATH⟨m⟩⟩"],
    ["`$x$` stays", "p⟨code⟨$x$⟩ stays⟩"],
    ["a\n```\n# $x$ **y**\n```\nb", "p⟨a⟩pre⟨```\n# $x$ **y**\n```⟩p⟨b⟩"],
    ["<tool_response># $x$</tool_response>", "samp⟨<tool_response># $x$</tool_response>⟩"],
    ["3. a\n7. b", "section⟨3.p⟨a⟩⟩section⟨7.p⟨b⟩⟩"],
    ["- a\n- b", "li⟨p⟨a⟩⟩li⟨p⟨b⟩⟩"],
    ["y = 2x\n- 3z", "p⟨y = 2x⟩section⟨-p⟨3z⟩⟩"],
    ["|a|b|\n|-|-|\n| |$|x|$|", "table⟨tr⟨td⟨a⟩td⟨b⟩⟩tr⟨td⟨⟩td⟨MATH⟨|x|⟩⟩⟩⟩"],
  ])("reads %j", (response, expected) => expect(outline(response)).toBe(expected));

  it.each([
    "It costs $5 and $6.",
    "It costs 5$ and 6$.",
    "It costs $ 5 and $ 6.",
    "$2*3=$<<2*3=6>>6 and $4+1=$5",
    "2*3*4 and x**2 + y**2 and 30%*$40 = 30*.01*40 and __init__",
    "[run](command:x) ![i](https://a.invalid/i.png) <https://a.invalid> <img src=x> &amp;",
    ">>> 1 > 0",
  ])("leaves %j as it is", (response) => expect(outline(response)).toBe(`p⟨${response}⟩`));

  it("keeps the order of the text, and hides nothing but Markdown's marks", () => {
    const parts = fc.constantFrom(..."a 1 * ** ` ``` $ $$ \\( \\) \\[ \\] # - 1. | |-|".split(" "), " ", "\n", "\n\n");
    const property = fc.property(fc.array(parts, { maxLength: 40, size: "max" }), (list) => {
      const response = list.join("");
      let at = 0;
      for (const { start, end } of [...leavesOf(readingOf({ response })), { start: response.length }]) {
        expect(start).toBeGreaterThanOrEqual(at);
        expect(response.slice(at, start)).toMatch(/^[\s*`#|-]*$/);
        at = end;
      }
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });

  it("shows a loop that nests without end", () => {
    const response = `${"1. ".repeat(500)}x`;
    expect(leavesOf(readingOf({ response })).at(-1).end).toBe(response.length);
  });
});

it("gives a formula the mean tint of its tokens, and says how many are kept", () => {
  const formula = [" $", "x", "+", "y", "$"].map((token, at) => [token, [0.9, 0.9, 0.9, 0.1, 0.2][at]]);
  const subject = subjectOf(measured([...words(4, 0.1), ...formula, [".", 0.1], ...words(2, 0.6)]));
  const pieces = leavesOf(readingPage(subject, DEFAULT_DISPLAY).nodes);
  expect(pieces.find((piece) => piece.formula)).toMatchObject({
    text: "$x+y$",
    fill: pieces.at(-1).fill,
    mark: "partly-kept",
    hover: expect.stringMatching(/^5 tokens, with a mean novelty of 0.6\..*Kept: 3/s),
  });
  expect(pieces.map(({ text }) => text).join("")).toBe(subject.trace.trace.response.trim());
});

describe("a trace's page", () => {
  const prompt = "<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\nWhat?<|im_end|>\n<|im_start|>assistant\n";
  const tokens = ["One", "\n", '<tool_call>{"name":"f","arguments":"a\\nb"}</tool_call>', " needle", " end"];
  const scored = measured(
    tokens.map((token) => [token, 0.5]),
    { prompt, reward: 1 },
  );

  it("leads with the bonus and the question, and folds the template under the response", () => {
    const { text, folds } = layOutTrace(subjectOf(scored), DEFAULT_DISPLAY);
    expect(text).toMatch(/^Trace 1 of 1 in group g\nThe reward is 1\. The bonus .*\nQuestion\nWhat\?\n\nResponse\n/s);
    expect(text.indexOf("Be brief")).toBeGreaterThan(text.indexOf("needle"));
    expect(text.slice(folds[1].body.start, folds[1].body.end)).toBe(prompt.trimEnd());
  });

  it("points to the underlines only at the stage where they are the kept spans", () => {
    const subject = subjectOf(measured(["a", " b", " c", " d", " e", " f"].map((token, at) => [token, 1 - at / 10])));
    const lead = (stage) => layOutTrace(subject, { ...DEFAULT_DISPLAY, stage }).text.split("\n")[1];
    expect(lead("noise")).toContain("comes from the underlined span.");
    for (const stage of ["raw", "percentile", "coherence"])
      expect(lead(stage)).toContain("comes from the one span that is left after the last filter.");
  });

  it.each([
    ["scored", scored],
    ["unscored", { response: scored.response, prompt }],
  ])("finds characters of a %s response behind headings and stand-ins, and back", (_, trace) => {
    const subject = subjectOf(trace);
    const page = layOutTrace(subject, DEFAULT_DISPLAY);
    const start = trace.response.indexOf("needle");
    const characters = { start, end: start + 6 };
    const span = spanOfPlace(page, subject.trace, { characters });
    expect(page.text.slice(span.start, span.end)).toBe("needle");
    expect(charactersUnder(page, span)).toEqual(characters);
    expect(charactersUnder(page, { start: 0, end: 10 })).toBeUndefined();
    expect(tokensOf(subject.trace, { characters })).toEqual(trace.tokens && { start: 3, end: 4 });
    expect(spanOfPlace(page, subject.trace, { characters: { start: 0, end: 999 } })).toBeNull();
  });
});

it("explains our terms, and not the user's words in quotes", () => {
  const found = termsIn("Bonuses come from “a kept span” among 3 top tokens, and raise the shaped advantage.");
  expect(found.map(({ term }) => term)).toEqual(["bonus", "top tokens", "shaped advantage"]);
});
