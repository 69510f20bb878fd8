import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { BROWSER, launchBrowser, turnTo } from "../support/editor";
import { fileOf, fresh, merciLens, ROOT } from "../support/files";
import { LAB, measured } from "../support/lab";
import { canRun } from "../support/needs";
import { cellsOf, soon } from "../support/panel";
import { PENS } from "../support/parting";
import { collapsing, scoredLines, training } from "../support/training";

const MARKUP = "</script><!--<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">";
const MATHS = [
  ...["**So**", " $", "\\frac{1}", "{2}", "$", " [a](https://a.invalid) ![b](https://a.invalid/b.png) <b>c</b>"],
  " $\\href{https://a.invalid}{d} \\includegraphics{https://a.invalid/e.png} \\htmlId{f}{g} \\vec{v} \\sqrt{2}$ $\\nosuch$",
];

describe.runIf(canRun("the browser tests of the report", BROWSER, "Chromium is not on the PATH"))("a report", () => {
  const out = fresh("report.html");
  const [requests, errors] = [[], []];
  let browser, page;
  const downloaded = async (selector) => {
    const [download] = await Promise.all([page.waitForEvent("download"), page.click(selector)]);
    return download.path();
  };

  beforeAll(async () => {
    const run = fileOf([
      ...LAB,
      measured([[MARKUP, 1]], { group: MARKUP, prompt: MARKUP, api_key: "private" }),
      measured(
        MATHS.map((token) => [token, 0.5]),
        { group: "maths" },
      ),
    ]);
    const note = {
      step: 100,
      group: "lab",
      trace: 1,
      span: { start: 4, end: 14 },
      quote: "a new idea",
      text: `#idea ${MARKUP}`,
    };
    writeFileSync(run.replace(".jsonl", ".merci-notes"), JSON.stringify(note));
    expect(merciLens("report", run, "--top", "0.5", "--out", out).status).toBe(0);
    browser = await launchBrowser();
    page = await browser.newPage({ viewport: { width: 1200, height: 850 } });
    page.on("request", (request) => requests.push(request.url()));
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
    await page.goto(pathToFileURL(out).href);
  });
  afterAll(() => browser?.close());

  it("lists its notes, whose address opens the same text again", async () => {
    await page.getByRole("tab", { name: "Traces, with 1 note" }).click();
    expect(await page.locator(".user-note p").allTextContents()).toEqual([`#idea ${MARKUP}`]);
    await page.click("#note-1-open");
    const reader = await browser.newPage();
    await reader.goto(page.url());
    expect((await reader.locator(".chosen").allTextContents()).join("")).toBe(" a new idea");
    await reader.goto(page.url().replace(/checksum=\w+/, "checksum=other"));
    await reader.getByText("a trace that this report does not have").waitFor();
    await reader.close();
  });

  it("offers the off-topic filter where padding is paid, and marks the trace lightly once it gains nothing", async () => {
    const work = [["So 2 + 2 = 4.", 0.1]];
    const run = fileOf(
      [[...work, [" Owls hunt rabbits.", 0.9]], work, work].map((pairs, at) =>
        measured(pairs, { group: "g", prompt: "What is 2 + 2?", reward: Number(at < 2) }),
      ),
    );
    const padded = fresh("padded.html");
    expect(merciLens("report", run, "--top", "1", "--min-run", "1", "--out", padded).status).toBe(0);
    const reader = await browser.newPage();
    await reader.goto(pathToFileURL(padded).href);
    await reader.getByRole("tab", { name: "Traces" }).click();
    const marked = (mark) => () => reader.locator(`.token.${mark}`).allTextContents();
    await turnTo(reader, "findings");
    await soon(marked("kept-mark")).toEqual(["So 2 + 2 = 4.", " Owls hunt rabbits."]);
    await reader.click("#off-topic-filter");
    await soon(marked("noise")).toEqual([" Owls hunt rabbits."]);
    await soon(marked("kept-quiet")).toEqual(["So 2 + 2 = 4."]);
    await reader.locator("#off-topic-filter").waitFor({ state: "detached" });
    await reader.close();
  });

  it("shows the trace and the charts, with the flags' settings", async () => {
    await turnTo(page, "group");
    await soon(() => page.locator("#bonus .figure").allTextContents()).toEqual(["0.458", "0.200", "0.300", "0.400"]);
    expect((await page.locator(".token.kept-mark").allTextContents()).join("")).toBe(" a new idea is four then");
    await page.locator(".token", { hasText: "So" }).hover();
    expect(await page.locator(".token", { hasText: "So" }).getAttribute("title")).toMatch(
      /Novelty: 0\.95.*stretch has only 1 token/s,
    );
    for (const colorScheme of ["dark", "light"]) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: join(ROOT, "out", "screenshots", `report-${colorScheme}.png`) });
    }
  });

  it("selects spans, and recomputes for a what-if", async () => {
    await turnTo(page, "why");
    await page.click("#spans-2");
    expect((await page.locator(".chosen").allTextContents()).join("")).toBe(" is four then");
    await page.click("#what-if");
    await page.click("#try-codeFilter");
    await soon(async () => (await cellsOf(page, "derivation"))[5]).toEqual(["Bonus", "√(7.5000 / 20)", "0.6124"]);
    await page.click("#reset");
  });

  it("saves the table, and a chart that opens by itself", async () => {
    await turnTo(page, "table");
    expect(readFileSync(await downloaded("#export-table"), "utf8")).toContain("100,'=1+1,1,,0,,40,0.5,0,0,0,'@x");
    await turnTo(page, "group");
    const svg = fileOf(readFileSync(await downloaded("#bonus-svg")), "chart.svg");
    const viewer = await browser.newPage({ viewport: { width: 620, height: 200 } });
    await viewer.goto(pathToFileURL(svg).href);
    expect(await viewer.locator(".figure").allTextContents()).toEqual(["0.458", "0.200", "0.300", "0.400"]);
    expect(await viewer.locator(".bar").first().getAttribute("fill")).toBe("rgb(224, 123, 26)");
    await viewer.screenshot({ path: join(ROOT, "out", "screenshots", "chart-svg.png") });
  });

  it("shows where a group's traces part side by side, and goes back", async () => {
    const pens = fresh("pens.html");
    expect(merciLens("report", fileOf(PENS), "--out", pens).status).toBe(0);
    const reader = await browser.newPage();
    await reader.goto(pathToFileURL(pens).href);
    await reader.click("#parting-open");
    await soon(() => reader.locator(".beside mark").allTextContents()).toEqual([
      "Without the broken ones, 48 - 5 = 43 are left.",
      "With the broken ones, there are 48 + 5 = 53.",
    ]);
    await reader.goBack();
    await reader.locator("#lanes-3 .result").last().click();
    await soon(() => reader.locator("#trace").textContent()).toContain("Trace 3 of 4");
    expect(await reader.locator("#trace mark").allTextContents()).toEqual([expect.stringMatching(/^(48|53)$/)]);
    await reader.close();
  });

  it("saves a chart of a dark page on a dark ground", async () => {
    await page.emulateMedia({ colorScheme: "dark" });
    expect(readFileSync(await downloaded("#bonus-svg"), "utf8")).toContain('height="100%" fill="rgb(31, 31, 31)"');
    await page.emulateMedia({ colorScheme: "light" });
  });

  it("typesets maths in its own fonts, and a click on a formula chooses its tokens", async () => {
    await turnTo(page, "table");
    await page.click("#traces-8");
    await turnTo(page, "read");
    await page.locator("#reading .mfrac").click();
    expect((await page.locator(".chosen").allTextContents()).join("")).toBe(" $\\frac{1}{2}$");
    expect(await page.locator("#reading strong").textContent()).toBe("So");
    expect(await page.locator("#reading").textContent()).toMatch(
      /\[a\]\(https:\/\/a.invalid\) .*<b>c<\/b>.*\$\\nosuch\$/,
    );
    expect(await page.locator("#reading :is(a, img, b, #f)").count()).toBe(0);
    expect((await page.locator("#reading .accent svg").boundingBox()).width).toBeCloseTo(0.471 * 1.1 * 14, 0);
    expect(errors.splice(0).filter((error) => !error.startsWith("Applying inline style"))).toEqual([]);
    await soon(() =>
      page.evaluate(() => [...document.fonts].filter(({ status }) => status === "loaded").map(({ family }) => family)),
    ).toContain("KaTeX_Main");
  });

  it("keeps markup as text, fetches nothing, and leaves out fields that no view shows", async () => {
    await turnTo(page, "table");
    await page.click("#traces-7");
    expect(await page.locator(".token").allTextContents()).toEqual([MARKUP]);
    expect([await page.title(), await page.locator("img").count()]).toEqual(["rollouts.jsonl · Merci Lens", 0]);
    expect([requests.filter((url) => !/^(?:blob|data):/.test(url)), errors]).toEqual([[pathToFileURL(out).href], []]);
    expect(readFileSync(out, "utf8")).not.toContain("api_key");
  });
});

describe.runIf(canRun("the browser tests of the report", BROWSER, "Chromium is not on the PATH"))(
  "a report's history",
  () => {
    const errors = [];
    let browser, page;
    const openReport = async (...runs) => {
      const out = fresh("report.html");
      expect(merciLens("report", ...runs, "--out", out).status).toBe(0);
      page = await browser.newPage({ viewport: { width: 1280, height: 720 } });
      page.on("pageerror", (error) => errors.push(error.message));
      await page.goto(pathToFileURL(out).href);
    };
    const runOf = (name, courseOf) => fileOf(scoredLines(training({ courseOf })), name);
    const where = async () => [
      await page.locator('#views [aria-selected="true"]').textContent(),
      ...(await page.locator('.group-traces [aria-current="true"]').allTextContents()).map((text) => parseInt(text)),
    ];
    const screenshot = (name) => page.screenshot({ path: join(ROOT, "out", "screenshots", `${name}.png`) });

    beforeAll(async () => void (browser = await launchBrowser()));
    afterAll(() => browser?.close());

    it("has a plan whose rows become the what-if, in the Inspector too", async () => {
      const run = runOf("run.jsonl", collapsing);
      const printed = (...flags) => JSON.parse(merciLens("plan", run, "--json", ...flags).stdout);
      const shown = () => page.locator("#plan-scope, #plan-summary li").allTextContents();
      await openReport(run);
      await page.getByRole("tab", { name: "Plan" }).click();
      await soon(shown).toEqual(printed().summary);
      await page.click('[id="method-merci-alpha-0.25"]');
      const tried = printed("--alpha", "0.25");
      await soon(shown).toEqual(tried.summary);
      expect(await page.textContent("#for-verl")).toBe(tried.methods[0].verl);
      await screenshot("report-plan");
      await page.getByRole("tab", { name: "Traces" }).click();
      await soon(() => page.textContent("#what-if-banner")).toContain("What-if on clip α");
      await page.goBack();
      await page.click("#plan-reset");
      await soon(() => page.textContent("#for-trl")).toContain("alpha=0.5");
      expect(errors).toEqual([]);
    });

    it("leads from a cell to each trace of its group and to the Inspector, and Back retraces every step", async () => {
      await openReport(runOf("run.jsonl", collapsing));
      const cell = page.locator("#heat-map .row").first().locator(".cell").nth(2);
      await cell.click();
      expect(await page.locator(".group-traces [aria-current]").count()).toBe(8);
      const [, first] = await where();
      const other = (first % 8) + 1;
      await page.click(`#beside-1-trace-${other}`);
      expect([await where(), page.url()]).toEqual([
        ["Overview", other],
        expect.stringMatching(`step=3.*trace=${other}`),
      ]);
      await screenshot("report-group-beside");

      await page.click("#beside-1-inspect");
      await turnTo(page, "why");
      expect([await where(), page.url()]).toEqual([["Traces"], expect.stringMatching(`step=3.*trace=${other}`)]);
      await page.reload();
      await page.locator("#derivation").waitFor();
      await page.goBack();
      await page.locator("#bonus").waitFor();
      await page.goBack();
      await soon(where).toEqual(["Overview", other]);
      await soon(async () => (await cell.boundingBox()).y).toBeLessThan(720);
      await screenshot("report-after-back");
      await page.goBack();
      await soon(where).toEqual(["Overview", first]);
      await page.goBack();
      await soon(where).toEqual(["Overview"]);
      await page.goForward();
      await soon(where).toEqual(["Overview", first]);
    });

    it("goes back from a prompt's page to the overview", async () => {
      await page.locator("#heat-map .name").first().click();
      await page.locator("#prompt-text").waitFor();
      await page.goBack();
      await page.locator("#heat-map").waitFor();
    });

    it("has both groups beside a comparison, whichever way round it is", async () => {
      await openReport(runOf("grpo.jsonl", collapsing), runOf("other.jsonl"));
      await page.click("#swap");
      await page.locator("#by-prompt tbody tr").first().click();
      await page.click("#beside-1-trace-7");
      await page.click("#beside-2-trace-8");
      expect(await where()).toEqual(["Comparison", 7, 8]);
      await screenshot("report-pair-beside");
      await page.click("#beside-1-inspect");
      expect(await where()).toEqual(["other"]);
      await page.goBack();
      await soon(where).toEqual(["Comparison", 7, 8]);
      expect(errors).toEqual([]);
    });
  },
);
