import type { Pages } from "../../src/features/inspector/protocol";
import { writeExplained, type PageContext } from "../page";
import { drawAsToken } from "../token-style";
import { drawTypeset } from "../typeset";

const PARTLY_KEPT =
  "A formula takes the mean tint of its tokens. A dashed line under it means that some of them are kept.";

function drawLegend({ parent }: PageContext, legend: Pages["read"]["legend"]): void {
  const box = parent.append("div").attr("id", "legend").attr("title", PARTLY_KEPT);
  for (const parts of legend) {
    const line = box.append("p");
    for (const { text, style } of parts) {
      const span = line.append("span");
      writeExplained(span, text);
      drawAsToken(span.node()!, style ?? {});
    }
  }
}

export function drawReadPage(context: PageContext, { legend, nodes }: Pages["read"]): void {
  const { parent, model, send } = context;
  if (nodes.length === 0) return void parent.append("p").attr("class", "lead").text("This response has no text.");
  drawLegend(context, legend);
  const root = parent.append("div").attr("id", "reading");
  const pieces = drawTypeset(root.node()!, nodes);
  for (const [element, { start, end }] of pieces)
    element.classList.toggle(
      "noted",
      model.notes.some(({ span }) => span && span.start < end && start < span.end),
    );

  root.on("click", ({ target }: MouseEvent) => {
    const selection = getSelection()!;
    const isChosen = (element: Element): boolean =>
      selection.isCollapsed ? element.contains(target as Node) : selection.containsNode(element, true);
    const chosen = [...pieces].flatMap(([element, piece]) => (isChosen(element) ? piece : []));
    if (chosen.length === 0) return;
    const characters = { start: chosen[0]!.start, end: chosen.at(-1)!.end };
    send({ type: "openTrace", trace: model.address.trace, range: { characters } });
  });
}
