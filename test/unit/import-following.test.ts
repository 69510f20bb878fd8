import { appendFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { worded } from "../../src/common/remedies";
import { rolloutOf } from "../../src/rollouts/files/rollout-key";
import { Importer, InputChanged } from "../../src/rollouts/import";
import { fileOf, fixture } from "../support/files";
import { folderOf, jsonLines, tracesOf } from "../support/importing";

function follow(path) {
  const warnings = [];
  const importer = new Importer([path], { following: true }, (warning) => warnings.push(worded(warning, "terminal")), {
    itemOf: ({ trace }) => ({ trace, ...rolloutOf(trace) }),
  });
  async function news(limit = Infinity) {
    const traces = [];
    for await (const items of importer.read()) if (traces.push(...items.map(({ trace }) => trace)) === limit) break;
    return traces;
  }
  return { warnings, news };
}

const rows = [1, 1, 2, 2].map((step, at) => ({ step, prompt: "q", response: `é\n${at}`, reward: 10.5 + at }));
const csv = ["step,prompt,response,reward", ...rows.map((row) => `${row.step},q,"${row.response}",${row.reward}`), ""];

describe("a file that grows", () => {
  it.each([
    ["a.jsonl", jsonLines(rows)],
    ["crlf.jsonl", `\uFEFF${jsonLines(rows).replaceAll("\n", "\r\n")}`],
    ["utf16.jsonl", Buffer.from(`\uFEFF${jsonLines(rows)}`, "utf16le")],
    ["a.jsonl.gz", gzipSync(jsonLines(rows))],
    ["a.json", JSON.stringify(rows, null, 1)],
    ["a.csv", csv.join("\n")],
  ])("%s gives each trace once and whole, wherever the writer pauses", async (name, content) => {
    const [bytes, whole] = [Buffer.from(content), await tracesOf(content, {}, name)];
    expect(whole).toHaveLength(4);
    const pauses = fc.array(fc.nat(bytes.length), { minLength: 1, maxLength: 6 });
    const property = fc.asyncProperty(pauses, async (ends) => {
      const path = fileOf("", name);
      const { news, warnings } = follow(path);
      const traces = await news();
      let start = 0;
      for (const end of [...ends.toSorted((a, b) => a - b), bytes.length]) {
        appendFileSync(path, bytes.subarray(start, (start = end)));
        traces.push(...(await news()));
      }
      expect(traces).toEqual(whole);
      expect(warnings.filter((warning) => !warning.includes("read again when it changes"))).toEqual([]);
    });
    await fc.assert(property, { seed: 1, numRuns: Number(process.env.MERCI_FUZZ_RUNS ?? 30) });
  });

  it("goes on numbering its lines", async () => {
    const path = fileOf(`${jsonLines(rows)}\n`);
    const { news, warnings } = follow(path);
    await news();
    appendFileSync(path, "{oops}\n");
    expect(await news()).toEqual([]);
    expect(warnings[0]).toContain("line 6");
  });

  it("loses and repeats nothing when a reading is broken off", async () => {
    const lists = [0, 1].map((row) => ({ prompt: "q", responses: [`${row}a`, `${row}b`, `${row}c`] }));
    const { news } = follow(fileOf(lists));
    const traces = [...(await news(1)), ...(await news(3)), ...(await news())];
    expect(traces.map(({ response }) => response)).toEqual(["0a", "0b", "0c", "1a", "1b", "1c"]);
  });

  it.each([
    ["shrunk", (path) => writeFileSync(path, jsonLines(rows.slice(1)))],
    ["been rewritten", (path) => writeFileSync(path, jsonLines([...rows.toReversed(), ...rows]))],
    ["gone", rmSync],
  ])("is noticed when it has %s", async (change, act) => {
    const path = fileOf(rows);
    const { news } = follow(path);
    await news();
    act(path);
    const error = await news().catch((error) => error);
    expect(error).toBeInstanceOf(InputChanged);
    expect(error.message).toContain(`has ${change}`);
  });
});

describe("a folder that a trainer is writing", () => {
  it("gives each step once it is whole", async () => {
    const folder = folderOf({ "completions/.keep": "" });
    const { news } = follow(folder);
    expect(await news()).toEqual([]);
    for (const step of [1, 2]) {
      const name = `completions/completions_0000${step}.parquet`;
      const bytes = readFileSync(fixture("formats", "trl", name));
      for (const length of [0, 2, 2000]) {
        writeFileSync(join(folder, name), bytes.subarray(0, length));
        expect(await news()).toEqual([]);
      }
      writeFileSync(join(folder, name), bytes);
      expect((await news()).map((trace) => trace.step)).toEqual(Array(8).fill(step));
    }
    expect(await news()).toEqual([]);
  });

  it("passes over drafts, and notices steps that a resumed run has set aside", async () => {
    const folder = folderOf({ "rollouts/step-1.merci.jsonl": rows, "rollouts/.step-2.merci.jsonl.7.tmp": rows });
    const { news } = follow(folder);
    expect(await news()).toHaveLength(4);
    rmSync(join(folder, "rollouts/step-1.merci.jsonl"));
    await expect(news()).rejects.toBeInstanceOf(InputChanged);
  });
});
