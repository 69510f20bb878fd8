import { UserError } from "../../common/errors";
import type { Checkpoint } from "../checkpoint";
import type { ModelDescription } from "../description";
import { responseStatesOf, type ResponseStates, type Sequence, type StateSource } from "../state-source";
import { allRows, type Tensor } from "../tensor/tensor";
import type { Client } from "./client";
import { concurrently } from "./concurrently";
import { openExtractor } from "./extraction";
import { fetchStates } from "./pooling";
import type { ServedModel } from "./served-model";
import { openServedTokenizer } from "./served-tokenizer";

const PROBE = "A crate holds 12 jars, so 3 crates hold 36.";
const BATCH_TOKENS = 65_536;

/** The server does not say what it computes in, but its numbers show it: the narrower types leave low bits at zero. */
function precisionOf({ data }: Tensor): string {
  const bits = new Uint32Array(data.buffer, data.byteOffset, data.length).reduce((all, word) => all | word, 0);
  if ((bits & 0xffff) === 0) return "bf16";
  return (bits & 0x1fff) === 0 ? "fp16" : "fp32";
}

async function checkTokenizer(client: Client, served: ServedModel, model: ModelDescription): Promise<void> {
  const theirs = await (await openServedTokenizer(client, served))?.encode(PROBE);
  if (theirs && theirs.join() !== (await model.tokenizer.encodeResponse(PROBE)).ids.join()) {
    throw new UserError(
      `${served.id} on ${client.address} has another tokenizer than ${model.identity.name}. Serve that model.`,
    );
  }
}

/**
 * Asks vLLM for each sequence's states. A short probe first shows whether they are of the kind that a head needs.
 * `checkpoint` is for a server that extracts layers. Without it, the last layer comes from /pooling.
 */
export async function openServerStates(
  client: Client,
  served: ServedModel,
  model: ModelDescription,
  checkpoint?: Checkpoint,
): Promise<StateSource> {
  const probeIds = (await model.tokenizer.encodeResponse(PROBE)).ids.slice(0, served.context - 1);
  await checkTokenizer(client, served, model);
  const extractor = checkpoint && (await openExtractor(client, served, checkpoint, probeIds));
  const probe = extractor?.probed ?? (await fetchStates(client, served, model, probeIds));

  async function statesOf<Item extends Sequence>(sequence: Item): Promise<ResponseStates<Item>> {
    const ids = [...sequence.promptIds, ...sequence.ids];
    if (ids.length === 0) return responseStatesOf(sequence, [], extractor && []);
    if (!extractor) return responseStatesOf(sequence, allRows(await fetchStates(client, served, model, ids)));
    const { final, middle } = await extractor.fetch(ids);
    return responseStatesOf(sequence, final, middle);
  }

  return {
    device: "server",
    precision: precisionOf(probe),
    batchTokens: BATCH_TOKENS,
    async *read(sequences, onTokens, isDone = () => false) {
      const todo = sequences.filter((sequence) => !isDone(sequence));
      for await (const states of concurrently(todo, client.concurrency, statesOf)) {
        onTokens(states.sequence.ids.length);
        yield states;
      }
    },
    async release() {
      client.dropRequests();
      await extractor?.release();
    },
  };
}
