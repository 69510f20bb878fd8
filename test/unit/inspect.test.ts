import { randomLcg, randomNormal } from "d3-random";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { changesIn } from "../../src/features/what-if/changes";
import { luckOf } from "../../src/features/luck";
import { derivationOf } from "../../src/features/trace/wording/derivation";
import { findingsOf } from "../../src/features/findings";
import { funnelOf } from "../../src/features/trace/funnel";
import { noiseRegions } from "../../src/features/trace/regions";
import { weighRegion } from "../../src/features/trace/wording/regions";
import { rankedSpans, weighSpan } from "../../src/features/trace/spans";
import { queryTable, tableAsCsv, WHOLE_TABLE } from "../../src/features/table/table";
import { DEFAULTS, settingsInUse, tryAlso } from "../../src/features/what-if/what-if";
import { whySentences } from "../../src/features/trace/wording/why";
import { markRepetition } from "../../src/method/noise/repetition";
import { resolveSettings } from "../../src/method/settings";
import { mean } from "../../src/method/statistics";
import { analyseGroup, tokenAdvantage } from "../../src/runs/analysis";
import { buildRun } from "../../src/runs/run";
import { runPageOf } from "../../src/features/inspector/run-pages";
import { LAB, measured, words } from "../support/lab";

const runOf = (traces) =>
  buildRun(
    "run",
    traces.map((trace) => ({ group: "g", ...trace })),
  );
const groupsOf = (run) => run.groups.map(run.load);
const analyseRun = (run, settings) => groupsOf(run).map((group) => analyseGroup(group, settings));
const settingsOf = (overrides) => resolveSettings({ top: 0.5, ...overrides });
const groupOf = (traces, overrides = {}) => analyseRun(runOf(traces), settingsOf(overrides))[0];
const near = (value) => expect.closeTo(value, 4);

describe("one trace, by hand", () => {
  const group = groupOf(LAB);
  const [trace] = group.traces;

  it("derives the shaped advantage", () => {
    expect(derivationOf(trace, group).map(({ value }) => value)).toEqual(
      [20, 10, 9, 6, 4.2, 0.45826, 0.33956, 0.09847, 1.20538, 0.48215, 0.86602, 1.34818, 1.29904, 1.29904].map(near),
    );
  });

  it("counts what each stage removes", () => {
    expect(funnelOf(trace).map(({ removedTokens, removedShare }) => [removedTokens, removedShare * 9.45])).toEqual([
      [0, 0],
      [10, near(1)],
      [1, near(0.95)],
      [3, near(3.3)],
    ]);
  });

  it("ranks the spans, and moves μ and σ too when one is left out", () => {
    const spans = rankedSpans(trace, group).map((span) => weighSpan(span, trace, group));
    expect(spans).toMatchObject([
      // B falls to 0.3, which is the new mean.
      { text: " a new idea", share: near(4 / 7), without: { bonus: near(0.3), shaped: near(0.86602) } },
      // B = 0.34641, μ = 0.31160, σ = 0.07353.
      { text: " is four then", share: near(3 / 7), without: { bonus: near(0.34641), shaped: near(1.05538) } },
    ]);
  });

  it("weighs a code block kept, dropped and absent", () => {
    expect(noiseRegions(trace).map((region) => weighRegion(region, trace, group))).toMatchObject([
      {
        ...{ kind: "code", start: 5, end: 9, places: 3, description: "A code block tagged python" },
        ...{ bonusIfDropped: near(Math.sqrt(4.2 / 20)), bonusIfKept: near(Math.sqrt(7.5 / 20)) },
        bonusIfAbsent: near(Math.sqrt(4.3 / 16)),
      },
    ]);
  });

  it("tells touching blocks apart, and says where a loop first stood", () => {
    const tokens = ["```py\n", "```\n", "```output\n", "```\n", ...new Array(15).fill(" la"), "😀", "```"];
    const other = groupOf([measured(tokens.map((token) => [token, 1]))]);
    expect(
      noiseRegions(other.traces[0]).map((region) => weighRegion(region, other.traces[0], other).description),
    ).toEqual([
      "A code block tagged py",
      "A code block tagged output",
      expect.stringMatching(/^A loop: “la la .*” already came 3 times in this response, first at token 5$/),
      "A rare character: U+1F600 is an emoji",
      "A code block with no tag, never closed",
    ]);
  });
});

describe("the sentences", () => {
  const why = (traces, index, overrides = {}) => {
    const group = groupOf(traces, overrides);
    return whySentences(group.traces[index], group).join(" ");
  };
  const lab = LAB.slice(0, 4);

  it.each([
    [
      lab,
      0,
      {},
      /comes from “a new idea” and “is four then”\. The bonus raised the advantage from 0.866 to 1.299\. Without the clip.* 1.348/,
    ],
    [lab, 1, {}, /below the group's mean of 0.340, so the advantage stays at 0.866/],
    [lab, 3, {}, /The bonus raised this wrong answer's advantage from -0.866 to -0.621\.$/],
    [lab, 0, { gamma: 0 }, /does not change the advantage, because its weight γ is 0/],
    [lab, 0, { minRun: 5 }, /The bonus is 0, because its top tokens form no stretch of 5/],
    [
      lab.map((trace) => ({ ...trace, reward: undefined })),
      0,
      {},
      /no reward, so there is no advantage for the bonus to raise/,
    ],
    [
      lab.map((trace) => ({ ...trace, reward: 1 })),
      0,
      {},
      /rewards are equal, so every advantage is 0 and the bonus does nothing/,
    ],
    [lab.slice(0, 1), 0, {}, /no other scored trace/],
    [[{ response: "x", merci: { unscored: "it is too long" } }], 0, {}, /no bonus, because it is too long/],
  ])("case %#", (traces, index, overrides, expected) => expect(why(traces, index, overrides)).toMatch(expected));
});

describe("coin noise", () => {
  const WITH_COINS = { merci: { head: { name: "h", coins: 20 } } };
  const normal = randomNormal.source(randomLcg(0.25))();
  const flip = (truth, coins) => truth * mean(Array.from({ length: coins }, () => normal() ** 2));
  const noisyGroup = (truthOf, coins = 20) =>
    groupOf(
      Array.from({ length: 8 }, (_, trace) =>
        measured(
          words(200 + 50 * trace).map(([token], index) => [token, flip(truthOf(trace, index), coins)]),
          { reward: trace % 2, merci: { head: { name: "h", coins } } },
        ),
      ),
      { top: 0.3 },
    );
  const winnerOf = (group) =>
    group.traces.reduce((best, trace) => (trace.exploration > best.exploration ? trace : best));
  const doubted = (group) => whySentences(winnerOf(group), group)[0].startsWith("This may be luck");

  it.each([
    ["flat", () => 0.5, 20],
    ["flat, with few coins", () => 0.5, 5],
    ["uneven in the same way in every trace", (_, token) => (token % 20 < 6 ? 0.8 : 0.2), 20],
  ])("says first that the winner may be luck when the truth is %s", (_, truthOf, coins) => {
    const groups = Array.from({ length: 40 }, () => noisyGroup(truthOf, coins));
    expect(groups.every((group) => winnerOf(group).exploration > 0.5)).toBe(true);
    expect(groups.filter(doubted).length).toBeGreaterThanOrEqual(35);
  });

  it.each([
    [[10, 600, 600, 600, 600, 600, 600, 600], "full"],
    [[10, 600, 600, 600, 600, 600, 600, 600], "kept"],
    [[40, 40, 40, 300, 300, 300, 1000, 1000], "full"],
    [[40, 40, 40, 300, 300, 300, 1000, 1000], "kept"],
  ])("says so too for the lengths %j, divided by %s", (lengths, length) => {
    const traces = () =>
      lengths.map((count) =>
        measured(
          words(count).map(([token]) => [token, flip(0.5, 20)]),
          WITH_COINS,
        ),
      );
    const groups = Array.from({ length: 40 }, () => groupOf(traces(), { top: 0.3, length }));
    expect(groups.filter(doubted).length).toBeGreaterThanOrEqual(35);
  });

  it("predicts how much B varies", () => {
    const groups = Array.from({ length: 60 }, () => noisyGroup(() => 0.5));
    const bonuses = groups.map(({ traces }) => traces[4].scored.bonus);
    const actual = Math.sqrt(mean(bonuses.map((bonus) => (bonus - mean(bonuses)) ** 2)));
    expect(mean(groups.map((group) => luckOf(group.traces[4], group).sigma)) / actual).toBeCloseTo(1, 0.3);
  });

  it("predicts it for a trace so long that only a sample is flipped again", () => {
    const pair = () =>
      groupOf(
        [0, 1].map(() =>
          measured(
            words(6000).map(([token]) => [token, flip(0.5, 20)]),
            WITH_COINS,
          ),
        ),
        { top: 0.3 },
      );
    const groups = Array.from({ length: 20 }, pair);
    const bonuses = groups.flatMap(({ traces }) => traces.map(({ scored }) => scored.bonus));
    const actual = Math.sqrt(mean(bonuses.map((bonus) => (bonus - mean(bonuses)) ** 2)));
    expect(luckOf(groups[0].traces[0], groups[0]).sigma / actual).toBeCloseTo(1, 0.2);
  });

  it("does not doubt a trace with a passage that is really new", () => {
    const groups = Array.from({ length: 20 }, () =>
      noisyGroup((trace, token) => (trace === 3 && token < 60 ? 1 : 0.2)),
    );
    expect(groups.filter(doubted)).toEqual([]);
  });
});

describe("settings", () => {
  it("switches each noise rule alone", () => {
    expect(groupOf(LAB, { codeFilter: false }).traces[0].scored.bonus).toEqual(near(Math.sqrt(7.5 / 20)));
    expect(groupOf(LAB, { repetitionFilter: false, rareFilter: false }).traces[0].scored.bonus).toEqual(near(0.45826));
  });

  it("sums √u under the cumulative-std ablation", () => {
    expect(groupOf(LAB, { ablation: "cumulative-std" }).traces[1].scored.bonus).toEqual(
      near((10 * Math.sqrt(0.08)) / 20),
    );
  });

  it("shapes each kept token's own advantage under the token-level ablation", () => {
    // √u of the kept tokens is 1, 3, 1, 3: μ = 2 and σ = 1.
    const pairs = [
      ["a", 1],
      ["b", 9],
      ["c", 0],
      ["d", 0],
    ];
    const overrides = { ablation: "token-level", minRun: 1, estimator: "dr-grpo", gamma: 0.4 };
    const group = groupOf([measured(pairs, { reward: 1 }), measured(pairs, { reward: 0 })], overrides);
    expect(group.traces.map((trace) => pairs.map((_, token) => tokenAdvantage(group, trace, token)))).toEqual([
      [0.5, 0.75, 0.5, 0.5],
      [-0.5, -0.25, -0.5, -0.5],
    ]);
    expect(group.traces[0]).toMatchObject({ exploration: 0.25, shaping: { shaped: 0.5625, clipped: true } });
  });

  it("says which traces changed rank, or gained or lost their bonus", () => {
    const changes = changesIn(groupsOf(runOf(LAB))[0], { saved: settingsOf(), settings: settingsOf({ minRun: 4 }) });
    expect(changes.map(({ text }) => text)).toEqual([
      "rank by bonus 1 → 4, no longer raised by the bonus, bonus 0.458 → 0.000, added to the advantage 0.433 → 0.000",
      "rank by bonus 4 → 3",
      "rank by bonus 3 → 2, now raised by the bonus, added to the advantage 0.000 → 0.203",
      "rank by bonus 2 → 1, added to the advantage 0.246 → 0.433",
    ]);
  });

  it("counts a bonus that moves and keeps its rank", () => {
    const changes = changesIn(groupsOf(runOf(LAB))[1], {
      saved: settingsOf(),
      settings: settingsOf({ length: "kept" }),
    });
    expect(changes.map(({ text }) => text)).toEqual(["bonus 0.500 → 0.707", "bonus 0.600 → 0.849"]);
  });

  it("keeps saved values when the preset is switched and switched back, and can go back to the defaults", () => {
    const overrides = { top: 0.5, gamma: 1 };
    const saved = resolveSettings(overrides);
    const [there, under] = [tryAlso({}, { preset: "sql" }), (trial) => settingsInUse(overrides, saved, trial).settings];
    expect([under(there).top, under(tryAlso(there, { preset: "math" })), under(DEFAULTS)]).toEqual([
      0.2,
      saved,
      resolveSettings(),
    ]);
  });

  it("gives the same numbers whatever settings came before", () => {
    const run = runOf(LAB);
    const overrides = fc.record({
      ...{
        top: fc.constantFrom(0.2, 0.5, 1),
        preset: fc.constantFrom("math", "sql"),
        answerTags: fc.constantFrom(null, ["python"]),
      },
      ...{ repeatWindow: fc.integer({ min: 1, max: 3 }), repeatCount: fc.integer({ min: 1, max: 2 }) },
    });
    const decisions = (one, settings) =>
      analyseRun(one, settings).flatMap(({ traces }) => traces.map(({ scored }) => scored.decisions));
    fc.assert(
      fc.property(overrides, (chosen) => {
        expect(decisions(run, settingsOf(chosen))).toEqual(decisions(runOf(structuredClone(LAB)), settingsOf(chosen)));
      }),
    );
  });

  it("marks repetition as the plain definition does", () => {
    fc.assert(
      fc.property(
        fc.array(fc.constantFrom("a", "b", "ab"), { size: "medium" }),
        fc.integer({ min: 1, max: 5 }),
        (tokens, size) => {
          const windows = tokens.slice(size - 1).map((_, start) => tokens.slice(start, start + size).join("|"));
          const repeated = windows.map(
            (window, start) => windows.slice(0, start).filter((other) => other === window).length >= 3,
          );
          const expected = tokens.map((_, token) =>
            repeated.slice(Math.max(0, token - size + 1), token + 1).includes(true),
          );
          const marks = markRepetition(tokens, size, 3);
          expect(tokens.map((_, at) => Boolean(marks[at]))).toEqual(expected);
        },
      ),
    );
  });
});

describe("findings", () => {
  const high = (...tokens) => tokens.map((token) => [token, 1]);
  const found = (traces, overrides = {}) => findingsOf(runOf(traces), settingsOf(overrides));
  const kinds = (...args) => found(...args).findings.map(({ kind }) => kind);
  const padded = (pairs) => measured([...words(pairs.length, 0.01), ["\n", 0], ...pairs]);

  it.each([
    ["unclosed-fence", high("```python\n", "1\n", "So", " \\boxed{1}"), high("```python\n", "cut", " off", " here")],
    ["sql-under-math", high("```sql\n", "SELECT", " 1\n", "```"), high("```py\n", "x", "\n", "```")],
    ["unfenced-code", high("def", " f", "(x):", "\n"), high("for", " all", " x in the set:", "\n")],
    ["unfenced-code", high("<<", "6*7", "=42", ">>"), high("a <", " b", " and c", " > d")],
    [
      "slipped-loop",
      high(...Array.from({ length: 40 }, (_, n) => [" Try", " n", ` ${n}`, "."]).flat()),
      high(...words(160).map(([word], n) => word + "xyz"[n % 3])),
    ],
  ])("finds %s, and not in its harmless twin", (kind, guilty, innocent) => {
    expect(kinds([padded(guilty)])).toContain(kind);
    expect(kinds([padded(innocent)])).not.toContain(kind);
  });

  it("measures effects on B where there are no groups, and leaves SQL alone under its preset", () => {
    const traces = [padded(high("```sql\n", "SELECT", " 1\n", "```"))];
    expect(found(traces)).toMatchObject({
      basis: "bonus",
      findings: [{ kind: "sql-under-math", effect: near(Math.sqrt(4 / 9)) }, { kind: "cannot-act" }],
    });
    expect(kinds(traces, { preset: "sql" })).toEqual(["cannot-act"]);
  });

  it("does not take a subscripted equation for code", () => {
    expect(kinds([padded(high("d_2", " =", " \\sqrt{5}", "\n"))])).not.toContain("unfenced-code");
  });

  it("counts a group with one scored trace among those where the bonus cannot act", () => {
    expect(kinds([LAB[0], { ...LAB[2], tokens: null, inverse_counts: null }])).toEqual(["cannot-act"]);
  });

  it("sorts by the effect on the advantage", () => {
    expect(found(LAB)).toMatchObject({
      basis: "advantage",
      findings: [
        { title: "The bonus changes no advantage in 1 of 2 groups (50%)", effect: near(0.4) },
        { kind: "wrong-favoured", effect: near(0.24551), cases: [{ trace: 3 }] },
      ],
    });
  });

  it("finds the bonus tracking length within groups, and not between them", () => {
    const lengths = [10, 20, 30, 40, 50, 60, 70, 80];
    const within = lengths.map((length, index) => measured(words(length, length / 100), { reward: index % 2 }));
    expect(found(within).findings.find(({ kind }) => kind === "tracks-length").title).toMatch(
      /favours longer traces \(r = (0.99|1.00)\)/,
    );
    expect(
      kinds(within.flatMap((trace, index) => [0, 1].map((reward) => ({ ...trace, reward, group: `g${index}` })))),
    ).not.toContain("tracks-length");
  });
});

describe("the table", () => {
  const settings = settingsOf();
  const inUse = { settings, saved: settings };
  const indices = (query) => queryTable(runOf(LAB), inUse, { ...WHOLE_TABLE, ...query }).map(({ index }) => index);

  it("sorts, filters and searches", () => {
    expect(indices({ sort: "bonus", descending: true })).toEqual([5, 4, 0, 3, 2, 1]);
    expect(indices({ filter: "paid" })).toEqual([0, 3]);
    expect(indices({ filter: "wrong-favoured" })).toEqual([3]);
    expect(indices({ search: "NEEDLE", sort: "bonus" })).toEqual([4, 5]);
  });

  it("searches the question, and not its chat template", () => {
    const prompt =
      "<|im_start|>system\nBe helpful.<|im_end|>\n<|im_start|>user\nName a prime.<|im_end|>\n<|im_start|>assistant\n";
    const found = (search) =>
      queryTable(runOf([measured(words(4, 1), { prompt })]), inUse, { ...WHOLE_TABLE, search }).length;
    expect(["prime", "helpful", "assistant"].map(found)).toEqual([1, 0, 0]);
  });

  it("finds the longest trace of an unscored run, and leaves out the columns that need scores", () => {
    const lines = ["The answer is 4.", "It takes longer, but the answer is 5."].map((response) => ({
      group: "g",
      response,
    }));
    const query = { ...WHOLE_TABLE, sort: "characters", descending: true };
    const { columns, rows } = runPageOf(runOf(lines), inUse, { page: "table", query, offset: 0 }).page.content;
    expect(columns.map(({ key }) => key).join()).toBe("group,trace,reward,characters,written_answer,answer");
    expect(rows[0].cells).toEqual(["g", "2", "–", "37", "5", "–"]);
  });

  it("tells apart group names with a long shared start", () => {
    const lines = ["1", "2"].map((end) =>
      measured(words(4, 1), { group: `DigitalLearning/MATH-lighteval/train/${end}` }),
    );
    const { rows } = runPageOf(runOf(lines), inUse, { page: "table", query: WHOLE_TABLE, offset: 0 }).page.content;
    expect(rows.map(({ cells }) => cells[0])).toEqual(["DigitalL…ghteval/train/1", "DigitalL…ghteval/train/2"]);
  });

  it("keeps text that a spreadsheet would run as text, and numbers as numbers", () => {
    const traces = ["=1+1", "+x", "-x", "@x", "\t=1", " =1", "-3", "a,b"].map((answer) =>
      measured(words(4, 1), { answer, reward: -1 }),
    );
    const lines = tableAsCsv(runOf(traces), inUse, WHOLE_TABLE).split("\n");
    expect(lines[0]).toBe(
      "group,trace,reward,length,bonus,exploration,advantage_change,noise_share,answer,may_be_luck,prompt,advantage,shaped,final_answer,written_answer",
    );
    expect(lines.slice(1).map((line) => line.replace(/^g,\d,-1,4,0,0,0,0,|,,,0,0,3,3$/g, ""))).toEqual([
      "'=1+1",
      "'+x",
      "'-x",
      "'@x",
      "'\t=1",
      "' =1",
      "-3",
      '"a,b"',
    ]);
  });
});
