/** Finds the files of a run in its folder. */
import { group } from "d3-array";
import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { isFolder } from "../../common/files";
import { naturalOrder } from "../../common/text";
import {
  EXTENSION,
  folderOfSteps,
  isNamedByStep,
  isResultFile,
  mayHoldRollouts,
  namesTraining,
  namesValidation,
  SEARCHED_EXTENSIONS,
  sourceStemsOf,
  stepSpelledIn,
} from "./names";

/** Without their dots. */
export const ROLLOUT_EXTENSIONS: readonly string[] = [...SEARCHED_EXTENSIONS, "gz", "txt", "md"];

const SUBFOLDERS = ["rollouts", "completions", "rollout_data"];

interface Contents {
  files: string[];
  folders: string[];
}

function contentsOf(folder: string): Contents {
  const entries = readdirSync(folder, { withFileTypes: true }).sort((a, b) => naturalOrder(a.name, b.name));
  const contents: Contents = { files: [], folders: [] };
  for (const entry of entries) {
    const path = join(folder, entry.name);
    if (entry.isDirectory() || (entry.isSymbolicLink() && isFolder(path))) {
      if (!entry.name.startsWith(".")) contents.folders.push(path);
    } else if (mayHoldRollouts(entry.name)) contents.files.push(path);
  }
  return contents;
}

const isStepFolder = (path: string): boolean => stepSpelledIn(basename(path)) !== undefined;

const isDump = (path: string): boolean => !isResultFile(path);
const isStepDump = (path: string): boolean => isDump(path) && folderOfSteps(path) !== null;

/** A folder's own files, and those of its folder for each step. Beside files of steps, such folders are checkpoints. */
function filesWithSteps({ files, folders }: Contents): string[] {
  if (files.filter(isDump).some(isNamedByStep)) return files;
  return [...folders.filter(isStepFolder).flatMap((folder) => contentsOf(folder).files), ...files];
}

/** A trainer's subfolder, or the one that lm-evaluation-harness or Inspect makes. */
function subfolderFiles({ files, folders }: Contents): string[] {
  const inside = (folder: string): string[] => filesWithSteps(contentsOf(folder));
  const named = (test: (name: string) => boolean): string[] => folders.filter((path) => test(basename(path)));
  for (const folder of SUBFOLDERS.flatMap((wanted) => named((name) => name === wanted))) {
    const found = inside(folder);
    if (found.length > 0) return found;
  }
  const training = named((name) => (namesTraining(name) || /rollout/i.test(name)) && !namesValidation(name))
    .filter((folder) => !isStepFolder(folder))
    .map(inside)
    .filter((found) => found.some(isStepDump));
  if (training.length === 1) return training[0]!;
  if (files.length > 0 || folders.some(isStepFolder)) return [];
  const isLog = (path: string): boolean => /^samples_.*\.jsonl$|\.eval$/.test(basename(path));
  const logs = folders.map((folder) => contentsOf(folder).files).filter((found) => found.some(isLog));
  return logs.length === 1 ? logs[0]! : [];
}

/** One file for each name. Beside the files of steps, a table or a JSON file is something else, like the data set. */
function withoutStrays(paths: string[]): string[] {
  const rank = (path: string): number =>
    2 * SEARCHED_EXTENSIONS.indexOf(EXTENSION.exec(path)![1]!.toLowerCase()) + Number(/z$/i.test(path));
  const best = new Map(paths.toSorted((a, b) => rank(b) - rank(a)).map((path) => [path.replace(EXTENSION, ""), path]));
  const hasSteps = paths.some(isNamedByStep);
  const belongs = (path: string): boolean => !hasSteps || folderOfSteps(path) !== null || path.endsWith(".jsonl");
  return paths.filter((path) => best.get(path.replace(EXTENSION, "")) === path && belongs(path));
}

/** Step folders of two names, like `grpo_step_5` and `dapo_step_5`, are two runs. The longer is read, or else neither. */
function ofOneSeries(paths: string[], folder: string): string[] {
  const seriesOf = (path: string): string | null => {
    const name = basename(dirname(path));
    const isInSeries = resolve(path, "..") !== resolve(folder) && isStepFolder(name) && !namesValidation(name);
    return isInSeries ? name.replace(/\d+/g, "#") : null;
  };
  const sizes = [...group(paths, seriesOf)].flatMap(([series, own]) =>
    series === null ? [] : { series, size: new Set(own.map(dirname)).size },
  );
  const [longest, next] = sizes.sort((a, b) => b.size - a.size);
  const kept = longest?.size === next?.size ? null : longest!.series;
  return paths.filter((path) => [null, kept].includes(seriesOf(path)));
}

export interface FolderFiles {
  /** The rollouts as a trainer or an evaluation wrote them. */
  dumps: string[];
  /** Scored and graded files. */
  results: string[];
  /** Files that may hold rollouts, but are not taken for this run's. */
  others: string[];
}

export function listFolder(folder: string): FolderFiles {
  const contents = contentsOf(folder);
  const inner = subfolderFiles(contents);
  const top = inner.length > 0 ? contents.files : filesWithSteps(contents);
  const takesTop = inner.length === 0 || top.filter(isDump).some(isNamedByStep);
  const own = ofOneSeries((takesTop ? top : inner).filter(isDump), folder);
  const all = [...inner, ...top];
  const validation = [...own, ...all.filter(isResultFile)].some((path) => folderOfSteps(path) !== null)
    ? contents.folders
        .filter((path) => namesValidation(basename(path)) && !isStepFolder(path))
        .flatMap((path) => filesWithSteps(contentsOf(path)))
        .filter((path) => folderOfSteps(path) !== null)
    : [];
  const dumps = withoutStrays([...own, ...validation.filter(isDump)]);
  const results = withoutStrays([...all, ...validation].filter(isResultFile));
  const taken = new Set([...dumps, ...results]);
  return { dumps, results, others: all.filter((path) => !taken.has(path)) };
}

/** The files that scoring or grading this folder wrote beside it. */
export function resultsBeside(folder: string): string[] {
  const path = resolve(folder);
  const isOurs = (result: string): boolean => {
    const [whole, unnumbered] = sourceStemsOf(result);
    // "run-2.merci.jsonl" may as well belong to another folder, "run-2".
    return whole === path || (unnumbered === path && !existsSync(whole));
  };
  try {
    return contentsOf(dirname(path)).files.filter((file) => isResultFile(file) && isOurs(file));
  } catch {
    // A folder may be readable where the one above it is not.
    return [];
  }
}
