import type { PanelTrace } from "../../src/features/inspector/protocol";
import type { Routes, ShownParting } from "../../src/features/parting/routes";
import { button } from "../controls";
import { place, section, type PageContext } from "../page";
import { drawLanes } from "./lanes";

function labelOf({ number, right }: PanelTrace): string {
  return `Trace ${number}${right === null ? "" : right ? " ✓" : " ✗"}`;
}

const CAPTION = "This is the first number that divides the group. It may show a mistake, or only another route.";

function drawParting(context: PageContext, { sentences, places }: ShownParting): void {
  const { model, send } = context;
  const box = section(context, "parting", "Where the traces part", CAPTION);
  box.append("p").attr("id", "parting-sentences").text(sentences.join(" "));
  const quotes = box.append("div").attr("class", "quotes");
  places.forEach(({ trace, span, quote: [before, result, after] }, side) => {
    const card = quotes
      .append("button")
      .attr("id", `parting-place-${side + 1}`)
      .attr("title", "Show this place in the trace")
      .on("click", () => send({ type: "openTrace", trace, range: { characters: span } }));
    card.append("b").text(labelOf(model.traces.find(({ index }) => index === trace)!));
    const text = card.append("span");
    text.append("span").text(before);
    if (result) text.append("mark").text(result);
    text.append("span").text(after);
  });
  const openBoth = (): void =>
    send({ type: "openPlaces", places: places.map(({ trace, span }) => ({ trace, place: { characters: span } })) });
  place(
    box.append<HTMLElement>("div").attr("class", "controls"),
    button("parting-open", "Open side by side", "Open both traces at these places", openBoth),
  );
}

/** Where the group's traces part, if that is clear, and a lane for each. */
export function drawRoutes(context: PageContext, routes: Routes): void {
  if (routes.parting) drawParting(context, routes.parting);
  drawLanes(context, routes);
}
