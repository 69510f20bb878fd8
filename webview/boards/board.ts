import { select } from "d3-selection";
import type { PageModel } from "../../src/features/page";
import type { PageName } from "../../src/features/registry";
import { whenNotInUse } from "../controls";
import "../style.css";
import "./board.css";
import { drawPage } from "../draw-page";
import { keepingFocus, type Box } from "../page";
import "../overview/overview.css";
import type { BoardCanvas } from "./canvas";

const ANCHOR_MS = 5000;

/** Draws a page that stands by itself, and again when its room changes. */
export class Board {
  private model: PageModel | undefined;
  /** The scroll key of the model on screen, or else its kind. */
  private drawnPage: string | undefined;
  private readonly scrolls = new Map<string | undefined, number>();
  /** The section that was last clicked in, and where it stood on the screen. */
  private anchor: { id: string; top: number; time: number } | undefined;
  private readonly content: Box;

  constructor(
    root: HTMLElement,
    private readonly name: PageName,
    private readonly host: Omit<BoardCanvas, "parent" | "width">,
  ) {
    this.content = select(root).append<HTMLElement>("main").attr("class", "board");
    this.content.on("pointerdown", ({ target }: PointerEvent) => {
      const element = (target as Element).closest("section");
      this.anchor = element
        ? { id: element.id, top: element.getBoundingClientRect().top, time: Date.now() }
        : undefined;
    });
    let drawnWidth = 0;
    new ResizeObserver(([entry]) => {
      const { width } = entry!.contentRect;
      if (width !== drawnWidth) requestAnimationFrame(() => this.reflow());
      drawnWidth = width;
    }).observe(this.content.node()!);
  }

  private get scroller(): HTMLElement {
    return this.content.node()!.closest("aside") ?? document.documentElement;
  }

  /** A trace that opens beside the page halves its width, and what was clicked should stay in sight. */
  private reflow(): void {
    this.draw();
    const { anchor } = this;
    const element = anchor && Date.now() - anchor.time < ANCHOR_MS && document.getElementById(anchor.id);
    if (element) this.scroller.scrollTop += element.getBoundingClientRect().top - anchor.top;
  }

  show(model: PageModel | undefined): void {
    this.model = model;
    this.draw();
  }

  private readonly draw = whenNotInUse(
    () => [this.content.node()!],
    () => this.drawNow(),
  );

  private drawNow(): void {
    const { content: parent, model, scroller } = this;
    this.scrolls.set(this.drawnPage, scroller.scrollTop);
    keepingFocus(parent, (width) => model && drawPage({ parent, width, ...this.host }, this.name, model));
    const page = model?.scrollKey ?? model?.kind;
    if (page !== this.drawnPage) scroller.scrollTop = model?.scrollKey ? (this.scrolls.get(page) ?? 0) : 0;
    this.drawnPage = page;
  }
}
