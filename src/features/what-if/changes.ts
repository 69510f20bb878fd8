import { decimal } from "../../common/text";
import { rememberLast } from "../../method/remember";
import type { Settings } from "../../method/settings";
import { advantageGain, analyseGroup, type TraceFigures } from "../../runs/analysis";
import type { RunGroup } from "../../runs/run";

/** The settings in use, and the saved ones. They are the same object unless a what-if is under way. */
export interface SettingsInUse {
  settings: Settings;
  saved: Settings;
}

/** What a change of settings is judged by. */
export interface BonusEffect {
  bonus: number | null;
  /** What shaping added to the advantage. */
  gain: number | null;
  paid: boolean;
}

/** From 1 for the highest bonus. Equal bonuses share a rank. */
function rankOf({ bonus }: BonusEffect, group: readonly BonusEffect[]): number {
  return 1 + group.filter((other) => other.bonus !== null && bonus !== null && other.bonus > bonus).length;
}

/** Whether the bonus raises the trace's advantage; with no advantage, whether it has any exploration. */
export function isPaid(trace: TraceFigures): boolean {
  return (advantageGain(trace) ?? trace.exploration ?? 0) > 0;
}

export const bonusEffectOf = (trace: TraceFigures): BonusEffect => ({
  bonus: trace.scored?.bonus ?? null,
  gain: advantageGain(trace),
  paid: isPaid(trace),
});

export interface Change {
  /** Places gained in the group's order by bonus. */
  climbed: number;
  bonus: "gained" | "lost" | null;
  /** "rank by bonus 3 → 1, now raised by the bonus" */
  text: string;
}

/** A move that the views' three decimals would not show is none. */
function moved(name: string, then: number | null, now: number | null): string[] {
  return decimal(then) === decimal(now) ? [] : [`${name} ${decimal(then)} → ${decimal(now)}`];
}

/** For each of a group's traces, how it fares afterwards; null where it fares the same. */
export function changesBetween(before: readonly BonusEffect[], after: readonly BonusEffect[]): (Change | null)[] {
  return after.map((now, index) => {
    const then = before[index]!;
    const [rankThen, rankNow] = [rankOf(then, before), rankOf(now, after)];
    const bonus = then.paid === now.paid ? null : now.paid ? "gained" : "lost";
    const parts = [
      ...(rankThen === rankNow ? [] : [`rank by bonus ${rankThen} → ${rankNow}`]),
      ...(bonus ? [`${now.paid ? "now" : "no longer"} raised by the bonus`] : []),
      ...moved("bonus", then.bonus, now.bonus),
      ...moved("added to the advantage", then.gain, now.gain),
    ];
    return parts.length > 0 ? { climbed: rankThen - rankNow, bonus, text: parts.join(", ") } : null;
  });
}

/** The same, against the saved settings. */
export const changesIn = rememberLast((group: RunGroup, { settings, saved }: SettingsInUse): (Change | null)[] => {
  if (settings === saved) return group.traces.map(() => null);
  const effectsUnder = (under: Settings): BonusEffect[] => analyseGroup(group, under).traces.map(bonusEffectOf);
  return changesBetween(effectsUnder(saved), effectsUnder(settings));
});

/** "▲2 gained": for where there is little room. */
export function briefly(change: Change | null | undefined): string {
  if (!change) return "";
  const climbed = change.climbed === 0 ? "" : `${change.climbed > 0 ? "▲" : "▼"}${Math.abs(change.climbed)}`;
  return `${climbed} ${change.bonus ?? ""}`.trim() || "moved";
}
