import { describeProgress, type Progress } from "../../common/reporter";
import type { Comparison } from "./comparison";
import { both } from "./pairing";
import { describeSettingsInUse } from "../what-if/what-if";
import { comparisonAsMarkdown, tracesInMarkdown } from "./comparison-markdown";
import type { ComparedRuns } from "../export/report-data";
import type { Page, PageHost } from "../page";
import { COMPARISON_QUESTIONS } from "./questions";

const TOPIC = "comparison";

export interface ComparisonModel extends ComparedRuns {
  kind: "comparison";
  settings: string;
}

type Message =
  /** `side` is the run whose point was chosen. The comparison narrows to a step that both runs have, or to null for all. */
  | { type: "openStep"; step: number | null; side?: 0 | 1; narrows: boolean }
  | { type: "swap" | "copyMarkdown" | "rescore" | "export" };

async function copyMarkdown(comparison: Comparison, runs: string[], host: PageHost): Promise<void> {
  const links = both(() => new Map<number, string | null>());
  for (const side of [0, 1] as const) {
    for (const trace of tracesInMarkdown(comparison, side))
      links[side].set(trace, await host.linkTo({ run: runs[side]!, trace }));
  }
  await host.copyMarkdown(comparisonAsMarkdown(comparison, (side, trace) => links[side].get(trace) ?? null));
}

export const COMPARISON_PAGE: Page<{ step: number | null }, ComparisonModel, Message, typeof COMPARISON_QUESTIONS> = {
  title: "Comparison",
  runCount: 2,
  questions: COMPARISON_QUESTIONS,
  firstView: { step: null },
  waitingText: "Comparing…",

  async show({ view: { step }, host, ask, draw, say }) {
    const inUse = host.inUse();
    const progress = (done: Progress): void => say(describeProgress(done));
    const compared = await ask("comparison", { settings: inUse.settings, step }, { topic: TOPIC, progress });
    const model = { kind: "comparison", ...compared, settings: describeSettingsInUse(inUse) } as const;
    draw(model);
    if (!model.changes)
      draw({ ...model, changes: await ask("comparedPhrases", model.comparison.phraseSample, { topic: TOPIC }) });
  },

  async receive(message, { runs, view, drawn, host, turnTo }) {
    switch (message.type) {
      case "openStep":
        if (message.side !== undefined) await host.revealStep?.(runs[message.side]!, message.step);
        return message.narrows && message.step !== view.step && turnTo({ view: { step: message.step } }, true);
      case "swap":
        return turnTo({ runs: runs.toReversed() }, true);
      case "copyMarkdown":
        return drawn && copyMarkdown(drawn.comparison, runs, host);
      case "rescore":
        return host.rescore?.(both((side) => runs[side]!));
      case "export":
        return host.saveReport?.(runs, drawn && { comparison: drawn.comparison, changes: drawn.changes });
    }
  },
};
