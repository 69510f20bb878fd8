"""Runs the experiment of docs/experiment.md, and adds each run's measures to a CSV file.

python trainer/example/experiment.py RESULTS.csv [ARM...]

Runs that the file has already are not made again. Each run's answers to the held-out problems go in a folder beside it.
"""

import csv
import sys
from pathlib import Path

from arms import ARMS, MODEL, SEEDS
from base_model import make_base_model
from measures import held_out_answers, measures_of
from merci_trainer.runs import write_lines
from processor import set_up_processor
from task import prompt_of
from train import train


def _done(results: Path) -> set[tuple[str, int]]:
    lines = results.read_text().splitlines() if results.exists() else []
    return {(row["arm"], int(row["seed"])) for row in csv.DictReader(lines)}


def run(results: Path, name: str, seed: int) -> None:
    arm, folder = ARMS[name], results.with_suffix("")
    folder.mkdir(parents=True, exist_ok=True)
    base = folder / "padding-model" if arm.pads else MODEL
    if not (base / "tokenizer.json").exists():
        make_base_model(base, arm.pads)
    answers = held_out_answers(train(base, arm, seed), seed)
    lines = [{"prompt": prompt_of(one.numbers), "response": one.text, "reward": one.reward} for one in answers]
    write_lines(folder / f"{name}-{seed}.jsonl", lines)
    row = {"arm": name, "seed": seed} | {key: round(value, 4) for key, value in measures_of(answers).items()}
    with results.open("a", newline="") as file:
        writer = csv.DictWriter(file, row, lineterminator="\n")
        if file.tell() == 0:
            writer.writeheader()
        writer.writerow(row)


if __name__ == "__main__":
    set_up_processor()
    results, names = Path(sys.argv[1]), sys.argv[2:] or list(ARMS)
    if unknown := [name for name in names if name not in ARMS]:
        sys.exit(f"There is no arm named {unknown[0]}. The arms are {', '.join(ARMS)}.")
    for seed in SEEDS:
        for name in names:
            if (name, seed) not in _done(results):
                run(results, name, seed)
