"""Scores imported steps in order, and writes each as a run file."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from ..backbone import Rollout
from ..background import Background
from ..counters.interface import Entry
from ..counters.registry import check_backbone, open_head
from ..runs import plain
from ..scoring.plan import jobs_of, visits_in
from ..scoring.pool import ScorerPool
from ..scoring.scorer import Score
from ..scoring.steps import ScoredStep, StepCounter
from .dumps import Record, Step
from .folder import ReplayFolder


class FixedHead:
    """Scores every step with one head, and counts nothing."""

    def __init__(self, pool: ScorerPool, path: Path) -> None:
        self._pool, self._head, self._name = pool, open_head(path, torch.device("cpu")), path.name
        check_backbone(path, self._head, pool.facts.identity)

    def score(self, entries: Sequence[Entry], step: int) -> ScoredStep:
        jobs = [replace(job, counts=False, bonuses=False) for job in jobs_of(entries, step)]
        record = {**self._pool.facts.record, "head": {"name": self._name, **self._head.record()}, "origin": "rescored"}
        return ScoredStep(self._pool.run(self._head.file, jobs), record)


def _entry_of(record: Record) -> Entry:
    rollout = Rollout(record["prompt_ids"], record["response_ids"], record["counted"], has_stop_token=False)
    return Entry(rollout, record["trace"]["group"], record["question"], record["place"], record["tokens"])


def lines_of(records: Sequence[Record], scored: ScoredStep, fitted_on: Iterable[bool]) -> Iterator[dict[str, Any]]:
    results = zip(scored.scores, fitted_on, strict=True)
    for record in records:
        score, is_fitted = (
            (Score("", [], unscored=record["unscored"]), False) if "unscored" in record else next(results)
        )
        own = {"unscored": score.unscored, "first_half": score.first_half, "fitted_on": is_fitted or None}
        merci = record["trace"]["merci"] | plain({"origin": "replayed", **scored.record, **own})
        tokens = None if score.inverse_counts is None else score.tokens
        yield record["trace"] | {"tokens": tokens, "inverse_counts": score.inverse_counts, "merci": merci}


def _finish(folder: ReplayFolder, step: int, lines: Iterable[dict[str, Any]], summary: str) -> None:
    folder.write_step(step, lines)
    folder.finish_step(step)
    print(summary, file=sys.stderr)


def score_steps(
    steps: Iterable[Step], counter: StepCounter | FixedHead, folder: ReplayFolder, fitted_on: set[str]
) -> None:
    """`fitted_on` has the fingerprints of the traces that the head had counted before the replay."""
    writing = Background()
    try:
        for step, records in steps:
            began, entries = time.monotonic(), [_entry_of(record) for record in records if "unscored" not in record]
            scored = counter.score(entries, step)
            # Finishing a step removes every other head, so the last one must be finished before this head is saved.
            writing.wait()
            folder.note_progress()
            if isinstance(counter, StepCounter):
                counter.save(folder.head_after(step))
            size = f"{len(records):,} traces with {visits_in(entries):,} tokens"
            summary = f"Step {step}: {size} in {time.monotonic() - began:.1f} s."
            # The import has told of those that it refused.
            if reasons := [score.unscored for score in scored.scores if score.unscored]:
                summary += f"\n  {len(reasons):,} are not scored. For the first of them, {reasons[0]}."
            lines = lines_of(records, scored, [entry.fingerprint in fitted_on for entry in entries])
            writing.start(partial(_finish, folder, step, lines, summary))
    finally:
        writing.wait()
