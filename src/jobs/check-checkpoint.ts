import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { readJsonFile } from "../common/files";
import type { Reporter } from "../common/reporter";
import { NO_MODEL } from "../common/wording-only";
import { architectureOf } from "../model/architectures";
import { describeModel, openCheckpoint, openModel } from "../model/checkpoint";
import { findCheckpoint } from "../model/checkpoint-folders";
import type { CheckRequest } from "./protocol";

/** Refuses a checkpoint as a job would, without loading or downloading its weights. */
export async function checkCheckpoint({ model, use }: CheckRequest, reporter: Reporter): Promise<null> {
  if (model === NO_MODEL) return null;
  reporter.progress({ stage: `Checking ${basename(model)}` });
  if (use === "served") await describeModel(model, reporter);
  else if (existsSync(model)) await (use === "policy" ? openCheckpoint : openModel)(model, reporter);
  else {
    const { folder } = await findCheckpoint(model, "description", reporter);
    architectureOf(readJsonFile(join(folder, "config.json")), model);
  }
  return null;
}
