/** What the name of a file or folder says about the rollouts in it. */
import { basename, dirname, join } from "node:path";

/** Those that a folder is searched for. Where one name has several, the earliest here is read. */
export const SEARCHED_EXTENSIONS = ["jsonl", "ndjson", "parquet", "eval", "json", "csv", "tsv", "pt"];
export const EXTENSION = new RegExp(`\\.(${SEARCHED_EXTENSIONS.join("|")})(\\.gz)?$`, "i");

const UNFINISHED = /^[.~]|\.(?:partial|lock|tmp)(?![a-z])/i;
/** What trainers, transformers, PEFT, W&B and the evaluation harnesses keep beside rollouts. */
const OTHER_JSON =
  /(?:config|_state|_args|\.index|_map|_tokens|_info|_results|metadata|(?:summary|metrics|stats)(?:[-_].*)?)\.json$|^(?:results_.*|tokenizer|vocab|chat_template|logs|package.*)\.json$/i;

export function mayHoldRollouts(name: string): boolean {
  // Any other .pt file is weights or an optimizer's state.
  if (/\.pt$/i.test(name)) return /^(?:rollout_)?\d+\.pt$/i.test(name);
  return EXTENSION.test(name) && !UNFINISHED.test(name) && !OTHER_JSON.test(name);
}

const NAMED_BY_STEP = /^(?:(?:completions|rollouts?|(?:global_|train_data_)?step)[-_]?)?\d+(?:_\d+|_[\da-f]{20})?\./i;

/** As trainers name their dumps. The number alone is not proof of a step: it may be a seed or a shard. */
export const isNamedByStep = (path: string): boolean => NAMED_BY_STEP.test(basename(path));

export function stepInName(path: string): number {
  return Number(/\d+/.exec(basename(path))![0]);
}

const SPELLED_STEPS = ["step", "iter(?:ation)?|update|checkpoint|ckpt", "epoch"].map(
  (words) => new RegExp(`(?<![a-z])(?:global)?(?:${words})[-_= ]?(\\d+)(?![\\da-z])`, "i"),
);

/** The step of a name that calls its number one, like `grpo_step_000012` or `checkpoint-40`. */
export function stepSpelledIn(name: string): number | undefined {
  const digits = SPELLED_STEPS.map((pattern) => pattern.exec(name)?.[1]).find(Boolean);
  return digits === undefined ? undefined : Number(digits);
}

/** By its own name, or else by its folder's. */
export const stepOfFile = (path: string): number | undefined =>
  stepSpelledIn(basename(path)) ?? stepSpelledIn(basename(dirname(path)));

/** The folder that holds all the steps of this file's run; null for a file that is not one step's. */
export function folderOfSteps(path: string): string | null {
  if (stepSpelledIn(basename(dirname(path))) !== undefined) return dirname(dirname(path));
  return isNamedByStep(path) || stepOfFile(path) !== undefined ? dirname(path) : null;
}

const RUN = /\.merci\.jsonl(?:\.gz)?$/i;
const RESULT = /(?:\.(?:replayed|graded)(?:-\d+)?)*\.(?:merci|graded)\.jsonl(?:\.gz)?$/i;

export const isRunFile = (path: string): boolean => RUN.test(path);

/** A result file is a scored or graded copy of some rollouts. */
export const isResultFile = (path: string): boolean => RESULT.test(path);

/** What the editor would have made this result file from, less its extension. "Keep both" adds a number to that. */
export function sourceStemsOf(result: string): [whole: string, unnumbered: string] {
  const stem = result.replace(RESULT, "");
  return [stem, stem.replace(/-\d+$/, "")];
}

/** The step of a file that our trainers or the replay wrote. They write each step whole. */
export function trainerStepOf(path: string): number | undefined {
  return /^step-\d{6,}\.merci\.jsonl$/.test(basename(path)) ? stepInName(path) : undefined;
}

/** What the files of one evaluation have in common, where there is one for each seed; null for any other file. */
export function seedlessName(path: string): string | null {
  const name = basename(path).replace(/(?<![a-z])(?:rs|seed)[-_=]?\d+/i, "seed");
  return name === basename(path) ? null : join(dirname(path), name);
}

const PART_WORD =
  /(?<![a-z])(?:(?:dp_?|local_?|global_?)?rank|part|shard|chunk|worker|proc(?:ess)?|gpu|node|dp|mb|(?:micro_?)?batch)[-_=]?\d+/gi;
const PART_NUMBER = /(?<=^(?:\D*[-_])?(?:step)?\d+[-_])\d+(?=\.[a-z])|^\d+(?=\.[a-z])/i;

/** What the files have in common that one step was split over, like `3_0.jsonl` and `3_1.jsonl`; else null. */
export function partlessName(path: string): string | null {
  const [folder, name] = [basename(dirname(path)), basename(path)];
  const isInStepFolder = stepSpelledIn(folder) !== undefined;
  const partless = name
    .replace(PART_WORD, "#")
    .replace(PART_NUMBER, (part, at) => (at > 0 || isInStepFolder ? "#" : part));
  const common = join(dirname(dirname(path)), folder.replace(PART_WORD, "#"), partless);
  return common === join(path) ? null : common;
}

export const namesValidation = (name: string): boolean =>
  /(?<![a-z])(?:val|valid|validation|evals?|evaluations?|test)(?![a-z])/i.test(name);

export const namesTraining = (name: string): boolean => /(?<![a-z])train(?:ing)?(?![a-z])/i.test(name);
