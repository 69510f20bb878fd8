import { setTimeout as sleep } from "node:timers/promises";
import { Pace, type Reporter } from "../../common/reporter";
import type { Prompt } from "../../rollouts/prompts";
import { questionOf } from "../../rollouts/chat/question";
import type { SamplePreview } from "../sample-request";
import type { Answer, Growing, Slot } from "./policy";

const PREVIEW_INTERVAL_MS = 250;

/** Reports progress, and previews the earliest group that is not finished. */
export class Watcher {
  private readonly growing = new Map<number, Growing[]>();
  private finishedPrompts = 0;
  /** The prompts that an earlier job had finished. */
  private resumed = 0;
  private tokens = 0;
  private readonly pace = new Pace();
  private changed = false;
  private previewing: Promise<void> | null = null;

  constructor(
    private readonly prompts: readonly Prompt[],
    /** The answers that are kept so far, which the caller fills in. */
    private readonly groups: readonly (Answer | undefined)[][],
    private readonly reporter: Reporter,
  ) {}

  readonly grew = ({ prompt, answer }: Slot, soFar: Growing): void => {
    if (!this.growing.has(prompt)) this.growing.set(prompt, []);
    const group = this.growing.get(prompt)!;
    this.tokens += Math.max(0, soFar.tokens - (group[answer]?.tokens ?? 0));
    group[answer] = soFar;
    if (prompt === this.finishedPrompts) this.report(Math.max(...Object.values(group).map(({ tokens }) => tokens)));
  };

  /** Call at the start, and whenever an answer has been kept. */
  advance(): void {
    while (this.groups[this.finishedPrompts]?.every(Boolean)) {
      this.growing.delete(this.finishedPrompts++);
    }
    if (this.tokens === 0) this.resumed = this.finishedPrompts;
    this.report(0);
  }

  /** Resolves when the last change has been previewed. */
  async settle(): Promise<void> {
    await this.previewing;
  }

  private report(tokens: number): void {
    const unit = tokens > 0 ? `prompts, at token ${tokens}` : "prompts";
    const [done, total] = [this.finishedPrompts, this.prompts.length];
    const pace = this.pace.at(this.tokens, (done - this.resumed) / (total - this.resumed));
    this.reporter.progress({ stage: "Sampling", done, total, unit, ...pace });
    this.changed = true;
    if (this.reporter.preview) this.previewing ??= this.previewChanges();
  }

  private async previewChanges(): Promise<void> {
    while (this.changed) {
      this.changed = false;
      this.reporter.preview?.(await this.preview());
      await sleep(PREVIEW_INTERVAL_MS);
    }
    this.previewing = null;
  }

  private async preview(): Promise<SamplePreview> {
    const index = Math.min(this.finishedPrompts, this.prompts.length - 1);
    const answers = this.groups[index]!.map(async (kept, answer) => {
      if (kept) return { text: kept.fields.response, finished: true };
      const soFar = this.growing.get(index)?.[answer];
      // The rest of a character's bytes are still to come.
      return { text: (await soFar?.text())?.replace(/\uFFFD+$/, "") ?? "", finished: soFar?.finished ?? false };
    });
    return {
      prompt: index + 1,
      prompts: this.prompts.length,
      question: questionOf(this.prompts[index]!.template),
      answers: await Promise.all(answers),
    };
  }
}
