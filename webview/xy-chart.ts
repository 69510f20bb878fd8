import { axisBottom, axisLeft } from "d3-axis";
import type { ScaleContinuousNumeric } from "d3-scale";
import { compact } from "../src/common/text";
import { axisLabel, chart, type Box, type Canvas, type Layer } from "./page";

const MARGIN = { top: 8, right: 14, bottom: 32, left: 48 };
/** The part of a margin that is for an axis's label. */
const LABEL = 12;

interface Axis {
  /** Its range is set here. */
  scale: ScaleContinuousNumeric<number, number>;
  label: string;
  ticks?: number[];
  format?: (value: number) => string;
}

const plain = (value: number): string => (Number.isInteger(value) ? String(value) : compact(value));

/** Two axes in a section, and the layer to draw between them. */
export function xyChart(canvas: Canvas, box: Box, height: number, x: Axis, y: Axis): Layer {
  const { width } = canvas;
  const [bottom, left] = [height - MARGIN.bottom + (x.label ? 0 : LABEL), MARGIN.left - (y.label ? 0 : LABEL)];
  x.scale.range([left, width - MARGIN.right]);
  y.scale.range([bottom, MARGIN.top]);
  const plot = chart(canvas, box, height).append("g");
  const addAxis = (
    make: typeof axisLeft,
    { scale, ticks, format = plain }: Axis,
    count: number,
    shift: string,
  ): void => {
    const values = ticks ?? scale.ticks(count);
    const axis = make(scale)
      .tickValues(values)
      .tickFormat((value) => format(Number(value)))
      .tickSize(3);
    plot.append("g").attr("class", "axis").attr("transform", `translate(${shift})`).call(axis);
  };
  addAxis(axisBottom, x, width / 80, `0, ${bottom}`);
  addAxis(axisLeft, y, 4, `${left}, 0`);
  axisLabel(plot, x.label, (left + width) / 2, height - 3);
  axisLabel(plot, y.label, 9, bottom / 2, true);
  return plot;
}
