"""What a batch adds to the trainer's logs."""

import math
from collections.abc import Sequence
from statistics import fmean

from .runs import Trace
from .shaping import Shaped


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
