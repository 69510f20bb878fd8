import * as vscode from "vscode";
import { Cancelled, describeFailure } from "../../common/errors";
import { excerpt } from "../../common/text";
import { coreOf } from "../../rollouts/chat/question";
import type { TokenRange } from "../../method/filters";
import type { EnginePool } from "../../jobs/process/pool";
import type { ScorerChoice } from "../../jobs/protocol";
import type { SeenState } from "../../features/inspector/protocol";
import { inContext, layOutVisit, summaryOf, titleOf, type Neighbour } from "../../features/trace/seen-before";
import type { Subject } from "../../features/trace/subject";
import type { Messages } from "../messages";
import { ResidentEngine } from "../resident-engine";
import type { Sheets } from "../trace/sheets";

const PROMPT_CHARACTERS = 90;

const headOf = ({ address, trace }: Subject): string => trace.trace.merci?.head?.fingerprint ?? address.run;

/** Finds the visited states that make up the count of the selected tokens, while the Seen page is open. */
export class SeenBeforeFinder implements vscode.Disposable {
  private readonly engine: ResidentEngine;
  /** For each head that the user has had loaded. */
  private readonly scorerChoice = new Map<string, ScorerChoice>();
  private neighbours: Neighbour[] = [];
  private wanted: string | undefined;

  constructor(
    private readonly sheets: Sheets,
    engines: EnginePool,
    messages: Messages,
  ) {
    this.engine = new ResidentEngine(engines, messages);
  }

  allow(subject: Subject, scorerChoice: ScorerChoice): void {
    this.scorerChoice.set(headOf(subject), scorerChoice);
  }

  /** Tells of each state until a later call takes over. */
  async look(subject: Subject, tokens: TokenRange | null, tell: (state: SeenState) => void): Promise<void> {
    const scorerChoice = this.scorerChoice.get(headOf(subject));
    const { trace, measurement } = subject.trace;
    const wanted = JSON.stringify([subject.address, tokens, scorerChoice]);
    if (wanted === this.wanted) return;
    this.wanted = wanted;
    if (!scorerChoice || !measurement) return tell({ state: "off" });
    if (!tokens)
      return tell({ state: "waiting", text: "Select a phrase of the response, or put the cursor on a token." });
    tell({ state: "waiting", text: "Looking…" });
    await this.engine.idle;
    if (wanted !== this.wanted) return;
    try {
      const found = await this.engine.ask(
        "seenBefore",
        { ...scorerChoice, trace, tokens },
        vscode.ProgressLocation.Window,
      );
      if (wanted !== this.wanted) return;
      this.neighbours = found.neighbours;
      const rows = found.neighbours.map((one) => ({
        share: found.count > 0 ? one.counts / found.count : 0,
        prompt: excerpt(coreOf(one), PROMPT_CHARACTERS),
        title: titleOf(one),
        context: inContext(one.pieces, one.token),
      }));
      tell({
        state: "found",
        token: inContext(measurement.tokens, tokens.start, tokens.end),
        summary: summaryOf(found, tokens.end - tokens.start),
        rows,
      });
    } catch (error) {
      if (error instanceof Cancelled) return;
      const text = describeFailure(error);
      if (wanted === this.wanted)
        tell({ state: "waiting", text: text ?? "The search for similar text failed. The log says why." });
      if (text === null) throw error;
    }
  }

  async openVisit(row: number): Promise<void> {
    const neighbour = this.neighbours[row];
    if (neighbour) await this.sheets.show("Seen before", layOutVisit(neighbour), neighbour.token);
  }

  /** Gives up the search that is going on. */
  rest(): void {
    this.wanted = undefined;
    this.engine.stop();
  }

  dispose(): void {
    this.rest();
  }
}
