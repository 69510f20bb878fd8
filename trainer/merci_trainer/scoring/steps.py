"""Scores each step of a run against the steps before it, and then counts it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..counters.interface import Entry
from ..metrics import warn_if_full
from .crew import Crew
from .keeper import Standing
from .plan import jobs_of, numbered, visits_in
from .scorer import Score, sample_of

FITTED_ON = "the head was first fitted on this step"


@dataclass(frozen=True)
class ScoredStep:
    scores: list[Score]
    # What each line of the run says of the backbone and the head.
    record: Mapping[str, Any]


class StepCounter:
    def __init__(self, crew: Crew, seed: int = 0, bonuses: bool = True, name: str = "the trainer's head") -> None:
        """Without `bonuses` it gives only inverse counts, from which the extension works out the rest."""
        self.crew, self._seed, self._bonuses, self._name = crew, seed, bonuses, name
        self._standing: Standing | None = None
        self._last_step: int | None = None
        self._warned = False

    def load(self, head: Path, after_step: int | None) -> None:
        """Goes on from a saved head."""
        self._standing, self._last_step = self.crew.load(head), after_step

    def save(self, head: Path) -> None:
        self.crew.save(head)

    def score(self, entries: Sequence[Entry], step: int) -> ScoredStep:
        """With nothing counted yet, the step is counted first. Then a recipe that can do so scores each trace
        against the others, and the rest leave the step unscored: a trace would count as a visit to itself."""
        standing, first_visit = self._standing, self._standing.next_visit if self._standing else 0
        jobs = [replace(job, bonuses=self._bonuses) for job in jobs_of(numbered(entries, first_visit), step)]
        visits = visits_in(entries)
        if standing:
            scores, head = self.crew.run(standing.file, jobs), {**standing.record, "after_step": self._last_step}
            self._standing = self.crew.count(step, first_visit + visits)
        else:
            empty = self.crew.start(sample_of([entry.rollout for entry in entries]), visits, self._seed)
            scores = self.crew.run(empty, [replace(job, measures=False) for job in jobs])
            self._standing = standing = self.crew.count(step, visits)
            head = dict(standing.leave_out_record or standing.record)
            if standing.leave_out_record:
                scores = self.crew.run(standing.file, [replace(job, counts=False, leaves_out=True) for job in jobs])
            else:
                scores = [replace(score, unscored=score.unscored or FITTED_ON) for score in scores]
        self._last_step, self._warned = step, self._warned or warn_if_full(head, step)
        return ScoredStep(scores, {**self.crew.facts.record, "head": {"name": self._name, **head}})
