import fc from "fast-check";
import { expect, it } from "vitest";

const AWKWARD = [
  ...["🎉", "🎊", "👨‍👩‍👧", "🇫🇷", "三", "十六", "한", "\u1112\u1161\u11ab", "e\u0301", "a\u0323\u0307", "\u0301", "\u212b"],
  ...["\r\n", "\r", "\n", " ", "  ", "\t", "\u2028", "\uFFFD", "\uFEFF", "\0", "▁", " jar", "12", "×", "<|end|>"],
];
const text = fc.array(fc.oneof(fc.constantFrom(...AWKWARD), fc.string({ unit: "binary", maxLength: 3 })));

export function itCutsTextIntoTokens(open) {
  const expectWhole = ({ ids, pieces }, response) => {
    expect(pieces.join("")).toBe(response);
    expect(pieces).toHaveLength(ids.length);
    expect(pieces.filter((piece) => !piece.isWellFormed())).toEqual([]);
  };

  it("gives tokens that join to the response", async () => {
    const tokenizer = await open();
    await fc.assert(
      fc.asyncProperty(text, async (parts) =>
        expectWhole(await tokenizer.encodeResponse(parts.join("")), parts.join("")),
      ),
    );
  });

  it("gives tokens that join to the response, for any sampled ids", async () => {
    const tokenizer = await open();
    await fc.assert(
      fc.asyncProperty(fc.array(fc.nat(269), { maxLength: 40 }), async (ids) => {
        const response = await tokenizer.decode(ids);
        expectWhole(await tokenizer.align(ids, response), response);
      }),
    );
  });

  it("cuts at the same places from ids as from text, and gives a split character to its last token", async () => {
    const tokenizer = await open();
    const response = "a jar 🎊🎉 三十六 ≤ 𝔛\r\nso";
    const fromText = await tokenizer.encodeResponse(response);
    expect(await tokenizer.align(fromText.ids, response)).toEqual(fromText);
    expect(fromText.pieces[fromText.pieces.indexOf("𝔛") - 1]).toBe("");
  });
}
