import { extent } from "d3-array";
import { scaleLinear } from "d3-scale";
import { decimal, excerpt, percent } from "../../src/common/text";
import type { OverviewModel } from "../../src/features/overview/page";
import { rangeIn, rangesProblem, type StepRange } from "../../src/features/overview/overview";
import type { PaidPhrase, RunPay } from "../../src/features/overview/pay";
import { TEXT_KINDS } from "../../src/features/overview/text-kinds";
import { PHRASE_COLUMN_MEANINGS, TEXT_KIND_MEANINGS } from "../../src/features/column-meanings";
import { describeRange } from "../../src/features/overview/wording";
import type { DrawnCurve, OverviewPage } from "../../src/features/overview/overview-page";
import { button, entryField } from "../controls";
import { actOn, place, section, table, type Heading } from "../page";
import { xyChart } from "../xy-chart";
import type { BoardCanvas } from "../boards/canvas";
import { drawChanges } from "../phrases/changes";
import { gridIn } from "../boards/grid";
import { drawHeatMap } from "./heat-map";
import { drawKey, drawShares } from "./share-chart";
import { drawStory, shadeEvent } from "./story";
import { drawTrend } from "./trend";

const MOST_MARKS = 200;
const NARROWEST_CURVE = 160;
/** A smaller range would make noise look like a trend. */
const LEAST_TOP = 0.1;

const titleOf = ({ title, caution }: DrawnCurve): string => (caution ? `${title} (${caution})` : title);

function drawOpening(canvas: BoardCanvas, page: OverviewPage): void {
  const { parent, send, inEditor } = canvas;
  const { name, size, progress, verdict, story, steps, sentences, warnings } = page;
  const header = parent.append<HTMLElement>("div").attr("class", "controls");
  header.append("h1").text(name).append("small").attr("id", "size").text(size);
  if (inEditor) {
    place(
      header,
      button("export-overview", "Report", "Save this page and the run's traces as one HTML file", () =>
        send({ type: "export" }),
      ),
      button("export-tables", "Parquet", "Save the tables of traces, groups and steps for a notebook", () =>
        send({ type: "exportTables" }),
      ),
    );
  }
  if (progress) return void parent.append("p").attr("id", "progress").attr("class", "lead").text(`${progress}…`);
  const hasProblem = story.events.some(({ isProblem }) => isProblem);
  const drawSummary = (): unknown => parent.append("p").attr("id", "summary").text(sentences.join(" "));
  if (verdict) parent.append("p").attr("id", "verdict").classed("problem", hasProblem).text(verdict);
  // In a healthy run, how well it learnt matters more than what else changed.
  if (!hasProblem) drawSummary();
  drawStory(
    canvas,
    story,
    steps.map(({ step }) => step),
  );
  if (hasProblem) drawSummary();
  for (const warning of warnings) parent.append("p").attr("class", "caution").text(warning);
}

/** Curves over the same steps. A step with a trace opens it. */
interface CurveSet extends Pick<OverviewPage, "curves" | "story" | "smoothing"> {
  id: string;
  steps: { step: number; trace?: number }[];
}

function drawCurve(canvas: BoardCanvas, curve: DrawnCurve, { id: setId, steps, story, smoothing }: CurveSet): void {
  const id = `${setId}-${curve.key.replace(/\W/g, "-")}`;
  const box = section(canvas, id, titleOf(curve), "")
    .attr("class", "small-chart")
    .classed("bent", curve.caution === "filtered");
  box.select("h2").text(titleOf(curve)).attr("title", curve.meaning);
  const points = steps.flatMap((step, at) => (curve.values[at] == null ? [] : { ...step, value: curve.values[at] }));
  const x = scaleLinear([steps[0]!.step, steps.at(-1)!.step], [0, 1]);
  const y = scaleLinear(extent([0, LEAST_TOP, ...points.map(({ value }) => value)]) as [number, number], [0, 1]).nice(
    2,
  );
  const plot = xyChart(
    canvas,
    box,
    92,
    { scale: x, label: "", ticks: x.ticks(3).filter(Number.isInteger) },
    { scale: y, label: "", ticks: y.ticks(2) },
  );
  const event = story.events[story.chosen];
  if (event) shadeEvent(plot, event, x, steps.at(-1)!.step, y.range());
  drawTrend(
    plot,
    points.map(({ step, value }) => [x(step), y(value)]),
    smoothing,
  );
  const stride = Math.ceil(points.length / MOST_MARKS);
  const marks = plot
    .selectAll(".mark")
    .data(points.filter((_, at) => at % stride === 0))
    .join("circle")
    .attr("class", "mark")
    .attr("id", ({ step }) => `${id}-${step}`)
    .attr("cx", ({ step }) => x(step))
    .attr("cy", ({ value }) => y(value))
    .attr("r", points.length > 40 || smoothing > 0 ? 0.6 : 1.8);
  marks.append("title").text(({ step, value }) => `Step ${step}: ${decimal(value, curve.places)}`);
  marks
    .filter(({ trace }) => trace !== undefined)
    .call(actOn, ({ trace }: (typeof points)[number]) => canvas.send({ type: "openTrace", trace: trace! }))
    // The side bar does the same from the keyboard, without a stop at every point.
    .attr("tabindex", null);
}

function drawCurves(canvas: BoardCanvas, page: OverviewPage): void {
  const { steps, curves, story, smoothing } = page;
  if (curves.length === 0) return;
  if (steps.length < 2) {
    table(section(canvas, "means", "Means over the groups", ""), [], curves, (curve) => [
      titleOf(curve),
      decimal(curve.values[0], curve.places),
      curve.meaning,
    ]);
    return;
  }
  const grid = gridIn(canvas, 5, NARROWEST_CURVE);
  for (const curve of curves) drawCurve(grid, curve, { ...page, id: "curve" });
  canvas.parent
    .append("p")
    .attr("class", "caption")
    .text(
      `Each curve runs over the steps${story.events.length > 0 ? ", and those of the chosen event are shaded" : ""}. ${smoothing > 0 ? `The strong line is the mean of ${2 * smoothing + 1} steps. ` : ""}Hover over a title for its meaning, or choose a point to open that step.`,
    );
}

function drawValidation(canvas: BoardCanvas, { validation, story }: OverviewPage): void {
  if (!validation) return;
  const { size, steps, curves } = validation;
  const caption = `These are ${size}. They are no part of any other figure on this page. To read them, open their files alone.`;
  const box = section(canvas, "validation", "Validation", caption);
  if (steps.length < 2) return void table(box, [], curves, (one) => [titleOf(one), decimal(one.values[0], one.places)]);
  const grid = gridIn({ ...canvas, parent: box }, 5, NARROWEST_CURVE);
  const set = {
    id: "validation",
    steps: steps.map((step) => ({ step })),
    curves,
    smoothing: 0,
    story: { ...story, events: [] },
  };
  for (const curve of curves) drawCurve(grid, curve, set);
}

function drawWhatChanged(canvas: BoardCanvas, { page, view, changes }: OverviewModel): void {
  const { ranges, steps } = page;
  if (!ranges) return;
  const box = section(canvas, "changes", "What changed", "");
  if (!canvas.isFixed) {
    const controls = box.append<HTMLElement>("div").attr("class", "controls");
    const problem = box.append("p").attr("id", "ranges-problem").attr("class", "caution").attr("hidden", true);
    const texts = ranges.map(([from, to]) => (from === to ? `${from}` : `${from}-${to}`));
    const fieldFor = (side: 0 | 1, label: string): HTMLElement =>
      entryField(`range-${side}`, label, texts[side]!, (text) => {
        texts[side] = text;
        const [first, second] = texts.map(rangeIn);
        const chosen: [StepRange, StepRange] | null = first && second ? [first, second] : null;
        const cause = chosen
          ? rangesProblem(
              steps.map(({ step }) => step),
              chosen,
            )
          : "Write a step or a range of steps, like 5 or 10-20.";
        problem.attr("hidden", cause ? null : true).text(cause);
        if (!cause) canvas.send({ type: "view", change: { ranges: chosen } });
      });
    controls.append("span").text("Compare steps");
    place(controls, fieldFor(0, "Earlier steps"));
    controls.append("span").text("with steps");
    place(controls, fieldFor(1, "Later steps"));
    if (view.ranges)
      place(
        controls,
        button("usual-ranges", "Reset", "Compare the usual steps again", () =>
          canvas.send({ type: "view", change: { ranges: null } }),
        ),
      );
  }
  drawChanges(canvas, box, changes, ranges.map(describeRange));
}

function drawPay(canvas: BoardCanvas, { bonus, tokens, phrases, sentences }: RunPay, { steps }: OverviewPage): void {
  const box = section(canvas, "pay", "What the bonus rewards", "");
  box.append("p").attr("id", "pay-summary").attr("class", "lead").text(sentences.join(" "));
  const grid = gridIn({ ...canvas, parent: box }, 2, 320);
  if (bonus && tokens) {
    const kinds = section(grid, "kinds", "Share of the bonus by kind of text", "");
    const series = TEXT_KINDS.map((name, kind) => ({
      name,
      colour: `series-${kind}`,
      shares: steps.map(({ trace, bonusByKind }) => (bonusByKind?.[kind] ? { trace, share: bonusByKind[kind] } : null)),
    }));
    if (steps.length > 1) {
      drawShares(
        grid,
        kinds,
        steps.map(({ step }) => step),
        series,
      );
      drawKey(kinds, series);
    }
    table(
      kinds,
      ["Whole run", ...TEXT_KINDS.map((kind): Heading => [kind, TEXT_KIND_MEANINGS[kind]])],
      [
        ["Bonus", ...bonus.map(percent)],
        ["Tokens", ...tokens.map(percent)],
      ],
      (row) => row,
    );
  }
  if (phrases.length === 0) return;
  const caption = "From each group, this takes the span that added most to its trace's advantage.";
  table(
    section(grid, "best-paid", "The phrases that added most", caption),
    Object.entries(PHRASE_COLUMN_MEANINGS),
    phrases,
    ({ text, groups, gain }) => [excerpt(text, 70), String(groups), decimal(gain)],
  ).call(actOn, ({ trace, start, end }: PaidPhrase) =>
    canvas.send({ type: "openTrace", trace, place: { start, end } }),
  );
}

export function drawOverview(canvas: BoardCanvas, model: OverviewModel): void {
  const { page, view, settings } = model;
  drawOpening(canvas, page);
  if (page.curves.length === 0) return;
  drawCurves(canvas, page);
  drawValidation(canvas, page);
  drawHeatMap(canvas, page.heat, view);
  drawWhatChanged(canvas, model);
  if (page.pay && !page.progress) {
    drawPay(canvas, page.pay, page);
    canvas.parent.append("footer").text(settings);
  }
}
