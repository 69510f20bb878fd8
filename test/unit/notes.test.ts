import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { queryTable, tableAsCsv, WHOLE_TABLE } from "../../src/inspect/table";
import { resolveSettings } from "../../src/merci/settings";
import { changeNote, notesPathOf, readNotes } from "../../src/notes/file";
import { linkIn, queryOf } from "../../src/notes/link";
import { placeNotes, tagsOf } from "../../src/notes/note";
import { spotOf } from "../../src/notes/spot";
import { buildRun } from "../../src/runs/run";
import { fileOf, fresh, linesOf, merciLens, parseLines, recorder, tiny } from "../support/files";
import { LAB } from "../support/lab";

const run = buildRun("run", LAB);
const noteOn = (group, trace, text, span) =>
  JSON.parse(JSON.stringify({ ...spotOf(run.load(run.groups[group]), trace, span), text }));
const NOTES = [noteOn(1, 5, "=SUM(1) #Odd"), noteOn(0, 1, "A #loop, like #2. #odd", { start: 1, end: 4 })];
const reported = (...args) => {
  const out = fresh("report.html");
  const { status, stderr } = merciLens("report", ...args, "--out", out);
  expect(status, stderr).toBe(0);
  return JSON.parse(/id="report-data">(.*?)<\/script>/s.exec(readFileSync(out, "utf8"))[1]).runs[0].notes;
};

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

it("a link carries any name of a group or a file, and one that is cut short is none", () => {
  const link = { runs: ["a b/é&=.jsonl", "c"], step: 0, group: "#?+%20 &", trace: 2, span: { start: 0, end: 3 } };
  expect(linkIn(queryOf(link))).toEqual(link);
  expect(["run=a&group=b", "group=b&trace=0", "trace=1"].map(linkIn)).toEqual([null, null, null]);
});
