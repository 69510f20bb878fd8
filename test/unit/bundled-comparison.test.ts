import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { fileOf, fresh, linesOf, merciLens, ROOT } from "../support/files";
import { groupSizes } from "../support/importing";

const FOLDER = join(ROOT, "media", "comparison");
const paths = ["grpo", "merci"].map((side) => join(FOLDER, `${side}.merci.jsonl`));
const [grpo, merci] = paths.map(linesOf);
const heldOut = ["grpo", "merci"].map((side) => linesOf(join(FOLDER, `${side}-held-out.merci.jsonl`)));

describe("the bundled comparison", () => {
  it("is small, and has whole groups of the same prompts at the same steps", () => {
    expect(statSync(paths[0]).size + statSync(paths[1]).size).toBeLessThan(4_000_000);
    const asked = (traces) => traces.map(({ step, prompt }) => [step, prompt]);
    expect(asked(merci)).toEqual(asked(grpo));
    expect(new Set([...groupSizes(grpo), ...groupSizes(merci)])).toEqual(new Set([8]));
  });

  it("is wholly scored, by one backbone and one head", () => {
    const both = [...grpo, ...merci, ...heldOut.flat()];
    expect(new Set(both.map(({ merci }) => `${merci.model.fingerprint} ${merci.head.fingerprint}`)).size).toBe(1);
    for (const { response, tokens, inverse_counts: counts } of both) {
      expect([tokens.join(""), counts.length]).toEqual([response, tokens.length]);
    }
  });

  it("is scored again to the same numbers by the model and the head beside it", () => {
    const [model, head] = [merci[0].merci.model.name, merci[0].merci.head.name].map((name) => join(FOLDER, name));
    const out = fresh();
    merciLens("score", paths[1], "--steps", "60", "--model", model, "--head", head, "--out", out);
    expect(linesOf(out).map((line) => line.inverse_counts)).toEqual(
      merci.filter(({ step }) => step === 60).map((line) => line.inverse_counts.map((u) => expect.closeTo(u, 3))),
    );
  });

  it("has the held-out answers of the experiment's seed with the median difference", () => {
    const rows = readFileSync(join(ROOT, "trainer", "example", "results.csv"), "utf8").split("\n");
    const hardPassAt8 = (arm) =>
      rows.filter((row) => row.startsWith(`${arm},`)).map((row) => Number(row.split(",")[2]));
    const [plain, withBonus] = ["grpo", "kernel"].map(hardPassAt8);
    const seeds = plain.map((value, at) => [value, withBonus[at]]).sort((a, b) => a[1] - a[0] - (b[1] - b[0]));
    const hard = heldOut.map((traces) => fileOf(traces.filter(({ group }) => group.startsWith("hard"))));
    const { runs } = JSON.parse(merciLens("compare", ...hard, "--json").stdout);
    expect(runs.map((run) => run.pass_at_k[8])).toEqual(seeds[9].map((value) => expect.closeTo(value, 3)));
  });

  it("shows GRPO losing its diversity", () => {
    expect(merciLens("overview", paths[0]).stdout).toMatch(/Change +From step 12, groups become less diverse/);
  });
});
