"""A small seeded training folder with loops, cut-offs, tool output and several ways to write an answer."""

import random
import re

from merci_trainer import RunWriter, Settings, Trace, trace_bonus
from merci_trainer.scoring.traces import shape_traces

SETTINGS = Settings(min_run=2, gamma_schedule=False)
FLAGS = ["--min-run", "2"]
WORDS = ["so", "we", "add", "two", "and", "get", "then", "jar", "crate", "12", "+", "x", "重复", "é"]
ENDINGS = ["\\boxed{{{}}}", "<answer> ${}$ </answer>", "\nAnswer: {}.", "\n#### {}", "</think>\\boxed{{ {} }}"]


def _trace(chance, group):
    def words(count):
        return " ".join(chance.choices(WORDS, k=count))

    answer, is_cut_off = chance.choice([7, 7, 7, 3, 4, 5]), chance.random() < 0.2
    # Some of these repeats are just too few or too short to be a loop.
    repeats = f"{words(chance.randint(1, 6))} " * chance.choice([0, 0, 6, 9, 14, 30])
    middle = f"\n<tool_response>\n{repeats}\n</tool_response>\n" if chance.random() < 0.2 else repeats
    response = f"{words(chance.randint(15, 60))} {middle}{'' if is_cut_off else chance.choice(ENDINGS).format(answer)}"
    tokens = re.findall(r"\s*\S+|\s+", response)
    counts = [chance.randint(1, 999) / 1000 for _ in tokens]
    return Trace(
        group=group,
        prompt=f"Question <b>{group}</b>",
        tokens=tokens,
        inverse_counts=counts,
        reward=float(answer == 7 and not is_cut_off),
        bonus=trace_bonus(tokens, counts, "", SETTINGS).value,
        extra={"answer": "7", "finish_reason": "length" if is_cut_off else "stop"},
    )


def write_step(folder, step, groups=12, size=6):
    chance, traces = random.Random(step), []
    for number in range(groups):
        group = [_trace(chance, f"{step},{number}") for _ in range(size)]
        for trace in group:
            trace.advantage = trace.reward - sum(one.reward for one in group) / size
        traces += group
    shape_traces(traces, step, SETTINGS)
    RunWriter(folder, SETTINGS).write_step(step, traces)
    return traces
