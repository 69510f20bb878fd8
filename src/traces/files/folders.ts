import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { UserError } from "../../common/errors";
import { isFolder } from "../../common/files";
import { counted, excerpt, naturalOrder } from "../../common/text";

/** Those that a folder is searched for. Where one name has several, the earliest here is read. */
const SEARCHED = ["jsonl", "ndjson", "parquet", "eval", "json", "csv", "tsv", "pt"];

/** Without their dots. */
export const ROLLOUT_EXTENSIONS: readonly string[] = [...SEARCHED, "gz", "txt", "md"];

export type Preference = "rollouts" | "runs";

const SUBFOLDERS = ["rollouts", "completions", "rollout_data"];
const EXTENSION = new RegExp(`\\.(${SEARCHED.join("|")})(\\.gz)?$`, "i");
const RUN = /\.merci\.jsonl(?:\.gz)?$/i;
const NAMED_BY_STEP = /^(?:(?:completions|rollouts?|(?:global_|train_data_)?step)[-_]?)?\d+(?:_\d+|_[\da-f]{20})?\./i;
const UNFINISHED = /^[.~]|\.(?:partial|lock|tmp)(?![a-z])/i;
/** What transformers, PEFT, W&B and the evaluation harnesses keep beside rollouts. */
const OTHER_JSON =
  /(?:config|_state|_args|\.index|_map|_tokens|_info|_results|metadata|summary)\.json$|^(?:results_.*|tokenizer|vocab|chat_template|logs|package.*)\.json$/i;

export const isNamedByStep = (path: string): boolean => NAMED_BY_STEP.test(basename(path));

export const isRunFile = (path: string): boolean => RUN.test(path);

export function stepInName(path: string): number {
  return Number(/\d+/.exec(basename(path))![0]);
}

/** What the files of one evaluation have in common, where there is one for each seed; null for any other file. */
export function seedlessName(path: string): string | null {
  const name = basename(path).replace(/(?<![a-z])(?:rs|seed)[-_=]?\d+/i, "seed");
  return name === basename(path) ? null : join(dirname(path), name);
}

export function mayHoldRollouts(name: string): boolean {
  // Any other .pt file is weights or an optimizer's state.
  if (/\.pt$/i.test(name)) return /^(?:rollout_)?\d+\.pt$/i.test(name);
  return EXTENSION.test(name) && !UNFINISHED.test(name) && !OTHER_JSON.test(name);
}

type Found = Record<Preference, string[]>;

function filesIn(folder: string): Found {
  const paths = readdirSync(folder, { withFileTypes: true })
    .filter((one) => !one.isDirectory() && mayHoldRollouts(one.name))
    .map(({ name }) => name)
    .sort(naturalOrder)
    .map((name) => join(folder, name));
  return { runs: paths.filter((path) => RUN.test(path)), rollouts: paths.filter((path) => !RUN.test(path)) };
}

const isEmpty = ({ runs, rollouts }: Found): boolean => runs.length + rollouts.length === 0;

/** A trainer's subfolder, or the one that lm-evaluation-harness or Inspect makes. */
function subfolderFiles(folder: string, top: Found): Found | undefined {
  const inside = (names: string[]): Found[] =>
    names
      .map((name) => join(folder, name))
      .filter(isFolder)
      .map(filesIn);
  const known = inside(SUBFOLDERS).find((found) => !isEmpty(found));
  if (known || !isEmpty(top)) return known;
  const isLog = (path: string): boolean => /^samples_.*\.jsonl$|\.eval$/.test(basename(path));
  const logs = inside(readdirSync(folder)).filter(({ rollouts }) => rollouts.some(isLog));
  return logs.length === 1 ? logs[0] : undefined;
}

/** One file for each name. Beside the files of steps, a table or a JSON file is something else, like the data set. */
function withoutStrays(paths: string[]): string[] {
  const rank = (path: string): number =>
    2 * SEARCHED.indexOf(EXTENSION.exec(path)![1]!.toLowerCase()) + Number(/z$/i.test(path));
  const best = new Map(paths.toSorted((a, b) => rank(b) - rank(a)).map((path) => [path.replace(EXTENSION, ""), path]));
  const hasSteps = paths.some(isNamedByStep);
  const belongs = (path: string): boolean => !hasSteps || isNamedByStep(path) || path.endsWith(".jsonl");
  return paths.filter((path) => best.get(path.replace(EXTENSION, "")) === path && belongs(path));
}

/** The files that a folder stands for, in the order of their steps; with runs, those come first. */
export function listFolder(folder: string, prefer: Preference, warn: (message: string) => void): string[] {
  const top = filesIn(folder);
  const inner = subfolderFiles(folder, top);
  const rollouts = inner && !top.rollouts.some(isNamedByStep) ? inner.rollouts : top.rollouts;
  const runs = inner?.runs.length ? inner.runs : top.runs;
  const takesRuns = prefer === "runs" ? runs.length > 0 : rollouts.length === 0;
  // The importer passes over the steps that the runs turn out to hold.
  const steps = takesRuns ? withoutStrays(rollouts).filter(isNamedByStep) : [];
  const taken = [...withoutStrays(takesRuns ? runs : rollouts), ...steps];

  // Whoever asks for rollouts does not miss the runs that were made from them.
  const others = [top, ...(inner ? [inner] : [])].flatMap((found) => [
    ...found.rollouts,
    ...(takesRuns ? found.runs : []),
  ]);
  const isTaken = new Set(taken);
  const left = others.filter((path) => !isTaken.has(path)).map((path) => basename(path));
  if (left.length > 0) {
    warn(
      `${folder}: only its ${takesRuns ? "scored runs" : "rollouts"} are read, which leaves out ${counted(left.length, "other file")} ` +
        `(${excerpt(left.slice(0, 5).join(", "), 160)}${left.length > 5 ? ", …" : ""}). Name a file to read it.`,
    );
  }
  return taken;
}

export function noRolloutsIn(folder: string): UserError {
  return new UserError(
    `${folder} holds no .jsonl files of rollouts, nor any other kind that Merci Lens reads. Name a file instead.`,
  );
}

/** The files that these files and folders stand for. */
export function expandInputs(paths: readonly string[], prefer: Preference = "rollouts"): string[] {
  return paths.flatMap((path) => {
    if (!isFolder(path)) return [path];
    const files = listFolder(path, prefer, () => {});
    if (files.length === 0) throw noRolloutsIn(path);
    return files;
  });
}
