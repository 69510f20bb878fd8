"""Fits the trainer's `mlp` recipe on cached states. The counting benchmark starts it, and sends the job on stdin."""

import json
import sys
from pathlib import Path
from typing import NoReturn

import torch
from merci_trainer.backbone import Rollout, States
from merci_trainer.config import MerciConfig
from merci_trainer.counters.interface import Entry, NewHeadInputs, StepShare, TraceStates
from merci_trainer.counters.registry import RECIPES, new_tally
from merci_trainer.scoring.plan import numbered, visits_in


def no_backbone() -> NoReturn:
    raise ValueError("Cached states cannot train a backbone.")


def main() -> None:
    job, recipe, config = json.load(sys.stdin), RECIPES["mlp"], MerciConfig(recipe="mlp")
    layers = [torch.frombuffer(bytearray(Path(path).read_bytes()), dtype=torch.float32) for path in job["states"]]
    states = [States(*both.view(2, -1, job["width"])) for both in layers]
    entries = [Entry(Rollout([], [], [True] * len(one.final), True)) for one in states]
    visits = visits_in(entries)
    file = recipe.set_up(NewHeadInputs(states, job["backbone"], config, 0, visits))
    tally = new_tally(file, config, torch.device("cpu"), no_backbone)
    for step in range(job["passes"]):
        # A visit's coins follow from its number.
        own = numbered(entries, step * visits if job["coins"] == "fresh" else 0)
        visited = [TraceStates(entry, one, []) for entry, one in zip(own, states, strict=True)]
        tally.add([recipe.pack(tally.head, visited, StepShare(step, visits, visits))], step, (step + 1) * visits)
    tally.head.save(Path(job["out"]))


if __name__ == "__main__":
    main()
