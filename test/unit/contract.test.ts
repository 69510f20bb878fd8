import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { TERMS } from "../../src/common/terms";
import { fixture, merciLens, ROOT } from "../support/files";

const read = (path) => readFileSync(join(ROOT, path), "utf8");
const { contributes } = JSON.parse(read("package.json"));
const settings = contributes.configuration.flatMap(({ properties }) => Object.keys(properties));
const flagsIn = (text) => [...new Set(text.match(/(?<![\w-])--[a-z][a-z-]*/g))].filter((flag) => flag !== "--help");
const commands = [
  ...merciLens("--help")
    .stdout.split("Commands:")[1]
    .matchAll(/^ {2}([a-z-]+)/gm),
]
  .map(([, name]) => name)
  .filter((name) => name !== "help");
const flags = Object.fromEntries(
  commands.map((name) => [
    name,
    flagsIn(
      merciLens(name, "--help")
        .stdout.match(/^ {2}-.*?(?: {2}|$)/gm)
        .join(" "),
    ),
  ]),
);

// A name is taken out of contract.json only together with an upgrade step in CHANGELOG.md.
describe("what has been released", () => {
  const released = JSON.parse(readFileSync(fixture("contract.json"), "utf8"));
  const run = fixture(
    "version-1",
    readdirSync(fixture("version-1")).find((name) => name.endsWith(".merci.jsonl")),
  );
  const keysOf = (...args) => Object.keys(JSON.parse(merciLens(...args, "--json").stdout.split("\n")[0]));

  it.each(Object.entries(released.flags))("%s keeps its flags", (name, kept) => {
    expect(flags[name]).toEqual(expect.arrayContaining(kept.split(" ")));
  });

  it("keeps its command ids and settings", () => {
    const named = (list) => list.split(" ").map((name) => `merciLens.${name}`);
    expect(contributes.commands.map(({ command }) => command)).toEqual(
      expect.arrayContaining(named(released.commands)),
    );
    expect(settings).toEqual(expect.arrayContaining(named(released.settings)));
  });

  it("keeps its JSON keys", () => {
    expect(keysOf("explain", run, "--why")).toEqual(expect.arrayContaining(released.keys.explain.split(" ")));
    expect(keysOf("compare", run, run)).toEqual(expect.arrayContaining(released.keys.compare.split(" ")));
  });
});

describe("the manual", () => {
  const page = read("docs/cli.md");
  const pages = ["README.md", "CHANGELOG.md", ...readdirSync(join(ROOT, "docs")).map((name) => `docs/${name}`)];
  const section = page.slice(page.indexOf("## Settings"), page.indexOf("## JSON"));

  it.each(commands)("gives exactly the flags of %s", (name) => {
    const usage = new RegExp(`^merci-lens ${name} .*`, "m").exec(page)[0];
    const rowOf = (group) =>
      group === "SETTINGS"
        ? section.split("These are the editor's")[0]
        : (new RegExp(`^\\| ${group} .*`, "m").exec(page)?.[0] ?? "");
    const groups = [...usage.matchAll(/\[([A-Z]+)\]/g)].map(([, group]) => rowOf(group));
    const documented = flagsIn([usage, ...groups, usage.includes("--out") ? "--force" : ""].join(" "));
    expect(documented.sort()).toEqual(flags[name].toSorted());
  });

  it("gives exactly the settings, and every command of the editor", () => {
    const documented = [...section.matchAll(/^\|([^|]*)/gm)].flatMap(
      ([, cell]) => cell.match(/(?<=`)[\w.]+(?=`)/g) ?? [],
    );
    expect(documented.map((name) => `merciLens.${name}`).sort()).toEqual(settings.toSorted());
    const listed = read("docs/editor.md")
      .split("## Commands")[1]
      .split("\n")
      .slice(4)
      .flatMap((row) => row.split("|").slice(2, 4))
      .flatMap((cell) => cell.trim().split(", "))
      .filter(Boolean);
    expect(listed.sort()).toEqual(contributes.commands.map(({ title }) => title.replace("…", "")).sort());
  });

  it("has a glossary that says what the hovers say", () => {
    const rows = [...read("docs/glossary.md").matchAll(/^\| (.*?) +\| (.*?) +\|$/gm)].slice(2);
    expect(Object.fromEntries(rows.map(([, term, meaning]) => [term, meaning]))).toEqual(TERMS);
  });

  it.each(pages)("has no dead link in %s", (path) => {
    const anchorsOf = (file) =>
      [...read(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
        title
          .toLowerCase()
          .replace(/[^\w -]/g, "")
          .replaceAll(" ", "-"),
      );
    const dead = [...read(path).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].filter(([, target, anchor]) => {
      const file = target ? join(dirname(path), target) : path;
      return !existsSync(join(ROOT, file)) || (anchor && !anchorsOf(file).includes(anchor));
    });
    expect(dead.map(([link]) => link)).toEqual([]);
  });
});
