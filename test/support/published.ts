import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { importTraces } from "../../src/traces/import";
import { ROOT } from "./files";
import { canRun } from "./needs";

// Other people's data, which is never committed.
const FOLDER = join(ROOT, "../shared/rollouts");

export const hasPublished = (tests) =>
  canRun(tests, existsSync(FOLDER), "../shared/rollouts is missing", { optionalInCi: true });

export const published = async (name) =>
  (await importTraces([join(FOLDER, name)], {}, expect.unreachable)).map(({ trace }) => trace);
