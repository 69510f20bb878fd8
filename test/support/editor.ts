import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { chromium } from "playwright-core";
import { codeServerEnvironment, findProgram, ROOT } from "../../scripts/support.mts";
import { VSIX } from "../../scripts/vsix.mts";

const CODE_SERVER = findProgram("code-server");
export const BROWSER = findProgram("chromium", "chromium-browser", "google-chrome");

export const whyNoEditor =
  (!CODE_SERVER && "code-server is not on the PATH") ||
  (!BROWSER && "Chromium is not on the PATH") ||
  (!existsSync(VSIX) && "there is no VSIX; run npm run package") ||
  null;

const USER_SETTINGS = {
  "workbench.startupEditor": "none",
  "workbench.colorTheme": "Light Modern",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.tips.enabled": false,
  "chat.disableAIFeatures": true,
  "extensions.autoCheckUpdates": false,
  "extensions.ignoreRecommendations": true,
  "telemetry.telemetryLevel": "off",
  "git.enabled": false,
  // With no GPU, whatever moves on the screen takes much of a core.
  "workbench.reduceMotion": "on",
  "editor.cursorBlinking": "solid",
};

export const launchBrowser = () =>
  chromium.launch({
    executablePath: BROWSER,
    args: [
      "--disable-gpu",
      "--disable-software-rasterizer",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });

function addressOf(server) {
  return new Promise((resolve, reject) => {
    let output = "";
    server.stdout.on("data", (chunk) => {
      const address = /listening on (http:\/\/127\.0\.0\.1:\d+)/.exec((output += chunk))?.[1];
      if (address) resolve(address);
    });
    server.on("exit", () => reject(new Error(`code-server ended: ${output}`)));
  });
}

/** A real VS Code with the VSIX installed in an empty profile, showing `workspace`. */
export async function launchEditor(home, workspace) {
  mkdirSync(join(home, "User"), { recursive: true });
  writeFileSync(join(home, "User", "settings.json"), JSON.stringify(USER_SETTINGS));
  mkdirSync(join(home, "Machine"), { recursive: true });
  const configureMachine = (settings) =>
    writeFileSync(join(home, "Machine", "settings.json"), JSON.stringify(settings));
  configureMachine({});
  mkdirSync(join(workspace, ".vscode"), { recursive: true });
  const configure = (settings) => writeFileSync(join(workspace, ".vscode", "settings.json"), JSON.stringify(settings));
  configure({});
  const profile = [
    "--user-data-dir",
    home,
    "--extensions-dir",
    join(home, "extensions"),
    "--config",
    join(home, "c.yaml"),
  ];
  const env = codeServerEnvironment(CODE_SERVER);
  execFileSync(CODE_SERVER, [...profile, "--install-extension", basename(VSIX)], { cwd: ROOT, env, stdio: "pipe" });
  const quiet = ["--disable-telemetry", "--disable-update-check", "--disable-workspace-trust"];
  const server = spawn(CODE_SERVER, [...profile, ...quiet, "--auth", "none", "--bind-addr", "127.0.0.1:0"], {
    env,
    // Its children outlive it unless its whole process group is ended.
    detached: true,
    stdio: ["ignore", "pipe", "ignore"],
  });
  let browser;
  const close = async () => {
    await browser?.close();
    process.kill(-server.pid, "SIGKILL");
  };
  try {
    const address = await addressOf(server);
    browser = await launchBrowser();
    const page = await browser.newPage({ viewport: { width: 1500, height: 900 } });
    page.setDefaultTimeout(30_000);
    const editor = new Editor(page, { configure, configureMachine, close, processGroup: server.pid });
    await page.goto(`${address}/?folder=${encodeURIComponent(workspace)}`);
    await page.locator(".explorer-folders-view .monaco-list-row").first().waitFor();
    await page.locator('.activitybar a[aria-label^="Merci Lens"]').waitFor();
    return editor;
  } catch (error) {
    await close();
    throw error;
  }
}

const LEVELS = { findings: "run", table: "run", notes: "run", prompt: "prompt", group: "group" };

/** Opens one of the inspector's pages, by way of its level. */
export async function turnTo(panel, page) {
  const level = LEVELS[page] ?? "trace";
  for (const id of new Set([`level-${level}`, level === page ? `level-${level}` : `tab-${page}`])) {
    await panel.locator(`#${id}`).click();
    await panel.locator(`#${id}[aria-selected=true]`).waitFor();
  }
}

const BRIEFLY = { timeout: 2500 };

async function retried(attempt) {
  for (let triesLeft = 9; ; triesLeft--) {
    try {
      return await attempt();
    } catch (error) {
      if (triesLeft === 0) throw error;
    }
  }
}

class Editor {
  consoleErrors = [];

  constructor(page, controls) {
    Object.assign(this, { page }, controls);
    page.on("console", (message) => message.type() === "error" && this.consoleErrors.push(message.text()));
  }

  get panel() {
    return this.page.frameLocator("iframe.webview.ready").frameLocator("#active-frame");
  }

  /** The audit's or the comparison's page, whichever is showing. */
  async board() {
    for (const deadline = Date.now() + 60_000; Date.now() < deadline;) {
      for (const frame of this.page.frames()) {
        if (
          await frame
            .locator("main.board")
            .isVisible()
            .catch(() => false)
        )
          return frame;
      }
      await this.page.waitForTimeout(200);
    }
    throw new Error("Neither an audit nor a comparison is showing.");
  }

  get lines() {
    return this.page.locator(".editor-group-container .view-lines").first();
  }

  /** The visible text of the open document, with its lines run together. */
  text(lines = this.lines) {
    return lines.evaluate((root) =>
      [...root.querySelectorAll(".view-line")]
        .sort((a, b) => a.offsetTop - b.offsetTop)
        .map((line) => line.textContent.replaceAll("\u00a0", " "))
        .join(""),
    );
  }

  /** Clicks `down` pixels below the document's top edge. A locator's retries would scroll the text out of sight. */
  async clickText(down = 5) {
    const frame = this.page.locator(".editor-group-container .editor-scrollable").first();
    await retried(async () => {
      const { x, y } = await frame.boundingBox();
      await this.page.mouse.click(x + 5, y + down);
      await this.page.locator(".editor-group-container .monaco-editor.focused").first().waitFor(BRIEFLY);
    });
  }

  row(text) {
    return this.page.locator(".sidebar .monaco-list-row").filter({ hasText: text }).first();
  }

  notification(text) {
    return this.page.locator(".notification-list-item").filter({ hasText: text }).first();
  }

  /** Waits for a job's last message. The editor shows three in 800 ms, and puts the rest in its list of notifications. */
  async jobEnds(text, { timeout } = { timeout: 120_000 }) {
    const deadline = Date.now() + timeout;
    for (let quietSince = Date.now(); !(await this.notification(text).isVisible());) {
      if (Date.now() > deadline) throw new Error(`No notification says ${text}.`);
      if ((await this.page.locator(".notification-list-item:visible").count()) > 0) quietSince = Date.now();
      else if (Date.now() - quietSince > 15_000) {
        await this.command("Notifications: Show Notifications");
        await this.notification(text).waitFor({ timeout });
        return this.command("Notifications: Hide Notifications");
      }
      await this.page.waitForTimeout(100);
    }
  }

  async showView(name) {
    const tab = this.page.locator(`.activitybar .action-item:has(a[aria-label^="${name}"])`).first();
    if ((await tab.getAttribute("aria-selected")) !== "true") await tab.click();
  }

  async command(title) {
    await this.page.locator(".statusbar").click({ position: { x: 400, y: 10 } });
    await this.page.keyboard.press("F1");
    await this.page.locator(".quick-input-box input").fill(`>${title}`);
    await this.pick(title);
  }

  async reload() {
    await Promise.all([this.page.waitForEvent("load"), this.command("Developer: Reload Window")]);
  }

  async pick(label) {
    await this.page.locator(".quick-input-list .monaco-list-row:visible").filter({ hasText: label }).first().click();
  }

  turnTo(page) {
    return turnTo(this.panel, page);
  }

  /** From one of the panel's drop-downs. */
  choose(id, option) {
    // The reply to the last action may redraw the panel, which closes the list.
    return retried(async () => {
      await this.panel.locator(`#${id}`).click();
      await this.panel.getByRole("option", { name: option }).click(BRIEFLY);
    });
  }

  async rightClick(file, action) {
    const row = this.page.getByRole("treeitem", { name: file, exact: true });
    // New files move the rows under the pointer, and a trace that has just opened brings our side bar back.
    await retried(async () => {
      await this.page.keyboard.press("Escape");
      await this.showView("Explorer");
      await row.click({ button: "right", ...BRIEFLY });
      await this.page.getByRole("menuitem", { name: "Copy Path" }).first().waitFor(BRIEFLY);
      if (!(await row.getAttribute("class", BRIEFLY)).includes("focused")) throw new Error(`The click missed ${file}.`);
      await this.page.getByRole("menuitem", { name: "Merci Lens" }).hover(BRIEFLY);
      await this.page.getByRole("menuitem", { name: action }).hover(BRIEFLY);
    });
    await this.page.keyboard.press("Enter");
  }

  /** Each character on screen, with where it is and how it is drawn. */
  async characters() {
    // CodeLenses come a moment after the text, and push it down.
    if (/Response.*not in the top|Response.*no filter has run/.test(await this.text())) {
      await this.page.locator(".codelens-decoration").filter({ hasText: "stage:" }).waitFor();
    }
    return this.lines.evaluate((root) => {
      const { ownerDocument } = root;
      const tints = [...root.parentElement.querySelectorAll(".view-overlays .cdr")]
        .map((element) => [element.getBoundingClientRect(), getComputedStyle(element).backgroundColor])
        .filter(([, colour]) => /^rgba\((255, 140|214, 106), 0/.test(colour));
      const lines = [...root.querySelectorAll(".view-line")].sort((a, b) => a.offsetTop - b.offsetTop);
      return lines
        .flatMap((line) => [...line.querySelectorAll("span span")])
        .flatMap((span) => {
          const style = getComputedStyle(span);
          return span.textContent.split("").map((character, index) => {
            const range = ownerDocument.createRange();
            range.setStart(span.firstChild, index);
            range.setEnd(span.firstChild, index + 1);
            const { left, top, width, height } = range.getBoundingClientRect();
            const [x, y] = [left + width / 2, top + height / 2];
            const tint = tints.find(([box]) => box.left <= x && x < box.right && box.top <= y && y < box.bottom)?.[1];
            const line =
              style.textDecorationLine === "none" ? "" : `${style.textDecorationLine} ${style.textDecorationStyle}`;
            const opacity = tint ? Number(/([\d.]+)\)$/.exec(tint)[1]) : null;
            return { character: character.replace("\u00a0", " "), x, y, line, opacity };
          });
        });
    });
  }

  /** The characters of the last place on screen where the text stands. */
  async find(text) {
    const characters = await this.characters();
    const start = characters
      .map(({ character }) => character)
      .join("")
      .lastIndexOf(text);
    return start < 0 ? [] : characters.slice(start, start + text.length);
  }

  async hoverOver({ x, y }) {
    const hover = this.page.locator(".monaco-resizable-hover .monaco-hover-content:visible");
    await this.page.mouse.move(700, 5);
    await hover.waitFor({ state: "hidden" });
    await this.page.mouse.move(x, y, { steps: 2 });
    await hover.getByText("Token").first().waitFor();
    return hover;
  }

  /** The titles of the CodeLenses on screen. */
  async lenses() {
    const titles = await this.page.locator(".codelens-decoration").allInnerTexts();
    return titles.join("\n").replaceAll("\u00a0", " ");
  }

  /** The text under the editor's selection. */
  async selection() {
    const boxes = await this.page
      .locator(".selected-text")
      .evaluateAll((all) => all.map((one) => one.getBoundingClientRect().toJSON()));
    return (await this.characters())
      .filter(({ x, y }) => boxes.some((box) => box.left <= x && x < box.right && box.top <= y && y < box.bottom))
      .map(({ character }) => character)
      .join("");
  }

  /** Accepts the name that the save dialog offers. */
  async save() {
    await this.page.locator(".quick-input-widget:visible").getByRole("button", { name: "OK" }).click();
  }

  async useTheme(name, kind, settings = {}) {
    this.configure({ ...settings, "workbench.colorTheme": name });
    await this.panel.locator(`body.vscode-${kind}`).waitFor();
  }

  /** The ids of the job processes under this editor. */
  workers() {
    return readdirSync("/proc").filter((pid) => {
      try {
        const group = Number(readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ")[2]);
        return group === this.processGroup && readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("worker.js");
      } catch {
        return false;
      }
    });
  }

  async screenshot(name) {
    await this.page.screenshot({ path: join(ROOT, "out", "screenshots", `${name}.png`) });
  }
}
