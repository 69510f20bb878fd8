import { z } from "zod";
import { UserError } from "../../common/errors";
import { counted } from "../../common/text";
import type { ModelDescription } from "../description";
import { allRows, type Tensor } from "../tensor/tensor";
import type { Client } from "./client";
import { Refusal } from "./failures";
import { bodyOf } from "./http";
import type { ServedModel } from "./served-model";

const PATH = "/pooling";
const HOW_TO_START = "Start vLLM with --runner pooling --convert embed --pooler-config.task token_embed.";

/** Bytes, because a long trace's states do not fit in a string. The activation is what normalises. */
const SETTINGS = {
  task: "token_embed",
  use_activation: false,
  encoding_format: "bytes",
  embed_dtype: "float32",
  endianness: "little",
};

const metadata = z.object({
  model: z.string(),
  data: z.tuple([
    z.object({ shape: z.array(z.number()), embed_dtype: z.literal("float32"), endianness: z.literal("little") }),
  ]),
});

/** Within the rounding of bf16. */
function hasUnitLength(row: Float32Array): boolean {
  return Math.abs(row.reduce((sum, value) => sum + value * value, 0) - 1) < 0.03;
}

function whyUnusable(shape: readonly number[], tokens: number, model: ModelDescription): string | null {
  const [rows, width] = shape;
  const { hidden } = model.sizes;
  if (shape.length !== 2)
    return `gives one pooled state for a text, but a state for each token is needed. ${HOW_TO_START}`;
  if (rows !== tokens) return `gives ${counted(rows!, "state")} for ${counted(tokens, "token")}. ${HOW_TO_START}`;
  if (width === hidden) return null;
  return `gives states ${width} wide, and those of ${model.identity.name} are ${hidden} wide. Serve that model.`;
}

/** The final hidden state of each token, as [tokens, hidden]. Every reply is checked. */
export async function fetchStates(
  client: Client,
  served: ServedModel,
  model: ModelDescription,
  ids: readonly number[],
): Promise<Tensor> {
  const { header, bytes } = await client
    .request(PATH, { model: served.id, input: ids, ...SETTINGS }, async (reply) => ({
      header: String(reply.headers["metadata"] ?? ""),
      bytes: await bodyOf(reply),
    }))
    .catch((error: unknown) => {
      throw error instanceof Refusal ? new UserError(`${error.message} ${HOW_TO_START}`) : error;
    });
  const refuse = (problem: string): UserError => new UserError(`${client.address} ${problem}`);
  if (!header) throw refuse(`does not give states as vLLM does. ${HOW_TO_START}`);

  const { model: answering, data } = client.expect(metadata, header, PATH);
  if (answering !== served.id && answering !== served.base) {
    throw refuse(`answers with ${client.quote(answering)}, and not with ${served.id}. Check what it serves.`);
  }
  const problem = whyUnusable(data[0].shape, ids.length, model);
  if (problem) throw refuse(problem);
  const values = ids.length * model.sizes.hidden;
  if (bytes.length !== 4 * values) throw refuse(`sent ${bytes.length} bytes for ${values} numbers. Check its log.`);

  const states = { data: new Float32Array(bytes.buffer, bytes.byteOffset, values), dims: data[0].shape };
  if (allRows(states).every(hasUnitLength)) {
    throw refuse("normalises its states, though asked not to, and a head needs them as they are. Update vLLM.");
  }
  return states;
}
