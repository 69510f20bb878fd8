import type { Settings } from "./settings";

const SCHEDULE_STEPS = 200;
const SCHEDULE_FLOOR = 0.1;

/** γ at a training step: constant, or on request a cosine down to a tenth by step 200. */
export function gammaAt(step: number | null, { gamma, gammaSchedule }: Settings): number {
  if (!gammaSchedule || step === null) return gamma;
  const progress = Math.min(Math.max(step, 0), SCHEDULE_STEPS) / SCHEDULE_STEPS;
  return gamma * (SCHEDULE_FLOOR + ((1 - SCHEDULE_FLOOR) * (1 + Math.cos(Math.PI * progress))) / 2);
}

export interface Shaping {
  /** A + γ × exploration. */
  unclipped: number;
  /** The most that the clip allows. */
  ceiling: number;
  shaped: number;
  clipped: boolean;
}

export function shapeAdvantage(advantage: number, exploration: number, gamma: number, alpha: number): Shaping {
  const unclipped = advantage + gamma * exploration;
  const ceiling = (advantage >= 0 ? 1 + alpha : 1 - alpha) * advantage;
  return { unclipped, ceiling, shaped: Math.min(unclipped, ceiling), clipped: ceiling < unclipped };
}
