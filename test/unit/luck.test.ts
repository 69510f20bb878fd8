import { randomLcg, randomNormal, randomPoisson } from "d3-random";
import { describe, expect, it } from "vitest";
import { findingsOf } from "../../src/features/findings";
import { isLuckyWinner, luckOf, whiskersOf } from "../../src/features/luck";
import { orderAgreement } from "../../src/features/luck/repeatability";
import { verdictOf } from "../../src/features/luck/wording";
import { tableAsCsv, WHOLE_TABLE } from "../../src/features/table/table";
import { resolveSettings } from "../../src/method/settings";
import { mean, standardDeviation } from "../../src/method/statistics";
import { analyseGroup } from "../../src/runs/analysis";
import { buildRun } from "../../src/runs/run";
import { fileOf, merciLens } from "../support/files";
import { LAB, measured, words } from "../support/lab";

const settings = resolveSettings();
const source = randomLcg(0.3);
const [normal, poisson] = [randomNormal.source(source)(), randomPoisson.source(source)];
const groupsOf = (run) => run.groups.map((group) => analyseGroup(run.load(group), settings));

/** Two independent counts of the same traces. Each phrase of 10 tokens has a true rate, and each half draws visits from it. */
function countedTwice(spread) {
  const rates = Array.from({ length: 480 }, () => 12 * Math.exp(spread * normal()));
  const lines = () =>
    rates.map((rate, at) => {
      const halves = Array.from({ length: 10 }, () => [poisson(rate)(), poisson(rate)()]).flatMap((both) =>
        new Array(10).fill(both),
      );
      const pairs = words(100, 0).map(([token], place) => [token, 1 / (1 + halves[place][0] + halves[place][1])]);
      const merci = { head: { name: "h", coins: 0 }, first_half: halves.map(([a, b]) => a / (a + b) || 0) };
      return measured(pairs, { group: String(at >> 3), reward: at % 2, merci });
    });
  return [lines(), lines()];
}

describe("luck from two halves of the visits", () => {
  it.each([
    [0, "mostly luck"],
    [0.12, "partly repeatable"],
    [0.5, "repeatable"],
  ])("foresees how two counts agree, where traces truly differ by %f", (spread, result) => {
    const runs = countedTwice(spread).map((lines) => buildRun("", lines));
    const [first, second] = runs.map(groupsOf);
    const bonuses = first.map(({ traces }, at) =>
      traces.map((trace, place) => [trace, second[at].traces[place]].map(({ scored }) => scored.bonus)),
    );
    const verdict = verdictOf(runs[0], settings);
    expect(verdict).toMatchObject({ result, source: "halves" });
    expect(Math.abs(verdict.agreement - orderAgreement(bonuses).agreement)).toBeLessThan(0.1);
    const moved =
      standardDeviation(
        bonuses.flat().map(([a, b]) => a - b),
        "sample",
      ) / Math.SQRT2;
    expect(mean(first.flatMap(whiskersOf)) / moved).toBeCloseTo(1, 0);
  });

  it("marks lucky winners alike in the findings, the table and the text", () => {
    const [lines] = countedTwice(0.12);
    const run = buildRun("", lines);
    const lucky = groupsOf(run).flatMap((group) => group.traces.filter((trace) => isLuckyWinner(trace, group)));
    const { cases } = findingsOf(run, settings).findings.find(({ kind }) => kind === "lucky-winners");
    expect(cases.map(({ trace }) => trace).sort()).toEqual(lucky.map(({ index }) => index).sort());
    expect(tableAsCsv(run, { settings, saved: settings }, WHOLE_TABLE).match(/,yes\b/g)).toHaveLength(lucky.length);
    const file = fileOf(lines);
    expect(merciLens("explain", file).stdout.split("\n")[2]).toMatch(
      /^The winners \(.*\) are partly repeatable.*would improve that\.$/,
    );
    expect(JSON.parse(merciLens("explain", file, "--verdict", "--json").stdout)).toEqual(verdictOf(run, settings));
  });
});

it("assumes no coins of a head that the run does not describe", () => {
  const run = buildRun("", LAB);
  const [group] = groupsOf(run);
  expect([luckOf(group.traces[0], group), whiskersOf(group)]).toEqual([null, [null, null, null, null]]);
  expect(verdictOf(run, settings)).toMatchObject({ result: "unknown", agreement: null });
});

it("calls the winners of a flat run with coins mostly luck", () => {
  const flip = () => mean(Array.from({ length: 20 }, () => normal() ** 2));
  const lines = Array.from({ length: 160 }, (_, at) =>
    measured(
      words(200, 0).map(([token]) => [token, flip()]),
      { group: String(at >> 3), merci: { head: { name: "h", coins: 20 } } },
    ),
  );
  expect(verdictOf(buildRun("", lines), settings)).toMatchObject({ result: "mostly luck", source: "coins" });
});
