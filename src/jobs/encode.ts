import { fingerprint } from "../common/digest";
import { UserError } from "../common/errors";
import type { Message } from "../common/remedies";
import type { Reporter } from "../common/reporter";
import { counted, excerpt } from "../common/text";
import { recordedRules } from "../method/noise/user-rules";
import { largestOf } from "../method/statistics";
import type { ModelDescription } from "../model/description";
import { adviceOnContext, TooLong } from "../model/context";
import type { Tokenized } from "../model/tokenizer";
import { splitWords } from "../model/words";
import type { ImportedTrace } from "../rollouts/import";
import type { MerciInfo } from "../rollouts/merci-info";
import {
  hasOnlyIds,
  templateInputsOf,
  promptFidelityOf,
  promptTextOf,
  type PromptFidelity,
  type Trace,
} from "../rollouts/trace";
import type { WordReader } from "./backbone";
import { policyTokens, underRules, withoutRuleMasks, type MaskOptions } from "./masks";

/** A trace as one model sees it. */
export interface EncodedTrace extends Tokenized {
  prompt: string;
  fidelity: PromptFidelity;
  promptIds: number[];
  /** False for a token that is context only: not the policy's own, masked by a rule, or a stop token. */
  counted: boolean[];
  mask?: MerciInfo["mask"];
  maskedBy?: MerciInfo["masked_by"];
  /** Of the prompt's and the response's ids. Heads keep these, so the recipe must not change. */
  fingerprint: string;
}

type Placed = Pick<ImportedTrace, "trace" | "place">;

export interface Encoding extends Placed {
  encoded: EncodedTrace | null;
  /** Why the model cannot take it. */
  refusal?: string;
}

const MAX_NAMED = 20;
const THINKING_OPENED = /<think>\s*(?:<\/think>\s*)?$/;

/** Things worth one warning for the whole input, not one a trace. */
const CAVEATS = {
  foreignIds: "token ids that this tokenizer does not decode to their text, so the text was tokenized again",
  onlyIds:
    "token ids and no text, so this tokenizer decoded them. If the responses are nonsense, the trainer used another tokenizer",
  roles: "turns that the policy did not write, which are masked by their roles",
  markers: "tool output or later turns, which are masked by the markers in the text",
  noTemplate: "messages, but the model has no chat template, so their bare text is the prompt",
  pastConfig:
    "more tokens than the model's config names, and were read whole, as a trainer reads them. If the policy was another model, this one's states may mean little that far out",
};
type Note = (caveat: keyof typeof CAVEATS) => void;

export function renderPrompt(
  trace: Trace,
  { chatTemplate }: ModelDescription,
): { prompt: string; fidelity: PromptFidelity } {
  const fidelity = promptFidelityOf(trace);
  // A prompt that an earlier run rebuilt is rebuilt again, through this model's template.
  if (!trace.messages || (trace.prompt !== undefined && fidelity === "exact")) {
    return { prompt: promptTextOf(trace), fidelity };
  }
  if (chatTemplate) {
    const { opening } = trace.merci ?? {};
    const rendered = chatTemplate(trace.messages, templateInputsOf(trace));
    // The template may open the thinking itself, in its own way, or not at all.
    return { prompt: opening ? rendered.replace(THINKING_OPENED, "") + opening : rendered, fidelity: "rebuilt" };
  }
  return { prompt: promptTextOf({ messages: trace.messages }), fidelity: "bare" };
}

function inVocabulary(ids: number[] | undefined, checkpoint: ModelDescription): ids is number[] {
  return ids !== undefined && ids.every((id) => id < checkpoint.sizes.vocabulary);
}

function withoutStop(ids: readonly number[], { stopIds }: ModelDescription): number[] {
  return ids.slice(0, ids.findLastIndex((id) => !stopIds.has(id)) + 1);
}

/** The logged ids, if they are this tokenizer's. They may end in a stop token that the text lacks. */
async function loggedResponse(
  { response_ids: ids, response }: Trace,
  checkpoint: ModelDescription,
): Promise<Tokenized | null> {
  if (!inVocabulary(ids, checkpoint)) return null;
  return (
    (await checkpoint.tokenizer.align(withoutStop(ids, checkpoint), response)) ??
    checkpoint.tokenizer.align(ids, response)
  );
}

async function encodeResponse(
  trace: Trace,
  checkpoint: ModelDescription,
  logged: Tokenized | null,
  { rules = recordedRules(trace.merci?.masked_by) }: MaskOptions,
): Promise<Tokenized & Pick<EncodedTrace, "counted" | "mask" | "maskedBy">> {
  const { ids, pieces } = logged ?? (await checkpoint.tokenizer.encodeResponse(trace.response));
  if (pieces.join("") !== trace.response) throw new UserError("the tokenizer finds no tokens in its response");
  const { counted, mask } = policyTokens(withoutRuleMasks(trace), pieces, logged !== null);
  // The end may be a stop token, then padding that the trainer masked.
  for (let index = ids.length - 1; index >= 0 && (!counted[index] || checkpoint.stopIds.has(ids[index]!)); index--) {
    counted[index] = false;
  }
  return { ids, pieces, mask, ...underRules(pieces, counted, rules) };
}

async function encodePrompt(
  trace: Trace,
  checkpoint: ModelDescription,
  sameTokenizer: boolean,
  note: Note,
): Promise<Pick<EncodedTrace, "prompt" | "fidelity" | "promptIds">> {
  const { tokenizer } = checkpoint;
  const { prompt_ids: logged, prompt: text } = trace;
  if (inVocabulary(logged, checkpoint)) {
    const readings = [await tokenizer.decode(logged), await tokenizer.decode(logged, "skip")];
    const agrees = text ? readings.some((reading) => reading.includes(text)) : sameTokenizer;
    if (agrees) return { prompt: readings[0]!, fidelity: trace.merci?.prompt ?? "exact", promptIds: logged };
  }
  if (logged && text === undefined && !trace.messages) {
    throw new UserError("its prompt is only ids, and nothing shows that they are this tokenizer's");
  }
  if (logged) note("foreignIds");
  const rendered = renderPrompt(trace, checkpoint);
  if (trace.messages && rendered.fidelity === "bare") note("noTemplate");
  return { ...rendered, promptIds: await tokenizer.encodePrompt(rendered.prompt) };
}

/** Throws if the model cannot take these tokens whole. Nothing is ever cut to fit. */
export function checkFits(ids: readonly number[], model: ModelDescription): void {
  const [{ vocabulary }, { identity }] = [model.sizes, model];
  if (ids.length > model.context) throw new TooLong(ids.length, model);
  if (ids.some((id) => id >= vocabulary)) throw new UserError(`it has a token that ${identity.name} does not know`);
}

async function withText(trace: Trace, checkpoint: ModelDescription, note: Note): Promise<Trace> {
  const { response_ids: ids } = trace;
  if (!hasOnlyIds(trace)) return trace;
  if (!inVocabulary(ids, checkpoint))
    throw new UserError("its response is only ids, and they are not this tokenizer's");
  const response = await checkpoint.tokenizer.decode(withoutStop(ids, checkpoint));
  if (response !== "") note("onlyIds");
  return { ...trace, response };
}

async function encodeTrace(
  trace: Trace,
  checkpoint: ModelDescription,
  masks: MaskOptions,
  note: Note,
): Promise<EncodedTrace> {
  const logged = await loggedResponse(trace, checkpoint);
  if (trace.response_ids && !logged) note("foreignIds");
  const response = await encodeResponse(trace, checkpoint, logged, masks);
  if (response.mask === "roles" || response.mask === "markers") note(response.mask);
  const prompt = await encodePrompt(trace, checkpoint, logged !== null, note);
  const ids = [...prompt.promptIds, ...response.ids];
  checkFits(ids, checkpoint);
  if (checkpoint.context === Infinity && ids.length > checkpoint.sizes.context) note("pastConfig");
  return { ...prompt, ...response, fingerprint: fingerprint(prompt.promptIds.join(), response.ids.join()) };
}

/** Logged ids mean nothing without their tokenizer, so only the text is read. */
function encodeWords(
  trace: Trace,
  { rules = recordedRules(trace.merci?.masked_by) }: MaskOptions,
  note: Note,
): EncodedTrace {
  if (hasOnlyIds(trace)) throw new UserError("its response is only ids, and without a model they cannot be read");
  const { ids, pieces } = splitWords(trace.response);
  const { counted, mask } = policyTokens(withoutRuleMasks(trace), pieces, false);
  if (mask === "roles" || mask === "markers") note(mask);
  const prompt = promptTextOf(trace);
  const promptIds = splitWords(prompt).ids;
  return {
    ...{ prompt, promptIds, ids, pieces, mask },
    ...underRules(pieces, counted, rules),
    fidelity: trace.prompt === undefined && trace.messages ? "bare" : promptFidelityOf(trace),
    fingerprint: fingerprint(promptIds.join(), ids.join()),
  };
}

export function nameOf({ place, trace }: Placed): string {
  return `${place} (group ${excerpt(trace.group, 40)})`;
}

/** Encodes a job's traces. One that the model cannot take gets a refusal and a warning, and the rest go on. */
export class Encoder {
  private readonly affected = new Map(
    Object.keys(CAVEATS).map((caveat) => [caveat as keyof typeof CAVEATS, new Set<string>()]),
  );
  private readonly leftOut = new Set<string>();
  /** Their lengths, by their places. */
  private readonly tooLong = new Map<string, number>();

  /** `fate` is what becomes of a refused trace: "is not scored". */
  constructor(
    private readonly model: ModelDescription | WordReader,
    private readonly fate: string,
    private readonly reporter: Reporter,
    private readonly masks: MaskOptions = {},
  ) {}

  async encode(imported: Placed): Promise<Encoding> {
    const { model, masks } = this;
    try {
      const note: Note = (caveat) => this.affected.get(caveat)!.add(imported.place);
      if ("wordingOnly" in model) return { ...imported, encoded: encodeWords(imported.trace, masks, note) };
      const trace = await withText(imported.trace, model, note);
      return { ...imported, trace, encoded: await encodeTrace(trace, model, masks, note) };
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      // The first one says what to do, so that a long job can be stopped and started again early.
      const isFirst = error instanceof TooLong && this.tooLong.size === 0;
      if (error instanceof TooLong) this.tooLong.set(imported.place, error.tokens);
      this.leaveOut(imported, error.message, isFirst ? [" ", this.adviceOn(error.tokens)] : "");
      return { ...imported, encoded: null, refusal: error.message };
    }
  }

  private adviceOn(tokens: number): Message {
    return "wordingOnly" in this.model ? "" : adviceOnContext(tokens, this.model);
  }

  async encodeAll(traces: readonly Placed[]): Promise<Encoding[]> {
    const encodings: Encoding[] = [];
    for (const imported of traces) encodings.push(await this.encode(imported));
    return encodings;
  }

  leaveOut(imported: Placed, reason: string, advice: Message = ""): void {
    if (this.leftOut.has(imported.place)) return;
    this.leftOut.add(imported.place);
    if (this.leftOut.size <= MAX_NAMED) this.reporter.warn([`${nameOf(imported)} ${this.fate}: ${reason}.`, advice]);
  }

  /** The warnings that stand once for the whole input. */
  sumUp(): void {
    const unnamed = this.leftOut.size - MAX_NAMED;
    if (unnamed > 0) this.reporter.warn(`The same goes for ${counted(unnamed, "more trace")}.`);
    if (this.tooLong.size > 1) {
      const longest = largestOf([...this.tooLong.values()]);
      this.reporter.warn([
        `${counted(this.tooLong.size, "trace")} were too long, at up to ${counted(longest, "token")}. Leaving out the ` +
          `longest traces biases every figure on the bonus. `,
        this.adviceOn(longest),
      ]);
    }
    for (const [caveat, { size }] of this.affected) {
      if (size > 0) this.reporter.warn(`${counted(size, "trace")} had ${CAVEATS[caveat]}.`);
    }
  }
}
