import { group } from "d3-array";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { launchEditor, whyNoEditor } from "../support/editor";
import { fresh, freshProfile, linesOf, merciLens, ROOT } from "../support/files";
import { canRun } from "../support/needs";
import { soon } from "../support/panel";
import { training, writeDumps } from "../support/training";

const HACKED = [...group(linesOf(join(ROOT, "media/example/reward-hack.jsonl")), ({ step }) => step).values()];
const MARKUP = "<img src=x onerror=alert(1)>";
/** It loops from step 9. */
const GROWING = training({ steps: 14 }).map((lines) =>
  lines.map((line) => (line.step < 9 ? line : { ...line, output: `${MARKUP} ${"and so ".repeat(80)}`, score: 0 })),
);

describe.runIf(canRun("the editor tests of events", !whyNoEditor, whyNoEditor))("a run's story", () => {
  const workspace = fresh("workspace");
  const path = (name) => join(workspace, name);
  const textOf = (selector) => board.locator(selector).first().textContent();
  let editor, board;

  beforeAll(async () => {
    mkdirSync(workspace);
    writeDumps(path("first_try"), HACKED);
    writeDumps(path("growing"), GROWING.slice(0, 8));
    editor = await launchEditor(freshProfile(), workspace);
    await editor.page.setViewportSize({ width: 1280, height: 720 });
  });
  afterEach(({ task }) => task.result.state === "fail" && editor.screenshot(`failed ${task.name}`));
  afterAll(() => editor?.close());

  it("fills the first screen, with the command's sentences and a trace from either side", async () => {
    await editor.rightClick("first_try", "Open Run…");
    board = await editor.board();
    const { events } = JSON.parse(merciLens("overview", path("first_try"), "--json").stdout);
    await soon(() => board.locator(".event p").allTextContents()).toEqual(events.map(({ sentence }) => sentence));
    expect(await textOf("#verdict")).toBe("A problem begins at step 8.");
    expect(await textOf("#example-0 .response")).toMatch(/(?:The answer is|So we get) -?\d+\.$/);
    expect(await textOf("#example-1 .response")).toMatch(/^\d+\.$/);
    expect(
      await board.locator("#examples").evaluate((box) => innerHeight - box.getBoundingClientRect().bottom),
    ).toBeGreaterThan(0);
    await soon(() => textOf("#changes-summary")).toContain("compares steps 1 to 7 with steps 8 to 60");
    expect(await editor.notification("answers get worse").count()).toBe(0);
    await editor.page.mouse.move(0, 0);
    await editor.screenshot("events");
  });

  it("turns to the event that is chosen, also through a reload, and opens its trace", async () => {
    await board.locator("#event-2").click();
    await soon(() => textOf("#changes-summary")).toContain("compares steps 1 to 8 with steps 25 to 60");
    await editor.reload();
    board = await editor.board();
    await soon(() => board.locator("#event-2").getAttribute("aria-pressed")).toBe("true");
    const [step] = /step \d+/.exec(await textOf("#example-0 strong"));
    await board.locator("#open-example-0").click();
    await soon(() => editor.text()).toContain(step);
    await editor.screenshot("events-and-trace");
    await editor.command("View: Close Editors in Other Groups");
  });

  it("is told by a report too, of the chosen steps alone", async () => {
    expect(merciLens("report", path("first_try"), "--steps", "1-20", "--out", path("part.html")).status).toBe(0);
    const page = await editor.page.context().browser().newPage();
    await page.goto(pathToFileURL(path("part.html")).href);
    const { events } = JSON.parse(merciLens("overview", path("first_try"), "--steps", "1-20", "--json").stdout);
    expect(await page.locator(".event p").allTextContents()).toEqual(events.map(({ sentence }) => sentence));
    expect(await page.locator("#example-1 strong").textContent()).toMatch(/^After, at step (?:1?\d|20)$/);
    await page.locator("#open-example-1").click();
    await page.locator("article").waitFor();
    await page.close();
  });

  it("notifies once when a problem begins in a run that it follows", async () => {
    await editor.rightClick("growing", "Open Run…");
    await soon(() => textOf("#verdict")).toBe("No problem was found in these 8 steps.");
    writeDumps(path("growing"), GROWING.slice(8, 11));
    await editor.notification("growing: From step 9, responses loop").waitFor();
    await soon(() => textOf("#example-1 .response")).toContain(MARKUP);
    expect(await board.locator("img").count()).toBe(0);
    await editor.screenshot("events-notification");
    await editor.command("Notifications: Clear All Notifications");
    writeDumps(path("growing"), GROWING.slice(11));
    await soon(() => textOf("#size")).toContain("over 14 steps");
    await editor.command("Notifications: Show Notifications");
    expect(await editor.notification("growing:").count()).toBe(0);
  });
});
