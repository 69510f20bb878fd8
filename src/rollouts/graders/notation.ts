/** A unit after a number; "million" and "or" are none, and nor are the constants e and i. */
const UNIT =
  /(?<=[\d}]|\\pi)(?:\s|\\[,; ])*\\(?:text(?:bf|it|rm)?|mathrm|mbox)\{(?![ei]\}|[^{}]*(?:illion|thousand|hundred|\bor\b))[^{}\d]*\}(?:\^\{?\d\}?)?$/;

const BARE_UNIT =
  /(?<=^\s*-?[\d.,]+) (?!.*(?:illion|thousand|hundred|dozen|\b(?:or|and|not|squared|cubed|percent|sqrt|sin|cos|tan|log)\b))[a-z]{3,}(?: [a-z]+)*$/i;

/** In order, each brings some ways of writing one thing to a single way. */
const REWRITES: [RegExp, string][] = [
  [/−/g, "-"],
  [/(?<=\d)(?:\{,\}|,\\!\s*|\\,)(?=\d{3}(?!\d))/g, ""],
  [/\{,\}/g, ","],
  // The \\ between a matrix's rows must not be read as the start of a command.
  [/\\\\/g, ";"],
  [/\\[()[\]]|\\?\$|\.$/g, ""],
  [/^\s*[a-z]\s*\\in\b\s*/i, ""],
  [UNIT, ""],
  [/\\(?:text(?:bf|it|rm)?|math(?:rm|bf|it)|mbox|operatorname)\{([^{}]*)\}/g, "$1"],
  [BARE_UNIT, ""],
  [/\\(?:left|right|displaystyle|q?quad)(?![a-z])|\\[,;:! ]|\^\{?\\circ\}?|°/g, ""],
  [/(?:,\s*|\s+)(?:and|or)\s+/g, ","],
  [/\\%/g, "%"],
  [/\\leq?(?:slant)?(?![a-z])|<=/g, "≤"],
  [/\\geq?(?:slant)?(?![a-z])|>=/g, "≥"],
  [/\\neq?(?![a-z])/g, "≠"],
  [/\\lt(?![a-z])/g, "<"],
  [/\\gt(?![a-z])/g, ">"],
  [/(?<=^|[,([]\s*)\+\s*(?=\\infty)/g, ""],
  [/(?<![\\a-z])(?=(?:arc)?(?:sin|cos|tan)\b|l(?:n|og)\b)/g, "\\"],
  [/\\(?:cdot|times)(?![a-z])|[×·]/g, "*"],
  [/\\div(?![a-z])|÷/g, "/"],
  [/π|(?<![\\a-z])pi\b/g, "\\pi "],
  [/√(\d+)/g, "\\sqrt{$1}"],
  [/√|(?<![\\a-z])sqrt/g, "\\sqrt"],
  [/\\[dtc](frac|binom)/g, "\\$1"],
  [/_\{(\w)\}(?!\d)/g, "_$1"],
  // Without braces, LaTeX takes one digit.
  [/\\(frac|sqrt)\s*(\d)/g, "\\$1{$2}"],
  [/(\\frac\{[^{}]*\})\s*(\d)/g, "$1{$2}"],
  [/(?<![\^.\d])(\d+)\s*\\frac\{(\d+)\}\{(\d+)\}/g, "$1 $2/$3"],
  [/(?<=\d)e\+?(-?\d+)$/gi, "*10^{$1}"],
  // A space means something only between two numbers, and after a command.
  [/\s+/g, " "],
  [/(?<!\d|\\[a-z]+) |(?<=\d) (?!\d)|(?<!\d) (?![a-z])/gi, ""],
];

export function normalise(answer: string): string {
  return REWRITES.reduce((text, [pattern, replacement]) => text.replace(pattern, replacement), answer.trim());
}

/** Of a normalised answer: 5, from x=5. */
export function withoutName(answer: string): string {
  return answer.replace(/^[a-z]=(?=[^=]*$)/i, "");
}
