import { percent } from "../src/common/text";
import type { RunVerdict } from "../src/wording/repeatability";
import type { Box } from "./page";

const SIGNS: Record<RunVerdict["result"], string> = {
  repeatable: "✓",
  "partly repeatable": "△",
  "mostly luck": "✗",
  unknown: "?",
};

/** One line that opens to say more. It stays as the user left it, and keeps its room while it is worked out. */
export function createVerdict(parent: Box): (verdict: RunVerdict | null) => void {
  const [summary, text] = [parent.append("summary"), parent.append("p")];
  return (verdict) => {
    parent.style("visibility", verdict ? "visible" : "hidden").attr("data-result", verdict?.result ?? null);
    const { result = "unknown", agreement = null, sentences = [] } = verdict ?? {};
    const figure =
      agreement === null
        ? "Whether this run's winners are luck is unknown"
        : `This run's winners are ${result} (${percent(agreement)})`;
    summary.text(`${SIGNS[result]} ${figure}`);
    text.text(sentences.join(" "));
  };
}
