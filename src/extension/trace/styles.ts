import * as vscode from "vscode";
import { TINT_LEVELS } from "../../views/tint-scale";
import type { Mark } from "../../views/trace-page";

/** One hue that only gets stronger: its order survives any kind of colour blindness. */
function tint(level: number): { light: string; dark: string } {
  const strength = (level / (TINT_LEVELS - 1)) ** 1.4;
  return {
    light: `rgba(255, 140, 0, ${0.04 + 0.66 * strength})`,
    dark: `rgba(214, 106, 0, ${0.05 + 0.67 * strength})`,
  };
}

const MUTED = new vscode.ThemeColor("descriptionForeground");

const MARK_STYLES: Record<Mark, vscode.ThemableDecorationAttachmentRenderOptions> = {
  kept: { fontWeight: "bold", textDecoration: "underline solid 2px" },
  "short-run": { textDecoration: "underline dotted 1px" },
  noise: { textDecoration: "line-through" },
  masked: { fontStyle: "italic", color: MUTED },
};

export type StyleName = "heading" | "aside" | "prompt" | Mark | `tint${number}`;

/** A fixed, small set: the editor slows down with every type. */
export function createStyles(): Map<StyleName, vscode.TextEditorDecorationType> {
  const styles = new Map<StyleName, vscode.DecorationRenderOptions>([
    ["heading", { fontWeight: "bold", color: new vscode.ThemeColor("textLink.foreground") }],
    ["aside", { color: MUTED }],
    [
      "prompt",
      {
        isWholeLine: true,
        color: MUTED,
        backgroundColor: "rgba(128, 128, 128, 0.12)",
      },
    ],
  ]);
  for (let level = 0; level < TINT_LEVELS; level++) {
    const { light, dark } = tint(level);
    styles.set(`tint${level}`, { light: { backgroundColor: light }, dark: { backgroundColor: dark } });
  }
  for (const [mark, style] of Object.entries(MARK_STYLES)) styles.set(mark as Mark, style);
  return new Map([...styles].map(([name, options]) => [name, vscode.window.createTextEditorDecorationType(options)]));
}
