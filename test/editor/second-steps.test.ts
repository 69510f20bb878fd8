import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { jsonLines } from "../../src/rollouts/trace";
import { launchEditor, whyNoEditor } from "../support/editor";
import { fresh, freshProfile, linesOf, tiny } from "../support/files";
import { measured, words } from "../support/lab";
import { gibberish } from "../support/made-up";
import { canRun } from "../support/needs";
import { soon } from "../support/panel";

const JOB = { timeout: 60_000 };

describe.runIf(canRun("the editor tests of second steps", !whyNoEditor, whyNoEditor))("on a laptop's screen", () => {
  const workspace = fresh("workspace");
  const path = (name) => join(workspace, name);
  const write = (name, rows) => writeFileSync(path(name), [...jsonLines(rows)].join(""));
  const step = (number) =>
    [0, 1, 2, 3].map((at) => ({
      input: "q",
      output: `\`\`\`python\nx = ${at}\n\`\`\`\nanswer${at} ${gibberish(60, number, at)}`,
      score: at % 2,
      step: number,
    }));
  const click = (selector) => editor.panel.locator(selector).click();
  const editedBonus = () => editor.panel.locator("#bonus-edit .figure").textContent();
  async function type(text) {
    await editor.clickText(60);
    await editor.page.keyboard.press("Control+End");
    await editor.page.keyboard.insertText(text);
  }
  const profile = freshProfile();
  function savedDraft() {
    const name = readdirSync(profile, { recursive: true }).find((one) => one.endsWith("trace 1.merci-draft"));
    return readFileSync(join(profile, name), "utf8");
  }
  let editor;

  beforeAll(async () => {
    mkdirSync(path("training"), { recursive: true });
    cpSync(tiny("qwen2"), path("qwen2"), { recursive: true });
    const tokens = words(600, 0.5);
    write(
      "big.merci.jsonl",
      Array.from({ length: 3000 }, (_, at) =>
        measured(tokens, { group: `g${at >> 2}`, reward: at % 2, answer: `n${at}x` }),
      ),
    );
    editor = await launchEditor(profile, workspace);
    await editor.page.setViewportSize({ width: 1280, height: 720 });
  });
  afterEach(({ task }) => task.result.state === "fail" && editor.screenshot(`failed ${task.name}`));
  afterAll(() => editor?.close());

  it("waits on an empty folder, and shows its first step when it comes", async () => {
    await editor.rightClick("training", "Open Run");
    await editor.row("waiting for the first step").waitFor();
    write("training/1.jsonl", step(1));
    await soon(() => editor.text()).toContain("Trace 1 of 4");
    write("training/2.jsonl", step(2));
  });

  it("scores one step's file with one question, and the folder goes on showing every step", async () => {
    // The trace that has just opened may bring our side bar back.
    await soon(async () => {
      await editor.showView("Explorer");
      const folder = editor.page.getByRole("treeitem", { name: "training", exact: true });
      if ((await folder.getAttribute("aria-expanded", { timeout: 2000 })) === "true") return true;
      await folder.click({ timeout: 2000 });
    }).toBe(true);
    await editor.rightClick("2.jsonl", "Score Rollouts");
    await editor.pick("qwen2");
    await editor.jobEnds("Scored 4 traces", JOB);
    await editor.command("Notifications: Clear All Notifications");
    write("training/3.jsonl", step(3));
    await editor.row(/^training.*1 of 3 groups scored/).waitFor();
    await soon(() => editor.text()).toMatch(/bonus of 0\.\d/);
    await editor.panel.getByText("counted against the other traces").waitFor();
  });

  it("shows an edit beside its original, and goes on scoring it after a save and a reload", async () => {
    const was = await editor.panel.locator("#bonus-1 .figure").textContent();
    await editor.page.locator(".codelens-decoration a").filter({ hasText: "edit" }).click();
    await expect.poll(editedBonus, JOB).toBe(was);
    await soon(() => editor.lenses()).toMatch(new RegExp(`^bonus ${was} \\(was ${was}\\)`, "m"));
    let last = was;
    for (const [at, between] of [
      () => {},
      () => editor.page.keyboard.press("Control+s"),
      // The editor saves by itself, a moment after the typing.
      async () => {
        await soon(savedDraft).toContain(gibberish(30, "edit", 1).toUpperCase().trim());
        await editor.reload();
      },
    ].entries()) {
      await between();
      await expect.poll(editedBonus, JOB).toBe(last);
      await type(` ${gibberish(30, "edit", at).toUpperCase()}`);
      await expect.poll(editedBonus, JOB).not.toBe(last);
      last = await editedBonus();
    }
    await editor.showView("Merci Lens");
    await editor.row(`bonus after edit ${last}`).waitFor();
    await editor.screenshot("edit-in-group");
    await editor.command("View: Revert and Close Editor");
    await editor.panel.locator("#bonus-edit").waitFor({ state: "detached" });
  });

  it("edits the trace whose lens is clicked, of two side by side", async () => {
    await click("#bonus-1");
    await soon(() => editor.text()).toContain("Trace 1 of 4");
    await editor.command("View: Focus First Editor Group");
    await editor.command("View: Split Editor Down");
    await click("#bonus-2");
    await soon(() => editor.text()).toContain("Trace 2 of 4");
    const edits = editor.page.locator(".codelens-decoration a").filter({ hasText: "edit" });
    await soon(() => edits.count()).toBe(2);
    await edits.last().click();
    await editor.panel.getByText("Your edit of trace 1:").waitFor(JOB);
    await editor.command("View: Close All Editors");
  });

  it("exports the table as it is searched, and a report that says it holds a what-if", async () => {
    await editor.rightClick("2.merci.jsonl", "Open Run");
    await editor.turnTo("table");
    await editor.panel.locator("#search input").fill("answer3");
    await editor.panel.getByText("1 trace", { exact: true }).waitFor();
    await editor.command("Merci Lens: Export");
    await editor.pick("Table as CSV");
    await editor.save();
    await soon(() => existsSync(path("2.csv"))).toBe(true);
    expect(readFileSync(path("2.csv"), "utf8").trim().split("\n")).toHaveLength(2);

    await click("#what-if");
    // The editor hands the focus back to the button a moment after a click enters the panel.
    await soon(async () => {
      await editor.panel.locator("#try-gamma").press("End");
      return editor.panel.locator("#what-if-banner").isVisible();
    }).toBe(true);
    await editor.command("Merci Lens: Export");
    await editor.pick("one HTML file");
    await editor.save();
    await soon(() => existsSync(path("2.html"))).toBe(true);
    const page = await editor.page.context().browser().newPage();
    await page.goto(pathToFileURL(path("2.html")).href);
    expect(await page.locator("#what-if-banner").innerText()).toContain("What-if on weight γ");
    await page.close();
    await editor.command("Notifications: Clear All Notifications");
    await click("#reset");
    await click("#what-if");
  });

  it("comes back to a late trace of a large run after a reload", async () => {
    await editor.rightClick("big.merci.jsonl", "Open Run");
    await soon(() => editor.text()).toContain("in group g0");
    await editor.panel.locator("#search input").fill("n2999x");
    await editor.panel.getByText("n2999x", { exact: true }).click(JOB);
    await soon(() => editor.text()).toContain("Trace 4 of 4 in group g749");
    await editor.reload();
    await expect.poll(() => editor.text(), JOB).toContain("Trace 4 of 4 in group g749");
    expect([await editor.notification("trace 3000").count(), linesOf(path("big.merci.jsonl")).length]).toEqual([
      0, 3000,
    ]);
  });
});
