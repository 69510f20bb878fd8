import { existsSync, realpathSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { UserError } from "../../common/errors";
import { remedy } from "../../common/remedies";
import { isFolder } from "../../common/files";
import { isOneQuery } from "./sql-answer";
import type { Trace } from "../trace";

/** Ours first, then the names in other people's files: BIRD has `SQL`, and Spider `query`. */
const REFERENCE_FIELDS = ["reference_sql", "gold_sql", "SQL", "query"];

/** All that says what a prompt's task is. */
export const SQL_FIELDS = ["database", "db_id", ...REFERENCE_FIELDS];

export interface SqlTask {
  database: string;
  reference: string;
}

function checkDatabase(path: string): void {
  if (!existsSync(path) || isFolder(path)) throw new UserError(`its database, ${path}, is not a file. Check the path`);
  const log = `${realpathSync(path)}-wal`;
  if (statSync(log, { throwIfNoEntry: false })?.size) {
    throw new UserError(
      `${path} has changes that are still in ${log}. Run "PRAGMA wal_checkpoint(TRUNCATE)" on it in sqlite3`,
    );
  }
}

/** Whether the prompt is laid out as Spider's and BIRD's are, and so needs the folder of databases. */
export function namesItsDatabase(prompt: Trace): boolean {
  return typeof prompt["db_id"] === "string" && REFERENCE_FIELDS.some((field) => typeof prompt[field] === "string");
}

/** Null for a prompt that asks for no SQL reward. `folder` is that of the prompts' file. */
export function sqlTaskOf(prompt: Trace, folder: string, databases: string | undefined): SqlTask | null {
  const { database: path, db_id: name, reference_sql: ours } = prompt;
  const inCollection = databases !== undefined && typeof name === "string";
  // Trainers' dumps have the reference query as the expected answer.
  const asAnswer = typeof path === "string" && isOneQuery(prompt.answer ?? "") ? prompt.answer : undefined;
  if ((ours ?? asAnswer) == null && !inCollection) return null;
  const reference = REFERENCE_FIELDS.map((field) => prompt[field]).find((value) => value != null) ?? asAnswer;
  if (typeof reference !== "string") throw new UserError('its reference query is missing. Give it as "reference_sql"');
  let database: string;
  if (typeof path === "string") database = resolve(folder, path);
  else if (inCollection) database = join(databases, name, `${name}.sqlite`);
  else
    throw new UserError(['it has no database. Give its path as "database", or give "db_id" and ', remedy("databases")]);
  checkDatabase(database);
  return { database, reference };
}
