import type { Earnings } from "./bonus";
import { estimateAdvantages, matchesAnEstimator } from "./estimators";
import type { Estimator, Settings } from "./settings";
import { gammaAt, shapeAdvantage, type Shaping } from "./shaping";
import { allEqual, known, mean, standardDeviation, sum } from "./statistics";

/** Values whose σ is below this share of their mean differ only by fp32 rounding. */
const ROUNDING = 1e-7;

export interface GroupMember {
  /** Null for a trace that could not be scored. */
  earnings: Pick<Earnings, "bonus" | "keptCounts" | "length"> | null;
  reward: number | null;
  loggedAdvantage: number | null;
  /** Only `bonusFor` reads it. */
  isRightAlone: boolean;
}

/** Under the token-level ablation, `exploration` and `shaping` are means over the response's tokens. */
export interface MemberAdvantages {
  advantage: number | null;
  advantageSource: Estimator | "logged" | null;
  exploration: number | null;
  shaping: Shaping | null;
}

export interface Spread {
  mean: number;
  sigma: number;
}

export interface GroupAdvantages {
  members: MemberAdvantages[];
  /** μ and σ of the bonuses; null when no trace is scored. */
  bonusSpread: Spread | null;
  /** Under the token-level ablation, μ and σ of √u over the group's kept tokens. */
  tokenSpread: Spread | null;
  gamma: number;
  /** Two or more rewards, all the same. */
  equalRewards: boolean;
  partial: boolean;
  /** The logged advantages match no estimator. */
  advantageMismatch: boolean;
}

function spreadOf(values: readonly number[]): Spread | null {
  return values.length > 0 ? { mean: mean(values), sigma: standardDeviation(values, "population") } : null;
}

export function explorationOf(value: number, spread: Spread | null): number {
  return !spread || spread.sigma <= ROUNDING * spread.mean ? 0 : Math.max(0, (value - spread.mean) / spread.sigma);
}

/** Such a trace has no exploration, though its bonus still counts in its group's μ and σ. */
export function isBonusWithheld({ isRightAlone }: Pick<GroupMember, "isRightAlone">, { bonusFor }: Settings): boolean {
  return bonusFor === "right" && !isRightAlone;
}

/** Each of `explorations` shapes one of `count` equal shares of the advantage; the other shares stay as they are. */
function shapeShares(advantage: number, explorations: number[], count: number, gamma: number, alpha: number): Shaping {
  const shares = explorations.map((exploration) => shapeAdvantage(advantage, exploration, gamma, alpha));
  const raisedBy = (key: "shaped" | "unclipped"): number => sum(shares.map((share) => share[key] - advantage)) / count;
  return {
    ...shapeAdvantage(advantage, 0, gamma, alpha),
    unclipped: advantage + raisedBy("unclipped"),
    shaped: advantage + raisedBy("shaped"),
    clipped: shares.some(({ clipped }) => clipped),
  };
}

export function groupAdvantages(
  members: readonly GroupMember[],
  step: number | null,
  settings: Settings,
): GroupAdvantages {
  const rewards = members.map((member) => member.reward);
  const scored = known(members.map((member) => member.earnings));
  const bonusSpread = spreadOf(scored.map(({ bonus }) => bonus));
  const perToken = settings.ablation === "token-level";
  const tokenSpread = perToken ? spreadOf(scored.flatMap(({ keptCounts }) => keptCounts.map(Math.sqrt))) : null;
  const estimator = settings.estimator ?? "verl";
  const estimates = estimateAdvantages(rewards, estimator);
  const gamma = gammaAt(step, settings);

  const shape = (advantage: number | null, member: GroupMember): Pick<MemberAdvantages, "exploration" | "shaping"> => {
    const [{ earnings }, isWithheld] = [member, isBonusWithheld(member, settings)];
    if (!earnings) return { exploration: null, shaping: null };
    if (!perToken) {
      const exploration = isWithheld ? 0 : explorationOf(earnings.bonus, bonusSpread);
      return {
        exploration,
        shaping: advantage === null ? null : shapeAdvantage(advantage, exploration, gamma, settings.alpha),
      };
    }
    const explorations = isWithheld ? [] : earnings.keptCounts.map((u) => explorationOf(Math.sqrt(u), tokenSpread));
    const count = Math.max(1, earnings.length);
    return {
      exploration: sum(explorations) / count,
      shaping: advantage === null ? null : shapeShares(advantage, explorations, count, gamma, settings.alpha),
    };
  };

  const advantagesOf = (member: GroupMember, index: number): MemberAdvantages => {
    const { reward, loggedAdvantage } = member;
    const useLogged = loggedAdvantage !== null && (settings.estimator === null || reward === null);
    const advantage = useLogged ? loggedAdvantage : (estimates[index] ?? null);
    const advantageSource = useLogged ? "logged" : advantage === null ? null : estimator;
    return { advantage, advantageSource, ...shape(advantage, member) };
  };

  return {
    members: members.map(advantagesOf),
    bonusSpread,
    tokenSpread,
    gamma,
    equalRewards: known(rewards).length > 1 && allEqual(known(rewards)),
    partial: scored.length < members.length,
    advantageMismatch: !matchesAnEstimator(
      rewards,
      members.map((member) => member.loggedAdvantage),
    ),
  };
}
