import { randomGamma, randomLcg } from "d3-random";
import type { Trace } from "../src/rollouts/trace";

/** Prose with coin noise for u, a code block in every 1,000 tokens, a little foreign text, and a loop at the end. */
export function syntheticTrace(length: number, seed: number): Trace {
  const random = randomLcg(seed + 1);
  const noise = randomGamma.source(random)(10, 0.05);
  const tokenAt = (index: number): string => {
    if (index > 0.9 * length) return ` loop${index % 17}`;
    if (index % 1000 === 500) return "\n```python\n";
    if (index % 1000 === 600) return "\n```\n";
    if (index % 700 === 0) return " 中";
    return index % 60 === 0 ? ".\n" : ` ${Math.floor(random() * 5000).toString(36)}`;
  };
  const tokens = Array.from({ length }, (_, index) => tokenAt(index));
  return {
    group: "bench",
    prompt: "Think.",
    response: tokens.join(""),
    reward: seed % 2,
    tokens,
    inverse_counts: tokens.map(noise),
  };
}
