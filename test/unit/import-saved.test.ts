import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { jsonLines, read, tracesOf } from "../support/importing";

// Every scratch path has a space and an accent in it.

const clean = [
  { group: "007", step: 3, prompt: "1,5", response: 'é\u2028"x";\ny', reward: 1, correct: true },
  { group: "007", step: 3, prompt: "1,5", response: "", reward: -0.25, correct: false },
  { group: "b", step: 3, prompt: "q", response: "12" },
];
const utf16 = (text) => Buffer.from(text, "utf16le");

describe("JSON as people save it", () => {
  const text = jsonLines(clean);
  const lines = text.trim().split("\n");

  it.each([
    ["a byte-order mark", `\uFEFF${text}`],
    ["files with marks, joined", lines.map((line) => `\uFEFF${line}\n`).join("")],
    ["CRLF and blank lines", `\r\n${lines.join("\r\n \r\n")}\r\n\r\n`],
    ["CR alone", lines.join("\r")],
    ["UTF-16", utf16(`\uFEFF${text}`)],
    ["big-endian UTF-16", utf16(`\uFEFF${text}`).swap16()],
    ["gzip", gzipSync(text)],
    ["gzip files, joined", Buffer.concat(lines.map((line) => gzipSync(`${line}\n`)))],
    ["an array on one line", JSON.stringify(clean)],
    ["an indented array", JSON.stringify(clean, null, 2)],
    ["indented objects, as jq prints them", clean.map((row) => JSON.stringify(row, null, 2)).join("\n")],
    ["a list under a key", JSON.stringify({ rollouts: clean })],
    ["bare NaN", text.replace('"12"', '"12","reward":NaN,"advantage":NaN')],
    ["nulls", text.replace('"12"', '"12","reward":null,"correct":null')],
    ["numbers and booleans as text", text.replace(/:(-?[\d.]+)/g, ':"$1"').replace("true", '"True"')],
    ["other letter case", text.replace(/"\w+":/g, (key) => key.toUpperCase())],
  ])("%s", async (_, content) => {
    expect(await read(content)).toEqual({ traces: clean, warnings: [] });
  });

  it.each([
    ["a.jsonl", text],
    ["a.csv", "prompt,response\nq,a\n"],
    ["a.txt", "Some text.\n"],
  ])("asks for UTF-8 where %s is UTF-16 with no mark", async (name, content) => {
    await expect(read(utf16(content), {}, name)).rejects.toThrow(/UTF-8/);
  });

  it("carries a bare Infinity along, and names a reward that is one", async () => {
    const { traces, warnings } = await read('{"response":"a","kl":-Infinity}\n{"response":"b","reward":Infinity}');
    expect(traces).toMatchObject([{ response: "a", kl: "-Infinity" }]);
    expect(warnings[0]).toMatch(/line 2: "reward": it should be a finite number, but is "Infinity"/);
  });

  it("skips a bad record by its line, reads the rest, and counts", async () => {
    const bad = '{"response":"r","reward":"high"}';
    const { traces, warnings } = await read([lines[0], bad, lines[1], lines[2], '{"respon'].join("\r\n"));
    expect(traces).toEqual(clean);
    expect(warnings.join("\n")).toMatch(
      /line 2: "reward".*"high".*\n.*line 5: it is not valid JSON.*\n.*2 records skipped, 3 traces read/,
    );
  });

  it("keeps the whole items of an array that is cut short", async () => {
    const { traces, warnings } = await read(JSON.stringify(clean, null, 2).slice(0, -9));
    expect(traces).toEqual(clean.slice(0, 2));
    expect(warnings[0]).toMatch(/lines 18 to 22, item 3: .*still open where the file ends/);
  });

  it.each([
    ["is empty", ""],
    ["is empty", "[]"],
    ["not valid UTF-8", Buffer.from(lines[0], "latin1")],
    ["run format 2", `${lines[0]}\n{"response":"r","merci":{"version":2}}`],
    ["a Zstandard file. Unpack it", Buffer.from("28b52ffd00", "hex")],
  ])("refuses a file with: %s", async (message, content) => {
    await expect(read(content)).rejects.toThrow(message);
  });
});

describe("tables as people save them", () => {
  const header = Object.keys(clean[0]);
  const quoted = (cell) => (/[",;\t\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const table = (delimiter, spell = String) =>
    [header, ...clean.map((row) => header.map((name) => (name in row ? spell(row[name]) : "")))]
      .map((cells) => `${cells.map(quoted).join(delimiter)}\n`)
      .join("");
  const csv = table(",");
  const withDecimalCommas = (value) => (typeof value === "number" ? String(value).replace(".", ",") : String(value));

  it.each([
    ["commas", csv],
    ["tabs", table("\t")],
    ["a space after each comma", table(", ")],
    ["a space after each comma, except before a quote", table(", ").replaceAll(', "', ',"')],
    ["semicolons and decimal commas", table(";", withDecimalCommas)],
    ["a byte-order mark and CRLF", `\uFEFF${csv.replaceAll("\n", "\r\n")}`],
    ["Excel's UTF-16 with tabs", utf16(`\uFEFF${table("\t")}`)],
    ["a title row and empty rows", `Run 7, before the fix\n,,,,,\n${csv},,,,,\n\n`],
    ["other letter case", csv.replace(/^.*/, (names) => names.toUpperCase()).replace("true", "TRUE")],
    ["gzip", gzipSync(csv)],
  ])("%s", async (_, content) => {
    for (const name of ["rollouts.csv", "export"]) {
      expect(await read(content, {}, name)).toEqual({ traces: clean, warnings: [] });
    }
  });

  it("takes a row of totals for no trace", async () => {
    const { traces, warnings } = await read(`${csv}Total,9,,,0.75,\n`, {}, "a.csv");
    expect(traces).toEqual(clean);
    expect(warnings[0]).toMatch(/line 6: it sums up other rows/);
  });

  it("reads the lists and dicts that pandas writes into cells", async () => {
    const content = `,prompt,responses,scores\n0,"[{'role': 'user', 'content': ""It's""}]","['a', 'b\\n']","[True, nan]"\n`;
    expect(await tracesOf(content, {}, "frame.csv")).toMatchObject([
      { messages: [{ role: "user", content: "It's" }], response: "a", reward: 1 },
      { response: "b\n" },
    ]);
  });

  it("reads 1,234 by the file's other numbers, and else does not guess", async () => {
    const rewards = (...cells) =>
      read(`prompt;response;reward\n${cells.map((c) => `q;r;${c}\n`).join("")}`, {}, "a.csv");
    expect((await rewards("1,234", "0,5")).traces[0].reward).toBe(1.234);
    expect((await rewards("1,234", "0.5")).traces[0].reward).toBe(1234);
    expect((await rewards("1,234", "1")).warnings[0]).toMatch(/line 2: .*may mark decimals or thousands/);
  });

  it("names the line of a row with a cell too many, and two columns of one name", async () => {
    const { traces, warnings } = await read(`${csv}c,3,q,one, two,1,true\n`, {}, "a.csv");
    expect(traces).toEqual(clean);
    expect(warnings[0]).toMatch(/line 6: it has 7 cells, and the header has 6/);
    await expect(read("response,reward,Reward\na,1,0\n", {}, "a.csv")).rejects.toThrow('named "Reward"');
  });
});
