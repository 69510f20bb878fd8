import { fingerprint } from "../../common/digest";
import type { Trace } from "../trace";

/** As many hexadecimal digits as a number holds exactly. Numbers are far cheaper to keep and cache than text. */
const numberOf = (...parts: string[]): number => parseInt(fingerprint(...parts).slice(0, 13), 16);

/**
 * What a rollout is known by within its step. Scoring renders messages into a prompt and decodes ids into text, so the
 * key is made of the form that the dump had, which every scored or graded copy keeps.
 */
export function rolloutKeyOf({ messages, prompt = "", prompt_ids, response, response_ids }: Trace): number {
  const asked = prompt_ids?.join() ?? messages?.map(({ role, content }) => `${role}\n${content}`).join("\n") ?? prompt;
  return numberOf(asked, response_ids?.join() ?? response);
}

/** Equal for two copies of a rollout that agree on how it fared. */
export function outcomeKeyOf({ reward, rewards, advantage, answer, correct }: Trace): number {
  return numberOf(JSON.stringify([reward, rewards, advantage, answer, correct])) % 2 ** 30;
}
