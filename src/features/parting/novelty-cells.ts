import { rememberLast } from "../../method/remember";
import type { RunGroup } from "../../runs/run";
import { scaleFor } from "../trace/tint-scale";

/** So many cells cover the group's longest response. */
const CELLS = 60;

/** The tint of each trace's mean novelty, by stretches of `cellLength` characters. An unscored trace has none. */
export const noveltyCellsOf = rememberLast((group: RunGroup): { cellLength: number; levels: (number | null)[][] } => {
  const longest = group.traces.reduce((most, { trace }) => Math.max(most, trace.response.length), 1);
  const cellLength = Math.ceil(longest / CELLS);
  const levels = group.traces.map(({ measurement, trace }) => {
    if (!measurement) return [];
    const cells = Array.from({ length: Math.ceil(trace.response.length / cellLength) }, () => ({ sum: 0, count: 0 }));
    let start = 0;
    measurement.tokens.forEach(({ length }, token) => {
      const novelty = measurement.inverseCounts[token];
      const last = Math.min(cells.length - 1, Math.floor((start + Math.max(0, length - 1)) / cellLength));
      for (let cell = Math.floor(start / cellLength); novelty != null && cell <= last; cell++) {
        cells[cell]!.sum += novelty;
        cells[cell]!.count++;
      }
      start += length;
    });
    const scale = scaleFor(group, "u");
    return cells.map(({ sum, count }) => (count === 0 ? null : scale.levelOf(sum / count)));
  });
  return { cellLength, levels };
});
