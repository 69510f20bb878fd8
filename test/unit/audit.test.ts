import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { seededRandom } from "../../src/common/random";
import { weightsFor } from "../../src/jobs/audit/sample";
import { answered } from "../../src/features/audit/answers";
import { detailsOf } from "../../src/features/audit/details";
import { AUDIT_PAGE } from "../../src/features/audit/page";
import { settingsInUse } from "../../src/features/what-if/what-if";
import { resolveSettings } from "../../src/method/settings";
import { auditCounting } from "../../src/features/audit/counting";
import { explainVariance } from "../../src/features/audit/explained";
import { choosePhrases } from "../../src/features/audit/phrases";
import { REWRITES } from "../../src/features/audit/rewrites";
import { verdictOn } from "../../src/features/audit/verdict";
import { areaUnderCurve, rankCorrelation } from "../../src/features/trace/ranks";
import { fileOf, fixture, merciLens, tiny } from "../support/files";
import { traceFor } from "../support/made-up";

it("ranks as SciPy does, ties included", () => {
  expect(rankCorrelation([1, 2, 3, 4, 5], [5, 6, 7, 8, 7])).toBeCloseTo(0.8207827, 6);
  expect(areaUnderCurve([3, 2], [1, 2, 4])).toBeCloseTo(3.5 / 6, 9);
});

describe("the verdict", () => {
  const truths = Array.from({ length: 30 }, (_, index) => 1 / (1 + [0, 1, 2, 4, 16][index % 5]));
  const resultFor = (head, references = truths) => {
    const counting = auditCounting(
      references.map((truth, index) => ({ exposure: "seen", reference: [truth], u: [head(truth, index)] })),
    );
    return verdictOn({
      counting,
      generalising: { move: null },
      changes: { pairs: 0 },
      coin_noise: { bonus_spread: null },
      probes: [],
    }).result;
  };

  it.each([
    ["counts", (truth) => 1.5 * truth],
    // Right in the middle of its range.
    ["ranks", (truth) => 0.3 * truth ** 0.2],
    ["fails", (truth) => truth / 1000],
    ["fails", () => 0],
    ["fails", (_, index) => 0.3 + (index % 7) / 100],
  ])("is %s", (result, head) => expect(resultFor(head)).toBe(result));

  it.each([
    ["counts", 0.6, 0.3],
    ["fails", 0.6, 0.01],
    ["fails", 0.2, 0.3],
  ])(
    "is %s for a head far below the count of repeats, with a move test of %f and a drop of %f",
    (result, move, drop) => {
      const counting = auditCounting(
        truths.map((truth) => ({ exposure: "seen", reference: [truth], u: [truth / 100] })),
      );
      const generalising = { phrases: 60, move, move_drop: drop, paraphrase: null };
      expect(
        verdictOn({ counting, generalising, changes: { pairs: 0 }, coin_noise: { bonus_spread: null }, probes: [] })
          .result,
      ).toBe(result);
    },
  );

  it("is inconclusive for a head that finds common phrases familiar, but orders traces the wrong way", () => {
    const counting = auditCounting(
      truths.map((truth) => ({ exposure: "seen", reference: [truth], u: [0.01 / truth] })),
    );
    const generalising = { phrases: 60, move: 0.9, move_drop: 0.5, paraphrase: null };
    const measured = { counting, generalising, changes: { pairs: 0 }, coin_noise: { bonus_spread: null }, probes: [] };
    expect(verdictOn(measured)).toMatchObject({ result: "inconclusive", generalises: true, passed: false });
  });

  it("is inconclusive where all were seen alike", () =>
    expect(resultFor((truth) => truth, [0.5, 0.5, 0.51])).toBe("inconclusive"));
});

it("explains the variance that a factor causes, and none by chance", () => {
  const random = seededRandom("tokens");
  const tokens = Array.from({ length: 4000 }, (_, index) => {
    const surprisal = random();
    return { id: Math.floor(2000 * random()), position: index % 200, surprisal, u: surprisal + random() };
  });
  const { token_identity: identity, position, surprisal } = explainVariance(tokens, 0);
  expect(Math.max(identity, position)).toBeLessThan(0.04);
  expect(surprisal).toBeCloseTo(0.5, 1);
});

it("scales a sample up to all the visits, but not a trace's own", () => {
  const trace = (prompt, times) => ({ prompt, tokens: 10, times });
  const seen = [trace("p", 4), trace("p", 1), trace("p", 2), trace("q", 1), trace("r", 5)];
  expect(weightsFor(seen[0], [seen[0], seen[1], seen[3]], { seen, share: 0.5 })).toEqual([4, 6, 12]);
});

it.each([
  ["numbers", "Step 1: 20 + x = 35<|tok_1|>", "Step 1: 70 + x = 98<|tok_1|>"],
  ["names", "A cat, e.g. x, has total_cost \\b 2y; it's n.", "A cat, e.g. u, has cost_total \\b 2v; it's j."],
  ["formatting", "**So** \\(x = 2+3\\)\n\nok", "So $x=2 + 3$\nok"],
])("changes only the %s", (name, response, expected) => {
  expect(REWRITES.find(([other]) => other === name)[1]({ prompt: "", response }).response).toBe(expected);
});

describe("the command", () => {
  const seen = Array.from({ length: 16 }, (_, key) => new Array(1 + 3 * (key % 2)).fill(traceFor(key))).flat();
  const later = fileOf(
    Array.from({ length: 8 }, (_, key) => traceFor(`later${key}`, { prompt: traceFor(key).prompt })),
  );
  const [fitted, head] = [fileOf(seen), fixture("heads", "fourier-audit", "seen.head.safetensors")];
  const audited = (...args) => JSON.parse(merciLens("audit", ...args, "--model", tiny("qwen2"), "--json").stdout);

  it("passes a fourier head, and finds the seen traces beside it", () => {
    const audit = audited(later, "--head", head);
    expect(audit).toMatchObject({
      verdict: { result: "counts", passed: true },
      sample: { seen_traces: 16, unseen_traces: 8, stand_ins: 0, visits: audit.sample.sampled_visits },
      coin_noise: { coins: 20, u_spread: Math.sqrt(0.1) },
    });
    expect(audit.probes.map(({ change, moved }) => [change, moved > 0])).toEqual(
      ["numbers", "names", "formatting", "unseen-solution"].map((change) => [change, true]),
    );
    expect(audited(fitted, "--unseen", later, "--head", head).counting).toEqual(audit.counting);
  });

  it("comes to the same from a sample", () => {
    const { sample, verdict } = audited(fitted, "--head", head, "--tokens", "100");
    expect([sample.seen_traces, sample.stand_ins, verdict.passed]).toEqual([12, 6, true]);
  });

  it("fails a head of random weights, in words", () => {
    const { stdout } = merciLens(
      "audit",
      fitted,
      "--model",
      tiny("qwen2"),
      "--head",
      fixture("heads", "linear.safetensors"),
      "--details",
    );
    expect(stdout).toMatch(
      /does not record which traces.*Does it count\? No\n +This head does not count.*Exact repeats.*Luck.*surface\?.*farmed\? Not tested/s,
    );
  });
});

describe("the tests of generalising", () => {
  const text = (prompt, response, times = 1) => ({ prompt, response, times });

  it("rank phrases by the number of problems that the head has seen them in", () => {
    const [usual, rare] = ["First we need to go on.", "Check the answer again."];
    const texts = [text("p", `${usual} ${rare}`), text("q", usual, 6), text("q", "Only this one repeats.", 2)];
    expect(choosePhrases(texts)).toEqual([
      { text: "Check the answer again", reworded: "Verify this result again", problems: 1 },
      { text: "First we need to", reworded: "To begin I must", problems: 2 },
    ]);
  });

  it("keep enough rare phrases where phrases are of many degrees of commonness", () => {
    const letters = (number) => [...String(number)].map((digit) => "bcdfghjklm"[digit]).join("");
    const texts = [1, 2, 3, 4, 6, 8, 11, 16, 23, 32].flatMap((problems) =>
      Array.from({ length: 12 * problems }, (_, at) =>
        text(`p${at % problems}`, `We take ${letters(problems)} ${letters(Math.floor(at / problems))}.`),
      ),
    );
    expect(choosePhrases(texts).filter(({ problems }) => problems === 1)).toHaveLength(8);
  });
});

describe("the three answers", () => {
  const saved = JSON.parse(readFileSync(fixture("release-50533d6", "audit.json"), "utf8"));
  const settings = resolveSettings();

  it("are shown for an audit that release 50533d6 saved, and its export loses nothing", () => {
    let audit;
    const host = { inUse: () => settingsInUse({}, settings, {}) };
    AUDIT_PAGE.show({ view: { audit: saved }, host, draw: (model) => (audit = model.audit) });
    expect(audit).toMatchObject(saved);
    expect(audit.answers[0].sentences).toEqual(saved.verdict.sentences);
    expect(audit.answers[2].answer).toBe("Not tested");
    expect(["counts", "follows"].map((id) => detailsOf(audit, id).length)).toEqual([3, 2]);
  });

  it.each([
    ["Largely the surface", 0.2, 0.3],
    ["Partly the surface", 0.1, 0.3],
    ["More than the surface", 0.01, 0.3],
    ["Unclear", 0.01, 0.01],
  ])("say “%s” where names add %f and a new solution %f, whatever other numbers add", (answer, names, solution) => {
    const moves = { names, numbers: 1, "unseen-solution": solution };
    const probes = Object.entries(moves).map(([change, moved]) => ({ change, moved, error: 0.02 }));
    const audit = { ...saved, wording_only: undefined, probes };
    expect(answered({ audit, tried: [] }, settings).answers[1].answer).toBe(answer);
  });
});
