import { remedy } from "../../common/remedies";
import { excerpt } from "../../common/text";
import { evenly, weightedSum, weightsByName, WrongWeights, type RewardWeights, type Weights } from "./components";
import { readField, type Components } from "../fields/fields";
import type { Format } from "../formats/known-formats";
import { isList, isObject } from "../containers/json";
import type { Extract } from "../fields/extract";
import type { Note } from "../formats/quirks";

const TOTAL_NAMES = [/^(?:reward|total|total_reward)$/i, /^score$/i];

/** What is no number, such as a grader's explanation, is no part unless other records make it one. */
const namesOf = (parts: Components): string[] => Object.keys(parts).filter((name) => !Number.isNaN(parts[name]));

const totalAmong = (names: readonly string[]): string | undefined =>
  TOTAL_NAMES.flatMap((total) => names.filter((name) => total.test(name)))[0];

/** All that a rule has learnt from the records so far, as plain JSON. */
export interface RewardRuleState {
  names: string[];
  fullest: string[];
  settled: Weights | undefined;
}

/**
 * Makes one number of a reward that came in parts. It is settled once and then goes by name, because a record may
 * lack a part, or list its parts in another order.
 */
export class RewardRule {
  private names = new Set<string>();
  /** The names in the record that has had the most. */
  private fullest: string[] = [];
  private settled: Weights | undefined;

  /** Whether a reward may have depended on it, and so on more than its own record. */
  isUsed: boolean;

  constructor(private readonly weights?: RewardWeights) {
    this.isUsed = weights !== undefined;
  }

  get state(): RewardRuleState {
    return { names: [...this.names], fullest: this.fullest, settled: this.settled };
  }

  set state({ names, fullest, settled }: RewardRuleState) {
    [this.names, this.fullest, this.settled] = [new Set(names), fullest, settled];
  }

  /** Whether it should `meet` a sample of records before it is applied to the first. */
  get wantsSample(): boolean {
    return this.weights !== undefined && !this.settled;
  }

  /** Notes the names of a record's parts, and gives the parts if it has any. */
  meet({ fields: { reward }, leftovers: { rewards } }: Extract): Components | undefined {
    const given =
      typeof reward === "object" || !this.weights || !isObject(rewards) ? reward : readField("reward", rewards);
    if (typeof given !== "object") return undefined;
    this.isUsed = true;
    const names = namesOf(given);
    for (const name of names) this.names.add(name);
    if (names.length > this.fullest.length) this.fullest = names;
    return given;
  }

  apply(extract: Extract, format: Format, note: Note): Extract {
    const { fields } = extract;
    const parts = this.meet(extract);
    if (this.weights && !parts && fields.reward !== undefined) {
      note(["its rewards have no components, so ", remedy("unusedWeights")]);
    }
    const reward = parts ? this.totalOf(parts, format, note) : fields.reward;
    const known = Object.entries(typeof fields.reward === "object" ? fields.reward : {}).filter(
      (part): part is [string, number] => Number.isFinite(part[1]),
    );
    const rewards = known.length > 0 ? Object.fromEntries(known) : undefined;
    const verdict = format.isGraded && !this.weights ? readField("correct", reward) : undefined;
    return { ...extract, rewards, fields: { ...fields, reward, correct: fields.correct ?? verdict } };
  }

  private totalOf(parts: Components, format: Format, note: Note): number | undefined {
    const own = namesOf(parts);
    if (own.length === 0 && !this.settled) return undefined;
    if (this.weights) return weightedSum(parts, (this.settled ??= this.named(this.weights)));
    if (format.hasRewardColumns) {
      return weightedSum(parts, evenly(Object.keys(parts).filter((name) => this.names.has(name))));
    }
    this.settled ??= evenly([totalAmong(own) ?? own[0]!]);
    const [chosen] = this.settled[0]!;
    if (this.names.size > 1 && !totalAmong([chosen])) {
      note([
        `the reward is taken to be "${excerpt(chosen, 40)}", the first of ${this.listed}. ` + "For another, ",
        remedy("weighPart"),
      ]);
    }
    return weightedSum(parts, this.settled);
  }

  private named(weights: RewardWeights): Weights {
    if (isList(weights) && this.fullest.length < this.names.size) {
      throw new WrongWeights(
        `no record has all of ${this.listed}, so they have no order and each weight needs its name`,
      );
    }
    return weightsByName(weights, [...new Set([...this.fullest, ...this.names])]);
  }

  private get listed(): string {
    return excerpt([...this.names].join(", "), 200);
  }
}
