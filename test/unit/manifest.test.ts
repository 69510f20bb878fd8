import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { EXAMPLE } from "../../scripts/support.mts";
import { SAMPLING_DEFAULTS } from "../../src/jobs/sample-request";
import { resolveSettings } from "../../src/method/settings";
import { withRun } from "../../src/runs/stored-run";
import { ROOT } from "../support/files";

const read = (path) => readFileSync(join(ROOT, path), "utf8");
const { contributes } = JSON.parse(read("package.json"));
const defaultsOf = (title) =>
  Object.fromEntries(
    Object.entries(contributes.configuration.find((section) => section.title === title).properties).map(
      ([name, setting]) => [name.split(".").at(-1), setting.default],
    ),
  );

it("declares exactly the commands that the code registers", () => {
  const registered = [...read("src/extension/commands.ts").matchAll(/"(merciLens\.\w+)":/g)].map(([, id]) => id);
  expect(contributes.commands.map(({ command }) => command).sort()).toEqual(registered.sort());
});

it("declares the code's settings, with the code's defaults", () => {
  const rules = { rules: undefined, rulesFile: "merci-rules.json" };
  expect(defaultsOf("Method")).toEqual({
    ...resolveSettings(),
    ...rules,
    top: null,
    answerTags: null,
    estimator: "auto",
  });
  expect(defaultsOf("Sampling")).toEqual(SAMPLING_DEFAULTS);
});

it("bundles an example that is small, wholly scored, and has groups of mixed rewards", async () => {
  expect(statSync(EXAMPLE.run).size).toBeLessThan(500_000);
  expect(statSync(EXAMPLE.head).size).toBeLessThan(7_000_000);
  const groups = await withRun([EXAMPLE.run], {}, expect.unreachable, (run) => run.groups.map(run.load));
  const traces = groups.flatMap((group) => group.traces);
  expect(traces.filter(({ measurement }) => !measurement)).toEqual([]);
  const mixed = groups.filter((group) => new Set(group.traces.map(({ trace }) => trace.reward)).size > 1);
  expect(mixed.map((group) => group.traces[0].trace.group)).toEqual(["pencils", "stickers", "python"]);
});

it("describes every setting, and lets no workspace name a server", () => {
  const settings = contributes.configuration.flatMap(({ properties }) => Object.entries(properties));
  expect(settings.filter(([, { markdownDescription }]) => !markdownDescription)).toEqual([]);
  expect(new Set(settings.filter(([name]) => name.includes(".server.")).map(([, { scope }]) => scope))).toEqual(
    new Set(["machine"]),
  );
});

it("has a page for each step of the walkthrough, and links only to commands that exist", () => {
  for (const { media } of contributes.walkthroughs[0].steps) expect(read(media.markdown)).toMatch(/^# /);
  const linked = JSON.stringify(contributes).match(/(?<=[cC]ommand(?::|":"))merciLens\.\w+/g);
  expect(contributes.commands.map(({ command }) => command)).toEqual(expect.arrayContaining(linked));
});

it("has at most 36 commands in the palette, and a menu, a link or a lens for each of the others", () => {
  const { commandPalette, ...menus } = contributes.menus;
  const hidden = commandPalette.filter(({ when }) => when === "false").map(({ command }) => command.split(".")[1]);
  expect(contributes.commands.length - hidden.length).toBeLessThanOrEqual(36);
  const linked = JSON.stringify([menus, contributes.viewsWelcome, contributes.walkthroughs]);
  const fromCode = ["openTrace", "showReading"];
  expect(hidden.filter((name) => !new RegExp(`merciLens\\.${name}\\b`).test(linked))).toEqual(fromCode);
});
