import { join } from "node:path";
import { beforeEach, expect, it, onTestFinished, vi } from "vitest";
import { Cancelled } from "../../src/common/errors";
import { OpenRuns } from "../../src/extension/open-runs";
import { resolveSettings } from "../../src/method/settings";
import { fileOf, ROOT } from "../support/files";
import { LAB } from "../support/lab";

vi.mock("vscode", () => ({
  EventEmitter: class {
    fire() {}
    dispose() {}
  },
  Disposable: { from: () => ({ dispose() {} }) },
  ProgressLocation: {},
  commands: { executeCommand() {} },
  window: { withProgress: (_, work) => work() },
}));
vi.mock("../../src/extension/layout-pickers", () => ({}));
// The service's bundle lies beside the other bundles, and not beside the source.
vi.mock("node:worker_threads", async (original) => {
  const { Worker, ...rest } = await original();
  return {
    ...rest,
    Worker: class extends Worker {
      constructor(_, options) {
        super(join(ROOT, "dist", "reader.js"), options);
      }
    },
  };
});

const settings = resolveSettings();
const compare = (sides) => runs.ask(sides, "comparison", { settings });
let runs;

beforeEach(() => {
  const saved = new Map();
  const state = { get: (key, usual) => saved.get(key) ?? usual, update: async (key, value) => saved.set(key, value) };
  const layouts = { asking: (_, attempt) => attempt(), of: () => ({}) };
  const quiet = { onDidChange() {} };
  runs = new OpenRuns(state, layouts, { ...quiet, inUse: { settings } }, quiet, { warn() {} });
  onTestFinished(() => runs.dispose());
});

it("gives runs a service each, and brings two together when they are compared", async () => {
  const sides = [fileOf(LAB), fileOf(LAB)];
  const apart = [await runs.open(sides[0]), await runs.open(sides[1])];
  expect(apart[0].thread).not.toBe(apart[1].thread);
  await expect(compare(sides)).rejects.toBeInstanceOf(Cancelled);
  expect(apart.map(({ thread }) => thread.isRunning)).toEqual([false, false]);
  expect((await compare(sides)).comparison.pairs).toBe(2);

  const first = await runs.get(sides[0]);
  await runs.open(sides[1]);
  expect(await runs.get(sides[0])).toBe(first);
  expect((await compare(sides)).comparison.pairs).toBe(2);
});

it("ends the service of a large run that is closed, and reads its partner again", async () => {
  const large = Array.from({ length: 32 }, (_, at) => ({ group: "g", response: `${at}`, prompt: "x ".repeat(5e5) }));
  const sides = [fileOf(LAB), fileOf(large)];
  await runs.openTogether(sides);
  const reader = await runs.get(sides[1]);
  await reader.until(({ isBeingRead }) => !isBeingRead);
  expect((await runs.get(sides[0])).thread).toBe(reader.thread);
  await runs.close(sides[1]);
  expect(reader.thread.isRunning).toBe(false);
  expect((await runs.get(sides[0])).outline.size).toBe(LAB.length);
});
