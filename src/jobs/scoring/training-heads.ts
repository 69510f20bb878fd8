import { basename, dirname } from "node:path";
import { openHead } from "../../counters/open";
import { headBefore, type SavedHead } from "../../counters/training-folder";
import { UserError } from "../../common/errors";
import type { Reporter } from "../../common/reporter";
import { groupTitle } from "../../runs/labels";
import type { GroupOutline } from "../../runs/run";
import { openBackbone } from "../backbone";
import { backboneNameFor, checkPair } from "../head-and-backbone";
import { sideFilesOf, type Outputs } from "../outputs";
import type { ScoreRequest } from "../protocol";
import type { Plan, Round } from "./rounds";

/** Each step is scored by the last head that training saved before it. */
export async function withTrainingHeads(
  request: ScoreRequest & { head: string },
  saved: readonly SavedHead[],
  groups: readonly GroupOutline[],
  outputs: Outputs,
  reporter: Reporter,
): Promise<Plan> {
  outputs.spare(saved.flatMap(({ path }) => [path, ...sideFilesOf(path)]));
  const byHead = new Map<SavedHead, GroupOutline[]>();
  for (const group of groups) {
    const head = group.step === null ? undefined : headBefore(saved, group.step);
    if (!head) {
      const cause = group.step === null ? "has no step" : "comes before the first of those checkpoints";
      throw new UserError(
        `${request.head} holds a head for each checkpoint, and ${groupTitle({ ...group, label: null })} ${cause}. Name one head's file.`,
      );
    }
    if (!byHead.has(head)) byHead.set(head, []);
    byHead.get(head)!.push(group);
  }
  const firstPath = [...byHead.keys()][0]!.path;
  const backbone = await openBackbone(backboneNameFor(request, await openHead({ head: firstPath })), request, reporter);

  async function* rounds(): AsyncGenerator<Round> {
    for (const [{ path, step }, scored] of byHead) {
      const head = await openHead({ head: path });
      checkPair(path, head, backbone, reporter);
      const name = step > 0 ? `${basename(dirname(path))}/${basename(path)}` : basename(path);
      const steps = [...new Set(scored.map((group) => group.step!))].sort((a, b) => a - b);
      const which = steps.length > 1 ? `Steps ${steps[0]} to ${steps.at(-1)} are` : `Step ${steps[0]} is`;
      reporter.progress({ stage: `${which} scored with ${name}, the last head that was saved before then` });
      yield {
        groups: scored,
        head: { ...head, identity: { ...head.identity, name } },
        origin: "rescored",
        afterStep: step,
      };
    }
  }
  return { backbone, rounds };
}
