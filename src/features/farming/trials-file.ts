import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { z } from "zod";
import { UserError } from "../../common/errors";
import { readJsonFile, writeAtomically } from "../../common/files";
import { PADDINGS } from "./paddings";
import type { SavedTrial } from "./trials";

const novelty = z.object({ tokens: z.array(z.string()), inverse_counts: z.array(z.number().nullable()) });
const padded = z.object({ place: z.number().int().nonnegative(), copies: z.partialRecord(z.enum(PADDINGS), novelty) });
const trial = z.object({
  ...{ group: z.string(), checksum: z.string() },
  ...{ measured: z.array(novelty.nullable()), padded: z.array(padded) },
});
const content = z.object({ version: z.literal(1), trials: z.array(trial) });

/** No reader of rollouts takes a file with this ending. */
export const trialsFileOf = (run: string): string => `${resolve(run)}.farming`;

export const writeTrials = (run: string, trials: readonly SavedTrial[]): Promise<void> =>
  writeAtomically(trialsFileOf(run), `${JSON.stringify({ version: 1, trials })}\n`);

export function readTrials(run: string): SavedTrial[] {
  const path = trialsFileOf(run);
  if (!existsSync(path)) return [];
  try {
    return content.parse(readJsonFile(path)).trials;
  } catch (error) {
    if (!(error instanceof UserError || error instanceof z.ZodError)) throw error;
    throw new UserError(`${path} is damaged, or from a later release. Delete it, and run the farming test again.`);
  }
}
