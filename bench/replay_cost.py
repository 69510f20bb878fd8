"""The CPU time of each part of a replay's step, on one thread. docs/benchmarks.md has the result.

python bench/replay_cost.py ROLLOUTS

Run `npm run build` first. The backbones have Qwen2.5's shapes and random weights, and two of their layers are timed.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast
from unittest.mock import patch

import torch
from merci_trainer import Settings, token_texts, trace_bonus
from merci_trainer.backbone import Backbone, Rollout, States
from merci_trainer.config import MerciConfig
from merci_trainer.counters.interface import Entry, InverseCounts, NewHeadInputs, StepShare, TraceStates
from merci_trainer.counters.kernel.head import KernelHead
from merci_trainer.counters.registry import new_tally, recipe_for
from merci_trainer.replay.score_steps import lines_of
from merci_trainer.runs import write_lines
from merci_trainer.scoring.plan import JOB_TOKENS, numbered, visits_in
from merci_trainer.scoring.scorer import Score, Scorer
from merci_trainer.scoring.steps import ScoredStep
from transformers import AutoConfig, AutoModel

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CLI = Path(__file__).resolve().parents[1] / "dist" / "cli.js"
STEP_TOKENS, TRACE_TOKENS, TIMED_LAYERS = 512 * 8 * 1500, 1500, 2
# Layers, width, the MLP's width, heads, and heads of keys.
SHAPES = {"0.5B": (24, 896, 4864, 14, 2), "7B": (28, 3584, 18_944, 28, 4)}


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


@contextmanager
def timed(part: str, tokens: list[int]) -> Iterator[None]:
    """The work may add to `tokens`."""
    began = cpu_seconds()
    yield
    each = (cpu_seconds() - began) / sum(tokens)
    print(f"{part:<34}{each * 1e6:>12.1f} µs a token{each * STEP_TOKENS:>12.0f} s a step", flush=True)


def imported(path: str) -> list[dict[str, Any]]:
    sizes: list[int] = []
    with timed("Reading and tokenizing", sizes):
        lines = subprocess.run(["node", CLI, "import", path, "--tokenize", MODEL], check=True, stdout=subprocess.PIPE)
        records = [record for record in map(json.loads, lines.stdout.splitlines()) if "tokens" in record]
        sizes += [len(record["tokens"]) for record in records]
    return records


def time_backbones() -> None:
    for name, (layers, width, inner, heads, key_heads) in SHAPES.items():
        sizes = {"hidden_size": width, "intermediate_size": inner, "num_hidden_layers": TIMED_LAYERS, "vocab_size": 16}
        model = AutoModel.from_config(
            AutoConfig.for_model("qwen2", num_attention_heads=heads, num_key_value_heads=key_heads, **sizes)
        )
        with timed(f"The {name} backbone, fp32", [TRACE_TOKENS * TIMED_LAYERS // layers]):
            model(torch.zeros(1, TRACE_TOKENS, dtype=torch.long), use_cache=False)


def time_counting(records: list[dict[str, Any]], backbone: Backbone) -> None:
    """On one job's traces. Their states are made up, since what they are does not change the cost."""
    entries: list[Entry] = []
    for record in records:
        if visits_in(entries) < JOB_TOKENS:
            rollout = Rollout(record["prompt_ids"], record["response_ids"], record["counted"], False)
            entries.append(Entry(rollout, record["trace"]["group"], tokens=record["tokens"]))
    size, config = visits_in(entries), MerciConfig()
    states = [States(*torch.randn(2, sum(one.rollout.counted), SHAPES["0.5B"][1])) for one in entries]
    visits = [TraceStates(one, own, one.tokens or []) for one, own in zip(numbered(entries, 0), states, strict=True)]
    recipe = recipe_for(config)
    file = recipe.set_up(NewHeadInputs(states[:50], backbone.identity, config, 0, size))
    tally = new_tally(file, config, torch.device("cpu"), lambda: backbone)
    whole = recipe.pack(tally.head, visits, StepShare(1, size, size))
    tally.add([whole], 1, size)
    with timed("Counting against a full head", [sum(len(one.final) for one in states[:4])]):
        for one in states[:4]:
            tally.head.measure(one)
    head, share = cast(KernelHead, tally.head), StepShare(2, size, STEP_TOKENS)
    with timed("Turning states into points", [size]):
        points = {id(one): head.points_of(one) for one in states}
    # A worker has the points from counting.
    with patch.object(head, "points_of", lambda one: points[id(one)]):
        with timed("Joining a worker's new visits", [size]):
            recipe.pack(head, visits, share)
        # With what runs on the backbone's device left out.
        masses = (torch.arange(size) % (STEP_TOKENS // (2 * len(head.stored))) == 0).float()
        joining = patch("merci_trainer.counters.kernel.thinning._joined", lambda rows, *_: masses[: len(rows)])
        overlaps = patch("merci_trainer.counters.kernel.tally.overlaps_of", lambda rows, _: rows[:, 0])
        with joining, overlaps, timed("  Of that, what stays on the CPU", [size]):
            recipe.pack(head, visits, share)
    # All workers together send twice the capacity, however long the step is.
    with timed("Adding them to the head", [STEP_TOKENS]):
        tally.add([whole, whole], 2, 3 * size)


def time_text(records: list[dict[str, Any]], backbone: Backbone) -> None:
    sizes = [len(record["tokens"]) for record in records]
    scorer = Scorer(backbone, MerciConfig())
    with timed("Rounding the counts", sizes):
        scores = [
            scorer.with_counts(
                Score("", record["tokens"]),
                InverseCounts(*torch.rand(2, sum(record["counted"]))),
                record["counted"],
                False,
            )
            for record in records
        ]
    with timed("Filters and bonuses (training only)", sizes):
        for record, score in zip(records, scores, strict=True):
            trace_bonus(
                token_texts(record["response_ids"], backbone.decode), score.inverse_counts or [], "", Settings()
            )
    with tempfile.TemporaryDirectory() as folder, timed("Writing the run", sizes):
        write_lines(Path(folder, "run"), lines_of(records, ScoredStep(scores, {}), [False] * len(records)))


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    rollouts, small = imported(sys.argv[1]), Backbone(MODEL, "fp32", torch.device("cpu"), [], {})
    time_text(rollouts, small)
    time_counting(rollouts, small)
    time_backbones()
