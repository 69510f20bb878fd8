import { randomGamma, randomLcg } from "d3-random";
import { traceBonus } from "../../method/bonus";
import type { Measurement } from "../../method/filters";
import type { Spread } from "../../method/group";
import type { Settings } from "../../method/settings";
import { mean, standardDeviation } from "../../method/statistics";

/** From here on the mean of B hardly changes with the length, and σ falls as its root. */
const LONGEST = 512;
const TOKENS_DRAWN = 24_576;
const MAX_DRAWS = 512;

const draws = new Map<string, Measurement[]>();
const spreads = new WeakMap<Settings, Map<string, Spread>>();

/** The factor that d coins put on a u: χ²(d) / d. Seeded, so that a view shows the same figures every time. */
export function coinLuck(coins: number): () => number {
  return randomGamma.source(randomLcg(0.5))(coins / 2, 2 / coins);
}

function drawFlatTraces(length: number, coins: number): Measurement[] {
  const luck = coinLuck(coins);
  const tokens = new Array<string>(length).fill("");
  const count = Math.min(MAX_DRAWS, Math.floor(TOKENS_DRAWN / length));
  return Array.from({ length: count }, () => ({ prompt: "", tokens, inverseCounts: tokens.map(luck) }));
}

/** The B that coins alone give a trace whose true u is 1 throughout. A short trace has few runs, and so gets less. */
export function flatBonus(length: number, coins: number, settings: Settings): Spread {
  if (length === 0) return { mean: 0, sigma: 0 };
  // Longer lengths are rounded to a power of √2, so that few need drawing.
  const drawn = length <= 32 ? length : Math.min(LONGEST, Math.round(2 ** (Math.round(2 * Math.log2(length)) / 2)));
  const key = `${drawn} ${coins}`;
  if (!draws.has(key)) draws.set(key, drawFlatTraces(drawn, coins));
  if (!spreads.has(settings)) spreads.set(settings, new Map());
  const known = spreads.get(settings)!;
  if (!known.has(key)) {
    const bonuses = draws.get(key)!.map((flat) => traceBonus(flat, { ...settings, noiseFilter: false }).bonus);
    known.set(key, { mean: mean(bonuses), sigma: standardDeviation(bonuses, "sample") });
  }
  const spread = known.get(key)!;
  return { mean: spread.mean, sigma: spread.sigma * Math.sqrt(drawn / length) };
}
