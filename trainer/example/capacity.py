"""Replays a training folder's first steps through heads of several sizes and half-lives, and prints `visit_weight`.

python trainer/example/capacity.py WORK_FOLDER/base WORK_FOLDER/grpo-1
"""

import json
import sys
from pathlib import Path

import torch

from merci_trainer.backbone import Backbone, Rollout
from merci_trainer.config import MerciConfig
from merci_trainer.counter import Counter
from merci_trainer.grpo import BASE_ROLLOUTS

STEPS = 20
HEADS = [(2048, None), (2048, 5), (4096, None)]


def main(model: str, folder: Path) -> None:
    backbone = Backbone(model, "fp32", torch.device("cpu"), [], {})

    def rollouts(path: Path) -> list[Rollout]:
        traces = map(json.loads, path.read_bytes().splitlines())
        return [backbone.rollout(t["prompt_ids"], t["response_ids"], [1] * len(t["response_ids"])) for t in traces]

    for features, half_life in HEADS:
        config = MerciConfig(features=features, half_life=half_life)
        counter = Counter.prefit(backbone, [rollouts(folder / BASE_ROLLOUTS)], config, seed=0)
        before = counter.head.fit
        for path in sorted(folder.glob("rollouts/*"))[:STEPS]:
            counter.score(rollouts(path))
            counter.update()
        figures = (f"{fit['visit_weight']} after {fit['visits']:,} visits" for fit in (before, counter.head.fit))
        print(f"{features} features, half-life {half_life}: {', '.join(figures)}")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
