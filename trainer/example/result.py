"""Prints the tables of docs/experiment.md, and draws its plot.

python trainer/example/result.py trainer/example/results.csv media/experiment.svg
"""

import csv
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from intervals import interval_of
from plot import Panel, plot_of

RESULTS = Path(__file__).with_name("results.csv")
DECIDING, PADDED = "pass@8, hard", "Padded"
PLAIN_ARMS = ("start", "grpo", "kernel", "shuffled", "right", "mlp", "ngram", "pass-at-k")
PADDING_ARMS = ("padding-start", "padding-grpo", "padding-kernel", "padding-filter")
# The rows of each table, and its measures. A pair of arms stands for their difference.
TABLES: list[tuple[list[Sequence[str]], list[str]]] = [
    (
        [
            *([arm] for arm in PLAIN_ARMS),
            ("kernel", "grpo"),
            ("kernel", "shuffled"),
            *((arm, "grpo") for arm in PLAIN_ARMS[3:]),
            *((arm, "kernel") for arm in PLAIN_ARMS[4:]),
        ],
        [DECIDING, "pass@1, hard", "pass@8, easy", "pass@1, easy", "Strategies in use"],
    ),
    (
        [
            *([arm] for arm in PADDING_ARMS),
            ("padding-kernel", "padding-grpo"),
            ("padding-filter", "padding-kernel"),
            ("padding-filter", "padding-grpo"),
        ],
        [PADDED, DECIDING, "pass@1, easy"],
    ),
]
# By arm, and then by seed.
Runs = Mapping[str, Mapping[int, Mapping[str, str]]]


def read_runs(path: Path) -> Runs:
    runs: dict[str, dict[int, Mapping[str, str]]] = {arm: {} for arm in (*PLAIN_ARMS, *PADDING_ARMS)}
    for row in csv.DictReader(path.read_text().splitlines()):
        runs[row["arm"]][int(row["seed"])] = row
    return runs


def by_seed(runs: Runs, arms: Sequence[str], measure: str) -> dict[int, float]:
    """One arm's values, or those of the first less those of the second, on the seeds that both have."""
    seeds = sorted(set.intersection(*(set(runs[arm]) for arm in arms)))
    values = {seed: [float(runs[arm][seed][measure]) for arm in arms] for seed in seeds}
    return {seed: first - sum(other) for seed, (first, *other) in values.items()}


def _cell(values: Iterable[float], measure: str) -> str:
    mean, reach = interval_of(list(values))
    places = 1 if measure == "Strategies in use" else 3
    return f"{mean:z.{places}f} ± {reach:.{places}f}".replace("-", "−")


def tables_of(runs: Runs) -> list[list[str]]:
    """The lines of each, in Markdown. An arm needs two seeds to have a row."""
    tables = []
    for rows, measures in TABLES:
        cells = [["Arm", "Seeds", *measures], ["---"] * (len(measures) + 2)]
        for arms in rows:
            if (seeds := len(by_seed(runs, arms, DECIDING))) > 1:
                figures = (_cell(by_seed(runs, arms, measure).values(), measure) for measure in measures)
                cells.append([" − ".join(f"`{arm}`" for arm in arms), str(seeds), *figures])
        tables.append([f"| {' | '.join(row)} |" for row in cells])
    return tables


def _panel(runs: Runs, title: str, arms: Sequence[str], measure: str) -> Panel:
    return Panel(title, {arm: list(by_seed(runs, [arm], measure).values()) for arm in arms if len(runs[arm]) > 1})


if __name__ == "__main__":
    runs = read_runs(Path(sys.argv[1]))
    print("\n\n".join(map("\n".join, tables_of(runs))))
    panels = [
        _panel(runs, "pass@8 on the hard held-out problems", PLAIN_ARMS, DECIDING),
        _panel(runs, "Share of held-out answers that are padded", PADDING_ARMS, PADDED),
    ]
    Path(sys.argv[2]).write_text(plot_of(panels), encoding="utf-8")
