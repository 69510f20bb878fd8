import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { cacheFolder } from "../../src/common/files";
import { EntryWriter, readEntry, sweepCache, writeEntry } from "../../src/runs/scan/cache";
import { fresh } from "../support/files";

const MESSAGES = [...[1, 2, 3].map((step) => ({ type: "summaries", step })), { type: "end" }];

beforeEach(() => vi.stubEnv("XDG_CACHE_HOME", fresh("cache")));
afterEach(() => vi.unstubAllEnvs());

it.each([
  ["deleted", () => rmSync(cacheFolder("runs"), { recursive: true })],
  ["swept by another process", () => sweepCache(0)],
])("misses an entry if the cache was %s while it was being written", (_, clear) => {
  for (const clearedAfter of MESSAGES) {
    const writer = new EntryWriter();
    for (const message of MESSAGES) {
      writer.add(message);
      if (message === clearedAfter) clear();
    }
    writer.finish("entry");
    expect(readEntry("entry")).toBeNull();
  }
});

it.each([0, 1, 2, 3])("misses an entry that has lost line %i", (lost) => {
  writeEntry("entry", MESSAGES);
  expect(readEntry("entry")).toEqual(MESSAGES);
  const path = join(cacheFolder("runs"), "entry");
  writeFileSync(path, readFileSync(path, "utf8").split("\n").toSpliced(lost, 1).join("\n"));
  expect(readEntry("entry")).toBeNull();
});
