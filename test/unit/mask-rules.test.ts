import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { headLeftBy } from "../../src/counters/source";
import { clusterCommand } from "../../src/jobs/cluster-command";
import { fit } from "../../src/jobs/fit";
import { rescore } from "../../src/jobs/rescore";
import { score } from "../../src/jobs/score";
import { findMatches } from "../../src/method/noise/user-rules";
import { resolveSettings } from "../../src/method/settings";
import { analyseGroup } from "../../src/runs/analysis";
import { buildRun } from "../../src/runs/run";
import { draftOf } from "../../src/features/trace/draft";
import { reasonFor } from "../../src/features/trace/wording/decisions";
import { fileOf, fixture, fresh, linesOf, merciLens, parseLines, recorder, tiny } from "../support/files";

const model = tiny("qwen2");
const rules = [{ name: "pages", action: "mask", tags: ["<page>", "</page>"] }];
const TRACES = [1, 2].flatMap((step) =>
  [1, 2, 3].map((at) => ({ prompt: "p", step, response: `Look:<page>QUINCE</page>so it is ${at}${step}.` })),
);
const scoredText = ({ tokens, inverse_counts: counts }) => tokens.filter((_, at) => counts[at] !== null).join("");

async function scored(input, request) {
  const out = fresh("run.merci.jsonl");
  await score({ inputs: [input], model, out, ...request }, recorder());
  return out;
}

describe("text that a rule masks", async () => {
  const run = await scored(fileOf(TRACES), { rules });
  const lines = linesOf(run);

  it("is not scored, and neither the run's head nor its nearest visits hold it", () => {
    expect(lines.map(scoredText)).toEqual(TRACES.map(({ response }) => response.replace(/<page>.*<\/page>/, "")));
    const head = readFileSync(headLeftBy(run));
    expect([head.includes("QUINCE"), head.includes("Look:…so it is")]).toEqual([false, true]);
    expect(JSON.stringify(lines.map(({ merci }) => merci))).not.toContain("QUINCE");
  });

  it("is not counted by fit", async () => {
    const request = { inputs: [fileOf(TRACES)], model, rules, out: fresh() };
    const visits = lines.flatMap((line) => line.inverse_counts).filter((u) => u !== null).length;
    expect(await fit(request, recorder())).toEqual({ traces: 6, visits });
  });

  it("stays masked when the run is scored again, unless other rules are given", async () => {
    const counts = (path) => linesOf(path).map((line) => line.inverse_counts);
    expect(linesOf(await scored(run, {})).map(scoredText)).toEqual(lines.map(scoredText));
    expect(counts(await scored(run, { rules: [] }))).toEqual(counts(await scored(fileOf(TRACES), {})));
  });

  it("stays masked in an edit of the trace", async () => {
    const trace = draftOf(`${lines[0].response}<page>more</page>Yes.`, lines[0]);
    const { line } = await rescore({ trace, model, head: headLeftBy(run) }, recorder());
    expect(scoredText(line)).toBe("Look:so it is 11.Yes.");
  });

  it("is explained by the rule's name where the rule is no longer in use", () => {
    const [opened, settings] = [buildRun("run", lines), resolveSettings()];
    const [trace] = analyseGroup(opened.load(opened.groups[0]), settings).traces;
    expect(reasonFor(trace, lines[0].inverse_counts.indexOf(null), settings)).toContain('"pages" masked it when');
  });

  it("is masked by the cluster's command too", () => {
    const request = { inputs: ["dumps"], model: "m", out: "a" };
    expect(clusterCommand({ ...request, rules }, "rules.json")).toContain("--rules rules.json");
    expect(clusterCommand({ ...request, rules: [] }, "rules.json")).not.toContain("--rules");
  });
});

describe("accents in a rule", () => {
  const file = (name) => fixture("cases", "rules_encoding", name);
  const explain = (name) => merciLens("explain", file("run.merci.jsonl"), "--json", "--rules", file(name));

  it("match from a file in UTF-8", () => {
    expect(parseLines(explain("utf8.json").stdout)[1].decisions.slice(0, 3)).toEqual(["rule", "rule", "kept"]);
  });

  it.each(["cp1252.json", "utf16.json"])("are refused in %s, with what to do", (name) => {
    const { status, stdout, stderr } = explain(name);
    expect([status === 0, stdout]).toEqual([false, ""]);
    expect(stderr).toContain(`${name} is not UTF-8 text. Save it as UTF-8.`);
  });

  it.each(["NFC", "NFD"].flatMap((text) => ["NFC", "NFD"].map((rule) => [text, rule])))(
    "match in %s text when the rule is in %s",
    (textForm, ruleForm) => {
      const text = "🎉 déjà vérifié, verifie, «é x é»".normalize(textForm);
      const found = (rule) => findMatches(text, rule).map(({ start, end }) => text.slice(start, end).normalize());
      expect(found({ pattern: "v[éè]rifié".normalize(ruleForm) })).toEqual(["vérifié"]);
      expect(found({ tags: ["«é", "é»"].map((tag) => tag.normalize(ruleForm)) })).toEqual(["«é x é»"]);
    },
  );
});
