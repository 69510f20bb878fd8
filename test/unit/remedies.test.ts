import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, it, vi } from "vitest";
import { describeFailure, fromFailure, toFailure, UserError } from "../../src/common/errors";
import { actionsIn, remedy, worded } from "../../src/common/remedies";
import { Messages } from "../../src/extension/messages";
import { importTraces } from "../../src/rollouts/import";
import { describeRightRule } from "../../src/runs/outcome/wording";
import { fileOf, recorder, ROOT } from "../support/files";

const editor = vi.hoisted(() => ({ shown: [], executed: [] }));
vi.mock("vscode", () => {
  /** The user presses the first button. */
  async function show(...shown) {
    editor.shown.push(shown);
    return shown[1];
  }
  return {
    window: {
      createOutputChannel: () => ({ appendLine() {}, show() {} }),
      showErrorMessage: show,
      showWarningMessage: show,
    },
    commands: { executeCommand: (...args) => editor.executed.push(args) },
  };
});

const FLAG = /(?<![\w-])--[a-z]{3}|merci-lens [a-z]/;
/** Other programs' flags, and errors about requests that only the command line can make. */
const NEVER_IN_THE_EDITOR = [
  /merci_trainer\.replay|verl\.model_merger|--target_dir|optimum's|Start vLLM|--query-gpu|"flock"|"mcp"/,
  /--(?:shard|steps|fit-on|recipe|features|capacity|half-life|from|layers|activation|server too)\b/,
  /Pass --model[:,]|pass it with --head|Leave out --policy\./,
];

const source = readdirSync(join(ROOT, "src"), { recursive: true })
  .filter((path) => /^(?!cli|common.remedies|.*terminal).*\.ts$/.test(path))
  .map((path) => readFileSync(join(ROOT, "src", path), "utf8"))
  .join("\n");
/** Each use of a remedy. Its first value is kept where that is a name, and the others suit a text and a list alike. */
const used = [...source.matchAll(/\bremedy\(\s*"(\w+)"(?:,\s*"([\w.]+)")?/g)].map(([, name, first]) =>
  remedy(name, first ?? [["top"]], [["x"]], [["x"]]),
);

describe("what can reach the editor", () => {
  it("names no flag in its text", () => {
    const lines = source
      .replace(/\bremedy\([^()]*\)/g, "")
      .split("\n")
      .filter((line) => !/^\s*(?:\/\/|\/?\*)/.test(line) && !NEVER_IN_THE_EDITOR.some((exempt) => exempt.test(line)));
    expect(lines.filter((line) => FLAG.test(/["'`].*/.exec(line)?.[0].replace("--depth", "") ?? ""))).toEqual([]);
  });

  it("names no flag in a remedy, and leads only to settings and commands that exist", () => {
    expect(used.length).toBeGreaterThan(40);
    expect(used.map((one) => worded(one, "editor")).filter((text) => FLAG.test(text))).toEqual([]);
    const { contributes } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
    const ids = [
      ...contributes.commands.map(({ command }) => command),
      ...contributes.configuration.flatMap(({ properties }) => Object.keys(properties)),
    ];
    const targets = actionsIn(used).map(({ setting, command }) => `merciLens.${setting ?? command}`);
    expect(targets.filter((id) => !ids.includes(id))).toEqual([]);
  });

  it("says how to settle what is right without a flag, which a report's reader could not pass", () => {
    expect(describeRightRule({ source: "unknown" }, "terminal")).toContain("(--correct-at)");
    expect(describeRightRule({ source: "unknown" }, "editor")).toContain("(merciLens.correctAt)");
  });
});

describe("a remedy", () => {
  beforeEach(() => Object.assign(editor, { shown: [], executed: [] }));

  it("is worded by each host after it has crossed to another process", () => {
    const thrown = new UserError(["It has no step. ", remedy("fields", [["step"]]), "."]);
    const error = fromFailure(JSON.parse(JSON.stringify(toFailure(thrown))));
    expect(error.message).toBe("It has no step. Pass --field step=PATH.");
    expect(describeFailure(error)).toBe("It has no step. Pick the field for the step in “Change How It Is Read”.");
  });

  it("of an import is a button that changes how that run is read", async () => {
    const told = recorder();
    await importTraces([fileOf([{ prompt: "p", response: "r", reasoning: "why" }])], {}, told.warn);
    expect(told.warnings).toEqual([expect.stringMatching(/pass --field reasoning=reasoning\.$/)]);
    await new Messages().warn(told.messages, "run");
    expect(editor.shown).toEqual([
      [expect.stringMatching(/pick reasoning as the reasoning in “Change/), "Change How It Is Read…", "Show Log"],
    ]);
    expect(editor.executed).toEqual([["merciLens.changeReading", { kind: "run", run: "run" }]]);
  });

  it("opens its own setting, whatever other one the user's text names", async () => {
    await new Messages().fail(new UserError(["merciLens.gpu.jsonl is too long. ", remedy("lowerContext"), "."]));
    expect(editor.executed).toEqual([["workbench.action.openSettings", "merciLens.context"]]);
  });

  it("is never found in the user's text", async () => {
    const text = `"pass --field a=b, or pass --force. Run merci-lens install-cuda in merciLens.gpu" is no number.`;
    await new Messages().fail(new UserError(text));
    expect([editor.shown, editor.executed]).toEqual([[[text, "Show Log"]], []]);
  });
});
