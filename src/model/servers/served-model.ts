import { resolve } from "node:path";
import { z } from "zod";
import { fingerprint } from "../../common/digest";
import { UserError } from "../../common/errors";
import { remedy } from "../../common/remedies";
import type { Client } from "./client";
import { Refusal } from "./failures";

const MODELS_PATH = "/v1/models";

const card = z.object({
  id: z.string(),
  owned_by: z.string().nullish(),
  /** What it was loaded from. */
  root: z.string().nullish(),
  /** An adapter's base. */
  parent: z.string().nullish(),
  max_model_len: z.number().nullish(),
});

/** All that a server tells about one of its models. */
export interface ServedModel {
  /** For requests. */
  id: string;
  /** The model under an adapter. */
  base: string | undefined;
  /** The server's own name for its software, such as "vllm". */
  software: string;
  /** The most tokens in a prompt and its answer together; Infinity if it does not say. */
  context: number;
  /** Of its names, since its weights cannot be seen. It never equals the fingerprint of a checkpoint. */
  fingerprint: string;
}

/** SGLang lists the model's context, but also holds a request to what its cache can take. Null if it does not say. */
async function longestPromptOfSglang(client: Client): Promise<number | null> {
  const info = z.object({ max_req_input_len: z.number().nullish() });
  try {
    return (await client.json("/server_info", undefined, info)).max_req_input_len ?? null;
  } catch (error) {
    if (error instanceof Refusal) return null;
    throw error;
  }
}

/** The model that is called `name`, or was loaded from there. A server's only model is not taken on trust. */
export async function findServedModel(client: Client, name: string): Promise<ServedModel> {
  const { data: cards } = await client
    .json(MODELS_PATH, undefined, z.object({ data: z.array(card) }))
    .catch((error: unknown) => {
      throw error instanceof Refusal ? new UserError(`${error.message} Check the address and the key.`) : error;
    });
  const isName = (other: string | null | undefined): boolean => other != null && resolve(other) === resolve(name);
  const found = cards.find(({ id }) => isName(id)) ?? cards.find(({ root }) => isName(root));
  if (!found) {
    const served = client.quote(cards.map(({ id }) => id).join(", ")) || "no model";
    throw new UserError([
      `${client.address} serves ${served}, and not ${name}. If it is the same model, give the server's name for it `,
      remedy("servedModel"),
      ".",
    ]);
  }
  const base = cards.find(({ id }) => id === found.parent);
  const longestPrompt = found.owned_by === "sglang" ? await longestPromptOfSglang(client) : null;
  return {
    id: found.id,
    base: base?.id,
    software: found.owned_by ?? "",
    context: Math.min(found.max_model_len ?? base?.max_model_len ?? Infinity, (longestPrompt ?? Infinity) + 1),
    fingerprint: `served-${fingerprint(found.root ?? found.id, base?.root ?? "")}`,
  };
}
