import type { TextSpan } from "../../../method/noise/tags";

export interface Formula extends TextSpan {
  kind: "formula";
  tex: string;
  isDisplay: boolean;
}

/** Without a limit, each delimiter that is never closed would cost a pass over the rest of the text. */
const BODY = String.raw`[^]{1,4000}?`;
/** A formula that is never closed must not swallow the next one. */
const bodyWithout = (bracket: string): string => String.raw`(?:(?!(?<!\\)\\${bracket})[^]){1,4000}?`;
const BRACED = [1, 2, 3].reduce((inner) => String.raw`\{(?:[^{}\n]|${inner}){0,300}\}`, String.raw`\{[^{}\n]{0,300}\}`);
const IN_DOLLARS = String.raw`(?:[^$\n\\]|\\.){1,1000}?`;

const FORMULA = new RegExp(
  [
    // Code, and a backslash or a dollar that is escaped, open nothing.
    String.raw`\x60[^\x60\n]{1,300}\x60|\\[\\$]`,
    String.raw`\$\$(?<display>${BODY})\$\$`,
    String.raw`\\\[(?<bracketed>${bodyWithout("\\[")})\\\]`,
    String.raw`\\\((?<inline>${bodyWithout("\\(")})\\\)`,
    String.raw`(?<environment>\\begin\{(?<name>[a-zA-Z]+\*?)\}${BODY}\\end\{\k<name>\})`,
    String.raw`(?<boxed>\\boxed${BRACED})`,
    // Prices are no formulas: "$5 and $6", "$2*3=$6", "5$ or 6$", "$ 5 and $ 6", and GSM8K's "$2*3=$<<2*3=6>>6".
    String.raw`(?<!\w)\$(?<tight>(?!\s)${IN_DOLLARS}(?<!\s))\$(?![\d<])`,
    String.raw`(?<!\w)\$(?<spaced> ${IN_DOLLARS} )\$(?! ?\d)`,
  ].join("|"),
  "g",
);

export function findFormulas(text: string): Formula[] {
  return [...text.matchAll(FORMULA)].flatMap(({ 0: whole, index: start, groups }): Formula[] => {
    const { display, bracketed, environment, inline, boxed, tight, spaced } = groups!;
    const apart = display ?? bracketed ?? environment;
    // To TeX, a per cent sign would hide the rest of its line.
    const tex = (apart ?? inline ?? boxed ?? tight ?? spaced)?.replace(/\\.|%/g, (found) =>
      found === "%" ? "\\%" : found,
    );
    return tex?.trim()
      ? [{ kind: "formula", start, end: start + whole.length, tex, isDisplay: apart !== undefined }]
      : [];
  });
}
