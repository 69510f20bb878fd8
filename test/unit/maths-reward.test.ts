import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { answersCorrectly } from "../../src/rollouts/graders/maths";
import { hasPublished, published } from "../support/published";

describe("the maths reward", () => {
  it.each([
    ["so \\boxed{3}, no: \\boxed{4}. That took 9 steps.", "4"],
    ["\\boxed{\\dfrac{1}{2}}", "0.5"],
    ["\\boxed{\\{1, 2\\}}", "\\{1,2\\}"],
    ["\\boxed{7} and then \\boxed{8", "7"],
    ["It costs $1,250.50.", "1250.5"],
    ["10-3", "3"],
    ["\\boxed{18 \\text{ dollars}}", "18"],
    ["\\boxed{90^\\circ}", "90"],
    ["\\boxed{x = 5}", "5"],
    ["\\boxed{\\textbf{7}}", "7"],
    ["\\boxed{\\frac12}", "\\frac{1}{2}"],
    ["\\boxed{-\\frac{3}{4}}", "-0.75"],
    ["\\boxed{1\\frac{1}{2}}", "1.5"],
    ["It is 12 cm^2.", "12"],
    ["so $2\\sqrt{3}$", "2\\sqrt{3}"],
    ["x = −3.", "-3"],
    ["about 3/4", "0.75"],
    ["That is 40% of them.", "0.4"],
    ["roughly 3 \\times 10^{8} of them", "300000000"],
    ["\\boxed{\\$18.00}", "She makes 9 * 2.\n#### 18"],
    ["So it is 34.\nAnswer: 34\n\nThis uses Lemma 2.", "34"],
    ["Try \\boxed{33}. No, wrong.\nAnswer: 34", "34"],
    ["**Answer:** $\\frac{1}{2}$.\nA first try gave \\boxed{3}.", "0.5"],
    ["So \\boxed{5}.\nAnswer: There are 5 pears in the 3 boxes.", "5"],
    ["So \\boxed{12}. Check the answer: 3 * 4 works for 2 reasons.", "12"],
    ["**Final Answer:**\n\\[ \\boxed{7} \\]", "7"],
    ["</think> <answer>77</answer.", "77"],
    ["The point is (1, 2, 3).", "(1,2,3)"],
    ["In base two it is \\boxed{101}.", "101_2"],
    [`${"We add the next row. ".repeat(20)}So the total is 42`, "42"],
    [`${"We add the next row. ".repeat(20)}That makes **42 jars**`, "42"],
    [`${"We add the next row. ".repeat(20)}\n\\[\nx = 42\n\\]`, "42"],
  ])("accepts %j for %j", (response, answer) => expect(answersCorrectly(response, answer)).toBe(true));

  it.each([
    ["\\boxed{3} but 4", "4"],
    ["4 and then 5", "4"],
    ["x = -3", "3"],
    ["14", "4"],
    ["so \\frac{1}{2}", "2"],
    ["so $2\\sqrt{3}$", "3"],
    ["so 2^3", "3"],
    ["\\boxed{1 1/2}", "5.5"],
    ["\\boxed{5 \\text{ million}}", "5"],
    ["1/4", "4"],
    ["\\boxed{}", "0"],
    ["no idea", "0"],
    ["\\boxed{1,2}", "12"],
    ["12345678901234567891", "12345678901234567890"],
    ["So \\boxed{34}. No, wrong.\nAnswer: 33", "34"],
    ["Maybe 12, or 15, or 21", "21"],
    ["It could be $12$, $15$, $21$.", "21"],
    ["I get 21.</think> It is 12 or 21.", "21"],
    ["Answer: 12 or 21", "21"],
    ["\\boxed{101_3}", "101_2"],
    [`${"We add the next row. ".repeat(20)}For the next one we take 42`, "42"],
  ])("rejects %j for %j", (response, answer) => expect(answersCorrectly(response, answer)).toBe(false));

  it.each([
    ["18", "She makes 9 * 2.\nA: 18"],
    ["10,\\!000", "10000"],
    ["10\\,000", "10000"],
    ["1{,}000", "1,000"],
    [".5", "\\frac 1 2"],
    ["\\frac{2}{4}", "1/2"],
    ["\\frac{-1}{2}", "-\\frac12"],
    ["0.1+0.2", "0.3"],
    ["0.3333333333333333", "\\frac13"],
    ["\\frac{\\sqrt2}{2}", "\\frac{1}{\\sqrt{2}}"],
    ["\\sqrt{12}", "2\\sqrt3"],
    ["\\sqrt[3]{-8}", "-2"],
    ["\\frac{\\pi}{2}", "0.5\\pi"],
    ["2\\pi r", "2 r π"],
    ["2^{10}", "1024"],
    ["-2^2", "-4"],
    ["1.5\\times10^{-3}", "0.0015"],
    ["6.02e23", "6.02 \\cdot 10^{23}"],
    ["25\\%", "0.25"],
    ["25\\%", "25"],
    ["\\left(\\frac12, 3\\right)", "(0.5,3)"],
    ["(-\\infty, 2] \\cup (3, 4)", "(3,4)\\cup(-\\infty,2.0]"],
    ["x \\in [1, 2)", "[1,2)"],
    ["\\{2, 1\\}", "1, 2"],
    ["3 \\text{ and } 5", "5,3"],
    ["100, 200", "200, 100"],
    ["1 \\pm \\sqrt{2}", "1-\\sqrt2, 1+\\sqrt2"],
    ["(x+1)^2", "x^2+2x+1"],
    ["y = 2x + 3", "3+2x"],
    ["x+y=1", "1=y+x"],
    ["3 > x", "x<3"],
    ["2^{100}", "4^{50}"],
    ["2\\sin x \\cos x", "\\sin 2x"],
    ["y=2, x=1", "x=1, y=2"],
    ["\\begin{pmatrix} 1/2 \\\\ 3 \\end{pmatrix}", "\\begin{bmatrix}0.5\\\\3\\end{bmatrix}"],
    ["\\text{(B)}", "B"],
    ["\\text{Yes}", "yes"],
    ["3 + 2\\mathrm{i}", "2i+3"],
    ["3\\pi \\text{ cm}^2", "3\\pi"],
  ])("takes %j for %j", (given, answer) => expect(answersCorrectly(`\\boxed{${given}}`, answer)).toBe(true));

  it.each([
    ["0.333333", "\\frac13"],
    ["3.14159", "\\pi"],
    ["1000000000000001", "1000000000000000"],
    ["1000000000000.5", "1000000000000"],
    ["2^{100}+1", "2^{100}"],
    ["1/0", "2/0"],
    ["0.0000000000000001", "0"],
    ["(1,2)", "(2,1)"],
    ["(1,2)", "[1,2]"],
    ["(1,200)", "1200"],
    ["100, 200", "100200"],
    ["0,125", "125"],
    ["1,1,2", "1,2,2"],
    ["1,2", "1"],
    ["\\pm 2", "2"],
    ["\\sqrt{x^2}", "x"],
    ["x+y", "2x"],
    ["2x", "2"],
    ["log(6)", "2log(3)"],
    ["f(2x)", "2f(x)"],
    ["3+2\\mathrm{i}", "5"],
    ["x<3", "x>3"],
    ["\\text{no}", "\\text{on}"],
    ["\\text{odd one}", "\\text{one odd}"],
    ["\\text{4:30 pm}", "\\text{4:30 am}"],
    ["25\\%", "2500"],
    ["0.25\\%", "25\\%"],
    ["1 2", "12"],
    ["2\\frac{1}{2}", "1"],
    ["\\begin{pmatrix}1&2\\end{pmatrix}", "\\begin{pmatrix}1\\\\2\\end{pmatrix}"],
    ["\\sin x", "\\cos x"],
    ["\\sin^{-1} x", "\\frac{1}{\\sin x}"],
    ["x \\le 3", "x < 3"],
    ["3 < x", "x < 3"],
    ["x=1, y=2", "2, 1"],
    ["x+y=1", "x+y=2"],
    ["x+y=1", "1"],
    ["x=2", "x^2=4"],
    ["5 million", "5"],
    ["a_1", "a_2"],
    ["2^{0.5} + 10^{30}", "10^{30}"],
  ])("tells %j from %j", (given, answer) => {
    expect(answersCorrectly(`\\boxed{${given}}`, answer)).toBe(false);
    expect(answersCorrectly(`\\boxed{${answer}}`, given)).toBe(false);
  });

  it("judges any text without failing", () => {
    const pieces = fc.constantFrom(..."(){}[],;=^-+/. 12x%&", "\\frac", "\\sqrt", "\\pm", "\\{", "\\}", "\\\\");
    const text = fc.string({ unit: pieces, maxLength: 30 });
    fc.assert(fc.property(text, text, (a, b) => typeof answersCorrectly(`\\boxed{${a}}`, b) === "boolean"));
    expect(answersCorrectly(`\\boxed{${"(".repeat(50_000)}}`, "1")).toBe(false);
    expect(answersCorrectly("\\boxed{".repeat(100_000), "1")).toBe(false);
    expect(answersCorrectly("\\boxed{9^{9^{9^9}} + 99999!}", "1")).toBe(false);
  });
});

describe.runIf(hasPublished("the maths reward on published rollouts"))("the maths reward on published rollouts", () => {
  it.each(["qwen25math_cot_n8.jsonl", "gsm8k_example_model_solutions.jsonl", "qwen3b_olympiad_repetition.jsonl"])(
    "agrees with each label of %s",
    async (name) => {
      const traces = await published(name);
      const verdicts = traces.map(({ response, answer, ground_truth: solution }) =>
        answersCorrectly(response, answer ?? solution),
      );
      // The publisher credits one response that loops up to the token limit, for the last number in its loop.
      const isLuckyLoop = ({ idx, group }) => name.includes("repetition") && String(idx ?? group) === "576";
      expect(verdicts).toEqual(traces.map((trace) => trace.correct && !isLuckyLoop(trace)));
    },
  );
});
