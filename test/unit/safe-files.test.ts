import { spawnSync } from "node:child_process";
import { copyFileSync, cpSync, existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { fit } from "../../src/jobs/fit";
import { sample } from "../../src/jobs/sample";
import { score } from "../../src/jobs/score";
import { encodeSafetensors, openSafetensors, readTensor } from "../../src/model/tensor/safetensors";
import { CLI, fileOf, fixture, fresh, linesOf, merciLens, recorder, tiny, variantOf } from "../support/files";
import { LAB } from "../support/lab";
import { traceFor } from "../support/made-up";

const [model, linear] = [tiny("qwen2"), fixture("heads", "linear.safetensors")];
const rows = Array.from({ length: 12 }, (_, at) => traceFor(at, { step: 1 + (at >> 2) }));
const input = fileOf(rows);
const onLinux = it.skipIf(process.platform !== "linux");
const inShell = (script, ...args) =>
  spawnSync("bash", ["-c", script, "-", process.execPath, CLI, ...args], { encoding: "utf8" });
const contentOf = (folder) => readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), "base64")]);

function withWeights(change) {
  const folder = variantOf("qwen2");
  const path = join(folder, "model.safetensors");
  const tensors = Object.fromEntries([...openSafetensors(path).tensors].map(([name, one]) => [name, readTensor(one)]));
  change(tensors);
  writeFileSync(path, Buffer.concat(encodeSafetensors(tensors, {})));
  return folder;
}

it.each([
  ["whole", undefined],
  ["layer by layer", 1e-4],
])("stops, or keeps to the weights that it opened, when a %s model is saved over", async (_, memory) => {
  const [folder, out, clean] = [withWeights(() => {}), fresh(), fresh()];
  const other = withWeights((tensors) => Object.values(tensors).forEach(({ data }) => data.reverse()));
  const inputs = [
    fileOf(
      rows.map((row) => traceFor(row.group, {}, 1900)).concat(rows.map((row) => traceFor(`${row.group}b`, {}, 1900))),
    ),
  ];
  await score({ inputs, model: folder, head: linear, memory, out: clean }, recorder());
  const [from, to] = [other, folder].map((one) => join(one, "model.safetensors"));
  const progress = ({ stage, done }) => stage === "Scoring" && done > 0 && existsSync(from) && renameSync(from, to);
  const outcome = await score({ inputs, model: folder, head: linear, memory, out }, { ...recorder(), progress }).then(
    () => readFileSync(out).equals(readFileSync(clean)),
    ({ message }) => /model.safetensors was replaced while it was in use/.test(message),
  );
  expect([outcome, existsSync(from)]).toEqual([true, false]);
});

describe("no output or side file is ever something that the job reads", () => {
  const named = (ending) => {
    const out = fresh("x.jsonl");
    copyFileSync(input, out + ending);
    return { inputs: [out + ending], out, model, force: true };
  };

  it.each([
    [".partial", score],
    [".partial.sums", score],
    [".head.safetensors", score],
    [".sums", fit],
    [".visits", fit],
  ])("as an input named OUT%s", async (ending, job) => {
    const request = named(ending);
    await expect(job(request, recorder())).rejects.toThrow(/is also an input/);
    expect(readFileSync(request.inputs[0]).equals(readFileSync(input))).toBe(true);
  });

  it("as what a killed writer would have left", async () => {
    const request = named(".0123abcd.tmp");
    await score({ ...request, head: linear }, recorder());
    expect(existsSync(request.inputs[0])).toBe(true);
  });

  it.each(["model.safetensors", "config.json", "tokenizer.json"])("as a checkpoint's %s", async (name) => {
    const folder = variantOf("qwen2");
    const [before, out] = [contentOf(folder), join(folder, name)];
    const prompts = fileOf([{ question: "a" }]);
    for (const job of [
      () => fit({ inputs: [input], model: folder, out, force: true }, recorder()),
      () => score({ inputs: [input], model: folder, head: linear, out, force: true }, recorder()),
      () => score({ inputs: [input], model, head: linear, policy: folder, out, force: true }, recorder()),
      () =>
        sample(
          { prompts, policy: folder, groupSize: 1, seed: 0, temperature: 1, topP: 1, maxTokens: 2, out, force: true },
          recorder(),
        ),
    ]) {
      await expect(job()).rejects.toThrow("is also an input");
    }
    expect(contentOf(folder)).toEqual(before);
  });
});

describe("a head's files", async () => {
  const head = fresh("head.safetensors");
  await fit({ inputs: [input], model, out: head }, recorder());
  const fourier = fixture("version-1", "counting");
  const copy = (from = dirname(head)) => {
    const folder = fresh();
    cpSync(from, folder, { recursive: true });
    return join(folder, "head.safetensors");
  };

  onLinux("are replaced all together or not at all", () => {
    const out = copy(fourier);
    const before = contentOf(dirname(out));
    // Room for the sample that is set aside, which is under 2 kB, but not for the head.
    const few = fileOf([traceFor(0, {}, 3), traceFor(1, {}, 3)]);
    const { status, stderr } = inShell(
      'trap "" XFSZ; ulimit -f 10; exec "$@"',
      "fit",
      few,
      "--model",
      model,
      "--out",
      out,
      "--force",
    );
    expect([status, stderr]).toEqual([1, expect.stringContaining("head.safetensors could not be written")]);
    expect(contentOf(dirname(out))).toEqual(before);
  });

  it("notice a zeroed block", async () => {
    const from = copy();
    const bytes = readFileSync(from);
    writeFileSync(from, bytes.fill(0, bytes.length >> 1, (bytes.length >> 1) + 512));
    await expect(fit({ inputs: [input], from, out: fresh() }, recorder())).rejects.toThrow(
      "does not match its checksum",
    );
  });

  it("leave no sums behind when a kernel head takes their place", async () => {
    const out = copy(fourier);
    await fit({ inputs: [input], model, out, force: true }, recorder());
    expect(readdirSync(dirname(out)).filter((name) => name.startsWith("head"))).toEqual(["head.safetensors"]);
  });

  it.each([
    ["cut short", (line) => line.slice(0, 80)],
    ["changed", (line) => line.replace(/0\.\d/, "7.7")],
  ])("resume a replay whose journal has a line %s", async (_, damage) => {
    const [out, whole] = [fresh(), fresh()];
    const request = { inputs: [input], head, online: true };
    const failing = {
      ...recorder(),
      progress: ({ stage, done }) => expect(stage !== "Scoring" || done < 10).toBe(true),
    };
    await expect(score({ ...request, out }, failing)).rejects.toThrow();
    const lines = readFileSync(`${out}.partial`, "utf8").split("\n");
    writeFileSync(`${out}.partial`, lines.with(2, damage(lines[2])).join("\n"));
    await score({ ...request, out }, recorder());
    await score({ ...request, out: whole }, recorder());
    expect(linesOf(out)).toEqual(linesOf(whole));
  });
});

it("names a trace whose states are not finite, and counts the others", async () => {
  const id = JSON.parse(readFileSync(join(model, "tokenizer.json"), "utf8")).model.vocab["Z"];
  const broken = withWeights(({ "model.embed_tokens.weight": { data, dims } }) => (data[id * dims[1]] = NaN));
  const [head, out, reporter] = [fresh(), fresh(), recorder()];
  const inputs = [fileOf([...rows, { group: "bad", step: 2, prompt: "p", response: "a Z b" }])];
  await fit({ inputs: [input], model: broken, out: head }, recorder());
  expect((await fit({ inputs, from: head, out: fresh() }, reporter)).traces).toBe(12);
  expect((await score({ inputs, head, online: true, out }, reporter)).unscored).toBe(1);
  expect(reporter.warnings.filter((warning) => /line 13 \(group bad\).*not finite/.test(warning))).toHaveLength(2);
});

describe("the terminal", () => {
  const run = fileOf(LAB.map((line) => ({ ...line, prompt: "p".repeat(2000) })));

  onLinux("fails when the output does not fit on the disk", () => {
    const { status, stderr } = inShell(
      `trap "" XFSZ; ulimit -f 100; exec "$@" >> "${fileOf("x".repeat(100_000))}"`,
      "explain",
      run,
      "--csv",
    );
    expect([status, stderr]).toEqual([1, expect.stringContaining("The standard output could not be written")]);
    expect(inShell('exec "$@" > /dev/full', "explain", run).status).toBe(1);
  });

  onLinux("finishes a job whose progress nobody reads", () => {
    const out = fresh();
    inShell('"$@" 2>&1 | head -1', "score", input, "--model", model, "--out", out);
    expect(linesOf(out)).toHaveLength(12);
  });

  it.each([[], ["--csv"], ["--why"], ["--json", "--why"]])("is sent no control character by explain %s", (...flags) => {
    const nasty = "\x1b]0;title\x07\x1b[2J\x9b31m\rx";
    const trainer = { bonus: 9, shaped: 9, settings: { answer_tags: [nasty], answerTags: [nasty] } };
    const file = fileOf(
      LAB.map((line) => ({
        ...line,
        group: nasty,
        answer: nasty,
        prompt: nasty,
        [`reward ${nasty}`]: 1,
        merci: { trainer },
      })),
    );
    const { stdout, stderr } = merciLens("explain", file, ...flags.flat());
    expect(stdout).toContain("title");
    expect(stdout + stderr).not.toMatch(/(?!\n)\p{Cc}/u);
  });
});
