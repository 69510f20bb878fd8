import { expect } from "vitest";

export const soon = (read) => expect.poll(read, { timeout: 20_000 });

/** The text of each cell of each row of a section's table. */
export const cellsOf = (panel, section) =>
  panel
    .locator(`#${section} tbody tr`)
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
