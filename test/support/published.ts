import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { importTraces } from "../../src/rollouts/import";
import { ROOT } from "./files";
import { canRun } from "./needs";

// Other people's data, which is never committed.
export const PUBLISHED = join(ROOT, "../shared/rollouts");

export const hasPublished = (tests) =>
  canRun(tests, existsSync(PUBLISHED), "../shared/rollouts is missing", { optionalInCi: true });

export const published = async (name) =>
  (await importTraces([join(PUBLISHED, name)], {}, expect.unreachable)).map(({ trace }) => trace);
