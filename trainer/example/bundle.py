"""Makes the runs of media/comparison, and the head that scores them.

python trainer/example/bundle.py [head] [trainings] [held-out]

Run `npm run build` first. Bonuses from different heads are not comparable, so one head scores every run.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median_low
from typing import Any

import torch

from arms import ARMS, MODEL, ROOT, Arm
from measures import SAMPLES, held_out_answers
from merci_trainer.backbone import Backbone
from merci_trainer.config import MerciConfig
from merci_trainer.counter import Counter
from merci_trainer.counters.interface import Entry
from merci_trainer.runs import RUN_FORMAT_VERSION, write_lines
from policy import GROUP, MAX_TOKENS, STEPS, Answer, Policy, grpo_advantages
from processor import set_up_processor
from result import DECIDING, RESULTS, by_seed, read_runs
from task import TRAINING, answer_of, is_hard, prompt_of
from train import train

BUNDLE = MODEL.parent
HEAD, CAPACITY = BUNDLE / "base.head.safetensors", 4096
# The tutorial is written around this seed, which is not one of the experiment's.
TRAININGS, TRAINING_SEED = {"grpo": ARMS["grpo"], "merci": Arm(MerciConfig(capacity=16_384))}, 1
KEPT_STEPS = [1, *range(3, STEPS + 1, 3)]
KEPT_FIELDS = ("group", "step", "prompt", "response", "reward", "advantage", "answer", "finish_reason", "tokens")
KEPT_INFO = ("version", "origin", "prompt", "head", "sampling")
SAMPLING = {"temperature": 1, "top_p": 1, "max_tokens": MAX_TOKENS}


def _fit_head() -> None:
    """On the starting model's own answers to the training problems."""
    torch.manual_seed(0)
    backbone, answers = Backbone(str(MODEL), "fp32", torch.device("cpu"), [], {}), Policy(MODEL).sample(TRAINING, GROUP)
    backbone.identity["name"] = MODEL.name
    entries = [
        Entry(
            backbone.rollout(answer.prompt_ids, answer.ids, [1] * len(answer.ids)),
            str(at // GROUP + 1),
            prompt_of(answer.numbers),
            f"the starting model's answer {at + 1}",
        )
        for at, answer in enumerate(answers)
    ]
    Counter.prefit(backbone, [entries], MerciConfig(capacity=CAPACITY), seed=0).save_head(HEAD)


def _trimmed(line: dict[str, Any]) -> dict[str, Any]:
    """Without the ids and the paths."""
    merci = {key: line["merci"][key] for key in KEPT_INFO if key in line["merci"]}
    merci["model"] = line["merci"]["model"] | {"name": MODEL.name}
    merci["first_half"] = [round(share, 2) for share in line["merci"]["first_half"]]
    counts = [float(f"{u:.4g}") for u in line["inverse_counts"]]
    return {key: line[key] for key in KEPT_FIELDS if key in line} | {"inverse_counts": counts, "merci": merci}


def _line(answer: Answer, policy: Policy, **fields: Any) -> dict[str, Any]:
    is_cut_off = policy.is_cut_off(answer)
    return fields | {
        "prompt": prompt_of(answer.numbers),
        "response": answer.text,
        "prompt_ids": answer.prompt_ids,
        "response_ids": answer.ids if is_cut_off else answer.ids[:-1],
        "reward": answer.reward,
        "answer": str(answer_of(answer.numbers)),
        "finish_reason": "length" if is_cut_off else "stop",
        "merci": {"version": RUN_FORMAT_VERSION, "prompt": "exact", "sampling": SAMPLING},
    }


def _write_scored(name: str, lines: list[dict[str, Any]]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        unscored, scored = Path(scratch, "rollouts.jsonl"), Path(scratch, "run.merci.jsonl")
        write_lines(unscored, lines)
        flags: list[str | Path] = ["--model", MODEL, "--head", HEAD, "--out", scored]
        subprocess.run(["node", ROOT / "dist" / "cli.js", "score", unscored, *flags], check=True)
        write_lines(BUNDLE / f"{name}.merci.jsonl", map(_trimmed, map(json.loads, scored.read_bytes().splitlines())))


def _write_trainings() -> None:
    for side, arm in TRAININGS.items():
        steps: list[list[Answer]] = []
        policy = train(MODEL, arm, TRAINING_SEED, steps.append)
        lines = [
            _line(answer, policy, group=f"{step}-{at // GROUP + 1}", step=step, advantage=advantage)
            for step in KEPT_STEPS
            for at, (answer, advantage) in enumerate(
                zip(steps[step - 1], grpo_advantages(steps[step - 1]), strict=True)
            )
        ]
        _write_scored(side, lines)


def _write_held_out() -> None:
    """From the seed with the median difference. Of the two in the middle, it takes the one less kind to the bonus."""
    differences = by_seed(read_runs(RESULTS), ("kernel", "grpo"), DECIDING)
    _, seed = median_low((difference, seed) for seed, difference in differences.items())
    for side, arm in (("grpo", "grpo"), ("merci", "kernel")):
        policy = train(MODEL, ARMS[arm], seed)
        lines = [
            _line(answer, policy, group=f"{'hard' if is_hard(answer.numbers) else 'easy'}-{at // SAMPLES + 1}")
            for at, answer in enumerate(held_out_answers(policy, seed))
        ]
        _write_scored(f"{side}-held-out", lines)


PARTS = {"head": _fit_head, "trainings": _write_trainings, "held-out": _write_held_out}

if __name__ == "__main__":
    set_up_processor()
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
