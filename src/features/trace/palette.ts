import { NOISE_WORDS } from "./wording/noise";
import type { Decision } from "../../method/filters";
import { forEveryKind } from "../../method/noise/marks";

export const TINT_LEVELS = 8;

/** What is behind a token: a level of the scale, or its decision's colour. */
export type Fill = `${"tint" | "cool"}${number}` | keyof typeof DECISION_COLOURS;

/** From Okabe and Ito's palette for colour-blind readers. */
export const DECISION_COLOURS = {
  kept: "230, 159, 0",
  coherence: "86, 180, 233",
  ...forEveryKind((kind) => NOISE_WORDS[kind].colour),
} satisfies Partial<Record<Decision, string>>;

type Colours = { light: string; dark: string };

/** One hue that only gets stronger: its order survives any kind of colour blindness. */
function tint(level: number, light: string, dark: string): Colours {
  const strength = (level / (TINT_LEVELS - 1)) ** 1.4;
  return {
    light: `rgba(${light}, ${0.04 + 0.66 * strength})`,
    dark: `rgba(${dark}, ${0.05 + 0.67 * strength})`,
  };
}

export const FILLS = new Map<Fill, Colours>([
  ...Array.from({ length: TINT_LEVELS }, (_, level): [Fill, Colours][] => [
    [`tint${level}`, tint(level, "255, 140, 0", "214, 106, 0")],
    // For the other side of a difference.
    [`cool${level}`, tint(level, "42, 147, 213", "30, 120, 200")],
  ]).flat(),
  ...Object.entries(DECISION_COLOURS).map(([decision, rgb]): [Fill, Colours] => [
    decision as Fill,
    { light: `rgba(${rgb}, 0.45)`, dark: `rgba(${rgb}, 0.45)` },
  ]),
]);
