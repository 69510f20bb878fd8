import { excerpt, shortName } from "../../common/text";
import { both, type Both } from "./pairing";

const LONGEST = 22;
const ENDING = /(?:\.merci)?\.(?:jsonl?|ndjson|parquet|eval|csv|tsv)(?:\.gz)?$/i;
/** A word or a number, with the signs that follow it. */
const WORD = /[\p{L}\p{N}]+(?:\.\p{N}+)*[^\p{L}\p{N}]*|[^\p{L}\p{N}]+/gu;

/** Where two lists start to differ. */
function sharedLength([first, second]: Both<string[]>): number {
  const at = first.findIndex((part, place) => part !== second[place]);
  return at < 0 ? first.length : at;
}

/** Two names without the parts that both start and end with. If that leaves no word, one more part stays at each end. */
function differingParts(names: Both<string>, split: (name: string) => string[]): Both<string> {
  const parts = both((side) => split(names[side]));
  const start = sharedLength(parts);
  const end = sharedLength(both((side) => parts[side].slice(start).reverse()));
  const cut = (margin: number): Both<string> =>
    both((side) => {
      const [from, to] = [Math.max(0, start - margin), parts[side].length - Math.max(0, end - margin)];
      return parts[side]
        .slice(from, to)
        .join("")
        .replace(/[-_. ]+$/, "");
    });
  return cut(cut(0).every((label) => /\p{L}{2}/u.test(label)) ? 0 : 1);
}

function shortened(names: Both<string>): Both<string> | undefined {
  const cutInMiddle = both((side) => shortName(names[side], LONGEST));
  if (names[0] === names[1]) return undefined;
  if (names.every((name) => [...name].length <= LONGEST)) return cutInMiddle;
  const byWords = differingParts(names, (name) => name.match(WORD) ?? []);
  const byLetters = differingParts(names, (name) => [...name]);
  return [
    ...(byWords.every(({ length }) => length <= LONGEST) ? [byWords] : []),
    cutInMiddle,
    both((side) => excerpt(byWords[side], LONGEST)),
    both((side) => excerpt(byLetters[side], LONGEST)),
  ].find(([first, second]) => first !== second);
}

/** Short names for two runs or checkpoints, from the last part in which their paths differ. */
export function labelsOf(paths: Both<string>): Both<string> {
  const parts = both((side) => paths[side].split(/[/\\]/).filter(Boolean).reverse());
  const places = Array.from({ length: Math.max(parts[0].length, parts[1].length) }, (_, at) =>
    both((side) => excerpt(parts[side][at] ?? parts[side].at(-1) ?? "", Infinity)),
  );
  // One letter says too little, and B is the bonus.
  const stem = (name: string): string => (/^.\./.test(name) ? name : name.replace(ENDING, "").replace(/^.$/, "run $&"));
  // Two files may differ only in their endings.
  for (const names of [...places.map((whole) => both((side) => stem(whole[side]))), ...places.slice(0, 1)]) {
    const labels = shortened(names);
    if (labels) return labels;
  }
  return ["the first", "the second"];
}
