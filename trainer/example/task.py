"""Working out a − b + c − d aloud: four valid strategies, of which the habitual one fails on the hard problems."""

import itertools
import random
import re
from dataclasses import dataclass

Numbers = tuple[int, ...]


@dataclass(frozen=True)
class Strategy:
    opening: str
    # Each step names two earlier values: 0 to 3 are the problem's numbers, and 4 and 5 the results so far.
    steps: tuple[tuple[int, str, int], ...]
    # Of the worked answers that the starting model imitates.
    share: float
    # How often one of its steps is off by one there.
    slip_rate: float


STRATEGIES = [
    Strategy("Go from the left.", ((0, "-", 1), (4, "+", 2), (5, "-", 3)), 0.55, 0.03),
    Strategy("Add before taking away.", ((0, "+", 2), (4, "-", 1), (5, "-", 3)), 0.15, 0.15),
    Strategy("Make two piles.", ((0, "+", 2), (1, "+", 3), (4, "-", 5)), 0.15, 0.15),
    Strategy("Leave the second number for last.", ((0, "+", 2), (4, "-", 3), (5, "-", 1)), 0.15, 0.15),
]
WORDINGS = {"+": ["{} + {} = {}.", "{} plus {} is {}."], "-": ["{} - {} = {}.", "{} minus {} is {}."]}
OPENERS = [["First,", "To start,"], ["Next,", "Then"], ["Last,", "Finally,"]]
ENDINGS = ["The answer is {}.", "So we get {}."]


def answer_of(numbers: Numbers) -> int:
    a, b, c, d = numbers
    return a - b + c - d


def is_hard(numbers: Numbers) -> bool:
    """Going from the left would pass below zero, and the worked answers take the smaller number from the larger."""
    return numbers[0] < numbers[1]


_PROBLEMS = [numbers for numbers in itertools.product(range(1, 10), repeat=4) if answer_of(numbers) >= 2]
random.Random(0).shuffle(_PROBLEMS)
_EASY, _HARD = ([numbers for numbers in _PROBLEMS if is_hard(numbers) == hard] for hard in (False, True))
TRAINING = _EASY[:32]
# The task and the settings were chosen on the first, and the result is reported on the second.
DEVELOPMENT, HELD_OUT = _EASY[32:96] + _HARD[32:96], _EASY[96:160] + _HARD[96:160]
PRETRAINING = _EASY[160:] + _HARD[160:] * 3


def prompt_of(numbers: Numbers) -> str:
    return "What is {} - {} + {} - {}?\n".format(*numbers)


def worked_answer(numbers: Numbers, chance: random.Random) -> str:
    [strategy] = chance.choices(STRATEGIES, [one.share for one in STRATEGIES])
    values, sentences = list(numbers), [strategy.opening]
    for (left, sign, right), openers in zip(strategy.steps, OPENERS, strict=True):
        slip = chance.choice([-1, 1]) if chance.random() < strategy.slip_rate else 0
        result = values[left] + values[right] if sign == "+" else abs(values[left] - values[right])
        values.append(abs(result + slip))
        phrase = chance.choice(WORDINGS[sign]).format(values[left], values[right], values[-1])
        sentences.append(f"{chance.choice(openers)} {phrase}")
    return "\n".join([*sentences, chance.choice(ENDINGS).format(values[-1])])


def is_right(response: str, numbers: Numbers) -> bool:
    """The last number is the answer."""
    return re.findall(r"\d+", response)[-1:] == [str(answer_of(numbers))]


def is_well_formed(response: str) -> bool:
    """Worded as a worked answer is, whatever its numbers."""
    sums = [wording for wordings in WORDINGS.values() for wording in wordings]
    choices = [
        [strategy.opening for strategy in STRATEGIES],
        *([f"{opener} {wording}" for opener in openers for wording in sums] for openers in OPENERS),
        ENDINGS,
    ]
    lines = re.sub(r"\d+", "{}", response).split("\n")
    return len(lines) == len(choices) and all(line in own for line, own in zip(lines, choices, strict=True))


def strategy_of(response: str) -> Strategy | None:
    return next((strategy for strategy in STRATEGIES if response.startswith(strategy.opening)), None)
