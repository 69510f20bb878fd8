/** What the side bar shows of some groups. */
import { excerpt } from "../../common/text";
import type { SettingsInUse } from "../what-if/changes";
import { surveyChanges, surveyOf } from "./survey";
import type { Settings } from "../../method/settings";
import { known, meanOfKnown } from "../../method/statistics";
import { analyseGroup } from "../../runs/analysis";
import { perGroup } from "../../runs/per-group";
import { mergeProvenance, type Provenance } from "../../runs/provenance";
import type { GroupOutline, Run, RunOutline } from "../../runs/run";
import { questionOf } from "../../rollouts/chat/question";
import { cautionsAbout, type GroupCaution } from "../trace/wording/cautions";

export interface Summary {
  bonus: number | null;
  /** How many traces fare otherwise than under the saved settings. */
  changed: number;
  provenance: Provenance;
  /** Where it is of one group. */
  group?: GroupPreview;
}

interface GroupPreview {
  question: string;
  cautions: GroupCaution[];
}

const previewOf = perGroup(
  (
    group,
    { settings, ...run }: Pick<RunOutline, "usualGroupSize" | "isBeingRead"> & { settings: Settings },
  ): GroupPreview => ({
    question: excerpt(questionOf(group.traces[0]!.trace).slice(0, 2000), 400),
    cautions: cautionsAbout(analyseGroup(group, settings), run),
  }),
);

export function summaryOf(run: Run, groups: readonly GroupOutline[], inUse: SettingsInUse): Summary {
  const changed = known(groups.flatMap((group) => surveyChanges(run, group, inUse))).length;
  const surveyed = groups.map((group) => surveyOf(run, group, inUse.settings));
  return {
    bonus: meanOfKnown(surveyed.flatMap(({ traces }) => traces.map(({ bonus }) => bonus))),
    changed,
    ...(groups.length === 1 && {
      group: previewOf(run, groups[0]!, {
        settings: inUse.settings,
        usualGroupSize: run.usualGroupSize,
        isBeingRead: run.isBeingRead,
      }),
    }),
    provenance: mergeProvenance(surveyed.map(({ provenance }) => provenance)),
  };
}
