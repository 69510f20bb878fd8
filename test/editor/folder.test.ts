import { appendFileSync, cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { launchEditor, whyNoEditor } from "../support/editor";
import { fresh, freshProfile, tiny } from "../support/files";
import { jsonLines } from "../support/importing";
import { gibberish } from "../support/made-up";
import { canRun } from "../support/needs";
import { soon } from "../support/panel";

const JOB = { timeout: 120_000 };

/** Two groups of four. The reward has a length penalty, so only grading shows which half of the answers is right. */
const step = (number, version = 0) =>
  [0, 1, 2, 3, 4, 5, 6, 7].map((at) => ({
    input: `What is ${at >> 2} + 3?`,
    output: `${gibberish(30, number, at, version)}\nAnswer: ${(at >> 2) + 3 + (at % 2)}`,
    gts: String((at >> 2) + 3),
    score: -0.1 * (at % 3),
    step: number,
  }));

describe.runIf(canRun("the editor test of a growing folder", !whyNoEditor, whyNoEditor))("a growing folder", () => {
  const workspace = fresh("workspace");
  const path = (name) => join(workspace, name);
  const write = (name, rows, how = writeFileSync) => how(path(`dumps/${name}`), jsonLines(rows));
  const stepsOnCurve = async (id) =>
    (await (await editor.board()).locator(`#curve-${id} .mark title`).allTextContents()).map((title) =>
      Number(/\d+/.exec(title)[0]),
    );
  let editor;

  /** The page and the side bar agree, and the side bar has one run. */
  async function expectRun(traces, groups, steps, scored) {
    const size = async () => (await editor.board()).locator("#size").textContent();
    await soon(size).toContain(`${traces} traces in ${groups} groups, on 2 prompts, over ${steps} steps`);
    await editor.showView("Merci Lens");
    const runs = editor.page.locator('.sidebar .monaco-list-row[aria-level="1"]');
    await soon(() => runs.allTextContents()).toEqual([expect.stringMatching(scored)]);
  }

  async function finish(notification) {
    await editor.jobEnds(notification, JOB);
    await editor.command("Notifications: Clear All Notifications");
  }

  beforeAll(async () => {
    mkdirSync(path("dumps"), { recursive: true });
    cpSync(tiny("qwen2"), path("qwen2"), { recursive: true });
    write("1.jsonl", step(1));
    write("2.jsonl", step(2));
    write("3.jsonl", step(3).slice(0, 6));
    editor = await launchEditor(freshProfile(), workspace);
    await editor.page.setViewportSize({ width: 1280, height: 720 });
  });
  afterEach(({ task }) => task.result.state === "fail" && editor.screenshot(`failed ${task.name}`));
  afterAll(() => editor?.close());

  it("gains its scores on the open page, and then the rest of a half-written step", async () => {
    await editor.rightClick("dumps", "Open Run");
    await expectRun(22, 6, 3, /^dumps/);
    await editor.rightClick("dumps", "Score Rollouts");
    await editor.pick("qwen2");
    await finish("Scored 22 traces");
    await soon(() => stepsOnCurve("mean_bonus")).toEqual([1, 2, 3]);
    write("3.jsonl", step(3).slice(6), appendFileSync);
    write("4.jsonl", step(4));
    await expectRun(32, 8, 4, /^dumps.*6 of 8 groups scored/);
    await editor.screenshot("folder-scored");
  });

  it("gains its grades, and counts a copied step once", async () => {
    await editor.rightClick("dumps", "Grade Answers");
    await finish("dumps.graded.jsonl");
    await soon(() => stepsOnCurve("pass-4")).toEqual([1, 2, 3, 4]);
    write("4 copy.jsonl", step(4));
    write("5.jsonl", step(5));
    await expectRun(40, 10, 5, /^dumps.*6 of 10 groups scored/);
  });

  it("loses the scores of a step that is rewritten, and is the same after a reload", async () => {
    write("2.jsonl", step(2, 1));
    for (const act of [() => {}, () => editor.reload()]) {
      await act();
      await expectRun(40, 10, 5, /^dumps.*4 of 10 groups scored/);
      await soon(() => stepsOnCurve("mean_bonus")).toEqual([1, 3]);
    }
    await editor.screenshot("folder-rewritten");
  });

  it("shows validation rollouts as curves of their own", async () => {
    mkdirSync(path("dumps/validation"));
    for (const number of [0, 5]) write(`validation/${number}.jsonl`, step(number, 2));
    const board = await editor.board();
    await soon(() => board.locator("#validation-mean_reward .mark").count()).toBe(2);
    await expectRun(40, 10, 5, /^dumps/);
    await board.locator("#validation").scrollIntoViewIfNeeded();
    await editor.screenshot("folder-validation");
  });

  it("is scored a second time with both files kept", async () => {
    await editor.rightClick("dumps", "Score Rollouts");
    await editor.pick("Keep both");
    await editor.pick("qwen2");
    await finish("Scored 40 traces");
    expect(existsSync(path("dumps-2.merci.jsonl"))).toBe(true);
    await soon(() => stepsOnCurve("mean_bonus")).toEqual([1, 2, 3, 4, 5]);
    await expectRun(40, 10, 5, /^dumps(?!.* of 10)/);
  });
});
