import { checksumOf, detached, excerpt } from "../common/text";
import { coreOf, systemMessageOf } from "../rollouts/chat/question";
import type { Trace } from "../rollouts/trace";

const LABEL_CHARACTERS = 120;
/** The first prompts show whether all of them open with one instruction. */
const SAMPLE = { fewest: 3, most: 32 };
const SHORTEST_OPENING = 30;
const NO_PROMPT = "\0";
/** Between the parts of a key. A question has none, as its white space has been made plain. */
const PART = "\n";
/** A number, a hash or a UUID, perhaps with what was added to tell two groups apart. */
const OPAQUE_NAME = /^(?:[\d.]+|(?=.*\d)[\da-f_-]{8,})(?: \(.*\))?$/i;

/** What tells one prompt from another: its question, system message and expected answer. With no text, its group's name. */
export function promptKeyOf(trace: Trace): string {
  const core = coreOf(trace);
  if (!core) return NO_PROMPT + trace.group;
  const system = systemMessageOf(trace);
  return detached([core, system && checksumOf(system), excerpt(trace.answer ?? "", 200)].join(PART));
}

export const questionIn = (key: string): string => (key.startsWith(NO_PROMPT) ? "" : key.split(PART, 1)[0]!);

/** What else a prompt is told by: a checksum of its system message, and its expected answer. */
export const variantIn = (key: string): string[] => (key.startsWith(NO_PROMPT) ? [] : key.split(PART).slice(1));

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
  /** The keys of each question, which may have several system messages or expected answers. */
  private readonly variants = new Map<string, string[]>();
  private opening = "";

  /** If the labels of earlier prompts change, `labels` becomes another list. */
  numberOf(key: string): number {
    const known = this.numbers.get(key);
    if (known !== undefined) return known;
    this.numbers.set(key, this.keys.push(key) - 1);
    const question = describePrompt(key);
    (this.variants.get(question) ?? this.variants.set(question, []).get(question)!).push(key);
    const opening = this.keys.length <= SAMPLE.most ? sharedOpening(this.keys.map(describePrompt)) : this.opening;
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
    const label = excerpt(text.slice(start, start + LABEL_CHARACTERS + 10), LABEL_CHARACTERS);
    const variants = this.variants.get(text)!;
    if (variants[0] === key) return label;
    // In front, since a label is often cut short.
    const answer = variantIn(key)[1];
    const hasOwnAnswer = answer && answer !== variantIn(variants[0]!)[1];
    return `(${hasOwnAnswer ? `answer ${excerpt(answer, 20)}` : `system message ${variants.lastIndexOf(key) + 1}`}) ${label}`;
  }
}
