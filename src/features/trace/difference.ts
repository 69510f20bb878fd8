import { quantile } from "d3-array";
import { compact, signed } from "../../common/text";
import { labelsOf } from "../compare/labels";
import type { Both } from "../compare/pairing";
import { known, meanOfKnown } from "../../method/statistics";
import { PageWriter } from "./page-writer";
import { TINT_LEVELS, type Fill } from "./palette";
import type { StyledSpan } from "./token-styles";
import type { Sheet } from "./trace-page";

/** One trace's tokens, measured twice. */
export interface TokenDifference {
  quantity: string;
  names: Both<string>;
  pieces: string[];
  values: Both<(number | null)[]>;
}

const TOP = TINT_LEVELS - 1;
/** Below this, fp32's rounding would be coloured as if it were a difference. */
const SMALLEST_SCALE = 0.01;

function fillFor(share: number): Fill | null {
  const level = Math.min(TOP, Math.round(Math.abs(share) * TOP));
  return level === 0 ? null : `${share > 0 ? "tint" : "cool"}${level}`;
}

export function layOutDifference(title: string, { quantity, names, pieces, values: [a, b] }: TokenDifference): Sheet {
  const changes = a.map((first, at) => (first === null || b[at] == null ? null : b[at] - first));
  const scale = Math.max(SMALLEST_SCALE, quantile(known(changes).map(Math.abs), 0.98) ?? 0);
  const [first, second] = labelsOf(names);
  const page = new PageWriter();
  const headings = [page.line(`${title}: ${quantity} under ${second} minus ${quantity} under ${first}`)];
  const asides = [`${first}: ${names[0]}`, `${second}: ${names[1]}`].map((text) => page.line(text));
  page.line(`Mean difference per token: ${signed(meanOfKnown(changes))}`);
  page.write(`lower in ${second} `);
  const legend = [-1, -0.5, 0, 0.5, 1].map((share): StyledSpan => ({
    ...page.write(` ${signed(share * scale, scale < 0.1 ? 3 : 2)} `),
    fill: fillFor(share),
    mark: share < 0 ? "short-run" : null,
  }));
  page.line(` higher in ${second}`);
  page.line();
  const responseStart = page.text.length;
  const tokens = pieces.map((piece, at): StyledSpan => {
    const fill = fillFor((changes[at] ?? 0) / scale);
    const mark = changes[at] == null ? "masked" : fill?.startsWith("cool") ? "short-run" : null;
    return { ...page.token(piece), fill, mark };
  });
  return {
    page: { text: page.text, headings, asides, prompt: null, responseStart, legend, tokens },
    describe: (at) =>
      `Token ${at + 1}: ${JSON.stringify(pieces[at])}. Its ${quantity} is ${compact(a[at])} under ${first} and ${compact(b[at])} under ${second}, a difference of ${signed(changes[at])}.`,
  };
}
