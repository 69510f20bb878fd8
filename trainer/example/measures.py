"""What is measured of a trained model, from its answers to problems that it never saw."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from statistics import fmean

import torch

from padding import is_padded
from policy import Answer, Policy
from task import HELD_OUT, is_hard, strategy_of

SAMPLES, K = 16, 8
# A strategy is kept while at least this share of the answers opens with it.
KEPT_SHARE = 0.05


def held_out_answers(policy: Policy, seed: int) -> list[Answer]:
    torch.manual_seed(seed)
    # Eight problems at a time fit a processor's cache.
    return [answer for at in range(0, len(HELD_OUT), 8) for answer in policy.sample(HELD_OUT[at : at + 8], SAMPLES)]


def measures_of(answers: Sequence[Answer]) -> dict[str, float]:
    """The first is the one that decides the experiment."""
    right = {numbers: sum(a.reward == 1 for a in own) for numbers, own in groupby(answers, lambda a: a.numbers)}
    found = {}
    for kind, hard in (("hard", True), ("easy", False)):
        counts = [count for numbers, count in right.items() if is_hard(numbers) == hard]
        for k in (K, 1):
            found[f"pass@{k}, {kind}"] = fmean(1 - math.comb(SAMPLES - n, k) / math.comb(SAMPLES, k) for n in counts)
    used = Counter(strategy_of(answer.text) for answer in answers)
    kept = sum(strategy is not None and count >= KEPT_SHARE * len(answers) for strategy, count in used.items())
    return found | {"Strategies in use": kept, "Padded": fmean(is_padded(answer.text) for answer in answers)}
