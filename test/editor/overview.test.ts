import { groups } from "d3-array";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { decimal, percent } from "../../src/common/text";
import { jsonLines } from "../../src/rollouts/trace";
import { launchEditor, whyNoEditor } from "../support/editor";
import { fileOf, fresh, freshProfile, merciLens, ROOT } from "../support/files";
import { wordProblems } from "../support/made-up";
import { canRun } from "../support/needs";
import { cellsOf, soon } from "../support/panel";
import { collapsing, scoredLines, training, writeDumps } from "../support/training";

const MARKUP = "<img src=x onerror=alert(1)>";
const STEPS = training({ prompts: 24, courseOf: collapsing }).map((lines) =>
  lines.map((line) => ({ ...line, input: line.input.replace("C2:", `C2: ${MARKUP}`) })),
);

/** A healthy run's page puts its events after the other sentences. */
const inAnyOrder = (texts) => texts.flatMap((text) => text.split(/(?<=\.) (?=[A-Z])/)).sort();
const toldIn = async (page) => inAnyOrder(await page.locator("#verdict, .event p, #summary").allTextContents());

describe.runIf(canRun("the editor tests of the overview", !whyNoEditor, whyNoEditor))("the overview", () => {
  const workspace = fresh("workspace");
  const path = (name) => join(workspace, name);
  const printed = (name, ...flags) => JSON.parse(merciLens("overview", path(name), "--json", ...flags).stdout);
  const textOf = (selector) => board.locator(selector).first().textContent();
  const enter = async (id, text) => {
    await board.locator(`#${id} input`).fill(text);
    await board.locator(`#${id} input`).press("Enter");
  };
  const closeTrace = () => editor.command("View: Close Editors in Other Groups");
  let editor, board;

  beforeAll(async () => {
    mkdirSync(workspace);
    writeDumps(path("dumps"), STEPS.slice(0, -1));
    writeDumps(path("healthy"), training({ prompts: 24, seed: 1 }));
    writeDumps(
      path("filtered"),
      STEPS.map((lines) =>
        groups(lines, ({ input }) => input).flatMap(([, same]) =>
          new Set(same.map(({ score }) => score)).size > 1 ? same : [],
        ),
      ),
    );
    writeFileSync(path("scored.merci.jsonl"), [...jsonLines(scoredLines(STEPS))].join(""));
    merciLens("score", fileOf(wordProblems()), "--recipe", "ngram", "--out", path("farmed.merci.jsonl"));
    editor = await launchEditor(freshProfile(), workspace);
    await editor.page.setViewportSize({ width: 1280, height: 720 });
  });
  afterEach(({ task }) => task.result.state === "fail" && editor.screenshot(`failed ${task.name}`));
  afterAll(() => editor?.close());

  it("is what a folder of steps opens on, with the command's sentences and figures", async () => {
    await editor.rightClick("dumps", "Open Run…");
    board = await editor.board();
    const { summary, steps } = printed("dumps");
    await soon(() => toldIn(board)).toEqual(inAnyOrder(summary));
    expect(summary.join(" ")).toContain("2 collapsed, the first at step 5");
    expect(await board.locator("#curve-pass-8 .mark title").allTextContents()).toEqual(
      steps.map(({ step, pass_at_k: pass }) => `Step ${step}: ${decimal(pass[8])}`),
    );
    expect(await board.locator("#heat-map .status").allTextContents()).toEqual([
      "stuck on 13 from step 5",
      "converged on 7 from step 8",
    ]);
    await editor.screenshot("overview");
  });

  it("follows the run as a step is added", async () => {
    writeDumps(path("dumps"), STEPS.slice(-1));
    await soon(() => textOf("#size")).toBe("2,304 traces in 288 groups, on 24 prompts, over 12 steps");
  });

  it("pages, sorts and searches the prompts, whose markup stays text", async () => {
    await board.locator("#prompts-after").click();
    await soon(() => textOf("#heat-extent")).toBe("21 to 24 of 24 prompts");
    await board.locator("#heat-order").click();
    await board.getByRole("option", { name: "Least often right by the end" }).click();
    await soon(() => textOf("#heat-map .name text")).toBe("Puzzle B1: what is left?");
    await enter("heat-search", "onerror");
    await soon(() => board.locator("#heat-map .name title").allTextContents()).toEqual([
      `Puzzle C2: ${MARKUP} what is left?`,
    ]);
    expect(await board.locator("img").count()).toBe(0);
    await enter("heat-search", "");
    await soon(() => textOf("#heat-extent")).toBe("1 to 20 of 24 prompts");
  });

  it("opens a cell's traces beside it, under their prompt and not their id", async () => {
    await board.locator("#heat-map .row").first().locator(".cell").nth(8).click();
    await soon(() => editor.text()).toMatch(/^Trace 1 of 8 in “Puzzle B1: what is left\?”, step 9/);
    await editor.row("Puzzle B1: what is left?").waitFor();
    const top = () => board.locator("#heat-map").evaluate((section) => section.getBoundingClientRect().top);
    await soon(top).toBeLessThan(500);
    await editor.screenshot("overview-and-trace");
    await closeTrace();
  });

  it("compares the steps that are typed, says what is wrong with others, and opens an example at its phrase", async () => {
    await enter("range-0", "1-20");
    await soon(() => textOf("#ranges-problem")).toContain("overlap");
    await enter("range-0", "1-2");
    await soon(() => textOf("#changes-summary")).toContain("compares steps 1 to 2 with");
    await enter("range-1", "11-12");
    await soon(() => textOf("#changes-summary")).toMatch(/with steps 11 to 12, .* phrases, 2 changed/);
    expect(await board.locator("#changes summary").allTextContents()).toEqual(["100% → 0%first", "0% → 100%wait"]);
    await board.locator("#more-common summary").click();
    await board.locator("#more-common .example").first().click();
    await soon(() => editor.selection()).toBe("Wait");
    await closeTrace();
  });

  it("follows one prompt, also through a reload, and comes back to the overview as it was left", async () => {
    await board.locator("#prompt-1").click();
    const expected = printed("dumps", "--prompt", "B1:");
    const rights = async () => (await cellsOf(board, "prompt-groups")).map((cells) => cells[2]);
    await soon(rights).toEqual(expected.groups.map(({ right }) => `${right} of 8`));
    expect(await textOf("#summary")).toContain("It collapsed at step 5: stuck on 13.");
    expect(await board.locator(".approach", { hasText: "107" }).first().textContent()).toContain(
      "100% right, disappeared at step 5",
    );
    expect(await board.locator("#answer-shares .part title").allTextContents()).toContain("Step 12, 13: 100%");
    await editor.screenshot("prompt");
    await editor.reload();
    board = await editor.board();
    await soon(rights).toHaveLength(12);
    await board.locator("#back").click();
    await soon(() => textOf("#changes-summary")).toContain("compares steps 1 to 2 with steps 11 to 12");
  });

  it("saves Parquet tables, and a report of the unscored run", async () => {
    await board.locator("#export-tables").click();
    await editor.save();
    await editor.notification("Saved dumps-tables").waitFor();
    expect(existsSync(path("dumps-tables/steps.parquet"))).toBe(true);
    await board.locator("#export-overview").click();
    await editor.save();
    await editor.notification("Saved dumps.html").waitFor();
    await editor.command("Notifications: Clear All Notifications");
    const page = await editor.page
      .context()
      .browser()
      .newPage({ viewport: { width: 1280, height: 720 } });
    await page.goto(pathToFileURL(path("dumps.html")).href);
    expect(await toldIn(page)).toEqual(inAnyOrder(printed("dumps").summary));
    await page.locator("#more-common summary").click();
    await page.locator("#more-common .example").first().click();
    expect(await page.locator("article mark").textContent()).toBe("Wait");
    await page.close();
  });

  it("saves the tables in the same folder again, but never over another program's file", async () => {
    const steps = path("dumps-tables/steps.parquet");
    const exportAgain = async () => {
      await board.locator("#export-tables").click();
      await editor.screenshot("export-tables-again");
      await editor.pick("Replace the tables in dumps-tables");
    };
    rmSync(steps);
    await exportAgain();
    await editor.notification("Saved dumps-tables").waitFor();
    expect(existsSync(steps)).toBe(true);
    writeFileSync(steps, "mine");
    await exportAgain();
    await editor.notification("was not written by Merci Lens").waitFor();
    expect(readFileSync(steps, "utf8")).toBe("mine");
    await editor.command("Notifications: Clear All Notifications");
  });

  it("covers only the chosen steps in a report of those, which says so", async () => {
    expect(merciLens("report", path("scored.merci.jsonl"), "--steps", "8-9", "--out", path("part.html")).status).toBe(
      0,
    );
    const page = await editor.page
      .context()
      .browser()
      .newPage({ viewport: { width: 1280, height: 720 } });
    await page.goto(pathToFileURL(path("part.html")).href);
    expect(await toldIn(page)).toEqual(inAnyOrder(printed("scored.merci.jsonl", "--steps", "8-9").summary));
    expect(await page.locator("#part").textContent()).toContain("only the steps and groups that were chosen");
    await page.locator("#heat-map .row", { hasText: "Puzzle B1" }).locator(".cell").nth(1).click();
    await soon(() => page.locator("article").textContent()).toMatch(
      /“Puzzle B1: what is left\?”, step 9.*boxed\{13\}/s,
    );
    await page.screenshot({ path: join(ROOT, "out", "screenshots", "report-overview.png") });
    await page.close();
  });

  it("marks the curves of filtered dumps", async () => {
    await editor.rightClick("filtered", "Open Run…");
    await soon(() => textOf(".caution")).toContain("validation dumps");
    expect(await textOf("#curve-pass-8 h2")).toBe("pass@8 (filtered)");
    await editor.screenshot("overview-filtered");
  });

  it("shows what a scored run's bonus pays for, and follows the settings", async () => {
    await editor.rightClick("scored.merci.jsonl", "Open Run…");
    const shares = (...flags) => [
      "Bonus",
      ...Object.values(printed("scored.merci.jsonl", ...flags).bonus.share_by_kind).map(percent),
    ];
    await soon(async () => (await cellsOf(board, "kinds"))[0]).toEqual(shares());
    editor.configure({ "merciLens.top": 0.9 });
    const { bonus } = printed("scored.merci.jsonl", "--top", "0.9");
    await soon(async () => (await cellsOf(board, "best-paid")).map((cells) => cells[2])).toEqual(
      bonus.best_paid.map(({ gain }) => decimal(gain)),
    );
    editor.configure({});
    await board.getByText("top 30%").waitFor();
    await board.locator("#best-paid tbody tr").first().click();
    await soon(async () => (await editor.selection()).trim()).toBe(
      printed("scored.merci.jsonl").bonus.best_paid[0].text,
    );
    await editor.command("Merci Lens: Follow This Prompt Through Training");
    await soon(() => cellsOf(board, "prompt-groups")).toHaveLength(12);
    await closeTrace();
  });

  it("leads to a plan, whose rows become the what-if", async () => {
    await editor.command("View: Close All Editors");
    await editor.rightClick("scored.merci.jsonl", "Open Run…");
    board = await editor.board();
    await board.locator("#open-plan").click();
    await editor.page.getByRole("tab", { name: "Plan" }).waitFor();
    await editor.command("View: Close Other Editors in Group");
    board = await editor.board();
    const { summary } = JSON.parse(merciLens("plan", path("scored.merci.jsonl"), "--json").stdout);
    await soon(() => board.locator("#plan-scope, #plan-summary li").allTextContents()).toEqual(summary);
    await board.locator('[id="method-merci-gamma-0.8"]').click();
    await soon(() => textOf("#for-verl")).toContain("merci.gamma=0.8");
    await editor.screenshot("plan");
    await board.locator("#plan-reset").click();
    await soon(() => textOf("#for-verl")).toContain("merci.gamma=0.4");
  });

  it("runs the farming test from the plan, and shows what the off-topic filter stops", async () => {
    await editor.command("View: Close All Editors");
    await editor.rightClick("farmed.merci.jsonl", "Open Run…");
    await soon(() => editor.text()).toContain("apples");
    await editor.command("Merci Lens: Plan a Training");
    await editor.page.getByRole("tab", { name: "Plan" }).waitFor();
    await editor.command("View: Close Other Editors in Group");
    board = await editor.board();
    await soon(() => textOf("#farming h2")).toBe("Can it be farmed? Not tested");
    await board.locator("#test-farming").click();
    await soon(() => textOf("#padding-irrelevant td:last-child")).toBe("yes");
    await board.locator("#try-filter").click();
    await soon(() => textOf("#padding-irrelevant td:last-child")).toBe("no");
    await editor.screenshot("plan-farming");
    await board.locator("#plan-reset").click();
  });

  it("has its collapses and phrases in a comparison too", async () => {
    await editor.command("View: Close All Editors");
    await editor.rightClick("healthy", "Compare…");
    await editor.pick(/^dumps\s*open/);
    board = await editor.board();
    await soon(() => textOf("#outcome")).toMatch(/^On 23 prompts .* In dumps, 2 of 23 prompts collapsed, from step 5/);
    await soon(() => board.locator("#changes summary").allTextContents()).toEqual(["100% → 50%first", "0% → 50%wait"]);
    expect((await cellsOf(board, "by-prompt"))[0]).toEqual([
      "Puzzle B1: what is left?",
      expect.stringMatching(/^7 ×\d+ ✓/),
      expect.stringMatching(/^Collapsed at step 5, stuck on 13: 13 ×/),
    ]);
    await board.locator("#more-prompts").click();
    expect(await cellsOf(board, "by-prompt")).toHaveLength(23);
  });
});
