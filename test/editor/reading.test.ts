import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { EXAMPLE } from "../../scripts/support.mts";
import { launchEditor, whyNoEditor } from "../support/editor";
import { fresh, freshProfile, merciLens, parseLines } from "../support/files";
import { canRun } from "../support/needs";
import { soon } from "../support/panel";
import { REASONING } from "../support/reasoning";

const MARKUP =
  "<img src=x onerror=alert(1)> [run](command:workbench.action.closeWindow) **b** https://a.invalid $(bug)";
const traceOf = (tokens, fields = {}) => ({
  response: tokens.join(""),
  tokens,
  inverse_counts: tokens.map((_, index) => 1 / (1 + index)),
  ...fields,
});

describe.runIf(canRun("the editor tests that read runs", !whyNoEditor, whyNoEditor))("reading runs", () => {
  const workspace = fresh("workspace");
  const write = (name, rows) => writeFileSync(join(workspace, name), rows.map((row) => JSON.stringify(row)).join("\n"));
  const bonuses = (...flags) =>
    parseLines(merciLens("explain", EXAMPLE.run, "--json", ...flags).stdout)
      .filter(({ group }) => group === "stickers")
      .map(({ bonus }) => bonus.toFixed(3));
  const drawnBonuses = () => editor.panel.locator("#bonus .figure").allTextContents();
  let editor;

  beforeAll(async () => {
    mkdirSync(workspace);
    const awkward = ["a\r\n", "", "🎉", "b\u2028", "\r", "LAST"];
    write("odd.merci.jsonl", [
      traceOf([MARKUP, "\n", "```<b>x</b>\n", "INSIDE"], { group: MARKUP, prompt: MARKUP, reward: 1 }),
      traceOf(awkward, { group: MARKUP, prompt: "one\r\ntwo", reward: 0 }),
      {
        group: MARKUP,
        response: "too long",
        reward: 0,
        tokens: null,
        inverse_counts: null,
        merci: { unscored: "no room" },
      },
      { response: "x", reward: "[run](command:a.b)" },
    ]);
    write("long.merci.jsonl", [
      traceOf([...Array.from({ length: 32_767 }, (_, index) => ` w${index}`), " END"], { prompt: "p" }),
    ]);
    write("thinking.jsonl", [{ group: "pairs", prompt: "How many pairs?", response: REASONING.join("") }]);
    writeFileSync(join(workspace, "broken.merci.jsonl"), "not json");
    editor = await launchEditor(freshProfile(), workspace);
  });
  afterEach(({ task }) => task.result.state === "fail" && editor.screenshot(`failed ${task.name}`));
  afterAll(() => editor?.close());

  it("starts the tour from the welcome view", async () => {
    await editor.showView("Merci Lens");
    await editor.page.getByText("Take the tour").click();
    await editor.page.getByRole("heading", { name: "Get Started with Merci Lens" }).last().waitFor();
    await editor.panel.getByText("From tokens to a bonus").waitFor();
    await editor.screenshot("tour");
    await editor.page.locator(".getting-started-step.expanded").getByText("Open the Example").click();
    await soon(() => editor.text()).toContain("in group pencils");
    expect(await editor.page.getByRole("tab", { name: /Welcome|Walkthrough/ }).count()).toBe(1);
    await editor.command("Merci Lens: Close Run");
    await editor.command("View: Close All Editors");
  });

  it("opens the example from the welcome view, with a legend", async () => {
    await editor.page.getByRole("button", { name: "Open the Example", exact: true }).click();
    await soon(() => editor.text()).toMatch(
      /Trace 1 of 8 in group pencils.*The bonus of.*Question.*Response.*familiar.*novel/,
    );
    await soon(async () => (await editor.find("short stretch"))[0].line).toBe("underline dotted");
    await soon(() => editor.text()).toMatch(/The whole prompt$/);
    await editor.panel
      .locator("#run-verdict")
      .getByText(/choice of traces is (?:partly )?repeatable \(\d+%\)/)
      .waitFor();
    await editor.turnTo("why");
    await editor.panel.getByText(/Nothing like “.*21 pencils.*” was seen before/).waitFor();
    await editor.turnTo("group");
    await editor.page.setViewportSize({ width: 1280, height: 720 });
    await editor.page.mouse.move(200, 600);
    await editor.page.waitForTimeout(1000);
    await editor.screenshot("first-view");
    await editor.page.setViewportSize({ width: 1500, height: 900 });
  });

  it("moves between groups and sorts with the panel's controls", async () => {
    await editor.panel.locator("#next").click();
    await soon(() => editor.text()).toContain("in group stickers");
    await editor.choose("group", "group garden");
    await editor.panel.getByText("the bonus has no effect.").waitFor();
    await soon(() => editor.text()).toContain("rewards are equal");
    await editor.screenshot("equal-rewards");
    await editor.choose("group", "group stickers");
    await soon(drawnBonuses).toEqual(bonuses());
    await editor.choose("order", "By bonus");
    await soon(drawnBonuses).toEqual(bonuses().sort().reverse());
    await editor.choose("order", "In run order");
    await soon(drawnBonuses).toEqual(bonuses());
  });

  it("opens a trace from the keyboard, and is read-only", async () => {
    await editor.panel.locator("#bonus-4").focus();
    await editor.page.keyboard.press("Tab");
    await editor.page.keyboard.press("Enter");
    // The sections under the response fold a moment after it is shown.
    await soon(() => editor.text()).toMatch(/^Trace 5 of 8.*The whole prompt$/);
    const before = await editor.text();
    await editor.clickText();
    await editor.page.keyboard.type("x");
    await editor.page.locator(".monaco-editor-overlaymessage").waitFor();
    expect(await editor.text()).toBe(before);
    await editor.page.keyboard.press("Escape");
  });

  it.each([
    ["Dark Modern", "dark"],
    ["Default High Contrast", "high-contrast"],
    ["Light Modern", "light"],
  ])("keeps its tints and hovers in %s", async (theme, kind) => {
    await editor.useTheme(theme, kind);
    await editor.panel.locator("#toolbar").scrollIntoViewIfNeeded();
    await editor.page.mouse.move(700, 5);
    await editor.page
      .locator(".monaco-resizable-hover:visible .monaco-hover-content:visible")
      .waitFor({ state: "hidden" });
    await editor.screenshot(`example-${kind}`);
    const kept = (await editor.characters()).filter(
      ({ line, opacity }) => line === "underline solid" && opacity > 0.03,
    );
    expect(await (await editor.hoverOver(kept.at(-1))).innerText()).toContain("Kept");
  });

  it("follows the settings, and refuses one that is out of range", async () => {
    await editor.configure({ "merciLens.top": 0.6 });
    const wider = bonuses("--top", "0.6");
    await soon(drawnBonuses).toEqual(wider);
    await soon(() => editor.text()).toContain(`bonus of ${wider[4]}`);
    await soon(() => editor.page.locator(".sidebar .monaco-list-row.selected").innerText()).toContain(
      `bonus ${wider[4]}`,
    );
    await editor.configure({ "merciLens.top": 60 });
    await editor.notification("merciLens.top must be a fraction from 0 to 1, not 60").waitFor();
    await soon(() => editor.text()).not.toContain("bonus");
    await editor.configure({});
    await soon(drawnBonuses).toEqual(bonuses());
  });

  it("shows markup in a trace as text, in notifications, the panel and hovers", async () => {
    await editor.rightClick("odd.merci.jsonl", "Open Run");
    const warning = editor.notification("line 4");
    expect(await warning.innerText()).toContain("command:a.b");
    expect(await warning.locator(".notification-list-item-message a").count()).toBe(0);
    await editor.command("Notifications: Clear All Notifications");
    for (const [page, part] of [
      ["prompt", "#asked"],
      ["read", "#reading"],
    ]) {
      await editor.turnTo(page);
      await soon(() => editor.panel.locator(part).textContent()).toContain(MARKUP.replaceAll("**", ""));
      expect(await editor.panel.locator("img, a").count()).toBe(0);
    }
    await editor.turnTo("group");
    for (const [at, text] of [
      ["onerror", MARKUP],
      ["INSIDE", 'tagged "<b>x</b>", which is never closed'],
    ]) {
      const hover = await editor.hoverOver((await editor.find(at))[2]);
      expect(await hover.innerText()).toContain(text);
      expect(await hover.locator("img, a, b, .codicon-bug").count()).toBe(0);
    }
    await editor.screenshot("markup");
  });

  it("lets no script run in the panel but its own", async () => {
    expect(editor.consoleErrors.filter((error) => /Content Security Policy/.test(error))).toEqual([]);
    const ran = await editor.panel.locator("body").evaluate((body) => {
      body.append(Object.assign(body.ownerDocument.createElement("script"), { text: "document.title = 'ran'" }));
      return body.ownerDocument.title === "ran";
    });
    expect(ran).toBe(false);
  });

  it("keeps hovers on their tokens after CRLF, line separators and split characters", async () => {
    await editor.row("Trace 2").waitFor();
    await editor.panel.locator("#bonus-2").click();
    await soon(() => editor.text()).toContain("LAST");
    expect(await (await editor.hoverOver((await editor.find("LAST"))[0])).innerText()).toContain(
      'Token 6 of 6: "LAST"',
    );
    const split = await editor.hoverOver((await editor.find("🎉"))[0]);
    expect(await split.innerText()).toMatch(/Token 2 of 6.*Token 3 of 6: "🎉".*an emoji/s);
  });

  it("says why a trace is unscored, and that its group is partial", async () => {
    await editor.panel.locator("#bonus-3").click();
    await soon(() => editor.text()).toContain("Not scored: no room.");
    await editor.panel.getByText("There is no score for 1 of 3 traces.").waitFor();
  });

  it("colours the end of a 32,768-token trace", async () => {
    await editor.rightClick("long.merci.jsonl", "Open Run");
    await soon(() => editor.text()).toContain(" w10");
    await editor.command("View: Focus First Editor Group");
    await editor.page.keyboard.press("Control+End");
    await soon(async () => (await editor.find("END"))[0]?.opacity).toBeGreaterThan(0);
  });

  it("closes the run that is named, or asks which", async () => {
    await editor.command("Merci Lens: Close Run");
    await editor.pick("odd.merci.jsonl");
    await editor.row(/^odd/).waitFor({ state: "detached" });
    await editor.row(/^example/).waitFor();
    // A click that meets a refresh of the side bar brings the question too, and is then tried again.
    await soon(async () => {
      await editor.page.keyboard.press("Escape");
      await editor.row(/^example/).hover();
      await editor
        .row(/^example/)
        .getByRole("button", { name: "Close Run" })
        .click();
      return editor.row(/^example/).waitFor({ state: "detached", timeout: 5000 });
    }).toBeUndefined();
    await editor.row(/^long/).waitFor();
  });

  it("names the cause when a run cannot be read", async () => {
    await editor.rightClick("broken.merci.jsonl", "Open Run");
    expect(await editor.notification("broken.merci.jsonl").innerText()).toContain("line 1: it is not valid JSON");
  });

  it("outlines an unscored trace, and goes to its first answer", async () => {
    await editor.command("Notifications: Clear All Notifications");
    await editor.rightClick("thinking.jsonl", "Open Run");
    await soon(() => editor.text()).toContain("How many pairs?");
    await editor.turnTo("why");
    await editor.panel.locator("#first-answer").click();
    await soon(() => editor.selection()).toBe("117");
    await editor.command("View: Focus First Editor Group");
    await editor.command("Go to Symbol in Editor...");
    await editor.page.locator(".quick-input-list").getByText("Trying another way 1").waitFor();
    await editor.page.keyboard.press("Escape");
  });
});
