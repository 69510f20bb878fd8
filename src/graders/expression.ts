/** The value of each letter. */
export type Variables = (letter: string) => number;

const TOKEN = /\d+ \d+\/\d+|\d+(?:\.\d+)?|\.\d+|\\[a-z]+|\S/gi;
const STARTS_FACTOR = /^(?:[a-z({]|\\[a-z]+)$/i;
/** A word or a function, which must not be read as a product: log(6) is not 2log(3). */
const NAME = /(?<![\\a-z])(?:[a-z]{3}|ln|[fgh]\()/i;

class Unreadable extends Error {}

/** Sums, products, fractions, powers and roots, in LaTeX or plain text. */
class Reader {
  constructor(
    private readonly tokens: string[],
    private readonly variables: Variables,
  ) {}

  /** Reads up to `closer`, or to the end. */
  until(closer?: string): number {
    let value = this.product();
    for (let sign; (sign = this.take("+", "-"));) value += (sign === "-" ? -1 : 1) * this.product();
    if (this.tokens.shift() !== closer) throw new Unreadable();
    return value;
  }

  private take(...choices: string[]): string | undefined {
    return choices.includes(this.tokens[0] ?? "") ? this.tokens.shift() : undefined;
  }

  private product(): number {
    for (let value = this.signed(); ;) {
      if (this.take("/")) value /= this.signed();
      else if (this.take("*") || STARTS_FACTOR.test(this.tokens[0] ?? "")) value *= this.signed();
      else return value;
    }
  }

  private signed(): number {
    const sign = this.take("+", "-");
    if (sign) return (sign === "-" ? -1 : 1) * this.signed();
    const base = this.atom();
    return this.take("^") ? base ** this.signed() : base;
  }

  private atom(): number {
    const token = this.tokens.shift() ?? "";
    if (token === "(" || token === "{") return this.until(token === "(" ? ")" : "}");
    if (token === "\\pi") return Math.PI;
    if (token === "\\frac") return this.atom() / this.atom();
    if (token === "\\sqrt") return this.root();
    if (/^[a-z]$/i.test(token)) return this.variables(token);
    if (!/\d/.test(token)) throw new Unreadable();
    const [whole, numerator = 0, denominator = 1] = token.split(/[ /]/).map(Number);
    return whole! + numerator / denominator;
  }

  private root(): number {
    const degree = this.take("[") ? this.until("]") : 2;
    const radicand = this.atom();
    return degree % 2 === 1 ? Math.sign(radicand) * Math.abs(radicand) ** (1 / degree) : radicand ** (1 / degree);
  }
}

/** NaN for what is not such an expression. */
export function evaluate(expression: string, variables: Variables): number {
  if (NAME.test(expression)) return NaN;
  try {
    return new Reader(expression.match(TOKEN) ?? [], variables).until();
  } catch (error) {
    if (error instanceof Unreadable) return NaN;
    throw error;
  }
}
