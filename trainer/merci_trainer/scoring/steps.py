"""Scores each step of a run against the steps before it, and then counts it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..counters.interface import Entry
from ..metrics import warn_if_full
from .plan import jobs_of, numbered, visits_in
from .pool import ScorerPool
from .scorer import Score, sample_of
from .tally_owner import CountState

FITTED_ON = "the head was first fitted on this step"


@dataclass(frozen=True)
class ScoredStep:
    scores: list[Score]
    # What each line of the run says of the backbone and the head.
    record: Mapping[str, Any]


class StepCounter:
    def __init__(self, pool: ScorerPool, seed: int = 0, bonuses: bool = True, name: str = "the trainer's head") -> None:
        """Without `bonuses` it gives only inverse counts, from which the extension works out the rest."""
        self.pool, self._seed, self._bonuses, self._name = pool, seed, bonuses, name
        self._count_state: CountState | None = None
        self._last_step: int | None = None
        self._warned = False

    def load(self, head: Path, after_step: int | None) -> None:
        """Goes on from a saved head."""
        self._count_state, self._last_step = self.pool.load(head), after_step

    def save(self, head: Path) -> None:
        self.pool.save(head)

    def score(self, entries: Sequence[Entry], step: int) -> ScoredStep:
        """With nothing counted yet, the step is counted first. Then a recipe that can do so scores each trace
        against the others, and the rest leave the step unscored: a trace would count as a visit to itself."""
        count, first_visit = self._count_state, self._count_state.next_visit if self._count_state else 0
        jobs = [replace(job, bonuses=self._bonuses) for job in jobs_of(numbered(entries, first_visit), step)]
        visits = visits_in(entries)
        if count:
            scores, head = self.pool.run(count.file, jobs), {**count.record, "after_step": self._last_step}
            self._count_state = self.pool.count(step, first_visit + visits)
        else:
            empty = self.pool.start(sample_of([entry.rollout for entry in entries]), visits, self._seed)
            scores = self.pool.run(empty, [replace(job, measures=False) for job in jobs])
            self._count_state = count = self.pool.count(step, visits)
            head = dict(count.leave_out_record or count.record)
            if count.leave_out_record:
                scores = self.pool.run(count.file, [replace(job, counts=False, leaves_out=True) for job in jobs])
            else:
                scores = [replace(score, unscored=score.unscored or FITTED_ON) for score in scores]
        self._last_step, self._warned = step, self._warned or warn_if_full(head, step)
        return ScoredStep(scores, {**self.pool.facts.record, "head": {"name": self._name, **head}})
