/** Builds elements from a tree of pieces. No text is ever parsed as HTML, here or in KaTeX. */
import katex from "katex";
import "katex/dist/katex.min.css";
import { LRUCache } from "lru-cache";
import type { Piece, Typeset } from "../src/features/trace/reading/page";
import { drawAsToken } from "./token-style";
import "./typeset.css";

/** Without trust, KaTeX makes no link, image, class or style that a formula asks for. */
const OPTIONS = { trust: false, strict: "ignore", maxSize: 5, maxExpand: 200, output: "html" } as const;

/** A slider redraws the page at every move. */
const rendered = new LRUCache<string, HTMLElement>({ max: 2000 });

/** One that KaTeX cannot read is shown as it was written. */
function formulaElement(text: string, { tex, isDisplay }: NonNullable<Piece["formula"]>): HTMLElement {
  if (!rendered.has(text)) {
    const element = document.createElement("span");
    try {
      katex.render(tex, element, { ...OPTIONS, displayMode: isDisplay });
      element.className = isDisplay ? "formula apart" : "formula";
      element.role = "math";
      element.ariaLabel = tex;
    } catch {
      element.textContent = text;
    }
    rendered.set(text, element);
  }
  const copy = rendered.get(text)!.cloneNode(true) as HTMLElement;
  // KaTeX sizes a vector's arrow with a style attribute, which the page's policy ignores unless a script sets it.
  for (const svg of copy.querySelectorAll<SVGElement>("svg[style]")) svg.style.width = svg.getAttribute("width")!;
  return copy;
}

/** Returns the element of each piece, in the order of the text. */
export function drawTypeset(root: HTMLElement, nodes: readonly Typeset[]): Map<Element, Piece> {
  const pieces = new Map<Element, Piece>();
  function draw(parent: HTMLElement, node: Typeset): void {
    if (node.kind !== "piece") {
      const element = parent.appendChild(document.createElement(node.kind));
      return node.children.forEach((child) => draw(element, child));
    }
    const element = node.formula
      ? formulaElement(node.text, node.formula)
      : Object.assign(document.createElement("span"), { textContent: node.text });
    element.classList.add("piece");
    if (node.hover) element.title = node.hover;
    drawAsToken(element, node);
    pieces.set(parent.appendChild(element), node);
  }
  root.classList.add("typeset");
  for (const node of nodes) draw(root, node);
  return pieces;
}
