"""From one group's bonuses and advantages to the advantages that the loss should get."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, pstdev

from .settings import Settings

SCHEDULE_STEPS = 200
SCHEDULE_FLOOR = 0.1
# Bonuses whose σ is below this share of their mean differ only by fp32 rounding.
ROUNDING = 1e-7


@dataclass(frozen=True)
class Shaped:
    # None for a trace with no bonus.
    exploration: float | None
    # None for a trace with no bonus or no advantage. Train it on the advantage that it had.
    shaped: float | None
    clipped: bool


def gamma_at(step: int | None, settings: Settings) -> float:
    """γ at an optimiser step: along a cosine down to a tenth by step 200, unless the schedule is off."""
    if not settings.gamma_schedule or step is None:
        return settings.gamma
    progress = min(max(step, 0), SCHEDULE_STEPS) / SCHEDULE_STEPS
    return settings.gamma * (SCHEDULE_FLOOR + (1 - SCHEDULE_FLOOR) * (1 + math.cos(math.pi * progress)) / 2)


def _known(values: Sequence[float | None]) -> list[float | None]:
    """Trainers write a missing value as NaN too."""
    return [None if value is None or math.isnan(value) else float(value) for value in values]


def shape_group(
    bonuses: Sequence[float | None],
    advantages: Sequence[float | None],
    step: int | None,
    settings: Settings,
    right: Sequence[bool] | None = None,
) -> list[Shaped]:
    """Takes the whole of one group. A trace that could not be scored has the bonus None.

    `right` says which traces are right, and is needed only with `bonus_for="right"`.
    """
    if len(bonuses) != len(advantages):
        raise ValueError(f"There are {len(bonuses)} bonuses and {len(advantages)} advantages. Give one a trace.")
    may_be_raised = [True] * len(bonuses) if settings.bonus_for == "all" else right
    if may_be_raised is None or len(may_be_raised) != len(bonuses):
        raise ValueError('With bonus_for="right", pass `right`, which says for each trace whether it is right.')
    scored = [bonus for bonus in _known(bonuses) if bonus is not None]
    mean, sigma = (fmean(scored), pstdev(scored)) if scored else (0.0, 0.0)

    def shape(bonus: float | None, advantage: float | None, is_eligible: bool) -> Shaped:
        if bonus is None:
            return Shaped(None, None, clipped=False)
        exploration = 0.0 if not is_eligible or sigma <= ROUNDING * mean else max(0.0, (bonus - mean) / sigma)
        if advantage is None:
            return Shaped(exploration, None, clipped=False)
        unclipped = advantage + gamma_at(step, settings) * exploration
        ceiling = (1 + settings.alpha if advantage >= 0 else 1 - settings.alpha) * advantage
        return Shaped(exploration, min(unclipped, ceiling), clipped=ceiling < unclipped)

    return list(map(shape, _known(bonuses), _known(advantages), may_be_raised))
