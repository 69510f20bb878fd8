import { rmSync, writeFileSync } from "node:fs";
import { beforeEach, describe, expect, it, vi } from "vitest";
import { LayoutChoices } from "../../src/extension/layout-choices";
import { pickFields } from "../../src/extension/field-pickers";
import { pickChange } from "../../src/extension/layout-pickers";
import { importTraces } from "../../src/rollouts/import";
import { fileOf, fresh } from "../support/files";

vi.mock("../../src/extension/layout-pickers", () => ({ pickChange: vi.fn() }));
vi.mock("../../src/extension/field-pickers", () => ({ pickFields: vi.fn() }));
vi.mock("../../src/service/client", async () => {
  const { importTraces, suggestFields } = await import("../../src/rollouts/import");
  const { recordShapeOf } = await import("../../src/rollouts/record-shape");
  return {
    suggestFieldsApart: suggestFields,
    recordShapeApart: ({ paths, layout }) => recordShapeOf(paths[0], layout),
    checkReadable: ({ paths, layout }) => importTraces(paths, layout, () => {}),
  };
});

const FIELDS = { response: "tries[].text", question: "task.query", reward: "tries[].grade" };
const record = (more = {}) => ({
  task: { query: "Why?", hint: "Think of the moon" },
  solution: "A reference",
  meta: { judge_score: 0.5 },
  tries: [{ text: "Because of the tides", grade: 1 }],
  ...more,
});

function choicesWith(stored = {}) {
  const state = {
    get: (key) => stored[key],
    update: (key, value) => (stored[key] = JSON.parse(JSON.stringify(value))),
  };
  const choices = new LayoutChoices(state);
  const read = async (path) => {
    const [{ trace }] = await choices.asking([path], (layout) => importTraces([path], layout, () => {}));
    return [trace.response, trace.reward];
  };
  return { choices, read };
}
const READ = ["Because of the tides", 1];

beforeEach(() => void pickFields.mockReset().mockResolvedValue(FIELDS));

describe("the fields of an unknown layout", () => {
  it.each([
    ["a text", { solution: null }],
    ["an object", { meta: null }],
    ["a nested text", { task: { query: "Why?", hint: null } }],
  ])("are asked for once, although %s that is not used is null in one file", async (_, nulls) => {
    for (const records of [
      [record(), record(nulls)],
      [record(nulls), record()],
    ]) {
      pickFields.mockClear();
      const { read } = choicesWith();
      for (const one of records) expect(await read(fileOf([one]))).toEqual(READ);
      expect(pickFields).toHaveBeenCalledOnce();
    }
  });

  it("are asked for once for two tables, although a column is empty in one", async () => {
    pickFields.mockResolvedValue({ response: "said", reward: "grade" });
    const { read } = choicesWith();
    for (const remark of ["Well put", ""]) {
      const path = fresh("table.csv");
      writeFileSync(path, `said,grade,remark\nBecause of the tides,1,${remark}\n`);
      expect(await read(path)).toEqual(READ);
    }
    expect(pickFields).toHaveBeenCalledOnce();
  });

  it("are kept apart for files that have the same keys and other insides", async () => {
    const { read } = choicesWith();
    const [first, second] = [record(), record({ tries: [{ words: "No idea at all", mark: 0 }] })].map((one) =>
      fileOf([one]),
    );
    await read(first);
    pickFields.mockResolvedValue({ response: "tries[].words", reward: "tries[].mark" });
    expect(await read(second)).toEqual(["No idea at all", 0]);
    expect([await read(first), await read(fileOf([record()]))]).toEqual([READ, READ]);
    expect(pickFields).toHaveBeenCalledTimes(2);
  });

  it("are not carried to a file with other keys", async () => {
    const { read } = choicesWith();
    await read(fileOf([record()]));
    await read(fileOf([record({ verdicts: [0] })]));
    expect(pickFields).toHaveBeenCalledTimes(2);
  });

  it.each([{ shape: "old" }, { fields: FIELDS }])("are found as an earlier release kept them: %j", async (ofFile) => {
    const [earlier, later] = [fileOf([record()]), fileOf([record({ solution: null })])];
    const { read } = choicesWith({ "layouts.byFile": { [earlier]: ofFile }, "fields.byShape": { old: FIELDS } });
    expect([await read(earlier), await read(later)]).toEqual([READ, READ]);
    rmSync(earlier);
    expect(await read(fileOf([record()]))).toEqual(READ);
    expect(pickFields).not.toHaveBeenCalled();
  });
});

describe("a slip", () => {
  it.each([
    [{ response: "tries[].txet" }, 'has "tries[].txet"'],
    [{ reward: "tries[].grad" }, 'has "tries[].grad"'],
    [{ question: "task..query" }, "is not a field path"],
    [{ response: "tries[].grade" }, "holds no usable trace"],
  ])("such as %j is refused, and replaces no choice", async (slip, message) => {
    const { choices, read } = choicesWith();
    const path = fileOf([record()]);
    pickFields.mockResolvedValueOnce({ ...FIELDS, ...slip });
    await expect(read(path)).rejects.toThrow(message);
    expect(choices.of([path])).toEqual({});

    await read(path);
    pickChange.mockResolvedValueOnce({ fields: { ...FIELDS, ...slip } });
    await expect(choices.change([path])).rejects.toThrow(message);
    expect(choices.of([path])).toEqual({ fields: FIELDS });
  });

  it("is not suspected in a path that only a late record has", async () => {
    const path = fileOf([...Array(100).fill(record({ meta: {} })), record({ meta: { ending: "length" } })]);
    pickFields.mockResolvedValue({ ...FIELDS, finish_reason: "meta.ending" });
    expect(await choicesWith().read(path)).toEqual(READ);
  });
});
