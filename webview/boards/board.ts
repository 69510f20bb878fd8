import { select } from "d3-selection";
import type { BoardModel, FromBoard } from "../../src/views/board";
import { keepingFocus, type Box, type Canvas } from "../page";
import "../style.css";
import { drawAudit } from "./audit";
import "./board.css";
import { drawComparison } from "./comparison";

export interface BoardCanvas extends Canvas {
  /** False in a report, which has no model to run. */
  inEditor: boolean;
  send: (message: FromBoard) => void;
}

/** Draws an audit or a comparison, and again when its room changes. */
export class Board {
  private model: BoardModel | undefined;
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
    keepingFocus(parent, (width) => {
      const canvas = { parent, width, ...this.host };
      if (model?.kind === "audit") drawAudit(canvas, model.audit);
      else if (model?.kind === "comparison") drawComparison(canvas, model.comparison, model.settings);
      else
        parent
          .append("p")
          .attr("class", "lead")
          .text(model?.text ?? "");
    });
  }
}
