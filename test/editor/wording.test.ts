import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { jsonLines } from "../../src/rollouts/trace";
import { launchEditor, whyNoEditor } from "../support/editor";
import { fresh, freshProfile, linesOf, ROOT } from "../support/files";
import { canRun } from "../support/needs";

const JOB = { timeout: 60_000 };

describe.runIf(canRun("the editor test of wording only", !whyNoEditor, whyNoEditor))("with no model", () => {
  const workspace = fresh("workspace");
  let editor;

  beforeAll(async () => {
    mkdirSync(workspace);
    const example = linesOf(join(ROOT, "media/example/example.merci.jsonl"));
    const dump = example.map(({ prompt, response, reward }) => ({ input: prompt, output: response, score: reward }));
    writeFileSync(join(workspace, "40.jsonl"), [...jsonLines(dump)].join(""));
    editor = await launchEditor(freshProfile(), workspace);
    await editor.page.setViewportSize({ width: 1280, height: 720 });
  });
  afterEach(({ task }) => task.result.state === "fail" && editor.screenshot(`failed ${task.name}`));
  afterAll(() => editor?.close());

  it("scores by wording only, says so, and finds where the wording was seen", async () => {
    await editor.rightClick("40.jsonl", "Score Rollouts");
    await editor.page.locator(".quick-input-list").getByText("Wording only").waitFor();
    await editor.screenshot("wording-offered");
    await editor.pick("Wording only");
    await editor.jobEnds("by wording only", JOB);
    await editor.command("Notifications: Clear All Notifications");
    expect(linesOf(join(workspace, "40.merci.jsonl"))[0].merci.head.recipe).toBe("ngram");
    expect(await editor.page.locator(".statusbar").innerText()).toContain("Wording only");

    await editor.turnTo("why");
    await editor.panel.getByText("does not show that the reasoning is new").waitFor(JOB);
    await editor.screenshot("wording-why");
    await editor.panel.locator("#spans-1").click();
    await editor.turnTo("seen");
    await editor.panel.locator("#start-seen").click();
    await editor.panel.locator("#seen-summary").getByText("counts wording only").waitFor(JOB);
    await editor.screenshot("wording-seen");
  });
});
