"""One batch's figures. One that shares its name with a key of `overview` or `plan` has that key's meaning."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean, pstdev

from ..runs import Trace
from ..tags import tool_output
from .answers import marked_answer
from .loops import has_loop

# A smaller sum is only rounding.
ROUNDING = 1e-9


def gain_of(trace: Trace) -> float:
    """What the bonus added to the advantage."""
    return 0.0 if trace.shaped is None or trace.advantage is None else trace.shaped - trace.advantage


def _places_by_group(traces: Sequence[Trace]) -> list[list[int]]:
    groups = dict[str, list[int]]()
    for at, trace in enumerate(traces):
        groups.setdefault(trace.group, []).append(at)
    return list(groups.values())


def _mean(values: Iterable[float]) -> float:
    return fmean(known) if (known := list(values)) else math.nan


def _policy_text(response: str) -> str:
    """Without what tools and users wrote."""
    edges = [0, *(edge for block in tool_output(response) for edge in block[:2]), len(response)]
    return "".join(response[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _verdicts(traces: Sequence[Trace]) -> list[bool | None]:
    """The trainer's own, or else a reward that is plainly binary. A sum of parts may be 1 for the format alone."""
    rewards = {trace.reward for trace in traces} - {None}
    is_sum = any(len(trace.extra.get("rewards") or ()) > 1 for trace in traces)
    is_binary = not is_sum and (rewards <= {0, 1} or rewards <= {-1, 1})
    by_reward = [trace.reward == 1 if is_binary and trace.reward is not None else None for trace in traces]
    given = [trace.extra.get("correct") for trace in traces]
    return [guess if verdict is None else verdict for verdict, guess in zip(given, by_reward, strict=True)]


def _gain_to_failed(traces: Sequence[Trace]) -> float:
    """The plan's `wrong_share` also sets aside the failed answers that its grader finds right. We have no grader."""
    judged = [
        (gain_of(trace), right) for trace, right in zip(traces, _verdicts(traces), strict=True) if right is not None
    ]
    added = sum(gain for gain, _ in judged)
    return sum(gain for gain, right in judged if not right) / added if added > ROUNDING else math.nan


def _length_correlation(groups: Iterable[Sequence[tuple[float, int]]]) -> float:
    """From each trace's gain and length. Lengths are standardised, so that a group of long traces weighs no more."""
    product = gain_spread = length_spread = 0.0
    for group in filter(None, groups):
        gains, lengths = zip(*group, strict=True)
        spread, centre, deviation = len(gains) * pstdev(gains) ** 2, fmean(lengths), pstdev(lengths)
        if spread > ROUNDING and deviation > 0:
            product += sum(gain * (length - centre) for gain, length in group) / deviation
            gain_spread += spread
            length_spread += len(group)
    return product / math.sqrt(gain_spread * length_spread) if length_spread else math.nan


def rollout_figures(traces: Sequence[Trace]) -> dict[str, float]:
    """NaN where a figure does not apply, as when the bonus added nothing."""
    responses = ["".join(trace.tokens) for trace in traces]
    texts, groups = list(map(_policy_text, responses)), _places_by_group(traces)
    answers = [{marked_answer(texts[at]) for at in group} - {None} for group in groups if len(group) > 1]
    trained = [[at for at in group if traces[at].advantage is not None] for group in groups]
    reasons = [trace.extra.get("finish_reason") for trace in traces]
    return {
        "gain_to_failed": _gain_to_failed(traces),
        "length_correlation": _length_correlation(
            [(gain_of(traces[at]), len(texts[at])) for at in group] for group in trained
        ),
        "distinct_marked_answers": _mean(len(given) for given in answers if given),
        "looping_share": _mean(
            has_loop(text) and (text == whole or has_loop(whole)) for text, whole in zip(texts, responses, strict=True)
        ),
        "truncated_share": _mean(reason == "length" for reason in reasons if reason),
    }
