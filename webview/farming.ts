import type { Farming } from "../src/features/farming/farming";
import { FARMING_HEADINGS, farmingNotes, farmingRows } from "../src/features/farming/wording";
import { table, type Box } from "./page";

/** The farming test's table, as the plan and the audit both show it. */
export function drawFarming(box: Box, farming: Farming): void {
  table(box, FARMING_HEADINGS, farmingRows(farming), ({ cells }) => cells.map(([value]) => value))
    .attr("id", ({ name }) => `padding-${name}`)
    .attr("title", ({ meaning }) => meaning)
    .selectAll("td")
    .data(({ cells }) => cells)
    .append("small")
    .attr("class", "interval")
    .text(([, interval]) => interval);
  box.append("p").attr("class", "caption").text(farmingNotes(farming).join(" "));
}
