import { UserError } from "../common/errors";
import { writeTogether } from "../common/files";
import { lockOutput } from "../common/lock";
import { recipeOf } from "../counters/registry";
import { openOwnHead, type OwnHead } from "./counting";
import { headAt, Outputs, sideFilesOf } from "./outputs";
import type { Jobs, MergeRequest } from "./protocol";

export async function merge(request: MergeRequest): Promise<Jobs["merge"]["result"]> {
  const outputs = new Outputs(request, sideFilesOf(request.out), request.heads);
  const heads: OwnHead[] = [];
  for (const path of request.heads) heads.push(await openOwnHead(path));
  for (const head of heads) {
    outputs.spareHead(head);
    if (recipeOf(head.own).merge && recipeOf(head.own) === recipeOf(heads[0]!.own)) continue;
    throw new UserError(
      `${head.own.path} was made by a recipe that cannot be merged with the other heads. Add its rollouts with fit --from.`,
    );
  }
  const unlock = lockOutput(request.out, outputs.read);
  try {
    const { files, visits, shared } = recipeOf(heads[0]!.own, request).merge!(
      heads.map(({ own }) => own),
      request,
    );
    await writeTogether(headAt(request.out, files));
    return { heads: heads.length, visits, shared };
  } finally {
    unlock();
  }
}
