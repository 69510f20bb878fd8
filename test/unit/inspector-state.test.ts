import { readFileSync, writeFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { funnelOf } from "../../src/features/trace/funnel";
import { withEditsSince } from "../../src/features/trace/rules-like";
import { WHOLE_TABLE } from "../../src/features/table/table";
import { resolveSettings } from "../../src/method/settings";
import { analyseGroup } from "../../src/runs/analysis";
import { writeRules } from "../../src/runs/rules-file";
import { toRunTrace } from "../../src/runs/run";
import { viewForAnotherRun } from "../../src/features/inspector/protocol";
import { describeBudget } from "../../src/features/inspector/trace-pages";
import { fresh } from "../support/files";
import { measured, words } from "../support/lab";

describe("a what-if's rules, when their file is edited meanwhile", () => {
  const rule = (name, more = {}) => ({ name, action: "drop", pattern: name, ...more });
  const [a, b, mine] = [rule("a"), rule("b"), rule("mine")];

  it.each([
    ["gain a rule that was added", [a, mine], [a, b], [a, b, mine]],
    ["lose a rule that was deleted", [a, mine], [], [mine]],
    [
      "follow a rule that was changed",
      [a, mine],
      [rule("a", { action: "mask" })],
      [rule("a", { action: "mask" }), mine],
    ],
    ["follow a rule that was switched off", [a, mine], [rule("a", { off: true })], [rule("a", { off: true }), mine]],
    [
      "keep both changes to one rule",
      [rule("a", { off: true })],
      [rule("a", { pattern: "x" })],
      [rule("a", { pattern: "x", off: true })],
    ],
    [
      "keep both of two new rules with one name",
      [a, mine],
      [a, rule("mine", { pattern: "x" })],
      [a, rule("mine", { pattern: "x" }), { ...mine, name: "mine 2" }],
    ],
    ["still leave out what they left out", [], [a, b], [b]],
  ])("%s", (_, tried, now, merged) => {
    expect(withEditsSince(tried, [a], now)).toEqual(merged);
  });

  it("are saved with the other keys of the file", async () => {
    const path = fresh("rules.json");
    writeFileSync(path, JSON.stringify({ comment: "Ours", rules: [] }));
    await writeRules(path, [a], []);
    expect(JSON.parse(readFileSync(path, "utf8"))).toEqual({ comment: "Ours", version: 1, rules: [a] });
  });
});

describe("what Filters says that a trace loses", () => {
  // The top tokens are a run of three and a lone one, all in the code block.
  const code = [["```python\n", 0.1], ...words(3, 1), [" x", 0.1], [" y", 1], ["\n```", 0.1], [" done", 0.1]];
  function said(overrides) {
    const group = { index: 0, name: "g", step: null, traces: [toRunTrace(measured(code, { group: "g" }), 0)] };
    const [trace] = analyseGroup(group, resolveSettings({ top: 0.5, ...overrides })).traces;
    return [funnelOf(trace).at(-1).removedTokens, describeBudget(trace)];
  }

  it("is what the funnel counts", () => {
    expect(said({})).toEqual([
      3,
      "Of the 4 top tokens, this trace loses 3 to code. The coherence filter had already dropped 1 in code. " +
        "The noise filter runs last, so no other token moves up in their place.",
    ]);
  });

  it.each([{ codeFilter: false }, { noiseFilter: false }])("is nothing with %j", (overrides) => {
    expect(said(overrides)).toEqual([
      0,
      "The noise filter drops none of the 4 top tokens. The trace keeps 3 in code, for which the noise filter is off. " +
        "The coherence filter had already dropped 1 in code.",
    ]);
  });
});

it.each([
  ["#hack", "all"],
  ["some-finding", "all"],
  ["wrong", "wrong"],
])("turns the table's filter %s into %s in another run", (filter, carried) => {
  expect(viewForAnotherRun({ page: "table", query: { ...WHOLE_TABLE, filter }, offset: 200 })).toEqual({
    page: "table",
    query: { ...WHOLE_TABLE, filter: carried },
    offset: 0,
  });
});
