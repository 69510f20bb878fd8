"""From one response's inverse counts, through the three filters, to its bonus."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from .noise import Noise, matched_by, noise_of
from .settings import Settings

Decision = Literal["kept", "percentile", "coherence", "masked"] | Noise


@dataclass(frozen=True)
class Bonus:
    value: float
    # For each token, the first filter that drops it, or "kept".
    decisions: list[Decision]


def check_counts(tokens: Sequence[str], inverse_counts: Sequence[float | None]) -> None:
    if len(tokens) != len(inverse_counts):
        raise ValueError(f"There are {len(tokens)} tokens and {len(inverse_counts)} inverse counts. Give one a token.")
    for token, u in enumerate(inverse_counts, start=1):
        if u is not None and not 0 <= u < math.inf:
            raise ValueError(f"Inverse count {token} is {u}. Give a finite number, 0 or more, or None to mask it.")


def _top_tokens(counts: dict[int, float], share: float) -> set[int]:
    # 0.07 × 100 is 7.000000000000001 in floating point.
    budget = math.ceil(float(f"{share * len(counts):.14g}"))
    # The sort is stable, so ties go to the earlier token.
    return set(sorted(counts, key=lambda token: -counts[token])[:budget])


def trace_bonus(
    tokens: Sequence[str], inverse_counts: Sequence[float | None], prompt: str, settings: Settings
) -> Bonus:
    """`tokens` are the response's texts, without the stop token. A masked token's inverse count is None."""
    check_counts(tokens, inverse_counts)
    masked = matched_by("mask", tokens, settings)
    counts = {token: float(u) for token, u in enumerate(inverse_counts) if u is not None and not masked[token]}
    top = _top_tokens(counts, settings.top_share)
    noise = noise_of(tokens, prompt, settings)
    decisions: list[Decision] = []
    for is_top, neighbours in groupby(range(len(tokens)), key=top.__contains__):
        run = list(neighbours)
        for token in run:
            if not is_top:
                decisions.append("percentile" if token in counts else "masked")
            else:
                decisions.append("coherence" if len(run) < settings.min_run else noise[token] or "kept")

    kept = [u for token, u in counts.items() if decisions[token] == "kept"]
    if not kept:
        return Bonus(0.0, decisions)
    length = len(kept) if settings.length == "kept" else len(counts)
    if settings.ablation == "cumulative-std":
        return Bonus(sum(map(math.sqrt, kept)) / length, decisions)
    return Bonus(math.sqrt(sum(kept) / length), decisions)
