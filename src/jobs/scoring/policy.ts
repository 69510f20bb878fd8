import { UserError } from "../../common/errors";
import { remedy } from "../../common/remedies";
import type { Reporter } from "../../common/reporter";
import type { Checkpoint } from "../../model/checkpoint";
import type { ModelDescription } from "../../model/description";
import { ON_CPU } from "../../model/devices/options";
import type { ResponseStates, StateSource } from "../../model/state-source";
import { VocabularyProjection } from "../../model/vocabulary";
import type { Journal } from "../../runs/journal";
import type { Trace } from "../../rollouts/trace";
import { checkFits, nameOf, type EncodedTrace, type Encoding } from "../encode";
import { stored, type Series } from "./run-line";

/** Each token's log-probability and entropy under a policy, at temperature 1. */
export class PolicyMeasure {
  private projection: VocabularyProjection | undefined;
  private placement = ON_CPU;

  constructor(
    readonly policy: Checkpoint,
    private readonly backbone: ModelDescription,
    private readonly journal: Journal,
  ) {}

  /** Then the backbone's states serve for both. */
  get isBackbone(): boolean {
    return this.policy.identity.fingerprint === this.backbone.identity.fingerprint;
  }

  /** Names the reader of the policy's states, before any are measured. They are projected where they were computed. */
  takeStatesFrom({ placement = ON_CPU }: StateSource): void {
    this.placement = placement;
  }

  private keyOf({ fingerprint }: EncodedTrace): string {
    const { device, precision } = this.placement;
    return ["policy", this.policy.identity.fingerprint, device, precision, fingerprint].join(":");
  }

  readonly isDone = (trace: EncodedTrace): boolean => this.journal.has(this.keyOf(trace));

  async refuseOtherTokens(encoding: Encoding): Promise<void> {
    if (!encoding.encoded) return;
    const { policy, backbone } = this;
    const ids = [...encoding.encoded.promptIds, ...encoding.encoded.ids];
    if ((await policy.tokenizer.decode(ids)) === (await backbone.tokenizer.decode(ids))) return;
    throw new UserError([
      `${policy.identity.name} and ${backbone.identity.name} tokenize ${nameOf(encoding)} differently, so ` +
        "log-probabilities would not line up with the tokens. ",
      remedy("policyOfFamily"),
      ".",
    ]);
  }

  canRead(encoding: Encoding, reporter: Reporter): boolean {
    if (!encoding.encoded) return false;
    try {
      checkFits([...encoding.encoded.promptIds, ...encoding.encoded.ids], this.policy);
      return true;
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      reporter.warn(`${nameOf(encoding)} gets no log-probabilities: ${error.message}.`);
      return false;
    }
  }

  async measure(states: ResponseStates<EncodedTrace>): Promise<void> {
    if (this.isDone(states.sequence)) return;
    this.projection ??= await VocabularyProjection.load(this.policy, this.placement);
    const likelihoods = await this.projection.along(states);
    this.journal.add(this.keyOf(states.sequence), [
      likelihoods.map((likelihood) => stored(likelihood?.logProb)),
      likelihoods.map((likelihood) => stored(likelihood?.entropy)),
    ]);
  }

  addTo(line: Trace, trace: EncodedTrace | null): Trace {
    const series = trace && this.journal.get<Series[]>(this.keyOf(trace));
    if (!line.tokens || !series) return line;
    const [logProbs, entropies] = series;
    return { ...line, merci: { ...line.merci, policy: this.policy.identity, log_probs: logProbs, entropies } };
  }

  async release(): Promise<void> {
    await this.projection?.release();
  }
}
