import { fork, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { lockOutput } from "../../src/common/lock";
import { seededRandom } from "../../src/common/random";
import { score } from "../../src/jobs/score";
import { keyOfGroup } from "../../src/rollouts/trace";
import { CLI, fileOf, fixture, fresh, linesOf, merciLens, recorder, ROOT, tiny } from "../support/files";
import { gibberish, traceFor } from "../support/made-up";

const [model, head] = [tiny("qwen2"), fixture("heads", "linear.safetensors")];
// Groups whose rows are far apart, and whose responses share their openings.
const rows = Array.from({ length: 96 }, (_, row) =>
  traceFor(row % 12, { step: 1 + (row % 3), response: gibberish(60, row % 24) + gibberish(200, "rest", row) }),
);
const input = fileOf(rows);
const argumentsFor = (out) => ["score", input, "--model", model, "--head", head, "--out", out];
const scoreInto = (out, request = {}, reporter = recorder(), steering = undefined) =>
  score({ inputs: [input], model, head, out, ...request }, reporter, steering);
const whole = fresh();
await scoreInto(whole);

const tokensRead = ({ stages }) => stages.at(-1).tokens;

describe("a job that is killed at one of 20 seeded points", () => {
  const [inputs, uninterrupted] = [[fileOf(rows.filter((_, row) => row % 12 < 2))], fresh()];
  const random = seededRandom("kills");
  beforeAll(() => scoreInto(uninterrupted, { inputs }));

  it.each(Array.from({ length: 20 }, () => (16 * random()).toFixed(2)))(
    "resumes to the same run, with %s of its 16 traces written",
    async (point) => {
      const out = fresh();
      const job = fork(join(ROOT, "dist/worker.js"), {
        execArgv: ["--import", new URL("../support/die-writing.mjs", import.meta.url).href],
        env: { ...process.env, DIE_AT: point },
      });
      job.on("message", ({ type }) => type === "progress" || job.kill());
      job.send({ job: "score", request: { inputs, model, head, out } });
      await once(job, "exit");
      expect([existsSync(`${out}.partial`), existsSync(out)]).toEqual([true, false]);

      const reporter = recorder();
      await scoreInto(out, { inputs }, reporter);
      expect(tokensRead(reporter)).toBeLessThanOrEqual((16 - Math.floor(point)) * 260);
      expect(readdirSync(dirname(out))).toEqual(["file"]);
      expect(readFileSync(out, "utf8") === readFileSync(uninterrupted, "utf8")).toBe(true);
    },
  );
});

it.skipIf(process.platform !== "linux")(
  "says which file could not be written, and goes on once there is room",
  async () => {
    const out = fresh();
    // The limit on a file's size stands in for a full disk: the write fails in the middle of a line.
    const limited = spawnSync(
      "bash",
      ["-c", 'trap "" XFSZ; ulimit -f 100; exec "$@"', "-", process.execPath, CLI, ...argumentsFor(out)],
      { encoding: "utf8" },
    );
    expect([limited.status, limited.stderr.trim().split("\n").at(-1)]).toEqual([
      1,
      expect.stringMatching(/^error: .* could not be written/),
    ]);
    const reporter = recorder();
    await scoreInto(out, {}, reporter);
    expect(linesOf(out)).toEqual(linesOf(whole));
    expect(tokensRead(reporter)).toBeLessThan(96 * 260);
  },
);

describe("two writers", () => {
  it("are kept apart, in one process or in two", async () => {
    const out = fresh();
    const unlock = lockOutput(out);
    await expect(scoreInto(out)).rejects.toThrow(`is being written by process ${process.pid}`);
    expect(merciLens("fit", input, "--model", model, "--out", out).stderr).toContain("is being written");
    unlock();
    await scoreInto(out);
    expect(readdirSync(dirname(out))).toEqual(["file"]);
  });

  it("on two machines are too, until the other has long been silent", () => {
    const out = fresh();
    const theirs = `${out}.lock.elsewhere.7.0123abcd`;
    writeFileSync(theirs, "");
    expect(() => lockOutput(out)).toThrow("process 7 on elsewhere");
    utimesSync(theirs, 1, 1);
    lockOutput(out)();
    expect(readdirSync(dirname(out))).toEqual([]);
  });
});

describe("a part of a run", () => {
  const picked = (...flags) => {
    const out = fresh();
    const { status, stderr } = merciLens(...argumentsFor(out), ...flags);
    return status === 0 ? linesOf(out) : stderr;
  };
  const countsOf = (lines) =>
    lines.map(({ step, group, inverse_counts: counts }) => [step, group, counts.map((u) => expect.closeTo(u, 4))]);
  const plain = (lines) => lines.map(({ step, group, inverse_counts: counts }) => [step, group, counts]);

  it("is whole groups, by step and by name", () => {
    const wanted = linesOf(whole).filter(({ step, group }) => step !== 2 && ["0", "5"].includes(group));
    expect(wanted).toHaveLength(16);
    expect(plain(picked("--steps", "-1,3-", "--groups", "0,5"))).toEqual(countsOf(wanted));
  });

  it.each([
    [["--steps", "7"], "steps from 1 to 3"],
    [["--groups", "none"], 'no group "none"'],
    [["--shard", "13/13"], "only 12 groups"],
    [["--shard", "0/4"], "i from 1 to n"],
    [["--steps", "9-2"], "like 5,10-20"],
  ])("is refused for %j", (flags, message) => expect(picked(...flags)).toContain(message));
});

it("scores the group that is asked for next, and writes the same run", async () => {
  const [out, order] = [fresh(), []];
  const steering = { first: keyOfGroup({ name: "7", step: 2 }) };
  const preview = ({ lines }) => {
    if (order.push(lines[0].group) === 2) steering.first = keyOfGroup({ name: "11", step: 3 });
  };
  await scoreInto(out, {}, { ...recorder(), preview }, steering);
  expect([order[0], order[2], order.length]).toEqual(["7", "11", 12]);
  expect(linesOf(out).map(({ response }) => response)).toEqual(rows.map(({ response }) => response));
});
