"""Adding four numbers aloud: a task with a checkable answer and several ways to reach it."""

import itertools
import random
import re
from typing import Any

Numbers = tuple[int, ...]

PROBLEMS: list[Numbers] = list(itertools.product(range(2, 10), repeat=4))
random.Random(0).shuffle(PROBLEMS)
TRAINING, HELD_OUT, PRETRAINING = PROBLEMS[:64], PROBLEMS[64:192], PROBLEMS[192:]

# Each sum names two earlier values: 0 to 3 are the problem's numbers, and 4 and 5 the sums so far.
PLANS = {
    "Go from the left.": [(0, 1), (4, 2), (5, 3)],
    "Go from the right.": [(3, 2), (4, 1), (5, 0)],
    "Split them into halves.": [(0, 1), (2, 3), (4, 5)],
    "Pair the outer and the inner numbers.": [(0, 3), (1, 2), (4, 5)],
}
OPENERS = [["First,", "To start,"], ["Next,", "Then"], ["Last,", "Finally,"]]
# How often a sum is off by one in each wording. The base model learns that too, so RL has habits to narrow onto.
SLIP_RATES = {
    "{} + {} = {}.": 0.05,
    "we take {} and add {} to get {}.": 0.1,
    "{} plus {} is {}.": 0.3,
    "{} and {} make {}.": 0.5,
}
ENDINGS = ["The answer is {}.", "So the total is {}.", "Together they come to {}."]


def prompt_of(numbers: Numbers) -> str:
    return "Add {}, {}, {} and {}.\n".format(*numbers)


def worked_answer(numbers: Numbers, chance: random.Random) -> str:
    plan = chance.choice(list(PLANS))
    values, sentences = list(numbers), [plan]
    for (left, right), openers in zip(PLANS[plan], OPENERS, strict=True):
        wording = chance.choice(list(SLIP_RATES))
        slip = chance.choice([-1, 1]) if chance.random() < SLIP_RATES[wording] else 0
        values.append(values[left] + values[right] + slip)
        phrase = wording.format(values[left], values[right], values[-1])
        sentences.append(f"{chance.choice(openers)} {phrase}")
    return "\n".join([*sentences, chance.choice(ENDINGS).format(values[-1])])


def right_answer(completions: list[str], answer: list[str], **_: Any) -> list[float]:
    """1 where the last number is the answer."""
    return [float(re.findall(r"\d+", text)[-1:] == [total]) for text, total in zip(completions, answer, strict=True)]
