"""Runs the experiment of docs/experiment.md, prints its result, and remakes media/comparison.

python trainer/example/remake.py WORK_FOLDER

Run `npm run build` first. Arms that are finished in WORK_FOLDER are not trained again.
"""

import shutil
import sys
from pathlib import Path

import torch

from base_model import make_base_model
from bundle import bundle
from policy import Policy
from result import SEEDS, print_result
from train import ARMS, RESULT, measure, train


def main(work: Path) -> None:
    # The sums of several threads round differently, and training magnifies that.
    torch.set_num_threads(1)
    base = work / "base"
    if not (base / "tokenizer.json").exists():
        make_base_model(base)
    for seed in SEEDS:
        if not (work / f"start-{seed}" / RESULT).exists():
            measure(Policy(base), work / f"start-{seed}", seed)
        for name, arm in ARMS.items():
            folder = work / f"{name}-{seed}"
            if not (folder / RESULT).exists():
                shutil.rmtree(folder, ignore_errors=True)
                train(base, folder, arm, seed)
    print_result({name: [work / f"{name}-{seed}" / RESULT for seed in SEEDS] for name in ("start", *ARMS)})
    bundle(base, {"grpo": work / f"grpo-{SEEDS[0]}", "merci": work / f"kernel-{SEEDS[0]}"})


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
