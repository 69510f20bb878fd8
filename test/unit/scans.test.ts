import { spawnSync } from "node:child_process";
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { shuffler } from "d3-array";
import { parquetWriteBuffer } from "hyparquet-writer";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { seededRandom } from "../../src/common/random";
import { resolveSettings } from "../../src/method/settings";
import { groupSummaries } from "../../src/features/overview/group-summary";
import { RunReader } from "../../src/service/client";
import { sweepCache } from "../../src/runs/scan/cache";
import { scanInPieces } from "../../src/runs/scan/pieces";
import { StoredRun } from "../../src/runs/stored-run";
import { InputChanged } from "../../src/rollouts/import";
import { groupKeyOf, jsonLines } from "../../src/rollouts/trace";
import { FIRST_VIEW } from "../../src/features/overview/overview-page";
import { CLI, fileOf, fresh, merciLens, ROOT } from "../support/files";
import { soon } from "../support/panel";
import { collapsing, scoredLines, training, writeDumps } from "../support/training";

const BUNDLES = join(ROOT, "dist");
/** Enough to be scanned by threads. */
const STEPS = training({ steps: 10, words: 800, courseOf: collapsing });
/** With these, a run can only come from the cache. */
const NO_THREADS = { bundles: "/no/bundles" };
const parquet = (rows) =>
  Buffer.from(
    parquetWriteBuffer({
      codec: "UNCOMPRESSED",
      columnData: Object.keys(rows[0]).map((name) => ({ name, data: rows.map((row) => row[name]) })),
    }),
  );
const gzip = (lines) => gzipSync(text(lines), { level: 0 });
const text = (lines) => [...jsonLines(lines)].join("");
const entries = (folder = join(process.env.XDG_CACHE_HOME, "merci-lens", "runs")) =>
  existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];

// However few cores this machine has.
vi.mock("node:os", async (original) => ({ ...(await original()), availableParallelism: () => 3 }));

beforeEach(() => vi.stubEnv("XDG_CACHE_HOME", fresh("cache")));
afterEach(() => vi.unstubAllEnvs());

/** All that a reading gives. Without the bundles it takes the plain way, with no threads and no cache. */
async function opened(paths, options = {}) {
  const warnings = [];
  const stored = new StoredRun(paths, options, (warning) => warnings.push(warning));
  await stored.read();
  const contents = () => ({
    warnings,
    groups: stored.run.groups,
    traces: stored.run.groups.map((group) => JSON.stringify(stored.run.load(group).traces.map(({ trace }) => trace))),
  });
  return { stored, contents };
}

describe("a large run", () => {
  const lines = STEPS.flat();
  const folderWith = (change) => {
    const folder = writeDumps(fresh("dumps"), STEPS);
    change(folder);
    return [folder];
  };
  const filesOf = (ending, contentOf) => {
    const folder = fresh("steps");
    mkdirSync(folder, { recursive: true });
    STEPS.forEach((rows, at) => writeFileSync(join(folder, `${at + 1}.${ending}`), contentOf(rows, at)));
    return [folder];
  };
  const asTrl = (rows, step) =>
    rows.map(({ input, output, score }) => ({ step, prompt: input, completion: output, right: score, advantage: 0 }));
  const inParts = (score) => (rows, at) => text(rows.map((row) => ({ ...row, score: score(row.score, at) })));

  it.each([
    ["a folder of verl's dumps", () => folderWith(() => {})],
    ["one file with Windows line ends and blank lines", () => [fileOf(text(lines).replaceAll("}\n", "}\r\n\r\n"))]],
    [
      "bad lines and bare NaN",
      () => [fileOf(`oops\n${text(lines).replace('"score":1', '"score":NaN').replace('"score":0', '"score":"x"')}`)],
    ],
    [
      "two files whose groups' names clash",
      () => [fileOf(lines), fileOf(lines.map((line) => ({ ...line, output: `${line.output}.` })))],
    ],
    ["a copied step", () => folderWith((folder) => writeFileSync(join(folder, "3 copy.jsonl"), text(STEPS[2])))],
    [
      "steps that are split over files",
      () =>
        folderWith((folder) =>
          [0, 1].forEach((part) =>
            writeFileSync(
              join(folder, `11_${part}.jsonl`),
              text(STEPS[0].filter((_, at) => at % 2 === part).map((line) => ({ ...line, step: 11 }))),
            ),
          ),
        ),
    ],
    [
      "scores beside the folder, of which some are for rollouts that are gone",
      () =>
        folderWith((folder) =>
          writeFileSync(
            `${folder}.merci.jsonl`,
            text(scoredLines([STEPS[0], STEPS[1].slice(3), STEPS[2].map((line) => ({ ...line, step: 4 }))])),
          ),
        ),
    ],
    [
      "a damaged measurement",
      () => [
        fileOf(scoredLines(STEPS.slice(0, 3)).map((line, at) => (at === 9 ? { ...line, inverse_counts: [1] } : line))),
      ],
    ],
    ["a last line that is cut", () => [fileOf(text(lines).slice(0, -50))]],
    [
      "rewards that come in parts from half way on",
      () => [fileOf(lines.map((line, at) => (at > 300 ? { ...line, score: { a: 1, b: 2 } } : line)))],
    ],
    [
      "rewards in parts, which the first step settles for the others",
      () =>
        filesOf(
          "jsonl",
          inParts((a, at) => (at === 0 ? { a, b: 7 } : { b: 7, a })),
        ),
    ],
    [
      "weighted rewards",
      () =>
        filesOf(
          "jsonl",
          inParts((a) => ({ a, b: 7 })),
        ),
      { rewardWeights: { a: 2, b: 1 } },
    ],
    [
      "a gzip file among the steps",
      () =>
        folderWith((folder) =>
          writeFileSync(join(folder, "11.jsonl.gz"), gzipSync(text(STEPS[0].map((line) => ({ ...line, step: 11 }))))),
        ),
    ],
    [
      "TRL's Parquet files, with each batch logged twice",
      () => filesOf("parquet", (_, at) => parquet(asTrl(STEPS[at - (at % 2)], at + 1))),
    ],
    [
      "traces with no prompts, in groups whose names clash",
      () => [0, 1].map((copy) => fileOf(gzip(lines.map(({ output }) => ({ group: "g", response: output + copy }))))),
    ],
  ])("is the same through threads, from the cache and read plainly: %s", async (name, make, layout = {}) => {
    const paths = make();
    const expected = (await opened(paths, layout)).contents();
    // An unfinished file is not cached.
    for (const bundles of [BUNDLES, name.includes("is cut") ? BUNDLES : NO_THREADS.bundles]) {
      const { stored, contents } = await opened(paths, { ...layout, bundles });
      expect(contents()).toEqual(expected);
      expect(stored.cacheKey).not.toBeNull();
    }
  });

  it("that is copied needs no entry of the cache, before or after it is opened", async () => {
    const paths = [fileOf(gzip(lines), "run.jsonl.gz")];
    const expected = (await opened(paths)).contents();
    await opened(paths, { bundles: BUNDLES });
    expect(new Set(entries().map((entry) => statSync(entry).mode & 0o777))).toEqual(new Set([0o600]));
    const damage = (entry) => writeFileSync(entry, readFileSync(entry, "utf8").replaceAll('"reward":0', '"reward":8'));
    const copies = () => entries().filter((entry) => readFileSync(entry, "utf8").startsWith('{"trace"'));
    for (const spoil of [damage, rmSync]) {
      spoil(copies().at(-1));
      expect((await opened(paths, { bundles: BUNDLES })).contents()).toEqual(expected);
    }
    const { contents } = await opened(paths, NO_THREADS);
    sweepCache(0);
    expect(contents()).toEqual(expected);
  });

  describe("in one file", () => {
    /** White space makes it large enough for three threads, and costs little to read. */
    const padded = (rows) => fileOf(text(rows).replaceAll("}\n", `}${" ".repeat(100e6 / rows.length)}\n`));
    const changing = (at, change) => lines.with(at, { ...lines[at], ...change });

    it("is cut between steps, unless those are out of order", async () => {
      const firstLines = async (path) => {
        const starts = [];
        await scanInPieces({ path, options: {} }, ({ options }) => starts.push(options.start ?? 0));
        const bytes = readFileSync(path);
        rmSync(path);
        return starts.map((start) => bytes.toString("utf8", start, bytes.indexOf("\n", start)).trim());
      };
      expect((await firstLines(padded(lines))).map(JSON.parse)).toEqual([0, 3, 7].map((at) => STEPS[at][0]));
      expect(await firstLines(padded(lines.toReversed()))).toHaveLength(1);
    });

    it.each([
      ["in order", lines],
      ["with a late trace of the first step", changing(400, lines[0])],
      ["with bad lines in two pieces", changing(300, { output: null }).with(600, { step: 10 })],
      ["with a reward in parts in the first piece", changing(100, { score: { a: 1, b: 2 } })],
    ])("is the same through several threads: %s", async (_, rows) => {
      const [path, wanted] = [padded(rows), { summaries: groupSummaries, settings: resolveSettings() }];
      const plain = await opened([path]);
      await plain.stored.summarise(wanted);
      const summariesIn = ({ run }) => run.groups.map((group) => groupSummaries.peek(group, wanted.settings));
      const { stored, contents } = await opened([path], { bundles: BUNDLES, wanted });
      expect(summariesIn(stored)).toEqual(summariesIn(plain.stored));
      expect(contents()).toEqual(plain.contents());
      expect((await opened([path], NO_THREADS)).contents()).toEqual(plain.contents());
      rmSync(path);
    });
  });

  it("goes on reading a file that grows after it was scanned", async () => {
    const path = fileOf(lines.slice(0, -20));
    const { stored, contents } = await opened([path], { bundles: BUNDLES, following: true });
    appendFileSync(path, text(lines.slice(-20)));
    await stored.read();
    expect(contents()).toEqual((await opened([path])).contents());
  });

  it("gives no trace from a file that was rewritten", async () => {
    const path = fileOf(lines);
    const { stored } = await opened([path], { bundles: BUNDLES });
    writeFileSync(path, text(lines.toReversed()));
    expect(() => stored.run.load(stored.run.groups[3])).toThrow(InputChanged);
  });
});

describe("the commands", () => {
  const halves = (tokens, random) => ({ first_half: tokens.map(() => Number(random().toFixed(2))) });
  const lines = shuffler(seededRandom("order"))(scoredLines(STEPS.slice(0, 3), halves));

  it.each([
    ["explain --json"],
    ["explain --csv"],
    ["explain --findings --json"],
    ["explain --json --steps 2"],
    ["overview --json"],
  ])("%s gives one result for shuffled lines, whether scanned, cached or copied", (command) => {
    const output = (path) => merciLens(...command.split(" "), path).stdout.replace(".gz", "");
    const [plain, expected] = [fileOf(lines, "run.jsonl"), output(fileOf(gzipSync(text(lines)), "run.jsonl.gz"))];
    expect([expected.length > 500, entries()]).toEqual([true, []]);
    expect(output(plain)).toBe(expected);
    expect(entries().length).toBeGreaterThan(1);
    expect(output(plain)).toBe(expected);
  });

  const rewardsIn = (path, ...flags) =>
    JSON.parse(merciLens("overview", path, "--json", ...flags).stdout).steps.map((step) => [
      step.mean_reward,
      step.pass_at_k[1],
    ]);

  it("notice a change that keeps the file's size and time, and another setting", () => {
    const path = fileOf(STEPS.flat());
    utimesSync(path, 1e9, 1e9);
    const [[reward]] = rewardsIn(path);
    expect(rewardsIn(path, "--correct-at", "2")[0]).toEqual([reward, 0]);
    writeFileSync(path, readFileSync(path, "utf8").replace('"score":0', '"score":1'));
    utimesSync(path, 1e9, 1e9);
    expect(rewardsIn(path)[0]).toEqual([reward + 1 / 64, reward + 1 / 64]);
  });

  it("trust no damaged cache, and need none", () => {
    const path = fileOf(STEPS.flat());
    const expected = rewardsIn(path);
    for (const entry of entries())
      writeFileSync(entry, readFileSync(entry, "utf8").replace(/"(right|total)":\d/g, '"$1":8'));
    expect(rewardsIn(path)).toEqual(expected);
    const { stdout, stderr } = spawnSync(process.execPath, [CLI, "overview", path, "--json"], {
      encoding: "utf8",
      env: { ...process.env, XDG_CACHE_HOME: path },
    });
    expect([JSON.parse(stdout).steps[0].mean_reward, stderr.includes("error")]).toEqual([expected[0][0], false]);
  });
});

it("clears the cache of what was used longest ago", () => {
  const folder = join(process.env.XDG_CACHE_HOME, "merci-lens", "runs");
  mkdirSync(folder, { recursive: true });
  for (const age of [2, 3, 1]) {
    writeFileSync(join(folder, String(age)), "0123456789");
    utimesSync(join(folder, String(age)), 1e9 - age, 1e9 - age);
  }
  sweepCache(25);
  expect(readdirSync(folder)).toEqual(["1", "2"]);
});

it("keeps the editor's overview up with a new step, a what-if and fresh scores, and caches it for its owner alone", async () => {
  const folder = writeDumps(fresh("dumps"), STEPS.slice(0, -1));
  const settings = resolveSettings();
  const reader = new RunReader(
    { paths: [folder], layout: {}, settings },
    { changed() {}, warn: expect.unreachable, stopped: expect.unreachable },
    BUNDLES,
  );
  const curve = async (key, overrides = {}) => {
    const { curves, progress } = await reader.ask("overview", {
      settings: resolveSettings(overrides),
      view: FIRST_VIEW,
    });
    return progress ? undefined : curves.find((one) => one.key === key)?.values;
  };
  try {
    await reader.ask("open", null);
    await soon(async () => (await curve("pass@8"))?.length).toBe(9);
    writeDumps(folder, STEPS.slice(-1));
    await soon(async () => (await curve("pass@8"))?.length).toBe(10);
    await soon(() => curve("pass@8", { correctAt: 2 })).toEqual(Array(10).fill(0));
    const { name, step, members } = reader.outline.groups[0];
    await reader.ask("amend", {
      group: groupKeyOf({ group: name, step }),
      lines: scoredLines([members.map((at) => STEPS[0][at])]),
    });
    await soon(() => curve("mean_bonus")).toEqual([expect.any(Number), ...Array(9).fill(null)]);
    expect(new Set(entries().map((entry) => statSync(entry).mode & 0o777))).toEqual(new Set([0o600]));
  } finally {
    await reader.close();
  }
});
