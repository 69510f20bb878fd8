import { defineConfig } from "vitest/config";

/** Projects of one `turn` run together. */
const project = (name: string, timeout: number, { turn, workers }: { turn: number; workers: number }) => ({
  test: {
    name,
    include: [`test/${name}/**/*.test.ts`],
    setupFiles: ["test/setup.ts"],
    testTimeout: timeout,
    hookTimeout: timeout,
    maxWorkers: workers,
    sequence: { groupOrder: turn },
  },
});

export default defineConfig({
  test: {
    projects: [
      project("unit", 120_000, { turn: 1, workers: 2 }),
      // A pretrained model or an editor takes every core, so these files run one at a time.
      project("pretrained", 600_000, { turn: 2, workers: 1 }),
      project("packages", 600_000, { turn: 3, workers: 1 }),
      project("editor", 600_000, { turn: 4, workers: 1 }),
    ],
  },
});
