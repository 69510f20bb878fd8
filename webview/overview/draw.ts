import type { OverviewOrPrompt } from "../../src/features/overview/page";
import type { BoardCanvas } from "../boards/canvas";
import { drawOverview } from "./overview";
import { drawPrompt } from "./prompt";

export function draw(canvas: BoardCanvas, model: OverviewOrPrompt): void {
  if (model.kind === "overview") drawOverview(canvas, model);
  else drawPrompt(canvas, model.history);
}
