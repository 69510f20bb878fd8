import type { BoardCanvas } from "./canvas";

const GAP = 16;

/** Room for charts that stand side by side where they can. */
export function gridIn(canvas: BoardCanvas, mostColumns: number, narrowest = 270): BoardCanvas {
  const columns = Math.max(1, Math.min(mostColumns, Math.floor((canvas.width + GAP) / (narrowest + GAP))));
  const parent = canvas.parent.append<HTMLElement>("div").attr("class", "grid");
  const width = Math.floor((canvas.width - 1 - GAP * (columns - 1)) / columns);
  parent.style("--column", `${width}px`);
  return { ...canvas, parent, width };
}
