/** How soon a 32,768-token trace shows its colours in a real editor, and how it scrolls, against a short trace. */
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { syntheticTrace } from "../../bench/synthetic.mts";
import { launchEditor } from "../support/editor";

const ROUNDS = 5;
const LENGTHS = [256, 32_768];
const scratch = mkdtempSync(join(tmpdir(), "merci-bench-"));
const workspace = join(scratch, "workspace");
mkdirSync(workspace);
const lengths = [256, ...Array.from({ length: ROUNDS }, () => LENGTHS).flat()];
writeFileSync(
  join(workspace, "bench.merci.jsonl"),
  lengths.map((length, seed) => JSON.stringify(syntheticTrace(length, seed))).join("\n"),
);

// Text, because these run in the page.
const untilColoured = (number) => `new Promise((resolve) => addEventListener("click", () => {
  const start = performance.now();
  const check = () => {
    const title = [...document.querySelectorAll(".view-line")].some((line) => line.textContent.startsWith("Trace\\u00a0${number}\\u00a0"));
    if (title && document.querySelectorAll(".view-overlays .cdr").length > 100) resolve(performance.now() - start);
    else requestAnimationFrame(check);
  };
  check();
}, { once: true, capture: true }))`;
const FRAMES = `new Promise((resolve) => {
  const frames = [];
  const tick = (time) => {
    frames.push([time, document.querySelectorAll(".view-overlays .cdr").length]);
    if (time - frames[0][0] < 4000) requestAnimationFrame(tick);
    else resolve(frames);
  };
  requestAnimationFrame(tick);
})`;

const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor(share * (values.length - 1))];
const editor = await launchEditor(join(scratch, "profile"), workspace);
try {
  const { page } = editor;
  await editor.rightClick("bench.merci.jsonl", "Open Run");
  await editor.panel.locator("#bonus-1").waitFor();
  const times = new Map(LENGTHS.map((length) => [length, []]));
  for (let number = 2; number <= lengths.length; number++) {
    await page.waitForTimeout(2000);
    const coloured = page.evaluate(untilColoured(number));
    await editor.row(new RegExp(`^Trace ${number}reward`)).click();
    times.get(lengths[number - 1]).push(await coloured);
  }
  const [short, long] = LENGTHS.map((length) => quantile(times.get(length), 0.5));
  console.log(
    `Click to colours: ${short.toFixed(0)} ms for 256 tokens, ${long.toFixed(0)} ms for 32,768 (${(long / short).toFixed(1)}×).`,
  );

  await page.waitForTimeout(2000);
  await page.mouse.move(600, 500);
  let frames;
  const recording = page.evaluate(FRAMES).then((recorded) => (frames = recorded));
  while (!frames) await page.mouse.wheel(0, 120).then(() => page.waitForTimeout(16));
  await recording;
  const gaps = frames.slice(1).map(([time], index) => time - frames[index][0]);
  const bare = frames.filter(([, tints]) => tints < 20).length;
  console.log(
    `Scrolling: frames of ${quantile(gaps, 0.5).toFixed(0)} ms (95th percentile ${quantile(gaps, 0.95).toFixed(0)}); ${bare} of ${frames.length} without colours.`,
  );
} finally {
  await editor.close();
  rmSync(scratch, { recursive: true, force: true });
}
