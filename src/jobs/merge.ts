import { UserError } from "../common/errors";
import { lockOutput } from "../common/lock";
import { countsWording } from "../counters/head";
import { recipeOf } from "../counters/registry";
import { openOwnHead, type OwnHead } from "./counting";
import { Outputs, sideFilesOf, writeHead } from "./outputs";
import type { Jobs, MergeRequest } from "./protocol";

export async function merge(request: MergeRequest): Promise<Jobs["merge"]["result"]> {
  const outputs = new Outputs(request, sideFilesOf(request.out), request.heads);
  const heads: OwnHead[] = [];
  for (const path of request.heads) heads.push(await openOwnHead(path));
  for (const head of heads) {
    outputs.spareHead(head);
    if (head.learnsElsewhere) {
      throw new UserError(`${head.own.path} cannot be merged, because it ${head.learnsElsewhere}.`);
    }
  }
  const unlock = lockOutput(request.out, outputs.read);
  try {
    const { head, visits, shared } = recipeOf((heads.find(countsWording) ?? heads[0]!).own).merge(
      heads.map(({ own }) => own),
      request,
    );
    await writeHead(request.out, head);
    return { heads: heads.length, visits, shared };
  } finally {
    unlock();
  }
}
