import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { BROWSER, launchBrowser } from "../support/editor";
import { fileOf, fresh, merciLens, ROOT } from "../support/files";
import { LAB, measured } from "../support/lab";
import { canRun } from "../support/needs";
import { cellsOf, soon } from "../support/panel";

const MARKUP = "</script><!--<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">";

describe.runIf(canRun("the browser tests of the report", BROWSER, "Chromium is not on the PATH"))("a report", () => {
  const out = fresh("report.html");
  const [requests, errors] = [[], []];
  let browser, page;
  const downloaded = async (selector) => {
    const [download] = await Promise.all([page.waitForEvent("download"), page.click(selector)]);
    return download.path();
  };

  beforeAll(async () => {
    const run = fileOf([...LAB, measured([[MARKUP, 1]], { group: MARKUP, prompt: MARKUP, api_key: "private" })]);
    expect(merciLens("report", run, "--top", "0.5", "--out", out).status).toBe(0);
    browser = await launchBrowser();
    page = await browser.newPage({ viewport: { width: 1200, height: 850 } });
    page.on("request", (request) => requests.push(request.url()));
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
    await page.goto(pathToFileURL(out).href);
    await page.getByRole("tab", { name: "Traces" }).click();
  });
  afterAll(() => browser?.close());

  it("shows the trace and the charts, with the flags' settings", async () => {
    await soon(() => page.locator("#bonus .figure").allTextContents()).toEqual(["0.458", "0.200", "0.300", "0.400"]);
    expect((await page.locator(".token.kept-mark").allTextContents()).join("")).toBe(" a new idea is four then");
    await page.locator(".token", { hasText: "So" }).hover();
    expect(await page.locator(".token", { hasText: "So" }).getAttribute("title")).toMatch(/u: 0\.95.*run of only 1/s);
    for (const colorScheme of ["dark", "light"]) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: join(ROOT, "out", "screenshots", `report-${colorScheme}.png`) });
    }
  });

  it("selects spans, and recomputes for a what-if", async () => {
    await page.click("#tab-why");
    await page.click("#spans-2");
    expect((await page.locator(".chosen").allTextContents()).join("")).toBe(" is four then");
    await page.click("#what-if");
    await page.click("#try-codeFilter");
    await soon(async () => (await cellsOf(page, "derivation"))[5]).toEqual(["B", "√(7.5000 / 20)", "0.6124"]);
    await page.click("#reset");
  });

  it("saves the table, and a chart that opens by itself", async () => {
    await page.click("#tab-table");
    expect(readFileSync(await downloaded("#export-table"), "utf8")).toContain("100,'=1+1,1,0,,40,0.5,0,0,0,'@x");
    await page.click("#tab-group");
    const svg = fileOf(readFileSync(await downloaded("#bonus-svg")), "chart.svg");
    const viewer = await browser.newPage({ viewport: { width: 620, height: 200 } });
    await viewer.goto(pathToFileURL(svg).href);
    expect(await viewer.locator(".figure").allTextContents()).toEqual(["0.458", "0.200", "0.300", "0.400"]);
    expect(await viewer.locator(".bar").first().getAttribute("fill")).toBe("rgb(224, 123, 26)");
    await viewer.screenshot({ path: join(ROOT, "out", "screenshots", "chart-svg.png") });
  });

  it("saves a chart of a dark page on a dark ground", async () => {
    await page.emulateMedia({ colorScheme: "dark" });
    expect(readFileSync(await downloaded("#bonus-svg"), "utf8")).toContain('height="100%" fill="rgb(31, 31, 31)"');
    await page.emulateMedia({ colorScheme: "light" });
  });

  it("keeps markup as text, fetches nothing, and leaves out fields that no view shows", async () => {
    await page.click("#tab-table");
    await page.click("#traces-7");
    expect(await page.locator(".token").allTextContents()).toEqual([MARKUP]);
    expect([await page.title(), await page.locator("img").count()]).toEqual(["rollouts.jsonl · Merci Lens", 0]);
    expect([requests.filter((url) => !url.startsWith("blob:")), errors]).toEqual([[pathToFileURL(out).href], []]);
    expect(readFileSync(out, "utf8")).not.toContain("api_key");
  });
});
