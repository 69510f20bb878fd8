import { defineConfig } from "vitest/config";

const project = (name: string, timeout: number) => ({
  test: {
    name,
    include: [`test/${name}/**/*.test.ts`],
    setupFiles: ["test/setup.ts"],
    testTimeout: timeout,
    hookTimeout: timeout,
  },
});

export default defineConfig({
  test: {
    // Inference takes every core, so files side by side would only slow each other.
    fileParallelism: false,
    projects: [
      project("unit", 120_000),
      project("pretrained", 600_000),
      project("packages", 600_000),
      project("editor", 600_000),
    ],
  },
});
