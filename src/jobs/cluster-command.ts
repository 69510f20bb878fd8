import { shellWord } from "../common/text";
import { NGRAM_RECIPE, NO_MODEL } from "../common/wording-only";
import { maskRulesIn } from "./masks";
import type { ScoreRequest } from "./protocol";

/** The Python package's command for the same scoring. It writes a folder where `score` writes one file. */
export function clusterCommand(request: ScoreRequest & { model: string }, rulesFile?: string): string {
  const { inputs, model, out, head, online, recipe, capacity, halfLife, context, layout = {} } = request;
  const { rewardWeights: weights } = layout;
  const listed = Array.isArray(weights) ? weights : weights && Object.entries(weights).map((pair) => pair.join("="));
  const flags: [name: string, value: string | number | boolean | undefined][] = [
    ["model", model !== NO_MODEL && model],
    ["out", out.replace(/\.merci\.jsonl$|$/, "-scored")],
    ["head", head],
    ["online", head !== undefined && online],
    ["recipe", model === NO_MODEL && head === undefined ? NGRAM_RECIPE : recipe],
    ["capacity", capacity],
    ["half-life", halfLife],
    ["context", context],
    ["rules", maskRulesIn(request.rules).length > 0 && rulesFile],
    ["format", layout.format],
    ...Object.entries(layout.fields ?? {}).map((pair): [string, string] => ["field", pair.join("=")]),
    ["reward-weights", listed?.join()],
    ["eval-filter", layout.filter],
    ["whole-episode", layout.wholeEpisode],
  ];
  const words = flags.flatMap(([name, value]) =>
    value === true ? [`--${name}`] : value ? [`--${name}`, String(value)] : [],
  );
  return ["python", "-m", "merci_trainer.replay", ...inputs, ...words].map(shellWord).join(" ");
}
