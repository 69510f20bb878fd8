import { estimateAdvantages, matchesAnEstimator } from "./estimators";
import type { Estimator, Settings } from "./settings";
import { gammaAt, shapeAdvantage, type Shaping } from "./shaping";
import { allEqual, known, mean, standardDeviation } from "./statistics";

/** Bonuses whose σ is below this share of their mean differ only by fp32 rounding. */
const ROUNDING = 1e-7;

export interface GroupMember {
  /** Null for a trace that could not be scored. */
  bonus: number | null;
  reward: number | null;
  loggedAdvantage: number | null;
}

export interface MemberAdvantages {
  advantage: number | null;
  advantageSource: Estimator | "logged" | null;
  exploration: number | null;
  shaping: Shaping | null;
}

export interface GroupAdvantages {
  members: MemberAdvantages[];
  /** μ and σ of the bonuses; null when no trace is scored. */
  bonusSpread: { mean: number; sigma: number } | null;
  gamma: number;
  /** Two or more rewards, all the same. */
  equalRewards: boolean;
  partial: boolean;
  /** The logged advantages match no estimator. */
  advantageMismatch: boolean;
}

function explorationOf(bonus: number, { mean, sigma }: { mean: number; sigma: number }): number {
  return sigma <= ROUNDING * mean ? 0 : Math.max(0, (bonus - mean) / sigma);
}

export function groupAdvantages(
  members: readonly GroupMember[],
  step: number | null,
  settings: Settings,
): GroupAdvantages {
  const rewards = members.map((member) => member.reward);
  const bonuses = known(members.map((member) => member.bonus));
  const bonusSpread =
    bonuses.length > 0 ? { mean: mean(bonuses), sigma: standardDeviation(bonuses, "population") } : null;
  const estimator = settings.estimator ?? "verl";
  const estimates = estimateAdvantages(rewards, estimator);
  const gamma = gammaAt(step, settings);

  const advantagesOf = ({ bonus, reward, loggedAdvantage }: GroupMember, index: number): MemberAdvantages => {
    const useLogged = loggedAdvantage !== null && (settings.estimator === null || reward === null);
    const advantage = useLogged ? loggedAdvantage : (estimates[index] ?? null);
    const exploration = bonus === null || bonusSpread === null ? null : explorationOf(bonus, bonusSpread);
    const shapeable = advantage !== null && exploration !== null;
    return {
      advantage,
      advantageSource: useLogged ? "logged" : advantage === null ? null : estimator,
      exploration,
      shaping: shapeable ? shapeAdvantage(advantage, exploration, gamma, settings.alpha) : null,
    };
  };

  return {
    members: members.map(advantagesOf),
    bonusSpread,
    gamma,
    equalRewards: known(rewards).length > 1 && allEqual(known(rewards)),
    partial: bonuses.length < members.length,
    advantageMismatch: !matchesAnEstimator(
      rewards,
      members.map((member) => member.loggedAdvantage),
    ),
  };
}
