import { readFileSync, truncateSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { UserError } from "../../src/common/errors";
import { isDict, loadTorchFile, PickledObject, TorchTensor } from "../../src/common/torch/load";
import { MAX_RECORD_BYTES } from "../../src/rollouts/containers/limits";
import { fileOf, fixture, fresh } from "../support/files";
import { jsonLines, read, readPaths } from "../support/importing";

const RUNS = { seed: 5, numRuns: Number(process.env.MERCI_FUZZ_RUNS ?? 150) };
const bytesOf = (name) => readFileSync(fixture("formats", name));

/** One stretch of the file is replaced, often by bytes that mean something to a parser; or the file is cut there. */
function damageTo(bytes) {
  const marks = fc.constantFrom(...Buffer.from('"\\\n\r,;{}[]:\0\xff', "latin1"));
  const damage = fc.record({
    at: fc.noBias(fc.nat(bytes.length - 1)),
    removed: fc.constantFrom(0, 1, 1, 1, 2, 5, Infinity),
    inserted: fc.array(fc.oneof(marks, fc.nat(255)), { maxLength: 2 }),
    inPlace: fc.boolean(),
  });
  return damage.map(({ at, removed, inserted, inPlace }) => {
    const end = Math.min(bytes.length, at + (inPlace ? inserted.length : removed));
    return { at, end, damaged: Buffer.concat([bytes.subarray(0, at), Buffer.from(inserted), bytes.subarray(end)]) };
  });
}

/** Null for a clear error, which names the file. Any other error fails the test. */
function outcomeOf(work, path) {
  return work.catch((error) => {
    if (!(error instanceof UserError)) throw error;
    expect(error.message).toContain(path);
    return null;
  });
}

function whenDamaged(name, bytes, check) {
  const path = fresh(name);
  const property = fc.asyncProperty(damageTo(bytes), async (damage) => {
    writeFileSync(path, damage.damaged);
    await check(path, damage);
  });
  return fc.assert(property, RUNS);
}

const rows = [0, 1, 2, 3, 4].map((n) => ({ group: `g${n}`, response: `<${n}> é, "so"\n[{\\`, reward: n + 0.5 }));
const quoted = (text) => `"${text.replaceAll('"', '""')}"`;
const table = (delimiter) =>
  [Object.keys(rows[0]), ...rows.map(({ group, response, reward }) => [group, quoted(response), reward])]
    .map((cells) => `${cells.join(delimiter)}\n`)
    .join("");

describe("damage to a text file", () => {
  it.each([
    ["a.jsonl", jsonLines(rows), "utf8"],
    ["utf16.jsonl", `\uFEFF${jsonLines(rows)}`, "utf16le"],
    ["array.json", JSON.stringify(rows), "utf8"],
    ["indented.json", JSON.stringify(rows, null, 1), "utf8"],
    ["wrapped.json", JSON.stringify({ samples: rows }, null, 1), "utf8"],
    ["a.csv", table(","), "utf8"],
    ["a.tsv", table("\t"), "utf8"],
  ])("%s never loses a record unannounced", (name, text, encoding) => {
    const bytes = Buffer.from(text, encoding);
    const places = rows.map((_, n) => bytes.indexOf(`<${n}>`, 0, encoding));
    return whenDamaged(name, bytes, async (path, { end }) => {
      const result = await outcomeOf(readPaths(path), path);
      if (!result || result.warnings.length > 0) return;
      // A file that ends after a whole line cannot show that it once went on.
      const left = end === bytes.length && !name.endsWith(".json") ? readFileSync(path).length : Infinity;
      expect(result.traces.length).toBeGreaterThanOrEqual(places.filter((place) => place < left).length);
    });
  });

  it("costs JSON Lines only the lines that it touches", () => {
    const lines = rows.map((row) => Buffer.from(jsonLines([row])));
    return whenDamaged("a.jsonl", Buffer.concat(lines), async (path, { at, end }) => {
      let start = 0;
      const untouched = rows.filter((_, n) => {
        const [first, last] = [start, (start += lines[n].length)];
        return last <= at || first > end;
      });
      const result = await outcomeOf(readPaths(path), path);
      expect(result?.traces ?? []).toEqual(expect.arrayContaining(untouched));
    });
  });
});

describe("damage to a file with checksums", () => {
  it.each([
    ["a.jsonl.gz", gzipSync(jsonLines(rows))],
    ["inspect.eval", bytesOf("inspect.eval")],
    ["slime.pt", bytesOf("slime.pt")],
  ])("%s is announced, or changes nothing", async (name, bytes) => {
    const { traces } = await read(bytes, {}, name);
    await whenDamaged(name, bytes, async (path) => {
      const result = await outcomeOf(readPaths(path), path);
      if (result?.warnings.length === 0) expect(result.traces).toEqual(traces);
    });
  });
});

describe("damage to a pickle", () => {
  function walk(value) {
    if (value instanceof TorchTensor) expect(value.values()).toHaveLength(value.size);
    else if (value instanceof PickledObject) walk([value.args, value.state, value.items]);
    else if (Array.isArray(value) || isDict(value)) Object.values(value).forEach(walk);
    return true;
  }

  // The old layout has no checksums, so there the damage reaches the unpickler.
  it.each(["values-legacy.pt", "values.pt", "values-protocol-5.pt"])("%s gives data or a clear error", (name) =>
    whenDamaged(name, bytesOf(name), async (path) => {
      expect(await outcomeOf(loadTorchFile(path).then(walk), path)).toBeOneOf([true, null]);
    }),
  );
});

it("an offset far beyond a ZIP archive's end is a clear error", async () => {
  const bytes = bytesOf("values.pt");
  // The top of the offset in the ZIP64 locator, which PyTorch always writes.
  bytes[bytes.lastIndexOf("PK\x06\x07") + 14] = 0x7b;
  await expect(read(bytes, {}, "values.pt")).rejects.toThrow("cut short or damaged (it points beyond its end)");
});

describe("the limits", () => {
  it("on nesting skips that record alone", async () => {
    const deep = `{"response":"r","x":${"[".repeat(100_000)}${"]".repeat(100_000)}}\n`;
    const { traces, warnings } = await read(deep + jsonLines(rows));
    expect(traces).toEqual(rows);
    expect(warnings[0]).toMatch(/line 1: it is nested deeper than the limit of 200/);
  });

  it("on a record's size skips that record alone", async () => {
    const path = fileOf(rows);
    truncateSync(path, MAX_RECORD_BYTES + 1000);
    const { traces, warnings } = await readPaths(path);
    expect(traces).toEqual(rows);
    expect(warnings[0]).toMatch(/line 6: it is larger than the limit of 256 MiB/);
  });

  it("on unpacking refuses a gzip bomb", async () => {
    const bomb = Buffer.concat([gzipSync(jsonLines(rows)), ...Array(4000).fill(gzipSync(Buffer.alloc(2 ** 20)))]);
    await expect(read(bomb, {}, "a.jsonl.gz")).rejects.toThrow("unpacks to over 500 times its size");
  });

  it("on bad records gives up on a file that is something else", async () => {
    await expect(read("a log line\n".repeat(10_000) + jsonLines(rows))).rejects.toThrow(
      "holds no usable trace; line 1",
    );
  });
});
