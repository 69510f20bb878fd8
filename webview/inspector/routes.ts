import type { PanelTrace } from "../../src/features/inspector/protocol";
import type { Routes, ShownParting } from "../../src/features/parting/routes";
import { button } from "../controls";
import { place, section, type Box, type PageContext } from "../page";
import { drawLanes } from "./lanes";

function labelOf({ number, right }: PanelTrace): string {
  return `Trace ${number}${right === null ? "" : right ? " ✓" : " ✗"}`;
}

function drawParting({ model, send }: PageContext, parent: Box, { sentence, places }: ShownParting, id: string): void {
  const box = parent.append<HTMLElement>("div").attr("id", id).attr("class", "parting");
  box.append("p").text(sentence);
  const quotes = box.append("div").attr("class", "quotes");
  places.forEach(({ trace, span, quote: [before, result, after] }, side) => {
    const card = quotes
      .append("button")
      .attr("id", `${id}-place-${side + 1}`)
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
    button(`${id}-open`, "Open side by side", "Open both traces at these places", openBoth),
  );
}

/** Where the group's traces part, if that is clear, and a lane for each. */
export function drawRoutes(context: PageContext, routes: Routes): void {
  if (routes.partings.length > 0) {
    const caption =
      "The first number that one side works out and the other lacks. It may show a mistake, or only another route.";
    const box = section(context, "partings", "Where the traces part", caption);
    routes.partings.forEach((parting, at) => drawParting(context, box, parting, `parting-${at + 1}`));
  }
  drawLanes(context, routes);
}
