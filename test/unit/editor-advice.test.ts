import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { inEditorTerms } from "../../src/views/editor-advice";
import { ROOT } from "../support/files";

/** Other programs' flags, and remedies for requests that only the command line can make. */
const NEVER_IN_THE_EDITOR = [
  /verl\.model_merger|--target_dir|optimum's|Start vLLM|--query-gpu/,
  /--(?:shard|steps|fit-on|recipe|features|capacity|half-life|from|layers|activation|server too)\b/,
  /Pass --model[:,]|pass it with --head|Pass --head, or|Leave out --policy\./,
  // It names the editor's setting too, since reports show it as well.
  /--correct-at, or merciLens\.correctAt/,
];

it("has the editor's own words for every flag that a job or an import names", () => {
  const files = readdirSync(join(ROOT, "src"), { recursive: true }).filter((path) =>
    /^(?!cli|views.editor-advice|common.remedies).*\.ts$/.test(path),
  );
  const lines = files
    .flatMap((path) => readFileSync(join(ROOT, "src", path), "utf8").split("\n"))
    .filter(
      (line) =>
        !/remedy\(|^\s*(?:\/\/|\/?\*)|test\(message\)|--depth|return `--field \$/.test(line) &&
        !NEVER_IN_THE_EDITOR.some((exempt) => exempt.test(line)),
    );
  expect(
    lines.map(inEditorTerms).filter((line) => /["'`].*(?:(?<![\w-])--[a-z]{3}|merci-lens [a-z])/.test(line)),
  ).toEqual([]);
});

it.each([
  ["For that, pass --field response=text", "For that, pick in “Change How It Is Read” text as the response"],
  ["It fits.\nTry: --field response=a", "It fits. Pick in “Change How It Is Read” a as the response"],
  ["Pass --field step=PATH.", "Pick in “Change How It Is Read” the field for the step."],
  ["x exists already. Choose another name, or pass --force to replace it.", "x exists already. Choose another name."],
])("says %s in its own terms", (message, expected) => expect(inEditorTerms(message)).toBe(expected));
