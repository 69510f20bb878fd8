import * as vscode from "vscode";
import { FILLS, type Fill } from "../../features/trace/palette";
import type { Mark } from "../../features/trace/token-styles";

const MUTED = new vscode.ThemeColor("descriptionForeground");

const NOTED = new vscode.ThemeColor("charts.purple");

const MARK_STYLES: Record<Mark, vscode.DecorationRenderOptions> = {
  "kept-mark": { fontWeight: "bold", textDecoration: "underline solid 2px" },
  "kept-quiet": { textDecoration: "underline solid 1px rgb(128 128 128)" },
  "short-run": { textDecoration: "underline dotted 1px" },
  noise: { textDecoration: "line-through" },
  masked: { fontStyle: "italic", color: MUTED },
};

export type StyleName =
  "heading" | "aside" | "note" | "noted" | "outside" | "prompt" | "ruler" | "selection" | Mark | Fill;

/** A fixed, small set: the editor slows down with every type. */
export function createStyles(): Map<StyleName, vscode.TextEditorDecorationType> {
  const styles = new Map<StyleName, vscode.DecorationRenderOptions>([
    ["heading", { fontWeight: "bold", color: new vscode.ThemeColor("textLink.foreground") }],
    ["ruler", { overviewRulerColor: "#e07b1a", overviewRulerLane: vscode.OverviewRulerLane.Center }],
    // The tints lie over the editor's own selection colour, and would hide it.
    ["selection", { outline: "2px solid", outlineColor: new vscode.ThemeColor("focusBorder") }],
    ["note", { color: NOTED }],
    ["noted", { outline: "1px dashed", outlineColor: NOTED }],
    ["aside", { color: MUTED }],
    // Some light themes' muted colour is their ordinary one.
    ["outside", { opacity: "0.65" }],
    [
      "prompt",
      {
        isWholeLine: true,
        backgroundColor: "rgba(128, 128, 128, 0.12)",
      },
    ],
  ]);
  for (const [fill, { light, dark }] of FILLS) {
    styles.set(fill, { light: { backgroundColor: light }, dark: { backgroundColor: dark } });
  }
  for (const [mark, style] of Object.entries(MARK_STYLES)) styles.set(mark as Mark, style);
  return new Map([...styles].map(([name, options]) => [name, vscode.window.createTextEditorDecorationType(options)]));
}
