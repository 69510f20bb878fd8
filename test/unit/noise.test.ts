import { describe, expect, it } from "vitest";
import { findCodeBlocks } from "../../src/method/noise/code";
import { markNoise } from "../../src/method/noise/marks";
import { findCandidates, rareAmong } from "../../src/method/noise/rare";
import { resolveSettings } from "../../src/method/settings";

const marked = (kind, tokens, overrides = {}) =>
  markNoise(tokens, "", resolveSettings(overrides))[kind].flatMap((mark, index) => (mark ? [index] : []));

describe("code", () => {
  it.each([
    ["a tagged block", "a\n```python\nx\n```\nb", ["```python\nx\n```"]],
    ["output after code", "```py\nx\n```\n```output\n1\n```\nso", ["```py\nx\n```", "```output\n1\n```"]],
    ["fences inside lines", "Run: ```c++\nx```\nb", ["```c++\nx```"]],
    ["indentation and CRLF", "a\r\n  ``` js \r\n  x\r\n  ```  \r\nb", ["``` js \r\n  x\r\n  ```"]],
    ["a block never closed", "a ```\nx\ny", ["```\nx\ny"]],
    ["a shorter fence inside", "````\n```\nx\n`````\nb", ["````\n```\nx\n`````"]],
    ["a fence that does not end its line", "```\nx\n``` y\nz", ["```\nx\n``` y\nz"]],
    ["tildes", " ~~~sh\n```\n~~~\nb", ["~~~sh\n```\n~~~"]],
    ["tildes inside a line", "about ~~~\nx", []],
    ["prose that mentions a fence", "Use ``` to open a block\nor ``` fences.\nx", []],
    ["fences on one line", "`x` and ```y = 1```\nmore", ["```y = 1```"]],
  ])("%s", (_, text, blocks) => {
    expect(findCodeBlocks(text).map(({ start, end }) => text.slice(start, end))).toEqual(blocks);
  });

  it("marks tokens that overlap a fence, and spares SQL under its preset", () => {
    const tokens = ["So", ": `", "``SQL\n", "SELECT 1\n", "```\n", "done"];
    expect(marked("code", tokens)).toEqual([1, 2, 3, 4]);
    expect(marked("code", tokens, { preset: "sql" })).toEqual([]);
  });
});

describe("repetition", () => {
  const phrase = [..."abcdefghijkl"];

  it("starts at the fourth time a window stands", () => {
    const times = (count) => Array.from({ length: count }, (_, index) => [...phrase, `#${index}`]).flat();
    expect(marked("repetition", times(3))).toEqual([]);
    expect(marked("repetition", times(4))).toEqual(phrase.map((_, index) => 39 + index));
  });

  it("counts overlapping occurrences", () => {
    expect(marked("repetition", new Array(14).fill("a"))).toEqual([]);
    expect(marked("repetition", new Array(15).fill("a"))[0]).toBe(3);
  });

  it("compares tokens, not their joined text", () => {
    expect(marked("repetition", ["a", "bc", "x", "ab", "c"], { repeatWindow: 2, repeatCount: 1 })).toEqual([]);
  });
});

describe("rare characters", () => {
  const english = "a long enough English sentence ";
  const rarities = (response, prompt = "") =>
    rareAmong(findCandidates(response, prompt), 0.2).map(({ rarity }) => rarity);

  it.each([
    ["\uFFFD", "replacement"],
    ["\uE000", "private-use"],
    ["\u0378", "unassigned"],
    ["\u0007", "control"],
    ["✅", "emoji"],
    ["中", "foreign-script"],
    ["ж", "foreign-script"],
  ])("finds %j", (character, rarity) => {
    expect(rarities(english + character)).toEqual([rarity]);
  });

  it("leaves maths, accents and white space alone", () => {
    expect(rarities(`${english}π ≤ ℝ 𝑥 é e\u0301 © ✓ 1 #\t\r\n\u0085`)).toEqual([]);
  });

  it("accepts a script of the prompt, with Han and kana as one", () => {
    expect(rarities(`${english}中ж`, "これ")).toEqual(["foreign-script"]);
  });

  it("accepts a script from exactly a fifth of the letters", () => {
    expect([rarities("abcdж"), rarities("abcdeж")]).toEqual([[], ["foreign-script"]]);
  });

  it("gives a split character's marks to the empty tokens before it", () => {
    expect(marked("rare", ["a", "", "", "😀", "b"])).toEqual([1, 2, 3]);
  });
});
