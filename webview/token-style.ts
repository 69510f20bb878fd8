import { FILLS, type Fill } from "../src/features/trace/palette";

export function drawAsToken(element: HTMLElement, { fill, mark }: { fill?: Fill | null; mark?: string | null }): void {
  if (mark) element.classList.add(mark);
  if (fill) element.style.backgroundColor = `light-dark(${FILLS.get(fill)!.light}, ${FILLS.get(fill)!.dark})`;
}
