import { UserError } from "../../common/errors";
import type { Reporter } from "../../common/reporter";
import type { Prompt } from "../../rollouts/prompts";
import type { Trace } from "../../rollouts/trace";

/** One answer's place: the prompt's index, and its own in the group. */
export interface Slot {
  prompt: number;
  answer: number;
}

export interface Answer {
  /** What it adds to its prompt's trace. */
  fields: Pick<Trace, "response" | "response_ids" | "prompt_ids"> & {
    finish_reason: string;
    reasoning_content?: string;
  };
  tokens: number;
}

/** An answer that is being written. */
export interface Growing {
  tokens: number;
  finished: boolean;
  text(): string | Promise<string>;
}

/** What answers the prompts, here or on a server. */
export interface Policy {
  /** For `merci.sampling`: with a prompt and a slot, everything that an answer depends on. */
  settings: Record<string, unknown>;
  /** What the model is given for each prompt, as far as that is known. */
  given: Pick<Trace, "prompt" | "prompt_ids">[];
  /** Fills at least these slots, in any order. */
  sample(slots: readonly Slot[], onGrowth: (slot: Slot, soFar: Growing) => void): AsyncGenerator<[Slot, Answer]>;
  release(): Promise<void>;
}

export function unusable({ place }: Prompt, cause: string): UserError {
  return new UserError(`${place} cannot be sampled: ${cause}. Change or remove that prompt.`);
}

export function warnOfBarePrompts(prompts: readonly Prompt[], name: string, reporter: Reporter): void {
  if (prompts.some(({ template }) => !/[<[]/.test(template.prompt ?? "<"))) {
    reporter.warn(
      `"prompt" is given to ${name} exactly as written. For its chat template, use "question" or "messages".`,
    );
  }
}
