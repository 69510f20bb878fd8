import type { PageModel, TextModel } from "../src/features/page";
import type { PageName } from "../src/features/registry";
import type { BoardCanvas } from "./boards/canvas";
import { link } from "./page";

/** The bundler takes in every file that the path could name, so a page's folder needs no entry here. */
declare const require: (path: string) => { draw: (canvas: BoardCanvas, model: PageModel) => void };

export function drawPage(canvas: BoardCanvas, name: PageName, model: PageModel): void {
  const { parent, send } = canvas;
  if (model.kind === "message")
    return void parent
      .append("p")
      .attr("class", "lead")
      .text((model as TextModel).text);
  if (model.links?.length) parent.append("span").attr("class", "caption").text("Go to: ");
  for (const [other, title] of model.links ?? [])
    link(parent, `open-${other}`, title, "", () => send({ type: "openPage", name: other }));
  require(`./${name}/draw.ts`).draw(canvas, model);
}
