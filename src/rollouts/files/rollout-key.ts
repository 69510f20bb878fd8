import { fingerprint } from "../../common/digest";
import { coreOf, systemMessageOf } from "../chat/question";
import type { Trace } from "../trace";

/** As many hexadecimal digits as a number holds exactly. Numbers are far cheaper to keep and cache than text. */
const numberOf = (...parts: string[]): number => parseInt(fingerprint(...parts).slice(0, 13), 16);

/**
 * What a rollout is known by within its step. Scoring puts a prompt through a chat template and decodes ids into text,
 * so the key leaves the template out, and is made of the ids where the dump has those.
 */
export function rolloutKeyOf(trace: Trace): number {
  const asked = trace.prompt_ids?.join() ?? coreOf(trace) + systemMessageOf(trace);
  return numberOf(asked, trace.response_ids?.join() ?? trace.response);
}

/** Equal for two copies of a rollout that agree on how it fared. */
function outcomeKeyOf({ reward, rewards, advantage, answer, correct }: Trace): number {
  return numberOf(JSON.stringify([reward, rewards, advantage, answer, correct])) % 2 ** 30;
}

/** What an import needs to know of a trace to tell whether it counts. Whatever extends it must be plain JSON. */
export interface Rollout {
  step: number | null;
  group: string;
  key: number;
  outcome: number;
  /** Where it is a copy, perhaps a scored or graded one: the place of its rollout among those that count, from 0. */
  copyOf?: number;
}

export function rolloutOf(trace: Trace): Rollout {
  return { step: trace.step ?? null, group: trace.group, key: rolloutKeyOf(trace), outcome: outcomeKeyOf(trace) };
}
