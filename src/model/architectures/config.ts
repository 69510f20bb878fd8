import type { z } from "zod";
import { UserError } from "../../common/errors";

export type RawConfig = Record<string, unknown>;

/** Schemas list only the values that are implemented, so any other is refused by name. */
export function parseConfig<Schema extends z.ZodType>(schema: Schema, config: RawConfig): z.output<Schema> {
  const result = schema.safeParse(config, { reportInput: true });
  if (result.success) return result.data;
  const issue = result.error.issues[0]!;
  if (issue.code === "unrecognized_keys") throw new UserError(`${issue.keys.join(", ")} is not implemented`);
  const { path, input } = issue;
  const field = path.join(".");
  throw new UserError(
    input === undefined ? `it lacks ${field}` : `${field} = ${JSON.stringify(input)} is not implemented`,
  );
}
