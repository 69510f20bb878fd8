import { cpSync, existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { NoteStore } from "../../src/extension/notes/store";
import { fixture, fresh, linesOf } from "../support/files";
import { soon } from "../support/panel";

const editor = vi.hoisted(() => ({ workspace: "", readOnly: "" }));
vi.mock("vscode", () => ({
  EventEmitter: class {
    fire() {}
    dispose() {}
  },
  Disposable: class {
    static from = (...parts) => ({ dispose: () => parts.forEach((part) => part.dispose()) });
    constructor(dispose) {
      this.dispose = dispose;
    }
  },
}));
vi.mock("../../src/extension/pickers", () => ({ saveFolder: () => editor.workspace }));
// Permissions do not bind root, as whom tests may run.
vi.mock("../../src/common/files", async (original) => ({
  ...(await original()),
  isWritable: (folder) => !folder.startsWith(editor.readOnly),
}));

const NOTE = { step: 1, group: "q1", trace: 1, text: "new" };
let store;
const textsOn = (run) => store.of([run]).map(({ text }) => text);

beforeEach(() => {
  [editor.workspace, editor.readOnly] = [dirname(fresh()), dirname(fresh())];
  store = new NoteStore(fresh("extension"), { warn() {}, fail: expect.unreachable });
});
afterEach(() => store.dispose());

it("changes an earlier release's note where it is, and writes a new one to the run's own file", async () => {
  cpSync(fixture("cases/sharing/notes"), editor.workspace, { recursive: true });
  const [grpo, merci, shared] = ["grpo", "merci", "merci-notes"].map((end) => join(editor.workspace, `qwen.${end}`));
  await soon(() => textsOn(grpo)).toEqual(["private note on the GRPO run", "orphan"]);
  await soon(() => textsOn(merci)).toEqual(["orphan"]);
  const [earlier] = store.of([grpo]);
  await store.change([grpo], earlier, { ...earlier, text: "edited" });
  await store.change([merci], null, NOTE);
  expect(linesOf(shared).map(({ text }) => text)).toEqual(["edited", "orphan"]);
  expect(linesOf(`${merci}.merci-notes`)).toEqual([{ ...NOTE, run: "qwen.merci" }]);
  await soon(() => [textsOn(grpo), textsOn(merci)]).toEqual([
    ["edited", "orphan"],
    ["orphan", "new"],
  ]);
});

it("keeps apart the notes of read-only runs with one name, and finds those that are in the workspace already", async () => {
  const [grpo, merci] = ["grpo", "merci"].map((name) => join(editor.readOnly, name, "run"));
  for (const run of [grpo, merci]) mkdirSync(run, { recursive: true });
  cpSync(fixture("release-50533d6/notes/run.merci-notes"), join(editor.workspace, "run.merci-notes"));
  const earlier = linesOf(join(editor.workspace, "run.merci-notes")).map(({ text }) => text);
  await store.change([grpo], null, NOTE);
  expect([textsOn(grpo), textsOn(merci)]).toEqual([[...earlier, "new"], earlier]);
  expect([dirname(store.pathOf([grpo])), existsSync(`${grpo}.merci-notes`)]).toEqual([editor.workspace, false]);
});
