"""Trims a pair of training folders into media/comparison."""

import json
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from merci_trainer.grpo import BASE_ROLLOUTS
from merci_trainer.runs import write_lines
from train import GROUP, SAVE_STEPS, STEPS

ROOT = Path(__file__).resolve().parents[2]
# A checkpoint is the policy that sampled the step after it, so these steps can be given their entropies.
KEPT_STEPS = range(1, STEPS + 1, SAVE_STEPS)
KEPT_GROUPS = 6
KEPT_FIELDS = ("group", "step", "prompt", "response", "reward", "advantage", "answer", "tokens")
KEPT_INFO = ("version", "origin", "prompt", "head", "fitted_on", "sampling")


def _merci_lens(*arguments: str | Path) -> None:
    subprocess.run(["node", ROOT / "dist" / "cli.js", *arguments], check=True)


def _trimmed(line: dict[str, Any]) -> dict[str, Any]:
    """Without the ids, the paths, and the trainer's own bonus, which came from another head."""
    merci = {key: line["merci"][key] for key in KEPT_INFO if key in line["merci"]}
    merci["model"] = line["merci"]["model"] | {"name": "tiny-adder"}
    merci["entropies"] = [round(entropy, 2) for entropy in line["merci"]["entropies"]]
    counts = [float(f"{u:.3g}") for u in line["inverse_counts"]]
    return {key: line[key] for key in KEPT_FIELDS} | {"inverse_counts": counts, "merci": merci}


def bundle(base: Path, folders: Mapping[str, Path]) -> None:
    """Bonuses from different heads are not comparable, so one head, of the base model's rollouts, scores both sides."""
    with tempfile.TemporaryDirectory() as scratch:
        head, scored = Path(scratch, "base.head.safetensors"), Path(scratch, "step.merci.jsonl")
        _merci_lens("fit", folders["grpo"] / BASE_ROLLOUTS, "--model", base, "--out", head)
        for side, folder in folders.items():
            lines = []
            for step in KEPT_STEPS:
                policy = base if step == 1 else folder / f"checkpoint-{step - 1}"
                rollouts = folder / "rollouts" / f"step-{step:06d}.merci.jsonl"
                _merci_lens("score", rollouts, "--head", head, "--policy", policy, "--out", scored, "--force")
                kept = scored.read_bytes().splitlines()[: KEPT_GROUPS * GROUP]
                lines += [_trimmed(json.loads(line)) for line in kept]
            write_lines(ROOT / "media" / "comparison" / f"{side}.merci.jsonl", lines)
