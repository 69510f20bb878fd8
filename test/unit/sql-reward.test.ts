import { existsSync, mkdirSync, readdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import initSqlJs from "sql.js/dist/sql-wasm-inline.js";
import { describe, expect, it } from "vitest";
import { finalQuery, ordersItsRows } from "../../src/rollouts/graders/sql-answer";
import { runQuery } from "../../src/rollouts/graders/sql-rows";
import { sqlTaskOf } from "../../src/rollouts/graders/sql-task";
import { fileOf, fresh, linesOf } from "../support/files";
import { json, listing, runCli, serve } from "../support/server";

const sqlite = await initSqlJs({ useOldExtensionFunctions: false });
const SHOP = new sqlite.Database()
  .run("CREATE TABLE jars (kind, size); INSERT INTO jars VALUES ('jam', 1), ('jam', 2), ('oil', 3)")
  .export();
const shop = () => fileOf(SHOP, "shop.sqlite");
const run = (sql, database = shop(), comparison = "bag") => runQuery(sqlite, { database, sql, comparison });

describe("the query of an answer", () => {
  it.each([
    ["```sql\nSELECT 1\n```\nNo:\n```SQL\r\nSELECT 2;\r\n```\n```\n2\n```", "SELECT 2;"],
    ["```python\nx = 1\n```\nThen\n```sqlite\nSELECT 2\n```", "SELECT 2"],
    ["<think>```sql\nSELECT 1\n```</think><answer>SELECT 2</answer>", "SELECT 2"],
    ["<answer>```\nSELECT 2\n```</answer>", "SELECT 2"],
    ["Hm.</think>\n-- all\nwith a as (select 1) select * from a", "-- all\nwith a as (select 1) select * from a"],
    ["<think>Perhaps ```sql\nSELECT 1\n```", null],
    ["```sql\nSELECT kind FR", null],
    ["I cannot say.", null],
  ])("in %j is %j", (response, query) => expect(finalQuery(response)).toBe(query));

  it.each([
    ["SELECT a FROM t ORDER\nBY a", true],
    ["SELECT rank() OVER (ORDER BY a) FROM (SELECT a FROM t ORDER BY a)", false],
    ["SELECT 'order by' -- order by", false],
    ["SELECT '(' FROM t order by 1", true],
  ])("%j orders its rows: %s", (sql, ordered) => expect(ordersItsRows(sql)).toBe(ordered));
});

describe("running a query", () => {
  it.each([
    ["SELECT size FROM jars", "SELECT size FROM jars ORDER BY 1 DESC", ["bag", "set"]],
    ["SELECT kind FROM jars", "SELECT DISTINCT kind FROM jars", ["set"]],
    ["SELECT 2, 0.3, ';'; -- done", "SELECT 2.0 AS a, 0.1 + 0.2 AS a, ';'", ["list", "bag", "set"]],
    // Spider's queries put strings in double quotes.
    ['SELECT size FROM jars WHERE kind = "oil"', "VALUES (3)", ["list", "bag", "set"]],
    ["SELECT 2", "SELECT '2'", []],
    ["SELECT NULL", "SELECT 'null'", []],
    ["SELECT x'61'", "SELECT 'a'", []],
    ["SELECT 9007199254740993", "SELECT 9007199254740992", []],
    ["SELECT 1, 2", "SELECT 2, 1", []],
  ])("finds %j and %j equal as %j", (a, b, expected) => {
    const equal = (comparison) => run(a, shop(), comparison).digest === (run(b, shop(), comparison).digest ?? "none");
    expect(run(b)).toHaveProperty("digest");
    expect(["list", "bag", "set"].filter(equal)).toEqual(expected);
  });

  it.each([
    ["DROP TABLE jars", "not a single SELECT"],
    ["SELECT 1; DELETE FROM jars", "not a single SELECT"],
    ["PRAGMA query_only = 0", "not a single SELECT"],
    ["ATTACH 'BESIDE' AS other", "not a single SELECT"],
    ["VACUUM INTO 'BESIDE'", "not a single SELECT"],
    ["WITH a AS (SELECT 1) DELETE FROM jars", "readonly"],
    ["SELECT writefile('BESIDE', 'x')", "no such function"],
  ])("fails on %j and changes no file", (sql, failure) => {
    const database = shop();
    expect(run(sql.replace("BESIDE", `${database}.new`), database).failure).toContain(failure);
    expect(readdirSync(dirname(database))).toEqual(["shop.sqlite"]);
    expect(readFileSync(database).equals(SHOP)).toBe(true);
  });

  it("reads a table that lies beyond 4 GiB", () => {
    const [pageBytes, page] = [4096, 1_200_000];
    const moved = new sqlite.Database(SHOP);
    const bytes = Buffer.from(
      moved.run(`PRAGMA writable_schema = 1; UPDATE sqlite_master SET rootpage = ${page}`).export(),
    );
    // The header's count of pages. The file is sparse, and takes no room.
    bytes.writeUInt32BE(page, 28);
    const database = fileOf(bytes, "large.sqlite");
    truncateSync(database, (page - 1) * pageBytes);
    writeFileSync(database, SHOP.subarray(pageBytes), { flag: "a" });
    expect(run("SELECT sum(size) FROM jars", database)).toEqual(run("SELECT 6"));
  });

  it("reads a database in WAL mode, unless changes are still in its log", () => {
    const database = fileOf(Buffer.from(SHOP).fill(2, 18, 20), "shop.sqlite");
    expect(run("SELECT * FROM jars", database).rows).toBe(3);
    writeFileSync(`${database}-wal`, "changes");
    expect(() => sqlTaskOf({ database, reference_sql: "SELECT 1" }, ".")).toThrow("wal_checkpoint");
  });
});

describe("SQL rewards from the command line", () => {
  /** The server answers each question with the question itself. */
  async function sampled(prompts, ...flags) {
    const echo = ({ messages }, reply) => json(reply, { choices: [{ message: messages[0], finish_reason: "stop" }] });
    const server = await serve({ "/v1/models": listing({ id: "echo" }), "/v1/chat/completions": echo });
    const [file, out] = [fileOf(prompts), fresh()];
    mkdirSync(join(dirname(file), "shop"));
    writeFileSync(join(dirname(file), "shop/shop.sqlite"), SHOP);
    const common = ["sample", file, "--policy", "echo", "--server", server.url, "-n", "1", "--out", out];
    const result = await runCli([...common, ...flags.map((flag) => flag.replace("FOLDER", dirname(file)))]);
    return { ...result, server, traces: existsSync(out) ? linesOf(out) : null };
  }
  const task = (question, reference = "SELECT size FROM jars") => ({
    question,
    database: "shop/shop.sqlite",
    reference_sql: reference,
  });

  it("compare results, stop a runaway query, and go on after it", async () => {
    const { traces, stderr } = await sampled(
      [
        task("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"),
        task("```sql\nSELECT size FROM jars ORDER BY size DESC\n```"),
        task("SELECT size FROM jars", "SELECT size FROM jars ORDER BY size DESC"),
        task("SELECT weight FROM jars"),
        task("No idea.", "SELECT 1 WHERE 0"),
      ],
      ...["--sql-timeout", "2"],
    );
    expect(
      traces?.map(({ reward, merci }) => [reward, merci.sql.failure]),
      stderr,
    ).toEqual([
      [0, "it ran for more than 2 s"],
      [1, undefined],
      [0, undefined],
      [0, "no such column: weight"],
      [0, "the answer holds no query"],
    ]);
    expect(stderr).toMatch(/gives no rows for 1 prompt[^]*1 answer whose query ran past/);
  });

  it("take BIRD's fields and its way of comparing", async () => {
    const prompt = { question: "SELECT DISTINCT kind FROM jars", db_id: "shop", SQL: "SELECT kind FROM jars" };
    expect((await sampled([prompt], "--databases", "FOLDER", "--sql-match", "set")).traces).toMatchObject([
      { reward: 1 },
    ]);
  });

  it.each([
    [task("q", "SELECT * FROM crates"), /line 1: its reference query fails on .*no such table: crates/],
    [{ ...task("q"), database: "rollouts.jsonl" }, /line 1: .*file is not a database/],
    [{ ...task("q"), database: "gone.sqlite" }, /line 1: its database, .*gone.sqlite, is not a file/],
  ])("refuse %j before sampling", async (prompt, message) => {
    const { stderr, server } = await sampled([prompt]);
    expect([stderr, server.requests]).toEqual([expect.stringMatching(message), []]);
  });
});
