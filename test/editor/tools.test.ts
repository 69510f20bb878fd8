import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { jsonLines } from "../../src/rollouts/trace";
import { launchEditor, whyNoEditor } from "../support/editor";
import { fixture, fresh, freshProfile, linesOf, merciLens, ROOT, tiny } from "../support/files";
import { traceFor } from "../support/made-up";
import { canRun } from "../support/needs";
import { soon } from "../support/panel";
import { training, writeDumps } from "../support/training";

const JOB = { timeout: 60_000 };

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
    await editor.page.keyboard.press("Control+Home");
    await editor.page.keyboard.press("Control+End");
    return editor.text();
  }

  it("is scored with its tool's output masked, and reads as a conversation", async () => {
    await editor.rightClick("tools.jsonl", "Score Rollouts");
    await editor.pick("qwen2");
    await editor.panel.locator("#bonus-1").waitFor({ timeout: 60_000 });
    await editor.command("Notifications: Clear All Notifications");
    await soon(() => editor.text()).toContain("masked");
    await editor.clickText();
    // Until the tool's output is folded, the end lies further down.
    await soon(showEnd).toMatch(/Tool call: code_interpreter.*Tool output: Traceback.*Assistant.*The pens/);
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

  it("saves a what-if without undoing the edits that the file of rules had meanwhile", async () => {
    const file = path("merci-rules.json");
    const [first] = JSON.parse(readFileSync(file, "utf8")).rules;
    const [second, third] = ["second", "third"].map((name) => ({ name, action: "drop", pattern: name }));
    await editor.panel.locator("#rules vscode-checkbox").first().click();
    await editor.panel.locator("#what-if-banner").waitFor();
    writeFileSync(file, JSON.stringify({ rules: [{ ...first, action: "drop" }, second] }));
    await editor.panel.locator("#rules").getByText("second").waitFor();
    // This edit is saved over before the editor has polled the file.
    writeFileSync(file, JSON.stringify({ rules: [{ ...first, action: "drop" }, second, third] }));
    await editor.panel.locator("#save").click();
    await editor.panel.locator("#what-if-banner").waitFor({ state: "detached" });
    expect(JSON.parse(readFileSync(file, "utf8")).rules).toEqual([
      { ...first, action: "drop", off: true },
      second,
      third,
    ]);
  });

  it("is a conversation in the report too", async () => {
    await editor.command("Merci Lens: Export");
    await editor.pick("one HTML file");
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

  describe("and beside it, other runs", () => {
    const statusBar = () => editor.page.locator(".statusbar").innerText();
    const groupShown = () => editor.panel.locator("#group").evaluate((list) => list.value);
    async function answer(title, text) {
      await editor.page.locator(".quick-input-title", { hasText: title }).waitFor();
      await editor.page.locator(".quick-input-box input").fill(text);
      await editor.page.keyboard.press("Enter");
    }

    beforeAll(async () => {
      const rows = Array.from({ length: 8 }, (_, at) =>
        traceFor(at, { group: `g${at >> 1}`, prompt: `p${at >> 1}`, reward: at % 2 }),
      );
      for (const name of ["counted", "headless"]) writeFileSync(path(`${name}.jsonl`), [...jsonLines(rows)].join(""));
      merciLens("fit", path("counted.jsonl"), "--model", path("qwen2"), "--out", path("mine.head.safetensors"));
      writeFileSync(path("torn.head.safetensors"), "no head");
      cpSync(tiny("qwen2"), path("quantised"), { recursive: true });
      const config = JSON.parse(readFileSync(path("qwen2/config.json"), "utf8"));
      writeFileSync(path("quantised/config.json"), JSON.stringify({ ...config, quantization_config: { bits: 4 } }));
      writeDumps(path("steps"), training({ prompts: 2, steps: 3, size: 2 }));
      await editor.command("View: Close All Editors");
    });

    it("remembers no checkpoint or head that it refuses", async () => {
      async function expectRefusal(text) {
        await editor.notification(text).waitFor(JOB);
        // The editor shows at most three notifications in 800 ms, and each check of a checkpoint makes two.
        await editor.page.waitForTimeout(1000);
      }
      await editor.command("Merci Lens: Choose Checkpoint");
      await editor.pick("quantised");
      await expectRefusal("cannot be run");
      await editor.command("Merci Lens: Choose Checkpoint");
      await editor.pick("A hub name");
      await editor.page.getByPlaceholder("owner/name").waitFor();
      await answer("backbone checkpoint", path("qwne2"));
      await expectRefusal("neither a folder nor a hub name");
      await editor.command("Merci Lens: Choose Head");
      await editor.pick("torn.head");
      await editor.notification("torn.head.safetensors").waitFor();
      for (const text of ["qwen2 · ", "No head"]) expect(await statusBar()).toContain(text);
      await editor.command("Notifications: Clear All Notifications");
    });

    it("scores against the head that the status bar names, until none is chosen", async () => {
      await editor.command("Merci Lens: Choose Head");
      await editor.pick("mine.head");
      await soon(statusBar).toContain("Head: mine");
      await editor.rightClick("counted.jsonl", "Score Rollouts");
      await editor.page.getByText("to count against mine.head.safetensors").waitFor();
      await editor.screenshot("chosen-head");
      await editor.pick(/qwen2.*last used/);
      await editor.jobEnds(/Scored 8 traces.*against mine.head.safetensors/, JOB);
      await editor.command("Notifications: Clear All Notifications");
      expect(linesOf(path("counted.merci.jsonl"))[0].merci.head.name).toBe("mine.head.safetensors");

      await editor.rightClick("headless.jsonl", "Score Rollouts");
      await editor.pick("Count with no head");
      await editor.page.getByText("Count with no head").waitFor({ state: "hidden" });
      await editor.pick(/qwen2.*last used/);
      await editor.jobEnds(/Scored 8 traces.*tokens\) into/, JOB);
      await editor.command("Notifications: Clear All Notifications");
      expect(await statusBar()).toContain("No head");
      await editor.panel.getByText("counted against the other traces").waitFor();
    });

    it("follows a draft back to its group, and finds it again once it is saved and closed", async () => {
      await editor.rightClick("counted.merci.jsonl", "Open Run");
      await editor.panel.getByText("Run counted.merci.jsonl").waitFor();
      await editor.command("Merci Lens: Edit and Rescore");
      await editor.panel.getByText("Your edit of trace 1:").waitFor(JOB);
      await editor.clickText(60);
      await editor.page.keyboard.press("Control+End");
      await editor.page.keyboard.insertText(" ZEBRAS JUGGLE");
      await editor.page.keyboard.press("Control+s");
      await editor.choose("group", "group g2");
      await soon(groupShown).toBe("2");
      await editor.page.getByRole("tab", { name: "edit of trace 1" }).click();
      await soon(groupShown).toBe("0");
      await editor.panel.locator("#bonus-edit").waitFor();

      await editor.command("View: Close All Editors");
      await editor.command("Merci Lens: Close Run");
      await editor.pick("counted.merci.jsonl");
      await editor.command("Merci Lens: Open Saved Draft");
      await editor.page.locator(".quick-input-title", { hasText: "Open a saved draft" }).waitFor();
      await editor.screenshot("saved-drafts");
      await editor.pick(/edit of trace 1.*counted.merci.jsonl/);
      await soon(() => editor.text()).toContain("ZEBRAS JUGGLE");
      await editor.panel.getByText("Your edit of trace 1:").waitFor(JOB);

      await editor.page.getByRole("tab", { name: "edit of trace 1" }).click({ button: "middle" });
      await editor.rightClick("counted.merci.jsonl", "Open Run");
      const lens = editor.page.locator(".codelens-decoration a").filter({ hasText: /1.saved.draft/ });
      await lens.waitFor();
      await editor.screenshot("saved-draft-lens");
      await lens.click();
      await editor.page.getByRole("tab", { name: "edit of trace 1" }).waitFor();
      await editor.command("View: Close All Editors");
    });

    it("opens a visit beside its list, also where the Inspector is in the first column", async () => {
      await editor.rightClick("counted.merci.jsonl", "Open Run");
      await editor.turnTo("why");
      await editor.panel.locator("#spans-1").click();
      await editor.turnTo("seen");
      await editor.panel.locator("#start-seen").click();
      const visit = editor.panel.locator("#seen tbody tr").first();
      await visit.waitFor(JOB);
      await editor.page.getByRole("tab", { name: "trace 1" }).click({ button: "middle" });
      await soon(() => editor.page.locator(".editor-group-container").count()).toBe(1);
      await visit.click();
      await soon(() => editor.text()).toContain("Seen by the head");
      expect(await editor.page.getByRole("tab", { name: "Inspector" }).getAttribute("aria-selected")).toBe("true");
      await editor.screenshot("visit-beside-list");
    });

    it("leaves a tag's filter with its run", async () => {
      await editor.command("Merci Lens: Add Note");
      await answer("A note on", "#odd It is odd");
      await editor.turnTo("table");
      await editor.choose("filter", "Tagged #odd");
      await editor.panel.getByText("1 trace", { exact: true }).waitFor();
      await editor.command("Notifications: Clear All Notifications");
      await editor.rightClick("headless.merci.jsonl", "Open Run");
      await editor.panel.getByText("Run headless.merci.jsonl").waitFor();
      await editor.panel.getByText("8 traces", { exact: true }).waitFor();
      expect(await editor.panel.locator("#filter").evaluate((list) => list.value)).toBe("all");
    });

    it("exports the run whose overview is in front, and not that of the last trace", async () => {
      await editor.panel.locator("#search input").fill("nowhere to be found");
      await editor.panel.getByText("Nothing matches").waitFor();
      await editor.rightClick("steps", "Open Run");
      await editor.board();
      for (const [option, name] of [
        ["Table as CSV", "steps.csv"],
        ["one HTML file", "steps.html"],
        ["Tables as Parquet", "steps-tables"],
      ]) {
        await editor.command("Merci Lens: Export");
        await editor.pick(option);
        await editor.save();
        await editor.notification(`Saved ${name}`).waitFor();
      }
      expect(readFileSync(path("steps.csv"), "utf8").trim().split("\n")).toHaveLength(1 + 12);
    });
  });
});
