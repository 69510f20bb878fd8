import { PAGE_QUESTIONS } from "../features/registry";
import type { SettingsInUse } from "../features/what-if/changes";
import { surveyChanges } from "../features/table/survey";
import { writeTables } from "../features/export/parquet-tables";
import type { ScorePreview } from "../jobs/protocol";
import { writeReport } from "../features/export/report";
import { trialOf } from "../rollouts/fields/advice";
import type { Paths } from "../rollouts/fields/trial";
import { firstRecordsOf } from "../rollouts/files/first-records";
import { suggestFields } from "../rollouts/import";
import { recordShapeOf } from "../rollouts/record-shape";
import { summaryOf } from "../features/table/summary";
import type { FollowedRun } from "./followed-run";

/** All that the editor can ask of the service: the pages' questions, and those that need a run's files. */
export const QUESTIONS = {
  ...PAGE_QUESTIONS,

  /** Answered as soon as there is something to show. */
  open: (_: null, { follower }: FollowedRun) => follower.open(),
  suggest: (_: null, { follower: { source } }: FollowedRun) => suggestFields(source.paths[0]!),
  shape: (_: null, { follower: { source } }: FollowedRun) => recordShapeOf(source.paths[0]!, source.layout),
  /** Tries these fields on the first records, or without any, the fields that we would suggest. */
  trial: async (fields: Paths | null, { follower: { source } }: FollowedRun) =>
    trialOf(await firstRecordsOf(source.paths[0]!), fields),

  /** The outline is told first, with no pause in which the run could grow, so the group fits the asker's outline. */
  group: (index: number, { follower }: FollowedRun) => {
    follower.tell();
    return follower.stored.run.load(follower.stored.run.groups[index]!);
  },

  amend: ({ group, lines }: ScorePreview, { follower }: FollowedRun) => {
    follower.stored.amend(group, lines);
    follower.tell();
  },

  summary: async ({ groups, inUse }: { groups: number[]; inUse: SettingsInUse }, { walk }: FollowedRun) => {
    const run = await walk((...group) => surveyChanges(...group, inUse), groups);
    const outlines = groups.map((index) => run.groups[index]!);
    return summaryOf(run, outlines, inUse);
  },

  report: async (...asked: Parameters<typeof writeReport>) => void (await writeReport(...asked)),
  tables: writeTables,
};
