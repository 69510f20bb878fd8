import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { launchEditor, whyNoEditor } from "../support/editor";
import { fresh, freshProfile } from "../support/files";
import { LAB } from "../support/lab";
import { canRun } from "../support/needs";
import { cellsOf, soon } from "../support/panel";
import { PENS } from "../support/parting";

// The expected numbers are worked out by hand in support/lab.ts and unit/inspect.test.ts.
describe.runIf(canRun("the editor tests of the inspector", !whyNoEditor, whyNoEditor))("the inspector", () => {
  const workspace = fresh("workspace");
  const path = (name) => join(workspace, name);
  const written = async (name) => {
    await soon(() => existsSync(path(name))).toBe(true);
    await editor.command("Notifications: Clear All Notifications");
    return readFileSync(path(name), "utf8");
  };
  const click = (selector) => editor.panel.locator(selector).click();
  const reset = async () => {
    await click("#reset");
    await editor.panel.locator("#what-if-banner").waitFor({ state: "detached" });
  };
  const texts = (selector) => editor.panel.locator(selector).allTextContents();
  const lineUnder = async (text) => (await editor.find(text)).at(-1)?.line;
  const inUse = (name) => editor.page.locator(".codelens-decoration a").filter({ hasText: name }).first();
  let editor;

  beforeAll(async () => {
    mkdirSync(workspace);
    writeFileSync(path("lab.merci.jsonl"), LAB.map((row) => JSON.stringify(row)).join("\n"));
    editor = await launchEditor(freshProfile(), workspace);
    editor.configure({ "merciLens.top": 0.5 });
    await editor.rightClick("lab.merci.jsonl", "Open Run");
    await editor.panel.getByText("top 50%").waitFor();
  });
  afterEach(({ task }) => task.result.state === "fail" && editor.screenshot(`failed ${task.name}`));
  afterAll(() => editor?.close());

  it("says why, and derives the shaped advantage", async () => {
    await editor.turnTo("why");
    await soon(async () => (await cellsOf(editor.panel, "derivation")).map((cells) => cells[2]).join(" ")).toBe(
      "20 10 9 6 4.2000 0.4583 0.3396 0.0985 1.2054 0.4822 0.8660 1.3482 1.2990 1.2990",
    );
    expect((await texts("#sentences"))[0]).toContain(
      "The bonus raised the advantage from 0.866 to 1.299. Without the clip",
    );
  });

  it("ranks the kept spans, selects the one clicked, and steps through them by key", async () => {
    expect(await cellsOf(editor.panel, "spans")).toEqual([
      ["a new idea", "57%", "0.300", "0.866"],
      ["is four then", "43%", "0.346", "1.055"],
    ]);
    await click("#spans-2");
    await soon(() => editor.selection()).toBe(" is four then");
    await soon(() =>
      editor.page
        .locator(".view-overlays .cdr")
        .evaluateAll((all) => all.filter((one) => getComputedStyle(one).outlineStyle === "solid").length),
    ).toBe(1);
    await editor.screenshot("span");
    await editor.clickText();
    for (const [key, text, row] of [
      ["Alt+n", " a new idea", 1],
      ["Alt+n", " is four then", 2],
      ["Alt+p", " a new idea", 1],
    ]) {
      await editor.page.keyboard.press(key);
      await soon(() => editor.selection()).toBe(text);
      await editor.panel.locator(`#spans-${row}.selected`).waitFor();
    }
  });

  it("gets its CodeLenses even if the focus leaves the editor at once", async () => {
    for (const number of [2, 1]) {
      await editor.clickText();
      await editor.row(`Trace ${number}`).dblclick();
      await editor.turnTo("why");
      await soon(() => editor.text()).toContain(`Trace ${number} of 4`);
      await soon(() => editor.lenses()).toContain("stage:");
    }
  });

  it("explains a term on hover", async () => {
    const { x, y } = (await editor.find("bonus of"))[1];
    await editor.page.mouse.move(x, y, { steps: 2 });
    await editor.page.locator(".monaco-hover-content:visible").getByText("how novel a trace is").waitFor();
    await editor.page.mouse.move(700, 5);
    expect(await editor.panel.locator("#sentences abbr").first().getAttribute("title")).toContain(
      "how novel a trace is",
    );
  });

  it("writes a note on text that was chosen in the reading view, and a link leads back to it", async () => {
    const enter = async (text) => {
      await editor.page.locator(".quick-input-box input:visible").fill(text);
      await editor.page.keyboard.press("Enter");
    };
    await editor.turnTo("read");
    await editor.panel.locator("#reading .piece", { hasText: "four" }).click();
    await soon(() => editor.selection()).toBe(" four");
    await click("#add-note");
    await enter("#lucky It guesses");
    expect(JSON.parse(await written("lab.merci-notes"))).toMatchObject({
      step: 100,
      group: "lab",
      trace: 1,
      quote: "four",
    });
    await click("#note-1-edit");
    await enter("#lucky It is sure");
    await soon(() => editor.text()).toContain("Note on “four”: #lucky It is sure");
    await click("#note-1-delete");
    await editor.notification("Deleted the note").getByRole("button", { name: "Undo" }).click();
    await click("#note-1-open");
    await soon(() => editor.selection()).toBe(" four");
    await editor.screenshot("note");

    await editor.page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    await click("#copy-link");
    const copied = () => editor.page.evaluate(() => navigator.clipboard.readText());
    await soon(copied).toContain("/trace?run=lab.merci.jsonl&step=100&group=lab&trace=1");
    await editor.turnTo("table");
    await editor.choose("filter", "Tagged #lucky");
    await soon(async () => (await cellsOf(editor.panel, "traces")).map((cells) => cells[3])).toEqual([
      "#lucky It is sure",
    ]);
    await editor.choose("filter", "All traces");
    await click("#traces-5");
    await soon(() => editor.text()).toContain("in group =1+1");
    await editor.command("Developer: Open URL");
    await enter(await copied());
    await editor.page.getByRole("button", { name: "Open", exact: true }).click();
    await soon(() => editor.selection()).toBe(" four");
    await editor.command("Merci Lens: Open Link");
    await enter("file:///report.html#step=100&group=lab&trace=9");
    await editor.notification("No open run has that trace").waitFor();
    await editor.command("Notifications: Clear All Notifications");

    rmSync(path("lab.merci-notes"));
    await soon(() => editor.text()).not.toContain("Note on");
  });

  it("marks the kept spans in the overview ruler", async () => {
    const marks = () =>
      editor.page
        .locator("canvas.decorationsOverviewRuler")
        .first()
        .evaluate((canvas) => {
          const { data } = canvas.getContext("2d").getImageData(canvas.width / 2, 0, 1, canvas.height);
          const isOrange = (row) => data.slice(4 * row, 4 * row + 3).join() === "224,123,26";
          return Array.from({ length: canvas.height }, (_, row) => isOrange(row) && !isOrange(row - 1)).filter(Boolean)
            .length;
        });
    await soon(marks).toBe(2);
  });

  it("charts u, zooms, and shares its cursor with the editor", async () => {
    await editor.turnTo("tokens");
    await editor.panel.getByText("the dashed line, at 0.6.").waitFor();
    const spanOf = (selector) =>
      editor.panel
        .locator(selector)
        .evaluateAll((all) => all.map((one) => [one.getBoundingClientRect().left, one.getBoundingClientRect().width]));
    const [[first, three], [second]] = await spanOf("#u-plot .kept-run");
    const [[code, four]] = await spanOf("#u-plot .region rect");
    expect([second - first, code - first, four].map((pixels) => Math.round((3 * pixels) / three))).toEqual([10, 4, 4]);

    const { x, y } = (await editor.find("four"))[1];
    await editor.page.mouse.click(x, y);
    await soon(() => texts("#readout")).toEqual(["Token 13: novelty 0.6"]);
    await editor.panel.locator("#u-plot .kept-run").first().click();
    await soon(() => editor.selection()).toBe(" new");
    await editor.panel.locator("#u-plot").press("ArrowRight");
    await soon(() => editor.selection()).toBe(" idea");
    await soon(() => texts("#readout")).toEqual(["Token 4: novelty 0.7"]);
    await click("#zoom-in");
    expect((await spanOf("#u-plot .region rect"))[0][1] / four).toBeCloseTo(2, 1);
  });

  it("shows a strip for each trace of the group", async () => {
    const kept = await editor.panel
      .locator("#strips .row")
      .evaluateAll((rows) => rows.map((row) => row.querySelectorAll(".kept-run").length));
    expect(kept).toEqual([6, 10, 10, 10]);
  });

  it("has a CodeLens on the code block that leads to the funnel", async () => {
    await soon(() => editor.lenses()).toContain("Python block: 3 tokens dropped");
    await inUse("Python block").click();
    await soon(() => texts("#funnel .figure")).toEqual([
      "",
      "− 10 tokens, 11% of the novelty",
      "− 1 token, 10% of the novelty",
      "− 3 tokens, 35% of the novelty",
    ]);
    expect((await texts("#budget"))[0]).toContain("Of the 10 top tokens, this trace loses 3 to code.");
  });

  it("switches stages from the editor and from the funnel", async () => {
    const lines = () => Promise.all([" idea", "So", "```python"].map(lineUnder));
    await inUse("stage:").click();
    await editor.pick("before filters");
    await soon(lines).toEqual(["", "", ""]);
    await click("#funnel-percentile");
    await soon(lines).toEqual(["underline solid", "underline solid", "underline solid"]);
    await inUse("stage:").click();
    await editor.pick("coherence");
    await soon(lines).toEqual(["underline solid", "underline dotted", "underline solid"]);
    await click("#funnel-noise");
    await soon(lines).toEqual(["underline solid", "underline dotted", "line-through solid"]);
  });

  it("colours by log-probability, entropy and decision", async () => {
    const rises = async () => (await editor.find("Try"))[0]?.opacity < (await editor.find(" wf5"))[1]?.opacity;
    await editor.turnTo("group");
    await editor.panel.locator("#bonus").waitFor();
    await editor.choose("colour", "log p");
    await soon(rises).toBe(true);
    await editor.choose("colour", "entropy");
    await soon(() => editor.text()).toContain("entropy: sure");
    await soon(async () => (await editor.find("Try"))[0].opacity).toBeCloseTo(0.7, 2);
    await editor.choose("colour", "decision");
    await soon(() =>
      editor.page
        .locator(".view-overlays .cdr")
        .evaluateAll((all) => all.map((one) => getComputedStyle(one).backgroundColor)),
    ).toContain("rgba(0, 158, 115, 0.45)");
    await editor.screenshot("by-decision");
    await editor.choose("colour", "by novelty");
  });

  it("follows a slider in the editor, the panel and the side bar, and shows what changed", async () => {
    await click("#what-if");
    await editor.panel.locator("#try-minRun").waitFor();
    await editor.panel.locator("#try-minRun").press("ArrowRight");
    await soon(() => texts("#bonus .change")).toEqual(["▼3 lost", "▲1", "▲1 gained", "▲1"]);
    await soon(() => editor.text()).toContain(
      "What-if on shortest stretch: rank by bonus 1 → 4, no longer raised by the bonus",
    );
    await soon(() => lineUnder(" idea")).toBe("underline dotted");
    await soon(() => editor.row("Trace 3").innerText()).toContain("▲1 gained");
    await editor.screenshot("what-if");
    await reset();
    await soon(() => editor.text()).toContain("bonus of 0.458");
    await soon(() => editor.panel.locator("#try-minRun").inputValue()).toBe("3");
  });

  it("keeps hold of a slider that is being dragged", async () => {
    const { x, y, width, height } = await editor.panel.locator("#try-top").boundingBox();
    await editor.page.mouse.move(x + width / 2, y + height / 2);
    await editor.page.mouse.down();
    await editor.page.mouse.move(x + 0.7 * width, y + height / 2, { steps: 3 });
    await editor.panel.locator("#what-if-banner").waitFor();
    await editor.page.mouse.move(x + width, y + height / 2, { steps: 3 });
    await editor.page.mouse.up();
    // All but the code: √((9.45 − 3.4) / 20).
    await soon(async () => (await texts("#bonus .figure"))[0]).toBe("0.550");
    await reset();
  });

  it.each([
    ["the code rule", () => click("#try-codeFilter"), /bonus of 0\.612/],
    ["the noise filter", () => click("#try-noiseFilter"), /bonus of 0\.612/],
    ["the preset", () => editor.choose("try-preset", "sql"), /bonus is 0,.*not in the top 20%/],
    ["the length rule", () => editor.choose("try-length", "kept"), /bonus of 0\.837/],
    ["the estimator", () => editor.choose("try-estimator", "dr-grpo"), /from 0\.500 to 0\.750/],
    ["γ's schedule", () => click("#try-gammaSchedule"), /to 1\.131/],
    ["α", () => editor.panel.locator("#try-alpha").press("Home"), /because the clip α is 0/],
    ["an ablation", () => editor.choose("try-ablation", "cumulative-std"), /bonus of 0\.250/],
  ])("tries %s", async (_, change, expected) => {
    if (!(await editor.panel.locator("#try-preset").isVisible())) await click("#more-settings");
    await change();
    await soon(() => editor.text()).toMatch(expected);
    await reset();
    await soon(() => editor.text()).not.toContain("What-if");
  });

  it("keeps its page and its what-if over a reload, and saves to the workspace", async () => {
    await editor.panel.locator("#try-gamma").press("Home");
    await editor.panel.locator("#what-if-banner").waitFor();
    await click("#what-if");
    await editor.turnTo("why");
    await soon(() => texts("#sentences")).toEqual([expect.stringContaining("because its weight γ is 0")]);
    const [heading] = /Trace \d of \d/.exec(await editor.text());
    await editor.reload();
    await soon(() => editor.text()).toMatch(new RegExp(`${heading}.*What-if on weight γ`));
    await soon(() => lineUnder("a new idea")).toBe("underline solid");
    await editor.panel.locator("#derivation").waitFor();
    await click("#save");
    await editor.panel.locator("#what-if-banner").waitFor({ state: "detached" });
    expect(JSON.parse(readFileSync(path(".vscode/settings.json"), "utf8"))).toEqual({
      "merciLens.top": 0.5,
      "merciLens.gamma": 0,
    });
    await click("#what-if");
    await click("#more-settings");
    await click("#defaults");
    await click("#save");
    await soon(() => JSON.parse(readFileSync(path(".vscode/settings.json"), "utf8"))).toEqual({});
    await click("#what-if");
    editor.configure({ "merciLens.top": 0.5 });
    await editor.panel.getByText("top 50%").waitFor();
  });

  it("lists the findings by their effect, and opens their traces", async () => {
    await editor.turnTo("findings");
    await soon(() => texts(".finding header")).toEqual([
      "The bonus changes no advantage in 1 of 2 groups (50%)0.400 (59%)",
      "The bonus favours a wrong answer in 1 trace0.246 (36%)",
    ]);
    await click("#wrong-favoured-1");
    await soon(() => editor.text()).toContain("Trace 4 of 4");
  });

  it("sorts, filters and searches the table, and opens a row or a point", async () => {
    const bonuses = async () => (await cellsOf(editor.panel, "traces")).map((cells) => cells[6]);
    await editor.turnTo("table");
    await soon(async () => (await cellsOf(editor.panel, "traces"))[0]).toEqual([
      "100",
      "lab",
      "1",
      "1",
      "0.25",
      "20",
      "0.458",
      "1.21",
      "0.433",
      "0.26",
      "4",
      "–",
    ]);
    await editor.panel.locator("#sort-bonus").press("Enter");
    await soon(bonuses).toEqual(["0.600", "0.500", "0.458", "0.400", "0.300", "0.200"]);
    await click("#point-1");
    await soon(() => editor.text()).toContain("Trace 2 of 4");
    await editor.choose("filter", "Wrong");
    await soon(bonuses).toEqual(["0.600", "0.500", "0.400", "0.300"]);
    await editor.panel.locator("#search input").pressSequentially("needle");
    await soon(bonuses).toEqual(["0.600", "0.500"]);
    await editor.panel.locator("#traces-1").press("Enter");
    await soon(() => editor.text()).toContain("Trace 2 of 2 in group =1+1");
  });

  it("exports the table, a chart and a report", async () => {
    await click("#export-table");
    await editor.save();
    expect((await written("lab.csv")).split("\n").slice(1)).toEqual([
      expect.stringMatching(/^100,'=1\+1,2,0,,40,0\.6\d*,[\d.]+,0,0,'@x,,Other,0,0,,$/),
      "100,'=1+1,1,0,,40,0.5,0,0,0,'@x,,Other,0,0,,",
      "",
    ]);
    await click("#scatter-svg");
    await editor.save();
    const svg = await written("lab-scatter.svg");
    expect(svg).toMatch(/^<svg xmlns="http:\/\/www.w3.org\/2000\/svg".*Bonus against length.*length in tokens/);
    expect(svg.match(/stroke="rgb\(213, 94, 0\)"/g)).toHaveLength(1);
    await click("#export-report");
    await editor.save();
    expect(await written("lab.html")).toContain('"top":0.5');
  });

  it.each([
    ["Light Modern", "light"],
    ["Dark Modern", "dark"],
    ["Default High Contrast", "high-contrast"],
  ])("fits every page into a narrow panel in %s", async (theme, kind) => {
    if (kind === "light") {
      await editor.panel.locator("#search input").fill("");
      await editor.choose("filter", "All traces");
      await editor.command("Merci Lens: Open an Example");
      await editor.pick("Scored traces");
      await editor.panel.getByText("32 traces").waitFor();
      await editor.choose("group", "group python");
      await soon(() => editor.text()).toContain("in group python");
      await editor.command("View: Close Primary Side Bar");
      // Half of a laptop's screen, for the trace and the panel together.
      await editor.page.setViewportSize({ width: 720, height: 900 });
      await editor.turnTo("group");
      await click("#bonus-6");
    }
    await editor.useTheme(theme, kind);
    for (const page of ["group", "prompt", "why", "read", "tokens", "filters", "findings", "table"]) {
      await editor.turnTo(page);
      const overflow = await editor.panel.locator("html").evaluate((html) => html.scrollWidth - html.clientWidth);
      await editor.screenshot(`narrow-${kind}-${page}`);
      expect(overflow, page).toBeLessThanOrEqual(0);
    }
  });

  it("opens the two places where a group's traces part side by side", async () => {
    writeFileSync(path("pens.jsonl"), PENS.map((row) => JSON.stringify(row)).join("\n"));
    await editor.page.setViewportSize({ width: 1280, height: 720 });
    await editor.rightClick("pens.jsonl", "Open Run");
    await soon(() => editor.text()).toContain("in group pens");
    await editor.turnTo("group");
    await soon(() => texts("#lanes .figure")).toEqual(["86", "86", "86", "106"]);
    await click("#parting-open");
    const columns = editor.page.locator(".editor-group-container .view-lines");
    await soon(() => editor.text(columns.nth(0))).toContain("48 - 5 = 43");
    await soon(() => editor.text(columns.nth(1))).toContain("48 + 5 = 53");
  });
});
