/** A unit after a number; "million" and "or" are none, and nor are the constants e and i. */
const UNIT =
  /(?<=[\d}]|\\pi)(?:\s|\\[,; ])*\\(?:text|mathrm|mbox)\{(?![ei]\}|[^{}]*(?:illion|thousand|hundred|\bor\b))[^{}\d]*\}(?:\^\{?\d\}?)?$/;

/** In order, each brings some ways of writing one thing to a single way. */
const REWRITES: [RegExp, string][] = [
  [/−/g, "-"],
  [/(?<=\d)(?:\{,\}|,\\!\s*|\\,)(?=\d{3}(?!\d))/g, ""],
  [/\{,\}/g, ","],
  // The \\ between a matrix's rows must not be read as the start of a command.
  [/\\\\/g, ";"],
  [/\\[()[\]]|\\?\$|\.$/g, ""],
  [/^\s*[a-z]\s*(?:=|\\in\b)\s*(?=[^=]*$)/i, ""],
  [UNIT, ""],
  [/\\(?:text|textbf|mathrm|mathbf|mbox)\{([^{}]*)\}/g, "$1"],
  [/\\(?:left|right|displaystyle|q?quad)(?![a-z])|\\[,;:! ]|\^\{?\\circ\}?|°/g, ""],
  [/(?:,\s*|\s+)and\s+/g, ","],
  [/\\%/g, "%"],
  [/\\(?:cdot|times)(?![a-z])|[×·]/g, "*"],
  [/\\div(?![a-z])|÷/g, "/"],
  [/π|(?<![\\a-z])pi\b/g, "\\pi "],
  [/√(\d+)/g, "\\sqrt{$1}"],
  [/√|(?<![\\a-z])sqrt/g, "\\sqrt"],
  [/\\[dtc]frac/g, "\\frac"],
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
