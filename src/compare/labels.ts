import { shortName } from "../common/text";
import { both, type Both } from "./pairing";

const LONGEST = 22;
const ENDING = /(?:\.merci)?\.(?:jsonl?|ndjson|parquet|eval|csv|tsv)(?:\.gz)?$/i;

/** Short names for two runs or checkpoints, from the last part in which their paths differ. */
export function labelsOf(paths: Both<string>): Both<string> {
  const parts = both((side) => paths[side].split(/[/\\]/).filter(Boolean).reverse());
  for (let at = 0; at < Math.max(parts[0].length, parts[1].length); at++) {
    const names = both((side) => parts[side][at] ?? parts[side].at(-1) ?? "");
    // One letter says too little, and B is the bonus.
    const labels = both((side) =>
      shortName(
        /^.\./.test(names[side]) ? names[side] : names[side].replace(ENDING, "").replace(/^.$/, "run $&"),
        LONGEST,
      ),
    );
    if (labels[0] !== labels[1]) return labels;
  }
  return ["the first", "the second"];
}
