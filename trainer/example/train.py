"""Trains one arm of the experiment with one seed, and measures the model that it ends with."""

import json
import random
from dataclasses import dataclass
from pathlib import Path

import torch

from measures import SAMPLES, measures_of
from merci_trainer import RunWriter, Settings, Trace
from merci_trainer.backbone import Backbone
from merci_trainer.config import MerciConfig
from merci_trainer.counters.interface import HEAD_FILE, Entry
from merci_trainer.runs import place_in_run
from merci_trainer.scoring.pool import LocalScorerPool
from merci_trainer.scoring.steps import StepCounter
from merci_trainer.scoring.traces import shape_traces, trace_of
from policy import GROUP, MAX_TOKENS, PROMPTS_A_STEP, STEPS, Answer, Policy, grpo_advantages
from task import HELD_OUT, TRAINING, answer_of, prompt_of

# An eighth of the default, for the sake of time on a CPU.
CAPACITY = 16_384
RESULT = "measures.json"


@dataclass(frozen=True)
class Arm:
    config: MerciConfig
    shuffles: bool = False


ARMS = {
    "grpo": Arm(MerciConfig(settings=Settings(gamma=0), capacity=CAPACITY)),
    "kernel": Arm(MerciConfig(capacity=CAPACITY)),
    "mlp": Arm(MerciConfig(recipe="mlp")),
    "shuffled": Arm(MerciConfig(capacity=CAPACITY), shuffles=True),
}


def _shuffle_bonuses(traces: list[Trace], chance: random.Random) -> None:
    for start in range(0, len(traces), GROUP):
        group = traces[start : start + GROUP]
        for trace, bonus in zip(group, chance.sample([trace.bonus for trace in group], GROUP), strict=True):
            trace.bonus = bonus


def _scored(answers: list[Answer], step: int, backbone: Backbone, counter: StepCounter) -> list[Trace]:
    entries = [
        Entry(
            backbone.rollout(answer.prompt_ids, answer.ids, [1] * len(answer.ids)),
            f"{step}-{at // GROUP + 1}",
            prompt_of(answer.numbers),
            place_in_run(step, at),
        )
        for at, answer in enumerate(answers)
    ]
    scored = counter.score(entries, step)
    record = {**scored.record, "sampling": {"temperature": 1, "top_p": 1, "max_tokens": MAX_TOKENS}}
    return [
        trace_of(entry, score, record, answer.reward, advantage, {"answer": str(answer_of(answer.numbers))})
        for entry, score, answer, advantage in zip(
            entries, scored.scores, answers, grpo_advantages(answers), strict=True
        )
    ]


def measure(policy: Policy, folder: Path, seed: int) -> None:
    torch.manual_seed(seed)
    folder.mkdir(exist_ok=True)
    (folder / RESULT).write_text(json.dumps(measures_of(policy.sample(HELD_OUT, SAMPLES))))


def train(base: Path, folder: Path, arm: Arm, seed: int) -> None:
    """With one seed, all arms are asked the same problems in the same order, and sample the same first step."""
    policy, backbone = Policy(base), Backbone(str(base), "fp32", torch.device("cpu"), [], {})
    counter, writer = StepCounter(LocalScorerPool(backbone, arm.config), seed), RunWriter(folder, arm.config.settings)
    problems, shuffles = random.Random(seed), random.Random(f"shuffles {seed}")
    torch.manual_seed(seed)
    for step in range(1, STEPS + 1):
        answers = policy.sample(problems.sample(TRAINING, PROMPTS_A_STEP), GROUP)
        traces = _scored(answers, step, backbone, counter)
        if arm.shuffles:
            _shuffle_bonuses(traces, shuffles)
        shape_traces(traces, step, arm.config.settings)
        writer.write_step(step, traces)
        policy.learn(answers, [(trace.advantage if trace.shaped is None else trace.shaped) or 0 for trace in traces])
    counter.save(folder / f"checkpoint-{STEPS}" / HEAD_FILE)
    measure(policy, folder, seed)
