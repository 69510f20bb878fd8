"""From scores to the lines of a run."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..backbone import Rollout
from ..counters.interface import Entry
from ..runs import Trace
from ..settings import Settings
from ..shaping import Shaped, shape_group
from .outcome import is_right
from .scorer import Score


def message_fields(prompt: Any) -> dict[str, Any]:
    """A trainer's prompt is a text or a list of messages, whose content may be more than text."""
    if isinstance(prompt, list) and all(isinstance(message.get("content"), str) for message in prompt):
        return {"messages": [{"role": message["role"], "content": message["content"]} for message in prompt]}
    return {}


def question_in(prompt: Any) -> str:
    asked = [message["content"] for message in message_fields(prompt).get("messages", []) if message["role"] == "user"]
    return str(asked[-1]) if asked else prompt if isinstance(prompt, str) else ""


def response_fields(rollout: Rollout) -> dict[str, Any]:
    mask = {} if all(rollout.counted) else {"response_mask": list(map(int, rollout.counted))}
    return {"finish_reason": "stop" if rollout.has_stop_token else "length", **mask}


def trace_of(
    entry: Entry,
    score: Score,
    record: Mapping[str, Any],
    reward: float | None,
    advantage: float | None,
    extra: Mapping[str, Any],
) -> Trace:
    return Trace(
        group=entry.group,
        prompt=score.prompt,
        tokens=score.tokens,
        inverse_counts=score.inverse_counts,
        reward=reward,
        advantage=advantage,
        bonus=score.bonus,
        # A line has one id for each token, so the policy's ids cannot stand beside other tokens.
        prompt_ids=None if score.reread else entry.rollout.prompt_ids,
        response_ids=None if score.reread else entry.rollout.response_ids,
        extra={**extra, **response_fields(score.reread or entry.rollout)},
        merci={
            **record,
            "unscored": score.unscored,
            "first_half": score.first_half,
            "masked_by": [rule.to_json() for rule in score.masked_by] or None,
        },
    )


def shape_traces(traces: Sequence[Trace], step: int, settings: Settings) -> list[Shaped]:
    """Fills in each trace's `shaped`. The results come group by group."""
    groups, results = dict[str, list[Trace]](), []
    for trace in traces:
        groups.setdefault(trace.group, []).append(trace)
    for group in groups.values():
        right = [is_right(t.extra.get("correct"), t.reward) for t in group] if settings.bonus_for == "right" else None
        own = shape_group([t.bonus for t in group], [t.advantage for t in group], step, settings, right)
        for trace, result in zip(group, own, strict=True):
            trace.shaped = result.shaped
        results += own
    return results
