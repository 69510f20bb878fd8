import { select } from "d3-selection";
import { percent, type InContext } from "../../src/common/text";
import type { Pages, SeenState } from "../../src/features/inspector/protocol";

import { button } from "../controls";
import { actOn, place, section, table, type Box, type PageContext } from "../page";

function writeInContext(box: Box, [before, token, after]: InContext): void {
  const line = box.append("p").attr("class", "in-context");
  line.append("span").text(before);
  line.append("mark").text(token);
  line.append("span").text(after);
}

function drawState(box: Box, seen: SeenState, { send }: PageContext): void {
  box.selectChildren().remove();
  if (seen.state === "waiting") return void box.append("p").attr("class", "lead").text(seen.text);
  if (seen.state === "off") {
    const start = button(
      "start-seen",
      "Load the head",
      "Load the head that scored this run, and its backbone if it has one",
      () => send({ type: "startSeen" }),
    );
    return place(box.append<HTMLElement>("div").attr("class", "controls"), start);
  }
  writeInContext(box, seen.token);
  box.append("p").attr("id", "seen-summary").text(seen.summary);
  const rows = seen.rows.map((row, index) => ({ ...row, index }));
  table(box, ["Visit", ["Share", "How much of the times seen before comes from this trace."]], rows, ({ share }) => [
    "",
    share > 0 && share < 0.005 ? "<1%" : percent(share),
  ])
    .call(actOn, ({ index }: { index: number }) => send({ type: "openVisit", row: index }))
    .each(function ({ title, prompt, context }) {
      const cell = select<HTMLElement, unknown>(this.cells[0]!);
      writeInContext(cell, context);
      cell
        .append("p")
        .attr("class", "caption")
        .text(prompt ? `${title}: ${prompt}` : title);
    });
}

export function drawSeenPage(context: PageContext, { isScored }: Pages["seen"]): void {
  if (!isScored)
    return void context.parent.append("p").attr("class", "caution").text("This trace has no scored tokens.");
  const caption =
    "The visits that the head counted as like the selected text. Each row is a trace that they came from.";
  const box = section(context, "seen", "Seen before", caption).append<HTMLElement>("div").attr("id", "visits");
  context.follow("seen", (seen) => drawState(box, seen, context));
}
