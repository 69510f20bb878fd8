import { z } from "zod";

/** The version of the `merci` key that this release writes, and the newest that it reads. */
export const RUN_FORMAT_VERSION = 1;

const identity = z.looseObject({ name: z.string(), fingerprint: z.string().optional() });
/** A schema for each of thousands of items would take most of an import's time. */
const perToken = z.custom<(number | null)[]>(
  (value) => Array.isArray(value) && value.every((item) => item === null || typeof item === "number"),
  "it should be a list of numbers and nulls",
);

/** The visit that counts most towards some tokens, or else the nearest. `count` is the tokens' mean count. */
const nearest = z.looseObject({
  start: z.number(),
  end: z.number(),
  count: z.number(),
  text: z.string(),
  group: z.string(),
  step: z.number().optional(),
});

/** Everything of ours on a trace. A trainer may write any part of it, or none. */
export const merciInfoSchema = z
  .looseObject({
    version: z.number(),
    prompt: z.enum(["exact", "rebuilt", "bare"]),
    /** What the prompt has after the assistant's header, such as an opening think tag. */
    opening: z.string(),
    /** Who wrote each part of the response, with its length in UTF-16 units. */
    turns: z.array(z.object({ role: z.enum(["assistant", "tool", "user"]), length: z.number().int().nonnegative() })),
    /** What told the masked text from the policy's own. */
    mask: z.enum(["trainer", "roles", "markers"]),
    /** The user's mask rules, where they kept some of its tokens from being scored and counted. */
    masked_by: z.array(z.unknown()),
    origin: z.enum(["logged", "replayed", "rescored"]),
    model: identity,
    tokenizer: z.string(),
    head: identity.extend(
      z
        .object({
          coins: z.number(),
          offset: z.number(),
          visit_weight: z.number(),
          activation: z.string(),
          layers: z.array(z.string()),
          after_step: z.number(),
          recipe: z.string(),
          resolution: z.number(),
          half_life: z.number(),
          /** It had more visits than it stores. */
          thinned: z.boolean(),
          /** The step was counted against itself, each trace against the others. */
          leaves_out: z.boolean(),
        })
        .partial().shape,
    ),
    /** The head was fitted on this very trace. */
    fitted_on: z.boolean(),
    /** The share of each token's count that comes from the first of two halves of the visits, or of the coins. */
    first_half: perToken,
    nearest: z.array(nearest),
    device: z.string(),
    precision: z.string(),
    policy: identity,
    log_probs: perToken,
    entropies: perToken,
    sampling: z.looseObject({}),
    shard: z.object({ index: z.number(), of: z.number() }),
    /** What the trainer itself made of u. */
    trainer: z.looseObject({
      bonus: z.number().nullish(),
      shaped: z.number().nullish(),
      settings: z.looseObject({}).optional(),
    }),
    unscored: z.string(),
    /** For a side of a comparison: the run or the checkpoint that it was made from. */
    side: z.string(),
    /** The comparison kept it from being scored. */
    held_out: z.boolean(),
  })
  .partial();

export type MerciInfo = z.infer<typeof merciInfoSchema>;
