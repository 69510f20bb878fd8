"""Trains one arm of the experiment with one seed."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import torch

from arms import Arm
from merci_trainer import Trace
from merci_trainer.config import MerciConfig
from merci_trainer.counters.interface import Entry
from merci_trainer.model_source import ModelSource
from merci_trainer.runs import place_in_run
from merci_trainer.scoring.pool import LocalScorerPool
from merci_trainer.scoring.scorer import Job, Score
from merci_trainer.scoring.steps import StepCounter
from merci_trainer.scoring.traces import shape_traces, trace_of
from merci_trainer.words import open_backbone
from policy import GROUP, PROMPTS_A_STEP, Answer, Policy
from task import TRAINING, prompt_of


class _SparingPool(LocalScorerPool):
    """The clip keeps an advantage of 0 at 0 whatever the bonus, so a group of those is counted but not measured."""

    needs_bonus: set[str]

    def run(self, file: bytes, jobs: Sequence[Job]) -> list[Score]:
        def spared(job: Job) -> Job:
            return job if any(one.group in self.needs_bonus for one in job.entries) else replace(job, measures=False)

        return super().run(file, list(map(spared, jobs)))


def _shuffle_bonuses(traces: list[Trace], chance: random.Random) -> None:
    for start in range(0, len(traces), GROUP):
        group = traces[start : start + GROUP]
        for trace, bonus in zip(group, chance.sample([trace.bonus for trace in group], GROUP), strict=True):
            trace.bonus = bonus


class _Shaper:
    def __init__(self, base: Path, config: MerciConfig, seed: int, shuffles: bool) -> None:
        self._backbone = open_backbone(ModelSource(str(base), {}), config, torch.device("cpu"))
        self._pool, self._settings = _SparingPool(self._backbone, config), config.settings
        self._counter = StepCounter(self._pool, seed)
        self._needs_no_gradients = config.recipe != "mlp"
        self._shuffles = random.Random(f"shuffles {seed}") if shuffles else None
        # Every token of this task is whole characters.
        self._texts = [self._backbone.decode([one]) for one in range(self._backbone.tokenizer.get_vocab_size())]

    def shaped(self, answers: list[Answer], advantages: list[float], step: int) -> list[float]:
        traces = self._scored(answers, advantages, step)
        if self._shuffles:
            _shuffle_bonuses(traces, self._shuffles)
        shape_traces(traces, step, self._settings)
        return [own if trace.shaped is None else trace.shaped for trace, own in zip(traces, advantages, strict=True)]

    def _scored(self, answers: list[Answer], advantages: list[float], step: int) -> list[Trace]:
        entries = []
        for at, answer in enumerate(answers):
            rollout = self._backbone.rollout(answer.prompt_ids, answer.ids, [1] * len(answer.ids))
            entry = Entry(rollout, f"{step}-{at // GROUP + 1}", prompt_of(answer.numbers), place_in_run(step, at))
            entries.append(replace(entry, tokens=[self._texts[one] for one in rollout.response_ids]))
        self._pool.needs_bonus = {
            entry.group for entry, advantage in zip(entries, advantages, strict=True) if advantage
        }
        with torch.inference_mode(self._needs_no_gradients):
            scored = self._counter.score(entries, step)
        return [
            trace_of(entry, score, scored.record, answer.reward, advantage, {})
            for entry, score, answer, advantage in zip(entries, scored.scores, answers, advantages, strict=True)
        ]


def train(base: Path, arm: Arm, seed: int, on_step: Callable[[list[Answer]], None] = lambda answers: None) -> Policy:
    """With one seed, all arms are asked the same problems in the same order, and sample the same first step."""
    policy, problems = Policy(base), random.Random(seed)
    shaper = arm.config and _Shaper(base, arm.config, seed, arm.shuffles)
    torch.manual_seed(seed)
    for step in range(1, arm.steps + 1):
        answers = policy.sample(problems.sample(TRAINING, PROMPTS_A_STEP), GROUP)
        on_step(answers)
        advantages = arm.advantages(answers)
        if shaper:
            advantages = shaper.shaped(answers, advantages, step)
        # An advantage of 0 adds nothing to the gradient. The optimiser still takes its step if there is no other.
        used = [at for at, advantage in enumerate(advantages) if advantage] or [0]
        policy.learn([answers[at] for at in used], [advantages[at] * len(used) / len(answers) for at in used])
    return policy
