"""What a batch adds to the trainer's logs."""

import math
import warnings
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from .dashboard.figures import rollout_figures
from .runs import OUT_OF_MEMORY, Trace
from .settings import Settings
from .shaping import Shaped, gamma_at

# Below this visit weight, pseudo-counts are off by more than a factor of 2.
SATURATED = 0.5


def batch_means(traces: Sequence[Trace], results: Sequence[Shaped]) -> dict[str, float]:
    """NaN where nothing was measured, which TRL leaves out of its averages."""
    values = {
        "inverse_count": [u for trace in traces for u in trace.inverse_counts or [] if u is not None],
        "bonus": [trace.bonus for trace in traces if trace.bonus is not None],
        "advantage_gain": [t.shaped - t.advantage for t in traces if t.shaped is not None and t.advantage is not None],
        "clipped": [float(result.clipped) for result in results],
        "unscored": [float(trace.bonus is None) for trace in traces],
    }
    return {name: fmean(series) if series else math.nan for name, series in values.items()}


def step_metrics(
    traces: Sequence[Trace], results: Sequence[Shaped], step: int, settings: Settings, head: Mapping[str, Any]
) -> dict[str, float]:
    found = batch_means(traces, results) | {"gamma": gamma_at(step, settings), "visit_weight": head["visit_weight"]}
    found |= rollout_figures(traces)
    found["out_of_memory"] = lacking = sum(trace.merci.get("unscored") == OUT_OF_MEMORY for trace in traces)
    if lacking:
        warnings.warn(
            f"At step {step}, {lacking} of {len(traces)} traces get no bonus, because the GPU had too little free "
            "memory to score them. Leave more free, or name a smaller backbone.",
            stacklevel=1,
        )
    return {f"merci/{name}": value for name, value in found.items()}


def warn_if_full(head: Mapping[str, Any], step: int) -> bool:
    if head["visit_weight"] < SATURATED:
        warnings.warn(
            f"At step {step} the head has seen more states than it can tell apart: one visit counts as "
            f"{head['visit_weight']}, and more of u is coin noise. Set a half_life, or start a new count with "
            "the kernel recipe.",
            stacklevel=1,
        )
        return True
    return False
