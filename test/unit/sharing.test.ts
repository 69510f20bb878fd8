import { existsSync, cpSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { parquetReadObjects } from "hyparquet";
import { parquetWriteBuffer } from "hyparquet-writer";
import { afterEach, describe, expect, it, vi } from "vitest";
import { shortPath, withShortPaths } from "../../src/common/short-path";
import { foreignTableIn, tablePaths } from "../../src/features/export/parquet-tables";
import { resolveSettings } from "../../src/method/settings";
import { buildRun } from "../../src/runs/run";
import { subjectIn } from "../../src/features/trace/subject";
import { whySentences } from "../../src/features/trace/wording/why";
import { fileOf, fixture, fresh, linesOf, merciLens, variantOf } from "../support/files";
import { measured, words } from "../support/lab";
import { reportOf } from "../support/report";

afterEach(() => vi.unstubAllEnvs());

/** Every text of a trace that is left out has the marker in it, and so has each visit that points to one. */
function runWith(isLeftOut, name) {
  const lines = [1, 2, 3, 4, 5, 6].flatMap((step) =>
    ["a", "b", "c", "d"].flatMap((prompt) =>
      [0, 1, 2, 3].map((at) => {
        const mark = isLeftOut(prompt, step) ? "PRIVATE" : "open";
        const tokens = [...words(8, 0.9, mark), ...words(20, 0.1), [` So \\boxed{${mark}${at % 2}}`, 0.1]];
        const visit = (group, text) => ({ start: 0, end: 8, count: 3, group, step: 1, text });
        return measured(tokens, {
          ...{ group: `${mark}-${prompt}`, step, prompt: `The ${mark} question ${prompt}`, answer: `${mark}1` },
          ...{ reward: at % 2, [`${mark}_reward`]: 0.5, finish_reason: mark, source: mark },
          merci: {
            model: { name: `${mark}/model` },
            head: { name: `${mark}.safetensors` },
            sampling: { stop: [mark] },
            unknown: "PRIVATE",
            nearest: [visit("PRIVATE-d", "…PRIVATEa0 PRIVATEb1"), visit("open-a", "PRIVATE, in another file")],
          },
        });
      }),
    ),
  );
  const path = fileOf(lines, name);
  const notes = lines.map(({ group, step }) => JSON.stringify({ group, step, trace: 1, text: `On ${group}` }));
  writeFileSync(path.replace(".jsonl", ".merci-notes"), [...new Set(notes)].join("\n"));
  return path;
}

describe("a report of a part", () => {
  it("holds nothing of the case's private groups", () => {
    const { html, data } = reportOf(fixture("cases/sharing/private_groups.jsonl"), "--groups", "public");
    expect(html).not.toMatch(/PRIVATE|secret\d/);
    expect(new Set(data.runs[0].traces.map(({ group }) => group))).toEqual(new Set(["public"]));
  });

  describe.each([
    [["--groups", "open-a,open-b"], (prompt) => prompt > "b", 12],
    [["--steps", "5-"], (_, step) => step < 5, 8],
    [["--steps", "1,6", "--groups", "open-a"], (prompt, step) => prompt > "a" || (step > 1 && step < 6), 2],
  ])("chosen with %j", (flags, isLeftOut, groups) => {
    const runs = ["grpo.jsonl", "other.jsonl"].map((name) => runWith(isLeftOut, name));

    it.each([1, 2])("holds nothing of the rest of %i run(s)", (count) => {
      const { text, data } = reportOf(...runs.slice(0, count), ...flags);
      expect(text).not.toMatch(/private/i);
      expect(data.runs.map(({ traces, notes, isPart }) => [traces.length, notes.length, isPart])).toEqual(
        Array(count).fill([4 * groups, groups, true]),
      );
    });

    it("is as discreet as Parquet tables", async () => {
      const out = fresh("tables");
      expect(merciLens("export", runs[0], ...flags, "--text", "--out", out).status).toBe(0);
      for (const path of tablePaths(out)) {
        const rows = await parquetReadObjects({ file: new Uint8Array(readFileSync(path)).buffer });
        expect(JSON.stringify(rows)).not.toMatch(/private/i);
        expect(rows.length).toBeGreaterThan(0);
      }
    });
  });

  it("quotes the nearest visit only where it holds that trace, and still gives the count", () => {
    const nearest = [{ start: 0, end: 8, count: 3, group: "g", step: 1, text: "…one line,↵and the…" }];
    const path = fileOf([
      { group: "g", step: 1, response: "Here is one line,\nand the next." },
      measured([...words(8, 0.9), ...words(20, 0.1)], { group: "g", step: 2, merci: { nearest } }),
    ]);
    const why = (...flags) => {
      const { traces } = reportOf(path, ...flags).data.runs[0];
      const settings = resolveSettings();
      const { trace, group } = subjectIn(buildRun("run", traces), traces.length - 1, { settings, saved: settings });
      return whySentences(trace, group).find((sentence) => sentence.startsWith("Text like"));
    };
    expect(why()).toMatch(/3 times before\. The closest text .*one line.*step 1/);
    expect(why("--steps", "2")).toMatch(/3 times before\.$/);
  });
});

it("removes an earlier export's spans and tokens, which would no longer fit, but not another program's", () => {
  const [run, out] = [fileOf([measured(words(20, 0.5))]), fresh("tables")];
  const [spans, tokens] = tablePaths(out, true).slice(3);
  expect(merciLens("export", run, "--tokens", "--out", out).stdout).toContain(tokens);
  writeFileSync(spans, "mine");
  expect(merciLens("export", run, "--force", "--out", out).status).toBe(0);
  expect([readFileSync(spans, "utf8"), existsSync(tokens)]).toEqual(["mine", false]);
});

it("tells the tables of an earlier export from other files with their names", async () => {
  const out = fresh("tables");
  expect(merciLens("export", fixture("cases/sharing/private_groups.jsonl"), "--out", out).status).toBe(0);
  expect(await foreignTableIn(out)).toBeUndefined();
  const tableOf = (names, createdBy) =>
    Buffer.from(parquetWriteBuffer({ columnData: names.map((name) => ({ name, data: [1] })), createdBy }));
  const steps = join(out, "steps.parquet");
  for (const content of [
    "text",
    tableOf(["step", "loss"]),
    tableOf(["step", "groups", "traces"], "parquet-cpp-arrow"),
  ]) {
    writeFileSync(steps, content);
    expect(await foreignTableIn(out)).toBe(steps);
  }
});

describe("a whole path", () => {
  it.each([
    ["/home/ann/Qwen2.5-7B/", "…/Qwen2.5-7B"],
    ["C:\\Users\\ann\\my models\\qwen", "…/qwen"],
    ["\\\\server\\ann\\qwen", "…/qwen"],
    ["~/qwen", "…/qwen"],
    ["/ann/grpo/global_step_40/actor/huggingface", "…/grpo/global_step_40/actor/huggingface"],
    ["Qwen/Qwen2.5-7B@abc", "Qwen/Qwen2.5-7B@abc"],
  ])("%s is cut to %s", (path, short) => expect(shortPath(path)).toBe(short));

  it("is cut within a sentence, and a fraction is not", () => {
    expect(withShortPaths('1/2/3 of "/home/ann/a" and (D:\\ann\\b), in /home/ann/c')).toBe(
      '1/2/3 of "…/a" and (…/b), in …/c',
    );
  });

  it("is nowhere in a report of one run or two", () => {
    const [base, policy] = ["/home/ann lee/base", "C:\\Users\\ann\\policy"].map((name) => ({ name }));
    const runs = ["grpo", "merci"].map((side) =>
      fileOf([
        measured(words(9, 0.5), {
          group: "g",
          merci: {
            ...{ model: base, policy, head: { name: "/home/ann/head.safetensors" }, side: `/home/ann/${side}` },
            sampling: { policy, server: { model: "/home/ann/served" } },
            trainer: { shaped: 0, output_dir: "/home/ann/out" },
          },
        }),
        { group: "g", response: "x", merci: { model: base, unscored: `${base.name} and /home/ann/x take no more` } },
      ]),
    );
    for (const { text } of [reportOf(runs[0]), reportOf(...runs)]) {
      expect(text).not.toMatch(/\bann\b|merci-test-/);
      expect(text).toContain("…/base and …/x take no more");
    }
    expect(reportOf(...runs).data.runs.map(({ source }) => source)).toEqual(["grpo", "merci"]);
  });

  it("is not in a head that stands alone, which still finds its backbone", () => {
    vi.stubEnv("XDG_CACHE_HOME", fresh("cache"));
    const input = fileOf(["One jar.", "Two jars."].map((response) => ({ group: "g", prompt: "How many?", response })));
    const [model, head] = [variantOf("qwen2"), fresh("head.safetensors")];
    const fitted = merciLens("fit", input, "--model", model, "--recipe", "kernel", "--alone", "--out", head);
    expect(fitted.status, fitted.stderr).toBe(0);
    expect(readFileSync(head, "utf8")).not.toContain(join(tmpdir(), "merci-test-"));

    const out = fresh("run.merci.jsonl");
    const score = (...flags) => merciLens("score", input, "--head", head, "--out", out, "--force", ...flags);
    expect([score().status, linesOf(out)[0].merci.model.name]).toEqual([0, model]);

    // As on another machine.
    const moved = join(dirname(model), "renamed");
    renameSync(model, moved);
    expect(score().stderr).toContain("fitted on …/qwen2, and does not record where that checkpoint is. Pass --model.");
    expect(score("--model", moved).status).toBe(0);
    cpSync(moved, join(dirname(head), "qwen2"), { recursive: true });
    expect(score().status).toBe(0);
  });
});
