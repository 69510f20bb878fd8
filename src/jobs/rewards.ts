import { UserError } from "../common/errors";
import { remedy } from "../common/remedies";
import type { Reporter } from "../common/reporter";
import { counted, excerpt } from "../common/text";
import type { Prompt } from "../rollouts/prompts";
import type { Trace } from "../rollouts/trace";
import { answersCorrectly } from "../rollouts/graders/maths";
import { finalQuery, ordersItsRows, withOpeningOf } from "../rollouts/graders/sql-answer";
import type { Comparison } from "../rollouts/graders/sql-rows";
import { SqlRunner } from "../rollouts/graders/sql-runner";
import { namesItsDatabase, sqlTaskOf } from "../rollouts/graders/sql-task";
import { SQL_DEFAULTS, type SqlOptions } from "./sample-request";

export interface Verdict {
  correct: boolean;
  /** For `merci.sql`. */
  sql?: { match: string; query: string | null; failure?: string };
}

interface Reference {
  database: string;
  comparison: Comparison;
  digest: string;
}

/** Judges answers by their prompt's reference query, or else by its `answer`. */
export class Rewards {
  private readonly references = new Map<Prompt, Reference>();
  private readonly runner: SqlRunner;
  private readonly match: string;
  private timedOut = 0;

  constructor(
    private readonly request: SqlOptions,
    private readonly reporter: Reporter,
  ) {
    this.runner = new SqlRunner(request.sqlTimeout ?? SQL_DEFAULTS.sqlTimeout);
    this.match = request.sqlMatch ?? SQL_DEFAULTS.sqlMatch;
  }

  /** Runs every reference query, so that a bad one stops the job before it starts. Databases are named from `folder`. */
  async prepare(prompts: readonly Prompt[], folder: string): Promise<void> {
    const empty: Prompt[] = [];
    for (const [done, prompt] of prompts.entries()) {
      try {
        const rows = await this.runReference(prompt, folder);
        if (rows === null) continue;
        if (rows === 0) empty.push(prompt);
        this.reporter.progress({ stage: "Running the reference queries", done, total: prompts.length });
      } catch (error) {
        throw error instanceof UserError ? new UserError([`${prompt.place}: `, error.parts, "."]) : error;
      }
    }
    if (empty.length > 0) {
      this.reporter.warn(
        `The reference query gives no rows for ${counted(empty.length, "prompt")} (first: ${empty[0]!.place}), so ` +
          "any query that gives none counts as right there.",
      );
    }
    if (prompts.some((prompt) => !this.references.has(prompt) && namesItsDatabase(prompt.template))) {
      this.reporter.warn([
        'Prompts with a "db_id" get no SQL reward. Name the folder of their databases with ',
        remedy("option", "sql.databases", "--databases"),
        ".",
      ]);
    }
  }

  /** Null where the prompt has nothing to judge by. */
  async judge(
    prompt: Prompt,
    {
      response,
      prompt: given,
      finish_reason: reason,
    }: Pick<Trace, "response" | "prompt"> & { finish_reason?: unknown },
  ): Promise<Verdict | null> {
    const [reference, { answer }] = [this.references.get(prompt), prompt.template];
    if (!reference) return answer === undefined ? null : { correct: answersCorrectly(response, answer, reason) };
    const query = finalQuery(withOpeningOf(given, response));
    const sql = { match: this.match, query };
    if (query === null) return { correct: false, sql: { ...sql, failure: "the answer holds no query" } };
    const outcome = await this.runner.run({ ...reference, sql: query });
    if ("digest" in outcome) return { correct: outcome.digest === reference.digest, sql };
    if (outcome.timedOut) this.timedOut++;
    return { correct: false, sql: { ...sql, failure: outcome.failure } };
  }

  warnOfTimeouts(): void {
    if (this.timedOut === 0) return;
    this.reporter.warn([
      `The reward is 0 for ${counted(this.timedOut, "answer")} whose query ran past `,
      remedy("timeLimit", "--sql-timeout"),
      ".",
    ]);
  }

  close(): Promise<void> {
    return this.runner.close();
  }

  /** Gives the number of rows, or null for a prompt that has no reference query. */
  private async runReference(prompt: Prompt, folder: string): Promise<number | null> {
    const task = sqlTaskOf(prompt.template, folder, this.request.databases);
    if (!task) return null;
    const { database, reference: sql } = task;
    const comparison = this.match === "set" ? "set" : ordersItsRows(sql) ? "list" : "bag";
    const outcome = await this.runner.run({ database, sql, comparison });
    if ("failure" in outcome) {
      const advice = outcome.timedOut ? remedy("slowQuery") : "Change or remove that prompt";
      throw new UserError([`its reference query fails on ${database}: ${excerpt(outcome.failure, 200)}. `, advice]);
    }
    this.references.set(prompt, { database, comparison, digest: outcome.digest });
    return outcome.rows;
  }
}
