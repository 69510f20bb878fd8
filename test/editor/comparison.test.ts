import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { decimal } from "../../src/common/text";
import { jsonLines } from "../../src/rollouts/trace";
import { launchEditor, whyNoEditor } from "../support/editor";
import { fixture, fresh, freshProfile, merciLens, ROOT, tiny } from "../support/files";
import { traceFor } from "../support/made-up";
import { canRun } from "../support/needs";
import { cellsOf, soon } from "../support/panel";

const PAIR = ["grpo", "merci"].map((name) => join(ROOT, "media", "comparison", `${name}.merci.jsonl`));
const MARKUP = "<img src=x onerror=alert(1)>";

describe.runIf(canRun("the editor tests of the comparison", !whyNoEditor, whyNoEditor))("the comparison", () => {
  const workspace = fresh("workspace");
  const path = (name) => join(workspace, name);
  const printed = (...flags) => JSON.parse(merciLens("compare", ...PAIR, "--json", ...flags).stdout);
  const rewardsOf = ({ runs }) => ["Mean reward", ...runs.map((run) => decimal(run.mean_reward))];
  const row = async (page, title) => (await cellsOf(page, "figures")).find(([name]) => name === title)?.slice(0, 3);
  let editor, board;

  beforeAll(async () => {
    mkdirSync(workspace);
    for (const [name, prompts] of [
      ["first", ["p", MARKUP, "only here"]],
      ["second", [MARKUP, "p"]],
    ]) {
      const traces = prompts.flatMap((prompt) =>
        [0, 1, 2, 3].map((at) =>
          traceFor(name + prompt + at, { group: prompt, prompt, reward: Number(name === "second") }),
        ),
      );
      writeFileSync(path(`${name}.jsonl`), [...jsonLines(traces)].join(""));
    }
    cpSync(fixture("cases", "failures", "compare_pair"), workspace, { recursive: true });
    cpSync(tiny("qwen2"), path("qwen2"), { recursive: true });
    editor = await launchEditor(freshProfile(), workspace);
  });
  afterEach(({ task }) => task.result.state === "fail" && editor.screenshot(`failed ${task.name}`));
  afterAll(() => editor?.close());

  it("opens the example on the held-out problems, where the two sides differ", async () => {
    await editor.showView("Merci Lens");
    await editor.command("Merci Lens: Open an Example");
    await editor.pick("Two runs compared");
    board = await editor.board();
    await soon(() => board.locator("#outcome").innerText()).toMatch(/merci-held-out has a higher pass@\d+/);
    await editor.screenshot("comparison");
  });

  it("shows the example trainings with the command's figures", async () => {
    await editor.command("Merci Lens: Open an Example");
    await editor.pick("Two trainings compared");
    board = await editor.board();
    const expected = printed();
    await soon(() => row(board, "Mean reward")).toEqual(rewardsOf(expected));
    expect(await board.locator("#pass-at-k .mark").count()).toBe(2 * Object.keys(expected.runs[0].pass_at_k).length);
    expect(await board.locator("#bonus-boxes .box").count()).toBe(4);
  });

  it("follows the settings", async () => {
    editor.configure({ "merciLens.top": 0.9 });
    const bonuses = printed("--top", "0.9").runs.map((run) => decimal(run.mean_bonus));
    await soon(() => row(board, "Bonus")).toEqual(["Bonus", ...bonuses]);
    editor.configure({});
    await board.getByText("top 30%").waitFor();
  });

  it("opens the step whose point is chosen", async () => {
    const { step } = printed().runs[1].over_training.mean_reward.at(-1);
    await board.locator(`#over-mean_reward-1-${step}`).click();
    await soon(() => row(board, "Mean reward")).toEqual(rewardsOf(printed("--step", String(step))));
    await soon(() => editor.page.locator(".sidebar .monaco-list-row.selected").innerText()).toContain(`Step ${step}`);
    await editor.screenshot("over-training");
  });

  it("comes back at that step after a window reload", async () => {
    const before = await cellsOf(board, "figures");
    await editor.reload();
    board = await editor.board();
    await soon(() => cellsOf(board, "figures")).toEqual(before);
  });

  it("names that step in its list, from which all steps can be chosen again", async () => {
    const whole = printed();
    const { step } = whole.runs[1].over_training.mean_reward.at(-1);
    const choose = async (name) => {
      await board.locator("#step").click();
      await board.getByRole("option", { name, exact: true }).click();
    };
    await soon(() => board.locator("#step .selected-value").innerText()).toBe(`Step ${step}`);
    await choose("All steps");
    await soon(() => row(board, "Mean reward")).toEqual(rewardsOf(whole));
    await choose(`Step ${step}`);
    await board.getByText(`at step ${step}.`).waitFor();
  });

  it("opens a prompt's two traces side by side, on one colour scale", async () => {
    await board.locator("#novelty-moved tbody tr").first().click();
    const columns = editor.page.locator(".editor-group-container .view-lines");
    await soon(() => columns.count()).toBe(2);
    await soon(() => editor.text(columns.nth(1))).toContain("one colour scale");
    const [a, b] = [await editor.text(columns.nth(0)), await editor.text(columns.nth(1))];
    expect([a, b]).toEqual([expect.stringMatching(/^grpo/), expect.stringMatching(/^merci/)]);
    expect(/familiar.*novel/.exec(a)[0]).toBe(/familiar.*novel/.exec(b)[0]);
    await editor.screenshot("side-by-side");
  });

  it("typesets the trace whose lens is clicked", async () => {
    await editor.page.locator(".editor-group-container").nth(2).getByText("read typeset").click();
    await editor.page.getByRole("tab", { name: "Inspector: merci" }).waitFor();
    // The comparison is a webview too, so the Inspector is one frame among several.
    const typeset = () => Promise.all(editor.page.frames().map((frame) => frame.locator("#reading").allInnerTexts()));
    await soon(async () => (await typeset()).join()).toMatch(/Make two piles.*15 - 11 = 4/s);
    await editor.screenshot("side-by-side-typeset");
    await editor.command("View: Focus First Editor Group");
    await editor.command("View: Close Editors in Other Groups");
  });

  it("saves a report that holds the comparison and both runs", async () => {
    await board.locator("#export-comparison").click();
    await editor.save();
    await editor.notification("Saved grpo-vs-merci.html").waitFor();
    const copy = fresh("report.html");
    writeFileSync(copy, readFileSync(path("grpo-vs-merci.html")));
    const page = await editor.page
      .context()
      .browser()
      .newPage({ viewport: { width: 1400, height: 850 } });
    await page.goto(pathToFileURL(copy).href);
    await soon(() => row(page, "Mean reward")).toEqual(rewardsOf(printed()));
    await page.locator("#novelty-moved tbody tr").first().click();
    expect(await page.locator("article .token").count()).toBeGreaterThan(4);
    await page.screenshot({ path: join(ROOT, "out", "screenshots", "report-of-two.png") });
    await page.getByRole("tab", { name: "merci", exact: true }).click();
    await page.getByText("Run merci.merci.jsonl").waitFor();
    await page.close();
  });

  it("compares unscored files, lists what is left over, and offers to score both", async () => {
    await editor.rightClick("first.jsonl", "Compare…");
    await editor.pick("second.jsonl");
    await board.getByText("2 pairs of groups. Groups left over without a match: 1 in first.").waitFor();
    expect((await cellsOf(board, "changed-prompts")).map(([prompt]) => prompt)).toEqual(["p", MARKUP]);
    expect([await cellsOf(board, "left-over-0"), await board.locator("img").count()]).toEqual([[["only here"]], 0]);
    await board.locator("#rescore").click();
    await editor.pick("qwen2");
    await editor.pick("Fit a head that favours neither");
    await expect
      .poll(() => row(board, "Bonus"), { timeout: 120_000 })
      .toEqual(["Bonus", expect.stringMatching(/^0\./), expect.stringMatching(/^0\./)]);
    expect(await board.locator(".caution").allTextContents()).toEqual([
      expect.stringContaining("cover only 8 of the 16 traces"),
    ]);
    expect(await board.locator(".side-name").allTextContents()).toEqual([
      "● first 12 traces in 3 groups",
      "■ second 8 traces in 2 groups",
    ]);
  });

  it("goes on with the same comparison unasked", async () => {
    await editor.rightClick("first.jsonl", "Compare…");
    await editor.pick(/^second.jsonl/);
    await board.locator("#rescore").click();
    await editor.pick("qwen2");
    await editor.pick("Fit a head that favours neither");
    await board.getByText("cover only 8 of the 16 traces").waitFor();
    expect(existsSync(path("first-2.comparison"))).toBe(false);
  });

  it("leads with a broken side, and copies Markdown whose links open the traces", async () => {
    await editor.command("View: Close All Editors");
    await editor.page.setViewportSize({ width: 1280, height: 720 });
    await editor.page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    await editor.rightClick("learnt.jsonl", "Compare…");
    await editor.page.locator(".quick-input-box input").fill("guesses");
    await editor.pick("guesses.jsonl");
    board = await editor.board();
    await soon(() => board.locator("#outcome").innerText()).toMatch(/^guesses looks broken/);
    await editor.screenshot("broken-side");
    await board.locator("#copy-markdown").click();
    const copied = () => editor.page.evaluate(() => navigator.clipboard.readText());
    await soon(copied).toMatch(/^guesses looks broken/);
    const [, link] = /\[guesses\]\((.*?)\)/.exec(await copied());
    await board.locator("#broken-1").click();
    await soon(() => editor.page.locator(".editor-group-container .view-lines").count()).toBe(2);
    await editor.screenshot("broken-side-traces");
    await editor.command("View: Close All Editors");
    await editor.command("Merci Lens: Open Link…");
    await editor.page.locator(".quick-input-title", { hasText: "Open a link" }).waitFor();
    await editor.page.locator(".quick-input-box input").fill(link);
    await editor.page.keyboard.press("Enter");
    await soon(() => editor.text()).toContain("zz</think>");
  });

  it("copies Markdown from a report, with links into that report", async () => {
    const report = fresh("broken.html");
    merciLens("report", path("learnt.jsonl"), path("guesses.jsonl"), "--out", report);
    const context = await editor.page
      .context()
      .browser()
      .newContext({ permissions: ["clipboard-read", "clipboard-write"] });
    const page = await context.newPage();
    await page.goto(pathToFileURL(report).href);
    await page.locator("#copy-markdown").click();
    await page.getByText("Copied").waitFor();
    const [, link] = /\[guesses\]\((.*?)\)/.exec(await page.evaluate(() => navigator.clipboard.readText()));
    await page.screenshot({ path: join(ROOT, "out", "screenshots", "report-broken-side.png") });
    await page.goto(link);
    await soon(() => page.locator("#trace").innerText()).toContain("zz</think>");
    await context.close();
  });

  it("opens the examples of a failure and a plan, and rescores an edit with the bundled model", async () => {
    await editor.command("View: Close All Editors");
    await editor.page.setViewportSize({ width: 1280, height: 720 });
    await editor.command("Merci Lens: Open an Example");
    await editor.pick("A run that went wrong");
    board = await editor.board();
    await board.getByText("answers get worse while the reward rises").first().waitFor();
    await editor.screenshot("example-training");
    await editor.command("View: Close All Editors");
    await editor.command("Merci Lens: Open an Example");
    await editor.pick("A plan");
    await editor.page.getByRole("tab", { name: "Plan" }).waitFor();
    await editor.command("View: Close Primary Side Bar");
    await (await editor.board()).locator("#method-merci-for-right").waitFor();
    await editor.screenshot("example-plan");
    await editor.command("View: Close All Editors");
    await editor.command("Merci Lens: Open an Example");
    await editor.pick("Two runs compared");
    await editor.page.getByRole("tab", { name: /Comparison/ }).waitFor();
    await (await editor.board()).locator("#novelty-moved tbody tr").first().click();
    await soon(() => editor.text()).toContain("one colour scale");
    await editor.page.locator(".codelens-decoration a").filter({ hasText: "edit" }).last().click();
    await editor.page
      .getByText(/bonus (0\.\d\d)\d.\(was.\1\d\)/)
      .first()
      .waitFor();
  });
});
