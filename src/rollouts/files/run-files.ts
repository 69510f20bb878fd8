/** The files that some paths stand for, with what each is to the run. */
import { dirname, relative, resolve, sep } from "node:path";
import { UserError } from "../../common/errors";
import { isFolder } from "../../common/files";
import { counted, excerpt, naturalOrder } from "../../common/text";
import { listFolder, resultsBeside } from "./folders";
import {
  EXTENSION,
  folderOfSteps,
  isNamedByStep,
  isResultFile,
  isRunFile,
  namesTraining,
  namesValidation,
  sourceStemsOf,
  stepInName,
  stepOfFile,
  trainerStepOf,
} from "./names";

/** A job wants a folder's rollouts alone. A view wants them with their scores and grades. */
export type Preference = "rollouts" | "runs";

export interface RunFile {
  path: string;
  /** The file or folder that the user named. */
  input: string;
  /** For records that have no step of their own. */
  step: number | undefined;
  /** A result holds scores or grades for the dumps' rollouts. One that lies beside the folder adds no rollouts. */
  role: "dump" | "result" | "result beside";
  /** For a result: the dump that it is named after. */
  source?: string | undefined;
}

export interface RunFiles {
  /** In the order in which to read them: dumps before results. */
  training: RunFile[];
  validation: RunFile[];
}

type Warn = (message: string, key: string) => void;

/** For a host that is confined to some folders. */
export type MayRead = (path: string) => boolean;

const stemOfDump = (path: string): string => path.replace(EXTENSION, "");
const stepByName = (path: string): number | undefined =>
  stepOfFile(path) ?? (isNamedByStep(path) ? stepInName(path) : undefined);

/** By step. "3.jsonl" comes before "3 copy.jsonl", so that the original names the groups. */
function inOrderOfSteps(paths: readonly string[]): string[] {
  return paths
    .map((path) => ({ path, step: stepByName(path) ?? Infinity, stem: stemOfDump(path) }))
    .sort((a, b) => a.step - b.step || naturalOrder(a.stem, b.stem))
    .map(({ path }) => path);
}

function withRoles(input: string, paths: readonly string[], dumps: readonly string[]): RunFile[] {
  const byStem = new Map(dumps.map((path) => [stemOfDump(path), path]));
  return paths.map((path) => {
    const stems = isResultFile(path) ? sourceStemsOf(path) : [];
    const source = stems.map((stem) => byStem.get(stem)).find(Boolean);
    const isDump = !isResultFile(path) || (trainerStepOf(path) !== undefined && !source);
    return { path, input, step: stepOfFile(path), role: isDump ? "dump" : "result", source };
  });
}

function filesInFolder(folder: string, prefer: Preference, warn: Warn, mayRead: MayRead): RunFile[] {
  const { dumps, results, others: allOthers } = listFolder(folder);
  // Figures from only some of a run's files would mislead.
  if (![...dumps, ...results].every(mayRead))
    throw new UserError(`${folder} holds a link that does not lead into the folders that may be read.`);
  const others = allOthers.filter(mayRead);
  if (others.length > 0) {
    const names = others.slice(0, 5).map((path) => relative(folder, path));
    warn(
      `${folder}: only its rollouts are read, which leaves out ${counted(others.length, "other file")} ` +
        `(${excerpt(names.join(", "), 160)}${others.length > 5 ? ", …" : ""}). Name a file to read it.`,
      `others ${folder}`,
    );
  }
  const files = withRoles(folder, inOrderOfSteps([...dumps, ...results]), dumps);
  if (prefer === "rollouts") {
    const hasDumps = dumps.some((path) => !namesValidation(relative(folder, path))) || results.length === 0;
    return files.filter(({ path, source }) => !source && !(hasDumps && isRunFile(path)));
  }
  // Our trainer's file has a step's exact text, where the dump of that step has lost its special tokens.
  const logged = new Set(files.flatMap(({ path, role }) => (role === "dump" ? (trainerStepOf(path) ?? []) : [])));
  const isLogged = (path: string): boolean =>
    !isResultFile(path) && !namesValidation(relative(folder, path)) && logged.has(stepByName(path) ?? NaN);
  const own = files.filter(({ path }) => !isLogged(path));
  const beside = own.length > 0 ? resultsBeside(folder).filter(mayRead) : [];
  return [...own, ...beside.map((path): RunFile => ({ path, input: folder, step: undefined, role: "result beside" }))];
}

/** Each file's path without the folders that all of them share, whose names say nothing of how they differ. */
function ownNames(files: readonly RunFile[]): string[] {
  const paths = files.map(({ path }) => resolve(path));
  let common = dirname(paths[0] ?? sep);
  while (dirname(common) !== common && !paths.every((path) => path.startsWith(common + sep))) common = dirname(common);
  return paths.map((path) => stemOfDump(relative(common, path)));
}

/** Validation is told by its name, and only beside training: alone, its files are a run like any other. */
function splitValidation(files: readonly RunFile[]): RunFiles {
  const own = files.filter(({ role }) => role !== "result beside");
  const names = ownNames(own);
  const hasTraining = own.some(
    ({ path }, at) => !namesValidation(names[at]!) && (namesTraining(names[at]!) || folderOfSteps(path) !== null),
  );
  const validation = new Set(
    own.filter(({ path, input }, at) => {
      const isOfRun = path !== input || folderOfSteps(path) !== null;
      return hasTraining && isOfRun && namesValidation(names[at]!);
    }),
  );
  return { training: files.filter((file) => !validation.has(file)), validation: [...validation] };
}

export function filesOfRun(
  paths: readonly string[],
  prefer: Preference,
  warn: Warn = () => {},
  mayRead: MayRead = () => true,
): RunFiles {
  const named = paths.filter((path) => !isFolder(path));
  const namedDumps = named.filter((path) => !isResultFile(path));
  const namedFiles = new Map(withRoles("", named, namedDumps).map((file) => [file.path, file]));
  const files = paths.flatMap((path) =>
    namedFiles.has(path) ? [{ ...namedFiles.get(path)!, input: path }] : filesInFolder(path, prefer, warn, mayRead),
  );
  // The name of a lone checkpoint's evaluation gives it no step.
  const isSeries = new Set(files.flatMap(({ step }) => step ?? [])).size > 1;
  const hasStep = ({ path, input }: RunFile): boolean => isSeries || stepOfFile(relative(input, path)) !== undefined;
  const distinct = new Map(files.toReversed().map((file) => [resolve(file.path), file]));
  const ordered = files
    .filter((file) => distinct.get(resolve(file.path)) === file)
    .map((file) => (hasStep(file) ? file : { ...file, step: undefined }))
    .sort((a, b) => Number(a.role !== "dump") - Number(b.role !== "dump"));
  return splitValidation(ordered);
}

/** Whether the paths are one folder that shows this file's scores or grades as its own. */
export function isPartOfFolder(result: string, paths: readonly string[]): boolean {
  const files = paths.length === 1 && isFolder(paths[0]!) ? filesOfRun(paths, "runs").training : [];
  return files.some(({ path }) => resolve(path) === resolve(result));
}

export function noRolloutsIn(folder: string): UserError {
  return new UserError(
    `${folder} holds no .jsonl files of rollouts, nor any other kind that Merci Lens reads. Name a file instead.`,
  );
}

/** Every file that these files and folders stand for, validation included. */
export function expandInputs(paths: readonly string[], prefer: Preference = "rollouts"): string[] {
  return paths.flatMap((path) => {
    const { training, validation } = filesOfRun([path], prefer);
    if (training.length === 0) throw noRolloutsIn(path);
    return [...training, ...validation].map((file) => file.path);
  });
}
