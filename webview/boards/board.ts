import { select } from "d3-selection";
import type { BoardModel, FromBoard } from "../../src/views/board";
import { isInUse } from "../controls";
import { keepingFocus, type Box, type Canvas } from "../page";
import "../style.css";
import { drawAudit } from "./audit";
import "./board.css";
import { drawComparison } from "./comparison";
import { drawOverview } from "./overview";
import "./overview.css";
import { drawPrompt } from "./prompt";

const RETRY_MS = 100;

export interface BoardCanvas extends Canvas {
  /** False in a report, which has no model to run. */
  inEditor: boolean;
  send: (message: FromBoard) => void;
}

/** Draws a page that stands by itself, and again when its room changes. */
export class Board {
  private model: BoardModel | undefined;
  private drawnKind: BoardModel["kind"] | undefined;
  private readonly scrolls = new Map<string | undefined, number>();
  private retry: number | undefined;
  private readonly content: Box;

  constructor(
    root: HTMLElement,
    private readonly host: Pick<BoardCanvas, "inEditor" | "send">,
  ) {
    this.content = select(root).append<HTMLElement>("main").attr("class", "board");
    let drawnWidth = 0;
    new ResizeObserver(([entry]) => {
      const { width } = entry!.contentRect;
      if (width !== drawnWidth) requestAnimationFrame(() => this.show(this.model));
      drawnWidth = width;
    }).observe(this.content.node()!);
  }

  show(model: BoardModel | undefined): void {
    const { content: parent } = this;
    this.model = model;
    clearTimeout(this.retry);
    if (isInUse(parent.node()!)) return void (this.retry = setTimeout(() => this.show(this.model), RETRY_MS));
    const scroller = parent.node()!.closest("aside") ?? document.documentElement;
    this.scrolls.set(this.drawnKind, scroller.scrollTop);
    keepingFocus(parent, (width) => draw({ parent, width, ...this.host }, model));
    // A prompt's page starts at its top, and the overview is found as it was left.
    if (model?.kind !== this.drawnKind)
      scroller.scrollTop = model?.kind === "overview" ? (this.scrolls.get("overview") ?? 0) : 0;
    this.drawnKind = model?.kind;
  }
}

function draw(canvas: BoardCanvas, model: BoardModel | undefined): void {
  if (model?.kind === "audit") drawAudit(canvas, model.audit);
  else if (model?.kind === "comparison") drawComparison(canvas, model);
  else if (model?.kind === "overview") drawOverview(canvas, model);
  else if (model?.kind === "prompt") drawPrompt(canvas, model.history);
  else
    canvas.parent
      .append("p")
      .attr("class", "lead")
      .text(model?.text ?? "");
}
