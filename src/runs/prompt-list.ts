import { detached, excerpt } from "../common/text";
import { coreOf } from "../traces/chat/question";
import type { Trace } from "../traces/trace";

const LABEL_CHARACTERS = 120;
/** The first prompts show whether all of them open with one instruction. */
const SAMPLE = { fewest: 3, most: 32 };
const SHORTEST_OPENING = 30;
const NO_PROMPT = "\0";
/** A number, a hash or a UUID, perhaps with what was added to tell two groups apart. */
const OPAQUE_NAME = /^(?:[\d.]+|(?=.*\d)[\da-f_-]{8,})(?: \(.*\))?$/i;

/** What tells one prompt from another: its text, or for a group that has none, the group's name. */
export function promptKeyOf(trace: Trace): string {
  return detached(coreOf(trace)) || NO_PROMPT + trace.group;
}

export const questionIn = (key: string): string => (key.startsWith(NO_PROMPT) ? "" : key);

export const describePrompt = (key: string): string => questionIn(key) || `group ${key.slice(1)}`;

/** The whole sentences that all of these start with. */
function sharedOpening([first = "", ...others]: readonly string[]): string {
  if (others.length + 1 < SAMPLE.fewest) return "";
  let length = 0;
  while (length < first.length && others.every((other) => other[length] === first[length])) length++;
  const opening = /^.*[.:!?] /.exec(first.slice(0, length))?.[0] ?? "";
  return opening.length >= SHORTEST_OPENING ? opening : "";
}

/** A run's prompts, numbered in the order in which they are first met. */
export class PromptList {
  readonly keys: string[] = [];
  /** The start of each, without an instruction that they all open with. */
  labels: string[] = [];
  private readonly numbers = new Map<string, number>();
  private opening = "";

  /** If the labels of earlier prompts change, `labels` becomes another list. */
  numberOf(key: string): number {
    const known = this.numbers.get(key);
    if (known !== undefined) return known;
    this.numbers.set(key, this.keys.push(key) - 1);
    const opening = this.keys.length <= SAMPLE.most ? sharedOpening(this.keys) : this.opening;
    if (opening === this.opening) this.labels.push(this.labelFor(key));
    else {
      this.opening = opening;
      this.labels = this.keys.map((one) => this.labelFor(one));
    }
    return this.keys.length - 1;
  }

  /** Null for a group whose own name says more. */
  labelOfGroup(name: string, prompt: number): string | null {
    return OPAQUE_NAME.test(name) && questionIn(this.keys[prompt]!) ? this.labels[prompt]! : null;
  }

  private labelFor(key: string): string {
    const text = describePrompt(key);
    const start = text.startsWith(this.opening) ? this.opening.length : 0;
    return excerpt(text.slice(start, start + LABEL_CHARACTERS + 10), LABEL_CHARACTERS);
  }
}
