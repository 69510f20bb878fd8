"""The experiment's tables. The seed is the unit, since it is training that varies."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev

SEEDS = (1, 2, 3, 4, 5)
# The 97.5th percentile of Student's t with four degrees of freedom.
STUDENT_T = 2.776
DIFFERENCES = (("kernel", "grpo"), ("kernel", "shuffled"), ("mlp", "grpo"), ("shuffled", "grpo"))


def _with_interval(values: Sequence[float]) -> str:
    return f"{fmean(values):.3f} ± {STUDENT_T * stdev(values) / math.sqrt(len(values)):.3f}"


def print_result(files: Mapping[str, Sequence[Path]]) -> None:
    """`files` holds each arm's measures, in the order of the seeds."""
    rows = {arm: [json.loads(path.read_bytes()) for path in paths] for arm, paths in files.items()}
    names = list(rows["grpo"][0])
    for one, other in DIFFERENCES:
        pairs = zip(rows[one], rows[other], strict=True)
        rows[f"{one} − {other}"] = [{name: a[name] - b[name] for name in names} for a, b in pairs]
    print(f"| | {' | '.join(names)} |\n|{' --- |' * (len(names) + 1)}")
    for label, seeds in rows.items():
        print(f"| {label} | {' | '.join(_with_interval([seed[name] for seed in seeds]) for name in names)} |")
