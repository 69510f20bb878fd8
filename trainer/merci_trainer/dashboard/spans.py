"""The spans of kept tokens that added most to advantages, as a table for Weights & Biases."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

from ..bonus import trace_bonus
from ..runs import Trace
from ..settings import Settings
from .figures import gain_of

ROWS = 10
TABLE = "merci/best_paid_spans"
CHARACTERS = 300


class PaidSpan(NamedTuple):
    step: int
    # The span's share of the trace's kept novelty, times what the bonus added to the trace's advantage.
    gain: float
    text: str
    reward: float | None
    group: str


def _largest_span(trace: Trace, step: int, settings: Settings) -> PaidSpan:
    counts = trace.inverse_counts or []
    decisions = trace_bonus(trace.tokens, counts, trace.prompt, settings).decisions
    spans = [list(own) for decision, own in groupby(range(len(counts)), decisions.__getitem__) if decision == "kept"]
    weigh = math.sqrt if settings.ablation == "cumulative-std" else float
    parts = [sum(weigh(counts[token] or 0) for token in span) for span in spans]
    text = "".join(trace.tokens[token] for token in spans[parts.index(max(parts))])
    shown = text if len(text) <= CHARACTERS else f"{text[:CHARACTERS]}…"
    return PaidSpan(step, gain_of(trace) * max(parts) / sum(parts), shown, trace.reward, trace.group)


def best_paid_spans(traces: Sequence[Trace], step: int, settings: Settings) -> list[PaidSpan]:
    """At most one from each group, as in the overview."""
    best: list[PaidSpan] = []
    for trace in sorted(traces, key=gain_of, reverse=True):
        # No span gains more than its trace, so the filters need not run again on the rest.
        if gain_of(trace) <= (best[-1].gain if len(best) == ROWS else 0):
            break
        ranked = sorted([*best, _largest_span(trace, step, settings)], key=lambda span: -span.gain)
        best = [span for at, span in enumerate(ranked) if all(span.group != one.group for one in ranked[:at])][:ROWS]
    return best


def wandb_table(traces: Sequence[Trace], step: int, settings: Settings) -> dict[str, Any]:
    """What to log. It is empty where the bonus added nothing, as with γ = 0."""
    import wandb

    rows = [list(span) for span in best_paid_spans(traces, step, settings)]
    return {TABLE: wandb.Table(columns=list(PaidSpan._fields), data=rows)} if rows else {}
