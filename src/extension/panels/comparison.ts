import * as vscode from "vscode";
import { Cancelled } from "../../common/errors";
import { describeFailure } from "../failures";
import { describeProgress, type Progress } from "../../common/reporter";
import type { Comparison } from "../../compare/comparison";
import { both, type Both } from "../../compare/pairing";
import { describeSettingsInUse } from "../../inspect/what-if";
import { spotOf } from "../../notes/spot";
import type { PhraseChanges } from "../../overview/phrases";
import { groupHolding, type RunOutline } from "../../runs/run";
import { comparisonAsMarkdown, tracesInMarkdown } from "../../views/comparison-markdown";
import type { ComparedRuns } from "../../views/report-data";
import type { Exporter } from "../exporter";
import type { Messages } from "../messages";
import type { Navigator } from "../navigator";
import { linkTo } from "../notes/links";
import type { OpenRuns } from "../open-runs";
import type { ViewSettings } from "../view-settings";
import { Board, type BoardRequest } from "./board";

const [TOPIC, STATE_KEY] = ["comparison", "comparison"];
const WAITING = { kind: "message", text: "Comparing…" } as const;

interface Shown {
  sides: Both<string>;
  step: number | null;
}

/** The comparison of two open runs, which follows them as they grow and as the settings move. */
export class ComparisonBoard implements vscode.Disposable {
  private readonly rescoreWanted = new vscode.EventEmitter<Both<string>>();
  readonly onDidAskToRescore = this.rescoreWanted.event;

  private readonly board: Board;
  private readonly owned: vscode.Disposable;
  private shown: Shown | undefined;
  private compared: ComparedRuns | undefined;
  private phrases: { key: string; outlines: RunOutline[]; changes: PhraseChanges } | undefined;

  constructor(
    assets: vscode.Uri,
    private readonly state: vscode.Memento,
    private readonly runs: OpenRuns,
    private readonly viewSettings: ViewSettings,
    private readonly navigator: Navigator,
    private readonly exporter: Exporter,
    messages: Messages,
  ) {
    this.board = new Board("Comparison", assets, {
      serve: (message) => messages.attempt(this.serve(message)),
      restore: () => {
        this.board.update(WAITING);
        messages.attempt(this.turnTo(state.get<Shown>(STATE_KEY)));
      },
    });
    this.owned = vscode.Disposable.from(
      this.board,
      this.rescoreWanted,
      runs.onDidChange(() => this.board.isOpen && messages.attempt(this.update())),
    );
  }

  /** The runs that it shows, while all three are open. */
  get sides(): Both<string> | undefined {
    const { sides } = this.shown ?? {};
    return this.board.isOpen && sides?.every((run) => this.runs.keys.includes(run)) ? sides : undefined;
  }

  exportReport(): Promise<void> {
    return this.serve({ type: "export" });
  }

  async show(sides: Both<string>): Promise<void> {
    this.shown = undefined;
    for (const run of new Set(sides)) await this.runs.open(run);
    this.board.show(WAITING);
    await this.turnTo({ sides, step: null });
  }

  private async turnTo(shown: Shown | undefined): Promise<void> {
    this.shown = shown;
    await Promise.all([this.state.update(STATE_KEY, shown), this.update()]);
  }

  private async update(): Promise<void> {
    const { shown } = this;
    if (!shown) return;
    const say = (text: string): void => void (shown === this.shown && this.board.update({ kind: "message", text }));
    if (!shown.sides.every((run) => this.runs.keys.includes(run))) {
      return say("One of these runs was closed. Compare two others with “Merci Lens: Compare”.");
    }
    try {
      const { inUse } = this.viewSettings;
      const { settings } = inUse;
      const [first, other] = await Promise.all(both((side) => this.runs.get(shown.sides[side])));
      const asking = { topic: TOPIC, progress: (step: Progress) => say(describeProgress(step)) };
      const second = await other.ask("digest", settings, asking);
      const comparison = await first.ask("compare", { settings, second, step: shown.step }, asking);
      const draw = (changes: PhraseChanges | null): void => {
        if (shown !== this.shown) throw new Cancelled();
        this.compared = { comparison, changes };
        this.board.update({ kind: "comparison", ...this.compared, settings: describeSettingsInUse(inUse) });
      };
      // The phrases do not depend on the settings, and take longer than all the rest.
      const { phraseSample: sample } = comparison;
      const key = JSON.stringify([shown, sample]);
      if (
        this.phrases?.key !== key ||
        this.phrases.outlines.some((one, side) => one !== [first, other][side]!.outline)
      ) {
        draw(null);
        const outlines = [first.outline, other.outline];
        const responses = await other.ask("responses", sample, { topic: TOPIC });
        this.phrases = {
          key,
          outlines,
          changes: await first.ask("phrases", { sample, second: responses }, { topic: TOPIC }),
        };
      }
      draw(this.phrases.changes);
    } catch (error) {
      if (error instanceof Cancelled) return;
      const text = describeFailure(error);
      say(text ?? "The comparison failed. The log says why.");
      if (text === null) throw error;
    }
  }

  private async copyMarkdown(sides: Both<string>, comparison: Comparison): Promise<void> {
    const links = both(() => new Map<number, string>());
    for (const side of [0, 1] as const) {
      const reader = await this.runs.get(sides[side]);
      for (const trace of tracesInMarkdown(comparison, side)) {
        const group = await reader.load(groupHolding(reader.outline, trace)!);
        links[side].set(trace, linkTo(sides[side], spotOf(group, trace)));
      }
    }
    await vscode.env.clipboard.writeText(comparisonAsMarkdown(comparison, (side, trace) => links[side].get(trace)!));
    vscode.window.setStatusBarMessage("Copied the comparison as Markdown.", 4000);
  }

  private async serve(message: BoardRequest): Promise<void> {
    if (!this.shown) return;
    const { sides } = this.shown;
    switch (message.type) {
      case "openPair":
        return this.navigator.openPair(both((side) => ({ run: sides[side], trace: message.traces[side] })));
      case "openTrace":
        return this.navigator.openBeside({ run: sides[message.side ?? 0], trace: message.trace }, message.place);
      case "openStep":
        if (message.side !== undefined) await this.navigator.revealStep(sides[message.side], message.step);
        return message.narrows ? this.turnTo({ sides, step: message.step }) : this.update();
      case "swap":
        return this.turnTo({ ...this.shown, sides: [sides[1], sides[0]] });
      case "copyMarkdown":
        return this.compared && this.copyMarkdown(sides, this.compared.comparison);
      case "rescore":
        return this.rescoreWanted.fire(sides);
      case "export":
        return this.exporter.report(sides, this.compared);
      case "exportChart":
        return this.exporter.text(`comparison-${message.name}.svg`, message.svg);
    }
  }

  dispose(): void {
    this.owned.dispose();
  }
}
