import { importTraces } from "../traces/import";
import { buildRun, type Run } from "./run";

export async function readRun(path: string, warn: (message: string) => void): Promise<Run> {
  const imported = await importTraces([path], {}, warn);
  return buildRun(
    path,
    imported.map(({ trace }) => trace),
    (index, fault) => warn(`${imported[index]!.place}: ${fault}. It is shown as unscored.`),
  );
}
