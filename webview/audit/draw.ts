import { scaleLog } from "d3-scale";
import { compact } from "../../src/common/text";
import { detailsOf } from "../../src/features/audit/details";
import type { AuditModel } from "../../src/features/audit/page";
import type { Audit, Exposure } from "../../src/features/audit/report";
import { button } from "../controls";
import { drawFarming } from "../farming";
import { place, section, table, type Box, writeExplained } from "../page";
import { xyChart } from "../xy-chart";
import type { BoardCanvas } from "../boards/canvas";

const WIDEST_PLOT = 420;
const SMALLEST_U = 1e-9;

const POINTS: Record<Exposure, [side: string, sign: string]> = {
  seen: ["side-0", "●"],
  unseen: ["side-1", "◆"],
  "stand-in": ["side-1", "◇"],
};

function drawDiagonal(canvas: BoardCanvas, box: Box, { points }: Audit["counting"]): void {
  const values = points.flatMap(({ u, reference }) => [u, reference]).map((value) => Math.max(value, SMALLEST_U));
  const domain = [Math.min(0.5, ...values) / 1.3, Math.max(1, ...values) * 1.3] as const;
  const [x, y] = [scaleLog(domain, [0, 1]), scaleLog(domain, [0, 1])];
  const leads = domain[1] / domain[0] > 300 ? /^1/ : /^[125]/;
  const ticks = x.ticks().filter((tick) => leads.test(tick.toExponential()));
  const exposures = [...new Set(points.map(({ exposure }) => exposure))];
  const key = exposures.map((exposure) => `${POINTS[exposure][1]} ${exposure}`).join(", ");
  box
    .append("p")
    .attr("class", "caption")
    .text(
      `Each trace's mean novelty: ${key}. A head that counts only exact repeats lies on the dashes, and one that generalises lies below.`,
    );
  const width = Math.min(canvas.width, WIDEST_PLOT);
  const plot = xyChart(
    { ...canvas, width },
    box,
    0.75 * width,
    { scale: x, label: "novelty by direct count", ticks },
    { scale: y, label: "the head's novelty", ticks },
  );
  plot
    .append("path")
    .attr("class", "threshold")
    .attr("d", `M${x(domain[0])},${y(domain[0])}L${x(domain[1])},${y(domain[1])}`);
  plot
    .selectAll(".sign")
    .data(points)
    .join("text")
    .attr("class", ({ exposure }) => `sign ${POINTS[exposure][0]}`)
    .attr("x", ({ reference }) => x(Math.max(reference, SMALLEST_U)))
    .attr("y", ({ u }) => y(Math.max(u, SMALLEST_U)))
    .text(({ exposure }) => POINTS[exposure][1])
    .append("title")
    .text(({ u, reference, exposure }) => `${exposure}: u ${compact(u)}, by direct count ${compact(reference)}`);
}

/** The answers whose figures are unfolded. A redraw would fold them again. */
const unfolded = new Set<string>();

function foldIn(box: Box, id: string): Box {
  const fold = box.append<HTMLElement>("details").property("open", unfolded.has(id));
  fold.append("summary").text("The figures");
  return fold.on("toggle", () => (fold.property("open") ? unfolded.add(id) : unfolded.delete(id)));
}

export function draw(canvas: BoardCanvas, { audit, settings }: AuditModel): void {
  const { parent, send } = canvas;
  const top = parent.append<HTMLElement>("header");
  top.append("h1").text(`Audit of ${audit.head}`);
  place(
    top,
    button("export-audit", "JSON", "Save the audit as JSON", () => send({ type: "export" })),
  );
  const counts = audit.wording_only ? "Wording only, with no model." : `On ${audit.model}.`;
  parent.append("p").attr("class", "caption").text(counts);
  for (const note of audit.notes) parent.append("p").attr("class", "caution").text(note);
  for (const { id, question, answer, sentences } of audit.answers) {
    const box = section(canvas, id, `${question} ${answer}`, "").attr("class", "answer");
    for (const sentence of sentences) writeExplained(box.append("p"), sentence);
    if (id === "farming" && !audit.farming) continue;
    const fold = foldIn(box, id);
    if (id === "farming") {
      drawFarming(fold.attr("id", "paddings"), audit.farming!);
      fold.append("p").attr("class", "caption").text(`Only this answer follows the settings in use. ${settings}`);
    }
    for (const detail of detailsOf(audit, id)) {
      const part = section({ ...canvas, parent: fold }, detail.id, detail.title, detail.caption);
      table(part, [], detail.rows, (row) => row);
      if (detail.id === "counting" && audit.counting.points.length > 0) drawDiagonal(canvas, part, audit.counting);
    }
  }
}
