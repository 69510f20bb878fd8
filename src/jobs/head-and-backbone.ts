import { WHERE_MIDDLE_IS } from "../common/middle-layer";
import { countsWording } from "../counters/head";
import type { OpenHead } from "../counters/open";
import { UserError } from "../common/errors";
import { remedy } from "../common/remedies";
import type { Reporter } from "../common/reporter";
import { NO_MODEL } from "../common/wording-only";
import type { Backbone } from "./backbone";
import { findBackbone } from "./backbone-places";

export const NO_POLICY_FOR_WORDS =
  "A count of wording splits the text into words, so a policy's log-probabilities would not line up with its tokens. Leave out --policy.";

interface Named {
  head: string;
  model?: string | undefined;
}

export function backboneNameFor(request: Named, head: OpenHead): string {
  if (countsWording(head)) {
    if ((request.model ?? NO_MODEL) === NO_MODEL) return NO_MODEL;
    throw new UserError([`${request.head} counts wording only, so it reads no model. `, remedy("noModel"), "."]);
  }
  if (request.model === NO_MODEL) {
    throw new UserError([`${request.head} counts hidden states, so it needs its backbone. `, remedy("model"), "."]);
  }
  const name = request.model ?? (head.fit ? findBackbone(head.fit.backbone, request.head) : head.backbone);
  if (name !== undefined) return name;
  throw new UserError([
    head.fit
      ? `${request.head} was fitted on ${head.fit.backbone.name}, and does not record where that checkpoint is. `
      : `${request.head} does not record its backbone. `,
    remedy("model"),
    ".",
  ]);
}

export function lacksMiddle(head: OpenHead, backbone: Backbone): boolean {
  return head.readsMiddle === true && !backbone.givesMiddle;
}

/** Refuses a head of the wrong width. One of ours that was fitted on other weights gets a warning. */
export function checkPair(path: string, head: OpenHead, backbone: Backbone, reporter: Reporter): void {
  const { name, fingerprint } = backbone.identity;
  const { hidden } = backbone.sizes;
  if (head.width !== hidden) {
    throw new UserError(
      `${path} takes states ${head.width} wide, and those of ${name} are ${hidden} wide. ` +
        "Choose the backbone that the head was trained on, or fit a head on this one.",
    );
  }
  if (lacksMiddle(head, backbone)) {
    reporter.warn(
      `${path} counts a middle layer as well as the last, and this server or ONNX export gives only the last. ` +
        `So novelty comes from that layer alone, and differs from what the checkpoint would give. ${WHERE_MIDDLE_IS}`,
    );
  }
  if (!head.fit || head.fit.backbone.fingerprint === fingerprint) return;
  reporter.warn(
    backbone.unverified
      ? `${path} was fitted on ${head.fit.backbone.name}, and a server's weights cannot be checked against those. ` +
          "If the server has other weights, the counts may mean nothing."
      : `${path} was fitted on other weights (${head.fit.backbone.name}) than those of ${name}, ` +
          "so its counts may mean nothing. Choose that backbone, or fit a head on this one.",
  );
}
