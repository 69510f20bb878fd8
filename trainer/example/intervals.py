"""95% t intervals. The seed is the unit, since it is training that varies."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev

STEP = 1e-4


def student_t(freedom: int) -> float:
    """The 97.5th percentile, found by adding up the density from 0."""
    scale = math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)) / math.sqrt(freedom * math.pi)
    t, area = 0.0, 0.0
    while area < 0.475:
        area += STEP * scale * (1 + (t + STEP / 2) ** 2 / freedom) ** (-(freedom + 1) / 2)
        t += STEP
    return t


def interval_of(values: Sequence[float]) -> tuple[float, float]:
    """The mean, and half of the interval's width."""
    return fmean(values), student_t(len(values) - 1) * stdev(values) / math.sqrt(len(values))
