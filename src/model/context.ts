/** How many tokens a model is given at once. Trainers often run a model past what its config says. */
import { UserError } from "../common/errors";
import { remedy, type Message } from "../common/remedies";
import type { Limit } from "../common/limits";
import type { ModelDescription } from "./description";

export const CONTEXT: Limit = [(value) => Number.isInteger(value) && value >= 2, "a whole number, 2 or more"];

export interface ContextOptions {
  /** The most tokens in a prompt and its response together. */
  context?: number | undefined;
}

export class TooLong extends UserError {
  constructor(
    readonly tokens: number,
    { identity, context }: ModelDescription,
  ) {
    const [has, takes] = [tokens, context].map((count) => count.toLocaleString("en"));
    super(`it has ${has} tokens with its prompt, and the context of ${identity.name} is ${takes}`);
  }
}

/**
 * For reading texts that were already written. Rotary positions have no end, so by default such a model reads any
 * length. No state changes with the context, so neither does the model's fingerprint.
 */
export function withContext<Model extends ModelDescription>(model: Model, { context }: ContextOptions): Model {
  if (context === undefined) return model.contextIsFixed ? model : { ...model, context: Infinity };
  if (context > model.context && model.contextIsFixed) {
    throw new UserError([
      `${model.identity.name} cannot take more than ${model.context.toLocaleString("en")} tokens, because ` +
        `${model.contextIsFixed}. `,
      remedy("lowerContext"),
      ".",
    ]);
  }
  return { ...model, context };
}

/** Where something must end, such as a sampled answer, the config's figure is the default. */
export function withLimitedContext<Model extends ModelDescription>(model: Model, options: ContextOptions): Model {
  return withContext(model, { context: options.context ?? model.context });
}

/** What to do about traces of up to `tokens`. */
export function adviceOnContext(tokens: number, { contextIsFixed }: ModelDescription): Message {
  if (contextIsFixed) return `The context cannot be raised, because ${contextIsFixed}.`;
  const enough = String(2 ** Math.ceil(Math.log2(tokens)));
  return ["If training ran the model on texts this long, ", remedy("setOption", "context", "--context", enough), "."];
}
