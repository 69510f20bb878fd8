import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, it } from "vitest";
import { Cancelled } from "../../src/common/errors";
import { RunReader } from "../../src/service/client";
import { childrenOf, parentOf } from "../../src/extension/sidebar/rows";
import { WHOLE_TABLE } from "../../src/features/table/table";
import { resolveSettings } from "../../src/method/settings";
import { analyseGroup } from "../../src/runs/analysis";
import { cautionsAbout } from "../../src/features/trace/wording/cautions";
import { buildRun } from "../../src/runs/run";
import { trainerSettings } from "../../src/runs/trainer-record";
import { groupKeyOf, jsonLines } from "../../src/rollouts/trace";
import { fileOf, fresh, merciLens, parseLines, ROOT } from "../support/files";
import { LAB } from "../support/lab";
import { soon } from "../support/panel";

const settings = resolveSettings({ top: 0.5 });
const inUse = { settings, saved: settings };
const text = (lines) => [...jsonLines(lines)].join("");
const opened = [];
afterEach(() => Promise.all(opened.splice(0).map((reader) => reader.close())));

const open = (...paths) => openIn(join(ROOT, "dist"), paths);

async function openIn(home, paths) {
  const heard = { warnings: [], stops: [] };
  const listener = {
    changed() {},
    warn: (warnings) => heard.warnings.push(...warnings),
    stopped: ({ message }, isStale) => heard.stops.push({ message, isStale }),
  };
  const reader = new RunReader({ paths, layout: {} }, listener, home);
  opened.push(reader);
  await reader.ask("open", null);
  return Object.assign(reader, heard);
}

describe("a run's reader", () => {
  it("gives the outline, a group, and the table that explain prints", async () => {
    const path = fileOf(LAB);
    const reader = await open(path);
    expect(reader.outline.groups).toMatchObject([
      { name: "lab", members: [0, 1, 2, 3], scored: 4 },
      { members: [4, 5] },
    ]);
    expect((await reader.load(reader.outline.groups[1])).traces.map(({ trace }) => trace)).toMatchObject(LAB.slice(4));
    expect(`${(await reader.ask("csv", { inUse, query: WHOLE_TABLE })).join("\n")}\n`).toBe(
      merciLens("explain", path, "--csv", "--top", "0.5").stdout,
    );
  });

  it("shows unscored rollouts, and takes in a group's scores only if they are that group's", async () => {
    const reader = await open(
      fileOf(LAB.map(({ group, step, prompt, response, reward }) => ({ group, step, prompt, response, reward }))),
    );
    const summary = () => reader.ask("summary", { groups: [0], inUse });
    expect(await summary()).toMatchObject({ bonus: null, group: { cautions: [{ mark: "not scored" }] } });
    await reader.ask("amend", { group: groupKeyOf(LAB[0]), lines: LAB.slice(0, 4).reverse() });
    expect(reader.outline.groups[0].scored).toBe(0);
    await reader.ask("amend", { group: groupKeyOf(LAB[0]), lines: LAB.slice(0, 4) });
    expect((await summary()).bonus).toBeCloseTo((Math.sqrt(0.21) + 0.9) / 4, 9);
  });

  it("follows a folder, waits for a line that is half written, and notices a file that is replaced", async () => {
    const folder = fresh("run");
    const step = (number) => text(LAB.slice(0, 2).map((line) => ({ ...line, step: number })));
    mkdirSync(folder);
    writeFileSync(join(folder, "1.merci.jsonl"), step(1));
    const reader = await open(folder);
    writeFileSync(join(folder, "2.merci.jsonl"), step(2).slice(0, -40));
    await soon(() => reader.outline.size).toBe(3);
    appendFileSync(join(folder, "2.merci.jsonl"), step(2).slice(-40));
    await soon(() => reader.outline.groups.map(({ step, members }) => [step, members.length])).toEqual([
      [1, 2],
      [2, 2],
    ]);
    writeFileSync(join(folder, "1.merci.jsonl"), "");
    await soon(() => reader.stops).toMatchObject([{ isStale: true }]);
  });

  it("drops a question when a later one has its topic", async () => {
    const reader = await open(fileOf(LAB));
    const ask = (search) =>
      reader.ask(
        "page",
        { inUse, view: { page: "table", offset: 0, query: { ...WHOLE_TABLE, search } } },
        { topic: "page" },
      );
    const answers = await Promise.allSettled(Array.from({ length: 30 }, (_, at) => ask(at < 29 ? "" : "needle")));
    expect(answers.at(-1).value.page.content.total).toBe(2);
    expect(answers.some(({ reason }) => reason instanceof Cancelled)).toBe(true);
  });

  it.each([
    ["not json", "line 1"],
    ["", "empty"],
  ])("names what is wrong with %j", async (content, cause) => {
    await expect(open(fileOf(content))).rejects.toThrow(cause);
  });

  it("opens shards as one run, and says when one is missing", async () => {
    const shards = [LAB.slice(0, 4), LAB.slice(4)].map((lines, at) =>
      fileOf(lines.map((line) => ({ ...line, merci: { shard: { index: at + 1, of: 2 } } }))),
    );
    expect(await open(...shards)).toMatchObject({ warnings: [], outline: { size: 6 } });
    expect((await open(shards[1])).warnings).toEqual([expect.stringContaining("Only 1 of 2 shards")]);
    const bonuses = (...paths) => parseLines(merciLens("explain", ...paths, "--json").stdout).map(({ bonus }) => bonus);
    expect(bonuses(...shards)).toEqual(bonuses(fileOf(LAB)));
  });
});

describe("a service that holds two runs", () => {
  const compare = (...readers) => RunReader.ask(readers, "comparison", { settings, step: null });

  it("compares them as the command does", async () => {
    const paths = ["grpo", "merci"].map((name) => join(ROOT, "media", "comparison", `${name}.merci.jsonl`));
    const first = await open(paths[0]);
    const second = await openIn(first.thread, [paths[1]]);
    const { comparison, changes } = await compare(first, second);
    const printed = JSON.parse(merciLens("compare", ...paths, "--json", "--top", "0.5").stdout);
    expect(comparison.figures.find(({ key }) => key === "mean_bonus").values).toEqual(
      printed.runs.map((run) => run.mean_bonus),
    );
    expect(changes).toBeNull();
    const phrases = await RunReader.ask([first, second], "comparedPhrases", comparison.phraseSample);
    expect((await compare(first, second)).changes).toEqual(phrases);
  });

  it("goes on with one when the other cannot be read or is closed, and ends with the last", async () => {
    const first = await open(fileOf(LAB));
    await expect(openIn(first.thread, [fileOf("not json")])).rejects.toThrow("line 1");
    await opened.pop().close();
    const second = await openIn(first.thread, [fileOf(LAB)]);
    const asked = compare(first, second);
    await first.close();
    await expect(asked).rejects.toBeInstanceOf(Cancelled);
    expect((await second.load(second.outline.groups[1])).traces).toHaveLength(2);
    expect(second.stops).toEqual([]);
    await second.close();
    expect(second.thread.isRunning).toBe(false);
  });
});

it.each([undefined, 7])("pages the side bar, and finds each row's parent (step %s)", (step) => {
  const run = buildRun(
    "run",
    Array.from({ length: 250 }, (_, at) => ({ group: String(at), step, response: "" })),
  );
  const sizes = [];
  const leaves = (row) => {
    const children = childrenOf(row, run);
    sizes.push(children.length);
    for (const child of children) expect(parentOf(child, run)).toEqual(row);
    return row.kind === "trace" ? [row.trace] : children.flatMap(leaves);
  };
  expect(leaves({ kind: "run", run: "run" })).toEqual([...Array(250).keys()]);
  expect(Math.max(...sizes)).toBe(100);
});

describe("a trainer's own shaped advantage", () => {
  const groupOf = (lines) => {
    const run = buildRun("run", lines);
    return [analyseGroup(run.load(run.groups[0]), settings), run];
  };
  const loggedUnder = (overrides, recorded) =>
    parseLines(merciLens("explain", fileOf(LAB.slice(0, 4)), "--json", "--top", "0.5", ...overrides).stdout).map(
      ({ shaped }, at) => ({
        ...LAB[at],
        merci: { trainer: { shaped, settings: recorded } },
      }),
    );

  it("passes unremarked where it is ours", () => expect(cautionsAbout(...groupOf(loggedUnder([], {})))).toEqual([]));

  it("is flagged where it differs, with the setting that explains it", () => {
    const [group, run] = groupOf(loggedUnder(["--gamma", "0.1"], { gamma: 0.1 }));
    expect(cautionsAbout(group, run)).toEqual([
      {
        mark: "trainer differs",
        label: "differs from the trainer's log",
        text: expect.stringContaining("The trainer used gamma 0.1, and with those settings the two agree"),
      },
    ]);
    expect(trainerSettings(group)).toEqual({ gamma: 0.1 });
    expect(cautionsAbout(...groupOf(loggedUnder(["--gamma", "0.1"], {})))[0].text).toContain("do not explain");
  });
});

it("opens an empty folder, and waits for a trace that has not been read yet", async () => {
  const folder = fresh();
  mkdirSync(folder);
  const reader = await open(folder);
  const waiting = reader.until(({ size }) => size > 3);
  expect(reader.outline.size).toBe(0);
  writeFileSync(join(folder, "100.jsonl"), text(LAB));
  await waiting;
  expect(reader.outline.size).toBe(6);
});
