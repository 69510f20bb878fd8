import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { EXAMPLE } from "../../scripts/support.mts";
import { DEFAULT_MODEL } from "../../src/common/defaults";
import { launchEditor, whyNoEditor } from "../support/editor";
import { fileOf, fixture, fresh, freshProfile, linesOf, merciLens, parseLines } from "../support/files";
import { canRun } from "../support/needs";
import { soon } from "../support/panel";
import { canUseModel } from "../support/pretrained";

const TESTS = "the editor tests that use a pretrained model";
const runnable = canRun(TESTS, !whyNoEditor, whyNoEditor) && (await canUseModel(DEFAULT_MODEL, TESTS));
const JOB = { timeout: 300_000 };

describe.runIf(runnable)("from a rollout file to coloured tokens", () => {
  const workspace = fresh("workspace");
  const path = (name) => join(workspace, name);
  const write = (name, rows) => writeFileSync(path(name), rows.map((row) => JSON.stringify(row)).join("\n"));
  // A verl dump of four groups: enough that there is time to cancel.
  const dump = linesOf(fixture("sampled.jsonl"))
    .filter(({ group }) => ["apples", "pencils", "python", "garden"].includes(group))
    .map(({ prompt, response, reward, answer }) => ({
      input: prompt.replace(/<\|im_(?:start|end)\|>/g, ""),
      output: response,
      gts: answer,
      score: reward,
      step: 40,
    }))
    .reverse();
  let editor, run, explained;

  async function withHead(model, head) {
    await editor.pick("Count against a head");
    await editor.page.getByText("Count against a head").waitFor({ state: "hidden" });
    await editor.pick(model);
    await editor.pick(head);
  }

  beforeAll(async () => {
    mkdirSync(workspace);
    write("40.jsonl", dump);
    write("small.jsonl", dump.slice(0, 2));
    write("prompts.jsonl", [{ question: "What is 2 + 2?", answer: "4" }]);
    editor = await launchEditor(freshProfile(), workspace);
  });
  afterEach(({ task }) => task.result.state === "fail" && editor.screenshot(`failed ${task.name}`));
  afterAll(() => editor?.close());

  it("scores on a right-click, behind a progress bar that can be cancelled", async () => {
    await editor.rightClick("40.jsonl", "Score Rollouts");
    await withHead("SmolLM2-135M-Instruct", "The example's head");
    const progress = editor.notification(/Scoring: [1-9]/);
    await progress.waitFor(JOB);
    await progress.getByRole("button", { name: "Cancel" }).click();
    await editor.notification("Cancelled. The finished traces are saved").waitFor();
    expect([existsSync(path("40.merci.jsonl")), existsSync(path("40.merci.jsonl.partial"))]).toEqual([false, true]);
  });

  it("remembers the choices, shows them in the status bar, and finishes the run", async () => {
    expect(await editor.page.locator(".statusbar").innerText()).toContain("SmolLM2-135M-Instruct · CPU");
    await editor.rightClick("40.jsonl", "Score Rollouts");
    await withHead(/SmolLM2-135M-Instruct.*last used/, /example.head.safetensors.*last used/);
    await editor.jobEnds("Scored 32 traces", JOB);
    await editor.command("Notifications: Clear All Notifications");
    run = linesOf(path("40.merci.jsonl"));
    explained = parseLines(merciLens("explain", path("40.merci.jsonl"), "--json").stdout);
    expect(run.map(({ tokens }) => tokens.join(""))).toEqual(dump.map(({ output }) => output));
  });

  it("lists the step, its groups and their traces, with reward and bonus", async () => {
    await editor.row("Step 40").waitFor();
    for (const [index, { reward, bonus }] of explained.slice(0, 8).entries()) {
      expect(await editor.row(`Trace ${index + 1}`).innerText()).toContain(
        `reward ${reward} · bonus ${bonus.toFixed(3)}`,
      );
    }
  });

  it("draws the numbers that explain prints", async () => {
    const group = explained.slice(0, 8);
    const figures = (chart) => editor.panel.locator(`#${chart} .figure`).allTextContents();
    await soon(() => figures("bonus")).toEqual(group.map(({ bonus }) => bonus.toFixed(3)));
    expect(await figures("exploration")).toEqual(group.map(({ exploration }) => exploration.toFixed(3)));
    expect((await figures("shaping")).map((text) => text.split(" ").at(-1))).toEqual(
      group.map((t) => t.shaped.toFixed(2)),
    );
    expect(await editor.panel.locator("#shaping .row.clipped").count()).toBe(group.filter((t) => t.clipped).length);
    const widths = await editor.panel.locator("#bonus .bar").evaluateAll((bars) => bars.map((b) => b.getBBox().width));
    group.forEach(({ bonus }, index) => expect(widths[index] / widths[0]).toBeCloseTo(bonus / group[0].bonus, 3));
  });

  it("opens the trace whose bar is clicked", async () => {
    await editor.panel.locator("#bonus-4 .bar").click();
    await soon(() => editor.text()).toContain("Trace 4 of 8");
    expect(await editor.text()).toContain(`bonus of ${explained[3].bonus.toFixed(3)}`);
    await editor.panel.getByText("rebuilt through the chat template").waitFor();
    await editor.panel.locator("#bonus-4.selected").waitFor();
    await soon(() => editor.row("Trace 4").getAttribute("aria-selected")).toBe("true");
  });

  /** The first character on screen of each of trace 4's tokens. */
  async function drawnTokens() {
    const shown = run[3].tokens.map((token) => token.replace(/^\n/, "↵").replaceAll("\n", ""));
    await soon(async () => (await editor.find(shown.join("")))[0]?.opacity).toBeGreaterThan(0);
    const characters = await editor.find(shown.join(""));
    let offset = 0;
    return shown.map((token) => characters[(offset += token.length) - token.length]);
  }

  it("tints every token in the order of its u, and marks its decision without colour", async () => {
    const drawn = await drawnTokens();
    const lines = { kept: "underline solid", coherence: "underline dotted", percentile: "" };
    expect(drawn.map(({ line }) => line)).toEqual(explained[3].decisions.map((decision) => lines[decision]));
    const byCount = drawn
      .map(({ opacity }, token) => [run[3].inverse_counts[token], opacity])
      .sort(([a], [b]) => a - b);
    const opacities = byCount.map(([, opacity]) => opacity);
    expect(opacities).toEqual(opacities.toSorted((a, b) => a - b));
    expect(new Set(opacities).size).toBeGreaterThan(5);
  });

  it("gives the novelty, times seen before, percentile, decision and reason in a hover", async () => {
    const token = explained[3].decisions.lastIndexOf("kept");
    const counts = run[3].inverse_counts;
    const text = await (await editor.hoverOver((await drawnTokens())[token])).innerText();
    const figure = (name) => Number(new RegExp(`${name}: ([\\d.]+)`).exec(text)[1]);
    expect(text).toContain(`Token ${token + 1} of ${counts.length}`);
    expect(figure("Novelty")).toBeCloseTo(counts[token], 1.9);
    expect(figure("Times seen before")).toBeCloseTo(Math.max(0, 1 / counts[token] - 1), 1.9);
    expect(figure("Novelty percentile")).toBe(
      Math.floor((100 * counts.filter((u) => u <= counts[token]).length) / counts.length),
    );
    expect(text).toMatch(/Kept: it is a top token \(among the most novel 30% of the tokens\) in a stretch of \d+/);
    await editor.screenshot("scored-light");
  });

  it("rescores an edited copy from the first changed token, against the original's group", async () => {
    const was = explained[3].bonus.toFixed(3);
    await editor.turnTo("why");
    await editor.panel.locator("#edit").click();
    await expect.poll(() => editor.lenses(), JOB).toContain(`bonus ${was} (was ${was})`);
    await editor.clickText(30);
    await editor.page.keyboard.press("Control+End");
    await editor.page.keyboard.insertText(" Zebras juggle purple trombones.");

    const edited = dump.map((row, index) =>
      index === 3 ? { ...row, output: `${row.output} Zebras juggle purple trombones.` } : row,
    );
    const [input, out] = [fileOf(edited.slice(3, 4)), fresh()];
    expect(merciLens("score", input, "--head", EXAMPLE.head, "--out", out).status).toBe(0);
    const [line] = linesOf(out);
    const { bonus, shaped } = parseLines(merciLens("explain", fileOf(run.with(3, line)), "--json").stdout)[3];
    expect(bonus.toFixed(3)).not.toBe(was);
    await soon(() => editor.lenses()).toContain(`bonus ${bonus.toFixed(3)} (was ${was})`);
    expect(await editor.lenses()).toContain(
      `shaped advantage ${shaped.toFixed(3)} (was ${explained[3].shaped.toFixed(3)})`,
    );
    expect(await editor.lenses()).toContain(
      `read ${line.tokens.length - run[3].tokens.length} of ${line.tokens.length} tokens`,
    );
    await soon(async () => (await editor.find("trombones"))[0].opacity).toBeGreaterThan(0);
    await editor.turnTo("group");
    await soon(() => editor.panel.locator("#bonus-edit .figure").textContent()).toBe(bonus.toFixed(3));
    await editor.screenshot("draft");
  });

  it("scores a selection of any text", async () => {
    const text = "Zebras juggle purple trombones.";
    await editor.clickText(30);
    await editor.page.keyboard.press("Control+End");
    for (let step = 0; step < text.length; step++) await editor.page.keyboard.press("Shift+ArrowLeft");
    await editor.command("Merci Lens: Score Rollouts");
    await editor.pick("The selected text");
    await editor.pick(/SmolLM2-135M-Instruct.*last used/);
    await editor.pick(/example.head.safetensors.*last used/);
    const out = fresh();
    merciLens("score", fileOf([{ response: text }]), "--head", EXAMPLE.head, "--out", out);
    const [{ bonus, kept, length }] = parseLines(merciLens("explain", out, "--json").stdout);
    await expect
      .poll(() => editor.lenses(), JOB)
      .toContain(`bonus ${bonus.toFixed(3)} · ${kept} of ${length} tokens kept`);
    await editor.turnTo("group");
  });

  it("says where a phrase of the example was seen before", async () => {
    await editor.command("Merci Lens: Open an Example");
    await editor.pick("Scored traces");
    await soon(() => editor.text()).toContain("in group pencils");
    await editor.turnTo("why");
    await editor.panel.locator("#spans-1").click();
    await editor.turnTo("seen");
    await editor.panel.locator("#start-seen").click();
    await editor.panel.getByText("Text like these tokens was seen").waitFor(JOB);
    expect(await editor.panel.locator("#seen tbody tr").first().innerText()).toMatch(
      /group pencils: A box holds 6 pencils.*\d+%/s,
    );
    await editor.screenshot("seen-in-example");
    await editor.turnTo("group");
  });

  it("fits a head on the way, and says that it has seen these traces", async () => {
    await editor.rightClick("small.jsonl", "Score Rollouts");
    await withHead(/last used/, "Fit a head on these rollouts");
    await editor.jobEnds("Scored 2 traces", JOB);
    await editor.panel.getByText("The head was fitted on 2 of 2 traces in this group.").waitFor();
    expect(linesOf(path("small.merci.jsonl"))[0].merci.head.name).toBe("small.head.safetensors");
    await editor.command("Notifications: Clear All Notifications");
  });

  it("samples with the settings, shows the answers as they grow, and goes on to score them", async () => {
    await editor.configure({
      "merciLens.sampling.groupSize": 3,
      "merciLens.sampling.maxTokens": 12,
      "merciLens.gamma": 0.3,
    });
    await editor.panel.getByText("γ = 0.3").waitFor();
    await editor.rightClick("prompts.jsonl", "Sample Answers");
    await editor.pick("SmolLM2-135M-Instruct");
    await expect
      .poll(() => editor.text(), JOB)
      .toMatch(/Sampling prompt 1 of 1.*What is 2 \+ 2.*Answer 1.*\w.*Answer 3/);
    await editor.jobEnds("Sampled 3 answers", JOB);
    await editor.pick(/SmolLM2-135M-Instruct.*last used/);
    await editor.jobEnds("Scored 3 traces", JOB);
    for (const { tokens, response_ids: ids } of linesOf(path("prompts.samples.merci.jsonl"))) {
      expect(tokens).toHaveLength(ids.length);
      expect(ids.length).toBeLessThanOrEqual(12);
    }
  });
});
