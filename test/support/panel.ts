import { expect } from "vitest";

export const soon = (read) => expect.poll(read, { timeout: 20_000 });

/** The text of each cell of each row of a section's table. */
export const cellsOf = (panel, section) =>
  panel
    .locator(`#${section} tbody tr`)
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

const LEVELS = { findings: "run", table: "run", notes: "run", prompt: "prompt", group: "group" };

/** Opens one of the inspector's pages, by way of its level. */
export async function turnTo(panel, page) {
  const level = LEVELS[page] ?? "trace";
  for (const id of new Set([`level-${level}`, level === page ? `level-${level}` : `tab-${page}`])) {
    await panel.locator(`#${id}`).click();
    await panel.locator(`#${id}[aria-selected=true]`).waitFor();
  }
}
