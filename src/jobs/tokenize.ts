/** Rollouts as a model reads them, step by step, for a scorer in another program. */
import type { Reporter } from "../common/reporter";
import { NO_MODEL } from "../common/wording-only";
import { describeModel } from "../model/checkpoint";
import { withContext, type ContextOptions } from "../model/context";
import { selectGroups, type Selection } from "../runs/selection";
import { coreOf } from "../rollouts/chat/question";
import { WORD_READER } from "./backbone";
import { Encoder, type Encoding } from "./encode";
import type { MaskOptions } from "./masks";
import type { ReadsTraces } from "./protocol";
import { unmeasured } from "./scoring/run-line";
import { byStep, storeInputs } from "./workload";

export interface TokenizeRequest extends ReadsTraces, Selection, ContextOptions, MaskOptions {
  model: string;
  /** Leaves out this step and those before it. */
  afterStep?: number | undefined;
}

function recordOf(encoding: Encoding): object {
  const { trace, place, encoded, refusal } = encoding;
  return {
    trace: unmeasured(encoding),
    place,
    question: coreOf(trace),
    ...(encoded
      ? { prompt_ids: encoded.promptIds, response_ids: encoded.ids, tokens: encoded.pieces, counted: encoded.counted }
      : { unscored: refusal }),
  };
}

export async function* tokenize(request: TokenizeRequest, reporter: Reporter): AsyncGenerator<object> {
  const encoder = new Encoder(
    request.model === NO_MODEL ? WORD_READER : withContext(await describeModel(request.model, reporter), request),
    "is not scored",
    reporter,
    request,
  );
  const stored = await storeInputs(request, reporter);
  try {
    for (const group of byStep(selectGroups(stored.run.groups, request)).flat()) {
      if ((group.step ?? 0) <= (request.afterStep ?? -Infinity)) continue;
      for (const at of group.members) yield recordOf(await encoder.encode(stored.traceAt(at)));
    }
    encoder.sumUp();
  } finally {
    stored.close();
  }
}
