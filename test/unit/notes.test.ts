import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { checksumOf } from "../../src/common/text";
import { queryTable, tableAsCsv, WHOLE_TABLE } from "../../src/features/table/table";
import { resolveSettings } from "../../src/method/settings";
import { changeNote, notesPathOf, readNotes } from "../../src/features/notes/file";
import { linkIn, queryOf } from "../../src/features/notes/link";
import { placeNotes, tagsOf } from "../../src/features/notes/note";
import { spotOf } from "../../src/features/notes/spot";
import { buildRun } from "../../src/runs/run";
import { fileOf, fixture, fresh, linesOf, merciLens, parseLines, recorder, tiny } from "../support/files";
import { LAB } from "../support/lab";
import { reportOf } from "../support/report";

const run = buildRun("run", LAB);
const noteOn = (group, trace, text, span) =>
  JSON.parse(JSON.stringify({ ...spotOf(run.load(run.groups[group]), trace, span), text }));
const NOTES = [noteOn(1, 5, "=SUM(1) #Odd"), noteOn(0, 1, "A #loop, like #2. #odd", { start: 1, end: 4 })];
const reported = (...args) => reportOf(...args).data.runs[0].notes;

describe("a note", () => {
  it("has the words that start with # as its tags", () => {
    expect(tagsOf([{ text: "#Loop, #数学 and #a-b; not #2, C#x or a.b/#c. #loop" }])).toEqual([
      "#loop",
      "#数学",
      "#a-b",
    ]);
  });

  it("follows its trace to another place, and never lands on another trace", () => {
    const runOf = (responses, step = 1) =>
      buildRun(
        "run",
        [...responses].map((response) => ({ group: "g", step, response })),
      );
    const note = { ...spotOf(runOf("abc").load({ index: 0 }), 1), text: "on b" };
    const places = (other) => [...placeNotes(other, [note]).keys()];
    expect([runOf("abc"), runOf("bca"), runOf("bbb"), runOf("axc"), runOf("abc", 2)].map(places)).toEqual([
      [1],
      [0],
      [1],
      [],
      [],
    ]);
  });

  it("is found in the run that is scored from the rollouts it was written on", () => {
    const rollouts = fileOf(["One jar.", "Two jars.\n"].map((output) => ({ input: "How many?", output, step: 3 })));
    const before = buildRun("run", parseLines(merciLens("import", rollouts).stdout));
    const out = join(dirname(rollouts), "rollouts.merci.jsonl");
    expect(merciLens("score", rollouts, "--model", tiny("qwen2"), "--out", out).status).toBe(0);
    const note = { ...spotOf(before.load(before.groups[0]), 1), text: "x" };
    expect([notesPathOf(out), ...placeNotes(buildRun("run", linesOf(out)), [note]).keys()]).toEqual([
      notesPathOf(rollouts),
      1,
    ]);
  });

  it("is filtered and searched in the table, and stays text in a spreadsheet", () => {
    const settings = resolveSettings({});
    const inUse = { settings, saved: settings };
    const rows = (query) => queryTable(run, inUse, { ...WHOLE_TABLE, ...query }, NOTES).map(({ index }) => index);
    expect([rows({ filter: "noted" }), rows({ filter: "#odd" }), rows({ filter: "#loop" })]).toEqual([
      [1, 5],
      [1, 5],
      [1],
    ]);
    expect([rows({ search: "sum(" }), rows({ sort: "notes" }).slice(0, 2)]).toEqual([[5], [5, 1]]);
    expect(tableAsCsv(run, inUse, WHOLE_TABLE, NOTES)).toContain(",'=SUM(1) #Odd,");
  });

  it("goes into a report with its trace, unless that is refused", async () => {
    const path = fileOf(LAB, "lab.merci.jsonl");
    for (const note of NOTES) await changeNote(notesPathOf(path), null, note);
    expect(reported(path)).toEqual(NOTES.toReversed());
    expect(reported(path, "--groups", "lab")).toEqual([NOTES[1]]);
    expect(reported(path, "--no-notes")).toEqual([]);
  });
});

describe("the file of notes", () => {
  it("stands beside a file or a folder", () => {
    expect(["/a/b.jsonl.gz", "/a/b.merci.jsonl", "/a/b/"].map(notesPathOf)).toEqual(Array(3).fill("/a/b.merci-notes"));
  });

  it("keeps the lines that it cannot read, and the fields that it does not know", async () => {
    const [path, { warnings, warn }] = [fresh(), recorder()];
    const signed = { ...NOTES[0], author: "someone" };
    writeFileSync(path, `\uFEFF<<<<<<< HEAD\r\n${JSON.stringify(signed)}\r\n\r\n{"trace":0}`);
    await changeNote(path, null, NOTES[1]);
    const [first] = readNotes(path, warn);
    await changeNote(path, first, { ...first, text: "new" });
    expect(readNotes(path, () => {})).toEqual([{ ...signed, text: "new" }, NOTES[1]]);
    expect(warnings).toEqual([expect.stringContaining("2 lines that cannot be read as a note, starting at line 1")]);
    await expect(changeNote(path, first, null)).rejects.toThrow("has changed");
    await changeNote(path, NOTES[1], null);
    expect(readFileSync(path, "utf8")).toMatch(/^<<<<<<< HEAD\n\{.*"new".*\}\n\{"trace":0\}\n$/);
  });

  it("opens as the first release of it wrote it", () => {
    const line = '{"step":100,"group":"lab","trace":2,"checksum":"r36nqm","span":{"start":1,"end":4},"text":"x"}';
    expect([
      ...placeNotes(
        run,
        readNotes(fileOf(line), () => {}),
      ).keys(),
    ]).toEqual([1]);
  });
});

describe("runs whose names differ after a dot", () => {
  /** Folders side by side, each with one trace in each of its groups, and the one file that they used to share. */
  function runsWith(responses, notes) {
    const parent = fresh();
    for (const [name, groups] of Object.entries(responses)) {
      mkdirSync(join(parent, name), { recursive: true });
      const lines = Object.entries(groups).map(([group, response]) => JSON.stringify({ group, step: 1, response }));
      writeFileSync(join(parent, name, "1.jsonl"), lines.join("\n"));
    }
    const lines = notes.map((note) => JSON.stringify({ step: 1, trace: 1, ...note }));
    writeFileSync(join(parent, "qwen.merci-notes"), lines.join("\n"));
    return Object.keys(responses).map((name) => join(parent, name));
  }
  const textsOn = (path) => reported(path).map(({ text }) => text);

  it("have a file each, which the run that is scored from one shares", () => {
    const folders = runsWith({ "qwen.grpo": {}, "qwen.merci": {}, "qwen.jsonl": {}, qwen: {} }, []);
    const files = ["qwen.grpo.merci.jsonl", "qwen.merci.merci.jsonl", "qwen.seed1", "qwen.seed2.gz"];
    expect([...folders, ...files].map((path) => basename(notesPathOf(path), ".merci-notes"))).toEqual([
      ...["qwen.grpo", "qwen.merci", "qwen.jsonl", "qwen"],
      ...["qwen.grpo", "qwen.merci", "qwen.seed1", "qwen.seed2"],
    ]);
  });

  it("leave the case's note with qwen.grpo", () => {
    const [grpo, merci] = ["qwen.grpo", "qwen.merci"].map((name) => fixture("cases/sharing/notes", name));
    expect(textsOn(grpo)).toEqual(["private note on the GRPO run"]);
    const { html, data, stderr } = reportOf(merci);
    expect([data.runs[0].notes, html.includes("private note")]).toEqual([[], false]);
    expect(stderr).toContain("move its line to qwen.merci.merci-notes");
  });

  it("each find their own notes in the file that they shared, beside their new ones", async () => {
    const runs = runsWith({ "qwen.grpo": { a: "one" }, "qwen.merci": { a: "two", b: "three" }, "qwen.empty": {} }, [
      { group: "a", checksum: checksumOf("one"), text: "on one" },
      { group: "a", checksum: checksumOf("two"), text: "on two" },
      { group: "b", text: "on three" },
    ]).slice(0, 2);
    await changeNote(notesPathOf(runs[1]), null, { step: 1, group: "a", trace: 1, text: "new" });
    expect(runs.map(textsOn)).toEqual([["on one"], ["on two", "new", "on three"]]);
  });

  it("keep the notes of the shared file when they are scored", () => {
    const [grpo] = runsWith({ "qwen.grpo": { a: "one" } }, [{ group: "a", checksum: checksumOf("one"), text: "kept" }]);
    const out = `${grpo}.merci.jsonl`;
    expect(merciLens("score", grpo, "--model", tiny("qwen2"), "--out", out).status).toBe(0);
    expect([grpo, out].map(textsOn)).toEqual([["kept"], ["kept"]]);
  });

  it("do not see the notes of the run that the shared file is named for, even on an equal response", () => {
    const runs = runsWith({ qwen: { a: "same" }, "qwen.a2": { a: "same" } }, [
      { group: "a", checksum: checksumOf("same"), run: "qwen", text: "from the editor" },
      { group: "a", text: "from a script" },
    ]);
    expect(runs.map(textsOn)).toEqual([["from the editor", "from a script"], []]);
  });
});

it("a link carries any name of a group or a file, and one that is cut short is none", () => {
  const link = { runs: ["a b/é&=.jsonl", "c"], step: 0, group: "#?+%20 &", trace: 2, span: { start: 0, end: 3 } };
  expect(linkIn(queryOf(link))).toEqual(link);
  expect(["run=a&group=b", "group=b&trace=0", "trace=1"].map(linkIn)).toEqual([null, null, null]);
});
