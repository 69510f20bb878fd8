import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { launchEditor, whyNoEditor } from "../support/editor";
import { fixture, fresh, freshProfile, ROOT, tiny } from "../support/files";
import { canRun } from "../support/needs";
import { soon } from "../support/panel";

describe.runIf(canRun("the editor tests of tool use", !whyNoEditor, whyNoEditor))("a trace that uses tools", () => {
  const workspace = fresh("workspace");
  const path = (name) => join(workspace, name);
  const drawn = () => editor.panel.locator("[id^=bonus-] .figure").allTextContents();
  function explained(...flags) {
    const command = [
      join(ROOT, "dist", "cli.js"),
      "explain",
      path("tools.merci.jsonl"),
      "--json",
      "--top",
      "1",
      ...flags,
    ];
    const lines = String(execFileSync(process.execPath, command)).trim().split("\n");
    return lines.map((line) => JSON.parse(line).bonus.toFixed(3));
  }
  let editor;

  beforeAll(async () => {
    mkdirSync(workspace);
    cpSync(tiny("qwen2"), path("qwen2"), { recursive: true });
    cpSync(fixture("cases", "verl_tools", "1.jsonl"), path("tools.jsonl"));
    editor = await launchEditor(freshProfile(), workspace);
    await editor.configure({ "merciLens.top": 1 });
    await editor.page.setViewportSize({ width: 1280, height: 720 });
  });
  afterEach(({ task }) => task.result.state === "fail" && editor.screenshot(`failed ${task.name}`));
  afterAll(() => editor?.close());

  async function showEnd() {
    await editor.lines.click({ position: { x: 5, y: 5 } });
    await editor.page.keyboard.press("Control+End");
  }

  it("is scored with its tool's output masked, and reads as a conversation", async () => {
    await editor.rightClick("tools.jsonl", "Score Rollouts");
    await editor.pick("qwen2");
    await editor.notification("Scored 4 traces").waitFor({ timeout: 60_000 });
    await editor.command("Notifications: Clear All Notifications");
    await soon(() => editor.text()).toContain("masked");
    await showEnd();
    await soon(() => editor.text()).toMatch(/Tool call: code_interpreter.*Tool output: Traceback.*Assistant.*The pens/);
    await soon(() => editor.text()).not.toContain("NameError");
    await editor.screenshot("conversation");
  });

  it("gets a rule from a selection, which moves the bonuses and lasts once it is saved", async () => {
    const before = await drawn();
    const { x, y } = (await editor.find("The pens")).at(-1);
    await editor.page.mouse.click(x, y);
    await editor.page.keyboard.press("Shift+Home");
    await editor.command("Merci Lens: Filter Text Like This");
    await editor.pick("A regular expression");
    await editor.page.locator(".quick-input-box input").fill("(a");
    await editor.page.getByText("The pattern is not valid").first().waitFor();
    await editor.page.keyboard.press("Escape");
    await editor.command("Merci Lens: Filter Text Like This");
    await editor.page.getByText("Lines that start with").waitFor();
    await editor.screenshot("rule-choices");
    await editor.pick("Lines that start with");
    await editor.pick("Drop it as noise");
    await editor.panel.getByText("It matches 4 times, in 4 of this group's 4 traces.").waitFor();
    await soon(drawn).not.toEqual(before);
    await editor.screenshot("rule");

    await editor.panel.locator("#save").click();
    await editor.panel.locator("#what-if-banner").waitFor({ state: "detached" });
    const after = explained("--rules", path("merci-rules.json"));
    expect([before, await drawn()]).toEqual([explained(), after]);
    await editor.reload();
    await soon(drawn).toEqual(after);
  });

  it("follows the file of rules, and names a fault in it", async () => {
    const saved = readFileSync(path("merci-rules.json"), "utf8");
    writeFileSync(path("merci-rules.json"), saved.replace("drop", "delete"));
    await editor.notification("needs an action").waitFor();
    writeFileSync(path("merci-rules.json"), saved.replace("drop", "mask"));
    await soon(drawn).toEqual(explained("--rules", path("merci-rules.json")));
  });

  it("is a conversation in the report too", async () => {
    await editor.command("Merci Lens: Export Report");
    await editor.save();
    await soon(() => existsSync(path("tools.html"))).toBe(true);
    const page = await editor.page
      .context()
      .browser()
      .newPage({ viewport: { width: 1280, height: 720 } });
    await page.goto(pathToFileURL(path("tools.html")).href);
    const output = page.locator("details", { hasText: "Tool output: Traceback" });
    await output.scrollIntoViewIfNeeded();
    await page.screenshot({ path: join(ROOT, "out", "screenshots", "report-conversation.png") });
    expect(await page.locator("article").textContent()).toContain("by the markers in the text");
    expect(await output.innerText()).not.toContain("NameError");
    await output.locator("summary").click();
    expect(await output.innerText()).toContain("NameError");
    await page.close();
  });
});
