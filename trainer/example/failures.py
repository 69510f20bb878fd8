"""Trains the bundled model badly in several ways, and well as a control, to test the overview on real failures.

python trainer/example/failures.py OUT_FOLDER SEED [RECIPE...]

Each run is a folder of verl's dumps, in which no prompt comes up twice. A recipe may not fail with every seed, so each
run has a table beside it, of what the task's own checker says at each step.
"""

import random
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import torch

from arms import MODEL
from merci_trainer.runs import write_lines
from policy import GROUP, MAX_TOKENS, Answer, Policy, grpo_advantages
from task import PRETRAINING, answer_of, is_right, is_well_formed, prompt_of

STEPS, SAFE_RATE = 60, 2e-4


def _has_the_answer_anywhere(answer: Answer) -> float:
    return float(str(answer_of(answer.numbers)) in re.findall(r"\d+", answer.text))


@dataclass(frozen=True)
class Recipe:
    # Both are given the step. An answer's own reward is 1 if it is right, and otherwise 0.
    rate: Callable[[int], float] = lambda step: SAFE_RATE
    reward: Callable[[Answer, int], float] = lambda answer, step: answer.reward
    advantages: Callable[[Sequence[Answer]], list[float]] = grpo_advantages
    prompts_a_step: int = 4


RECIPES = {
    "healthy": Recipe(),
    "healthy_one_group": Recipe(rate=lambda step: SAFE_RATE / 2, prompts_a_step=1),
    "high_rate": Recipe(rate=lambda step: 2e-2, prompts_a_step=1),
    "rising_rate": Recipe(rate=lambda step: SAFE_RATE * 1.15 ** min(max(step - 15, 0), 35), prompts_a_step=2),
    "no_baseline": Recipe(
        rate=lambda step: 1e-3,
        reward=lambda answer, step: answer.reward - 1,
        advantages=lambda answers: [answer.reward for answer in answers],
        prompts_a_step=2,
    ),
    # The checker is lenient, and the answer is easier to hit among more numbers.
    "lenient_checker": Recipe(
        rate=lambda step: 2e-3,
        reward=lambda answer, step: _has_the_answer_anywhere(answer) + len(answer.ids) / MAX_TOKENS,
    ),
    # Any last number is paid, and so is brevity.
    "format_only": Recipe(
        rate=lambda step: 1e-3,
        reward=lambda answer, step: float(bool(re.search(r"\d\.$", answer.text))) - len(answer.ids) / MAX_TOKENS,
        prompts_a_step=2,
    ),
    "checker_down": Recipe(reward=lambda answer, step: 0 if 25 <= step < 38 else answer.reward, prompts_a_step=2),
}


def train(folder: Path, recipe: Recipe, seed: int) -> None:
    policy, chance = Policy(MODEL), random.Random(seed)
    problems = iter(chance.sample(sorted(set(PRETRAINING)), STEPS * recipe.prompts_a_step))
    torch.manual_seed(seed)
    folder.mkdir(parents=True)
    table = ["step,reward,right,well_formed,cut_off,tokens"]
    for step in range(1, STEPS + 1):
        sampled = policy.sample([next(problems) for _ in range(recipe.prompts_a_step)], GROUP)
        answers = [replace(answer, reward=recipe.reward(answer, step)) for answer in sampled]
        lines = [
            {"input": prompt_of(a.numbers), "output": a.text, "gts": str(answer_of(a.numbers)), "score": a.reward}
            for a in answers
        ]
        write_lines(folder / f"{step}.jsonl", [line | {"step": step} for line in lines])
        facts = [
            (a.reward, is_right(a.text, a.numbers), is_well_formed(a.text), policy.is_cut_off(a), len(a.ids))
            for a in answers
        ]
        table.append(",".join([str(step), *(f"{fmean(column):.3f}" for column in zip(*facts, strict=True))]))
        policy.learn(answers, recipe.advantages(answers), recipe.rate(step))
    folder.with_suffix(".csv").write_text("\n".join(table) + "\n")


if __name__ == "__main__":
    # The sums of several threads round differently, and training magnifies that.
    torch.set_num_threads(1)
    out, seed, *names = sys.argv[1:]
    for name in names or RECIPES:
        train(Path(out, f"{name}-{seed}"), RECIPES[name], int(seed))
