import { percent } from "../../src/common/text";
import type { RunVerdict } from "../../src/features/luck/wording";
import { writeExplained, type Box } from "../page";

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
        ? "It is not known how much of this run's bonuses is luck"
        : `The bonus's choice of traces is ${result} (${percent(agreement)})`;
    summary.text(`${SIGNS[result]} ${figure}`).attr("title", sentences.join(" "));
    writeExplained(text.text(""), sentences.join(" "));
  };
}
