"""Trims a pair of trainings into media/comparison, with the model and the head that score them."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from merci_trainer.backbone import Backbone
from merci_trainer.config import MerciConfig
from merci_trainer.counter import Counter
from merci_trainer.counters.interface import Entry
from merci_trainer.runs import write_lines
from policy import GROUP, STEPS, Policy
from task import TRAINING, prompt_of

ROOT = Path(__file__).resolve().parents[2]
BUNDLE = ROOT / "media" / "comparison"
MODEL, HEAD = BUNDLE / "tiny-adder", BUNDLE / "base.head.safetensors"
CAPACITY = 4096
KEPT_STEPS = [1, *range(3, STEPS + 1, 3)]
KEPT_FIELDS = ("group", "step", "prompt", "response", "reward", "advantage", "answer", "finish_reason", "tokens")
KEPT_INFO = ("version", "origin", "prompt", "head", "sampling")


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
    """Without the ids, the paths, and the trainer's own bonus, which came from another head."""
    merci = {key: line["merci"][key] for key in KEPT_INFO}
    merci["model"] = line["merci"]["model"] | {"name": MODEL.name}
    merci["first_half"] = [round(share, 2) for share in line["merci"]["first_half"]]
    counts = [float(f"{u:.4g}") for u in line["inverse_counts"]]
    return {key: line[key] for key in KEPT_FIELDS} | {"inverse_counts": counts, "merci": merci}


def bundle(base: Path, folders: Mapping[str, Path]) -> None:
    """Bonuses from different heads are not comparable, so one head scores both sides."""
    MODEL.mkdir(exist_ok=True)
    for path in [*base.glob("*.json"), base / "model.safetensors"]:
        shutil.copyfile(path, MODEL / path.name)
    _fit_head()
    for side, folder in folders.items():
        with tempfile.TemporaryDirectory() as scratch:
            scored, steps = Path(scratch, "run.merci.jsonl"), ",".join(map(str, KEPT_STEPS))
            flags: list[str | Path] = ["--steps", steps, "--model", MODEL, "--head", HEAD, "--out", scored]
            subprocess.run(["node", ROOT / "dist" / "cli.js", "score", folder / "rollouts", *flags], check=True)
            lines = map(json.loads, scored.read_bytes().splitlines())
            write_lines(BUNDLE / f"{side}.merci.jsonl", map(_trimmed, lines))
