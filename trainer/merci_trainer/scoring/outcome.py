"""What a trace's line records of how it turned out. Merci Lens decides from that, for the whole run, what is right."""

import math
import re
import warnings
from collections.abc import Mapping
from numbers import Real
from typing import Any

# Merci Lens chooses the expected answer among these, as it does in any other file.
EXPECTED_ANSWER = re.compile(
    r"ground_?truth(_answer)?|gts?|gold|expected|solution|reference|target"
    r"|(gold|golden|gt|expected|correct|true|reference|target)_answer",
    re.IGNORECASE,
)


def _text_of(value: Any) -> str | None:
    one = value[0] if isinstance(value, list | tuple) and len(value) == 1 else value
    if isinstance(one, float) and one.is_integer():
        return str(int(one))
    return str(one) if isinstance(one, str | Real) else None


def answer_fields(example: Mapping[str, Any]) -> dict[str, str]:
    """From a data set's row: its `answer`, or else the columns that may hold the expected answer."""
    if (answer := _text_of(example.get("answer"))) is not None:
        return {"answer": answer}
    texts = {name: _text_of(value) for name, value in example.items() if EXPECTED_ANSWER.fullmatch(name)}
    return {name: text for name, text in texts.items() if text is not None}


def reward_fields(extras: Mapping[str, Any]) -> dict[str, Any]:
    """From what a reward function of verl's gave beside its score: a verdict, and the reward's named parts."""
    values = {name: value.item() if getattr(value, "ndim", None) == 0 else value for name, value in extras.items()}
    numbers = {name: float(value) for name, value in values.items() if isinstance(value, Real) and math.isfinite(value)}
    verdict = numbers.pop("acc", numbers.pop("correct", None))
    # `score` is the whole reward before any penalty, and `pred` is the response's answer.
    parts = {name: value for name, value in numbers.items() if name not in ("score", "pred")}
    return {"correct": None if verdict is None else verdict >= 1, "rewards": parts or None}


def is_right(verdict: bool | None, reward: float | None) -> bool:
    """For `bonus_for="right"`, which cannot wait for the whole run."""
    if verdict is not None:
        return verdict
    if reward not in (None, -1, 0, 1):
        warnings.warn(
            'bonus_for="right" takes a reward of 1 or more as right, but these rewards are not just -1, 0 and 1. '
            "Give a verdict: return `acc` from verl's reward function, or set MerciConfig.correct_by in TRL.",
            stacklevel=1,
        )
    return reward is not None and reward >= 1
