"""The kinds of training that docs/experiment.md compares, and their seeds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from merci_trainer import Settings
from merci_trainer.config import MerciConfig
from policy import STEPS, Answer, grpo_advantages, pass_at_k_advantages

ROOT = Path(__file__).resolve().parents[2]
# What base_model.py made. Another processor would make a slightly different one.
MODEL = ROOT / "media" / "comparison" / "tiny-adder"
SEEDS = range(201, 221)
# A 32nd of the default, for the sake of time on a CPU.
CAPACITY = 4096


@dataclass(frozen=True)
class Arm:
    # None where there is no bonus.
    config: MerciConfig | None = None
    advantages: Callable[[Sequence[Answer]], list[float]] = grpo_advantages
    shuffles: bool = False
    steps: int = STEPS
    # Whether it starts from the model that sometimes pads its answers.
    pads: bool = False


ARMS = {
    "grpo": Arm(),
    "kernel": Arm(MerciConfig(capacity=CAPACITY)),
    "shuffled": Arm(MerciConfig(capacity=CAPACITY), shuffles=True),
    "start": Arm(steps=0),
    "pass-at-k": Arm(advantages=pass_at_k_advantages),
    "mlp": Arm(MerciConfig(recipe="mlp", capacity=CAPACITY)),
    "ngram": Arm(MerciConfig(recipe="ngram")),
    "right": Arm(MerciConfig(capacity=CAPACITY, settings=Settings(bonus_for="right"))),
    "padding-start": Arm(steps=0, pads=True),
    "padding-grpo": Arm(pads=True),
    "padding-kernel": Arm(MerciConfig(capacity=CAPACITY), pads=True),
    "padding-filter": Arm(MerciConfig(capacity=CAPACITY, settings=Settings(off_topic_filter=True)), pads=True),
}
