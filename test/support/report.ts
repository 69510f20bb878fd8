import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { fresh, merciLens } from "./files";

/** Writes a report, and gives the data in it, the same as decoded text, and the warnings. */
export function reportOf(...args) {
  const out = fresh("report.html");
  const { status, stderr } = merciLens("report", ...args, "--out", out);
  expect(status, stderr).toBe(0);
  const html = readFileSync(out, "utf8");
  const data = JSON.parse(/id="report-data">(.*?)<\/script>/s.exec(html)[1]);
  return { html, data, text: JSON.stringify(data), stderr };
}
