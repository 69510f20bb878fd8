"""The pair's figures on the held-out problems. The seed is the unit: it is training that varies."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

Group = list[dict[str, Any]]

# The 97.5th percentile of Student's t, by the number of seeds.
STUDENT_T = {3: 4.303}


def _distinct_wordings(group: Group) -> float:
    return len({"".join(c for c in trace["response"] if not c.isdigit()) for trace in group})


FIGURES: dict[str, Callable[[Group], float]] = {
    "pass@1": lambda group: fmean(trace["reward"] for trace in group),
    "pass@8": lambda group: max(trace["reward"] for trace in group),
    "Distinct wordings in 8": _distinct_wordings,
}


def _mean_over_problems(figure: Callable[[Group], float], path: Path) -> float:
    groups: dict[str, Group] = defaultdict(list)
    for trace in map(json.loads, path.read_bytes().splitlines()):
        groups[trace["prompt"]].append(trace)
    return fmean(map(figure, groups.values()))


def _with_interval(values: Sequence[float]) -> str:
    margin = STUDENT_T[len(values)] * stdev(values) / math.sqrt(len(values))
    return f"{fmean(values):.3f} ± {margin:.3f} (seeds: {', '.join(f'{value:.3f}' for value in values)})"


def print_result(answers: Mapping[str, Sequence[Path]]) -> None:
    for name, figure in FIGURES.items():
        sides = {side: [_mean_over_problems(figure, path) for path in paths] for side, paths in answers.items()}
        sides["merci − grpo"] = [merci - grpo for merci, grpo in zip(sides["merci"], sides["grpo"], strict=True)]
        for side, values in sides.items():
            print(f"{name}, {side}: {_with_interval(values)}")
