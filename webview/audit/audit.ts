import { scaleLinear, scaleLog } from "d3-scale";
import { compact } from "../../src/common/text";
import type { Audit, Exposure } from "../../src/features/audit/report";
import { auditSections, type AuditSection } from "../../src/features/audit/sections-wording";
import { button } from "../controls";
import { chart, place, section, table, type Box, writeExplained } from "../page";
import { xyChart } from "../xy-chart";
import type { BoardCanvas } from "../boards/canvas";

const ROW = 32;
const WIDEST_PLOT = 420;
const SMALLEST_U = 1e-9;

const HEADLINES: Record<Audit["verdict"]["result"], string> = {
  counts: "✓ It counts",
  ranks: "△ It ranks, but not as a count of exact repeats",
  fails: "✗ It fails",
  inconclusive: "? Inconclusive",
};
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

function drawShares(canvas: BoardCanvas, box: Box, { rows, bars = [] }: AuditSection): void {
  const width = Math.min(canvas.width, 2 * WIDEST_PLOT);
  const ends = bars.flatMap((bar) => (bar ? [bar.value - (bar.error ?? 0), bar.value + (bar.error ?? 0)] : []));
  const x = scaleLinear([Math.min(0, ...ends), Math.max(0.5, ...ends)], [1, width - 1]);
  const lines = chart({ ...canvas, width }, box, rows.length * ROW + 4)
    .selectAll("g")
    .data(rows.map(([name, figure], at) => ({ name, figure, bar: bars[at] })))
    .join("g")
    .attr("class", "row")
    .attr("transform", (_, at) => `translate(0, ${4 + at * ROW})`);
  lines
    .append("text")
    .attr("y", 9)
    .text(({ name }) => name);
  lines
    .append("text")
    .attr("class", "figure")
    .attr("x", width)
    .attr("y", 9)
    .text(({ figure }) => figure);
  const drawn = lines.filter(({ bar }) => Boolean(bar));
  drawn
    .append("rect")
    .attr("class", "bar")
    .attr("x", ({ bar }) => x(Math.min(0, bar!.value)))
    .attr("width", ({ bar }) => Math.abs(x(bar!.value) - x(0)))
    .attr("y", 18)
    .attr("height", 9);
  drawn
    .append("path")
    .attr("class", "clip")
    .attr("d", `M${x(0)},16v13`);
  drawn
    .append("path")
    .attr("class", "whisker")
    .attr("d", ({ bar }) => (bar!.error ? `M${x(bar!.value - bar!.error)},22.5H${x(bar!.value + bar!.error)}` : null));
}

export function drawAudit(canvas: BoardCanvas, audit: Audit): void {
  const { parent, send } = canvas;
  const { head, model, notes, verdict } = audit;
  const top = parent.append<HTMLElement>("header");
  top.append("h1").text(`Audit of ${head}`);
  place(
    top,
    button("export-audit", "JSON", "Save the audit as JSON", () => send({ type: "export" })),
  );
  parent
    .append("p")
    .attr("class", "caption")
    .text(audit.wording_only ? "Wording only, with no model." : `On ${model}.`);
  const only = audit.wording_only ? "wording" : verdict.generalises === false ? "exact repeats" : null;
  const narrowly = verdict.result === "counts" && only ? `△ It counts only ${only}` : null;
  const first = section(canvas, "verdict", `Verdict: ${narrowly ?? HEADLINES[verdict.result]}`, "");
  for (const sentence of verdict.sentences) writeExplained(first.append("p"), sentence);
  for (const note of notes) parent.append("p").attr("class", "caution").text(note);
  for (const part of auditSections(audit)) {
    const box = section(canvas, part.id, part.title, part.caption);
    if (part.bars) {
      if (part.rows.length > 0) drawShares(canvas, box, part);
      continue;
    }
    if (audit.counting.points.length > 0) drawDiagonal(canvas, box, audit.counting);
    table(box, [], part.rows, (row) => row).attr("title", (_, at) => part.meanings?.[at] ?? null);
  }
}
