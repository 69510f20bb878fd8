import { exactly, factorial, negative, over, plus, power, times, toFloat, type Quantity } from "./quantity";

/** The value of each letter. */
export type Variables = (letter: string) => number;

const GREEK =
  "alpha|beta|gamma|delta|(?:var)?epsilon|zeta|eta|theta|kappa|lambda|mu|nu|xi|rho|sigma|tau|(?:var)?phi|chi|psi|omega|hbar";
const LETTER = String.raw`(?:[a-z]|\\(?:${GREEK})(?![a-z]))(?:_(?:\w|\{\w+\}))?`;
const TOKEN = new RegExp(String.raw`\d+ \d+/\d+|\d+(?:\.\d+)?|\.\d+|${LETTER}|\\[a-z]+|\S`, "gi");
const IS_LETTER = new RegExp(`^${LETTER}$`, "i");
const STARTS_FACTOR = /^(?:[a-z({]|\\[a-z]+)/i;
/** A word or an unknown function, which must not be read as a product: f(2x) is not 2f(x). */
const NAME = /(?<![\\a-z]|_\{)(?:[a-z]{3}|ln|[fgh]\()/i;

const FUNCTIONS = new Map(
  Object.entries({
    sin: Math.sin,
    cos: Math.cos,
    tan: Math.tan,
    cot: (angle: number) => 1 / Math.tan(angle),
    sec: (angle: number) => 1 / Math.cos(angle),
    csc: (angle: number) => 1 / Math.sin(angle),
    arcsin: Math.asin,
    arccos: Math.acos,
    arctan: Math.atan,
    exp: Math.exp,
    ln: Math.log,
    log: Math.log,
  }).map(([name, apply]) => [`\\${name}`, apply]),
);

class Unreadable extends Error {}

/** Sums, products, fractions, powers, roots and the usual functions, in LaTeX or plain text. */
class ExpressionParser {
  constructor(
    private readonly tokens: string[],
    private readonly variables: Variables,
  ) {}

  /** Reads up to `closer`, or to the end. */
  until(closer?: string): Quantity {
    let value = this.product();
    for (let sign; (sign = this.take("+", "-"));)
      value = plus(value, sign === "-" ? negative(this.product()) : this.product());
    if (this.tokens.shift() !== closer) throw new Unreadable();
    return value;
  }

  private take(...choices: string[]): string | undefined {
    return choices.includes(this.tokens[0] ?? "") ? this.tokens.shift() : undefined;
  }

  private product(): Quantity {
    for (let value = this.signed(); ;) {
      if (this.take("/")) value = over(value, this.signed());
      else if (this.take("*") || STARTS_FACTOR.test(this.tokens[0] ?? "")) value = times(value, this.signed());
      else return value;
    }
  }

  private signed(): Quantity {
    const sign = this.take("+", "-");
    if (sign) return sign === "-" ? negative(this.signed()) : this.signed();
    let base = this.atom();
    if (this.take("!")) base = factorial(base);
    return this.take("^") ? power(base, this.signed()) : base;
  }

  private atom(): Quantity {
    const token = this.tokens.shift() ?? "";
    if (token === "(" || token === "{") return this.until(token === "(" ? ")" : "}");
    if (token === "\\pi") return Math.PI;
    if (token === "\\frac") return over(this.atom(), this.atom());
    if (token === "\\sqrt") return this.root();
    if (token === "\\binom") return this.binomial();
    if (FUNCTIONS.has(token)) return this.applied(token);
    if (IS_LETTER.test(token)) return this.variables(token);
    if (!/^\.?\d/.test(token)) throw new Unreadable();
    const [whole, top = "0", bottom = "1"] = token.split(/[ /]/);
    return plus(exactly(whole!), over(exactly(top), exactly(bottom)));
  }

  private root(): number {
    const degree = this.take("[") ? toFloat(this.until("]")) : 2;
    const radicand = toFloat(this.atom());
    return degree % 2 === 1 ? Math.sign(radicand) * Math.abs(radicand) ** (1 / degree) : radicand ** (1 / degree);
  }

  private binomial(): Quantity {
    const [all, chosen] = [this.atom(), this.atom()];
    return over(factorial(all), times(factorial(chosen), factorial(plus(all, negative(chosen)))));
  }

  /** Without brackets, a function takes the letters after its first factor too: \sin 3t. */
  private applied(name: string): Quantity {
    const base = name === "\\log" && this.take("_") ? Math.log(toFloat(this.atom())) : 1;
    const exponent = this.take("^") ? toFloat(this.signed()) : 1;
    // \sin^{-1} is the inverse function.
    if (exponent < 0) throw new Unreadable();
    const isBracketed = ["(", "{"].includes(this.tokens[0] ?? "");
    let argument = isBracketed ? this.atom() : this.signed();
    while (!isBracketed && (IS_LETTER.test(this.tokens[0] ?? "") || this.tokens[0] === "\\pi"))
      argument = times(argument, this.signed());
    return (FUNCTIONS.get(name)!(toFloat(argument)) / base) ** exponent;
  }
}

/** NaN for what is not such an expression. */
export function evaluate(expression: string, variables: Variables): Quantity {
  if (NAME.test(expression)) return NaN;
  // A logarithm's base of one digit is not the start of its argument.
  const spaced = expression.replace(/\\log_(\d)/g, "\\log_{$1}");
  try {
    return new ExpressionParser(spaced.match(TOKEN) ?? [], variables).until();
  } catch (error) {
    if (error instanceof Unreadable) return NaN;
    throw error;
  }
}
