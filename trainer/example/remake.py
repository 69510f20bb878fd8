"""Remakes media/comparison, and prints the result. Run `npm run build` first.

python trainer/example/remake.py WORK_FOLDER

Sides that are finished in WORK_FOLDER are not trained again.
"""

import sys
from pathlib import Path

from base_model import make_base_model
from bundle import bundle
from result import print_result
from train import GAMMAS, STEPS, answer_held_out, train

SEEDS = (1, 2, 3)


def main(work: Path) -> None:
    base = work / "base"
    if not (base / "tokenizer.json").exists():
        make_base_model(base)
    for seed in SEEDS:
        for side, gamma in GAMMAS.items():
            folder, answers = work / f"{side}-{seed}", work / f"{side}-{seed}.jsonl"
            if not answers.exists():
                train(base, folder, gamma, seed)
                answer_held_out(folder / f"checkpoint-{STEPS}", answers, seed)
        answer_held_out(base, work / f"base-{seed}.jsonl", seed)
    print_result({side: [work / f"{side}-{seed}.jsonl" for seed in SEEDS] for side in ("base", *GAMMAS)})
    bundle(base, {side: work / f"{side}-{SEEDS[0]}" for side in GAMMAS})


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
