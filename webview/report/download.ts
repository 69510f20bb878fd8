import type { ExportChart } from "../../src/features/inspector/protocol";

export function download(name: string, type: string, content: string): void {
  const href = URL.createObjectURL(new Blob([content], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

export const downloadChart = ({ name, svg }: ExportChart): void => download(`${name}.svg`, "image/svg+xml", svg);
