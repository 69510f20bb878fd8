"""A counter for trainers that run one copy of themselves on each GPU, as TRL does. It also works in one process.

Every process calls each method together, with its own share of the rollouts. The first holds the count, and the others
send it only their new visits.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, Self, TypeVar

from torch import distributed

from .backbone import Backbone, Rollout, Unscorable
from .config import MerciConfig
from .counters.interface import HEAD_FILE, HEAD_FILE_WITHOUT_TEXT, Entry, StepShare
from .scoring.plan import numbered, visits_in
from .scoring.scorer import Job, Score, Scorer, sample_of
from .scoring.tally_owner import CountState, TallyOwner

T = TypeVar("T")


def _rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def _from_all(own: T) -> list[T]:
    if not distributed.is_initialized():
        return [own]
    found: list[Any] = [None] * distributed.get_world_size()
    distributed.all_gather_object(found, own)
    return found


def _to_first(own: T) -> list[T]:
    if not distributed.is_initialized():
        return [own]
    found: list[Any] = [None] * distributed.get_world_size() if _rank() == 0 else []
    distributed.gather_object(own, found or None)
    return found


def _from_first(make: Callable[[], T]) -> T:
    """A refusal reaches every process, so that none is left waiting."""
    if not distributed.is_initialized():
        return make()
    box: list[Any] = [None]
    if _rank() == 0:
        try:
            box[0] = make()
        except ValueError as error:
            box[0] = error
    distributed.broadcast_object_list(box)
    if isinstance(box[0], ValueError):
        raise box[0]
    made: T = box[0]
    return made


class Counter:
    def __init__(self, backbone: Backbone, config: MerciConfig) -> None:
        """Use `prefit`, `resume` or `load`."""
        self._scorer = Scorer(backbone, config)
        self._tally_owner = TallyOwner(config, backbone.device, lambda: deepcopy(backbone))
        self._file, self._next_visit, self._step = b"", 0, 0
        self._parcels: list[Any] = []

    @classmethod
    def prefit(
        cls, backbone: Backbone, batches: Sequence[Sequence[Rollout | Entry]], config: MerciConfig, seed: int
    ) -> Self:
        """A count of the base model's rollouts, as step 0."""
        counter, entries = cls(backbone, config), list(map(_entries_of, batches))
        everyones = [entry for batch in entries for entry in chain.from_iterable(_to_first(batch))]

        def set_up() -> bytes:
            sample = sample_of([entry.rollout for entry in everyones])
            file = counter._scorer.set_up(sample, visits_in(everyones), seed)
            counter._tally_owner.start(file)
            return file

        counter._file = _from_first(set_up)
        for batch in entries:
            counter._run(batch, measures=False)
        counter.update()
        return counter

    @classmethod
    def load(cls, backbone: Backbone, head: Path, config: MerciConfig) -> Self:
        """Goes on from a head that this package or the extension saved."""
        counter = cls(backbone, config)
        counter._take_count(lambda: counter._tally_owner.load(head, backbone.identity))
        return counter

    @classmethod
    def resume(cls, backbone: Backbone, checkpoint: Path, config: MerciConfig) -> Self:
        head, from_hub = checkpoint / HEAD_FILE, checkpoint / HEAD_FILE_WITHOUT_TEXT
        return cls.load(backbone, from_hub if from_hub.exists() and not head.exists() else head, config)

    @property
    def head(self) -> Any:
        """The recipe's own kind of `StoredHead`."""
        return self._scorer.head_of(self._file)

    @property
    def record(self) -> dict[str, Any]:
        """What a run says of the head as it stands."""
        return self._scorer.head_of(self._file).record()

    def measure(self, entries: Sequence[Entry], step: int | None = None) -> list[Score]:
        """Their visits are noted, and reach the head at the next `update`. Without `step`, it is the next one."""
        self._step = self._step if step is None else step
        return self._run(entries, measures=True)

    def score(self, rollouts: Sequence[Rollout]) -> list[list[float | None] | Unscorable]:
        """As `measure`, for the inverse counts alone."""
        scores = self.measure(_entries_of(rollouts))
        return [Unscorable(one.unscored) if one.inverse_counts is None else one.inverse_counts for one in scores]

    def update(self) -> None:
        """Ends a step."""
        parcels, self._parcels = [one for parcel in self._parcels for one in _to_first(parcel)], []
        self._take_count(lambda: self._tally_owner.add(parcels, self._step, self._next_visit))

    def rest(self) -> None:
        """Moves the backbone off its GPU until it is next needed."""
        self._scorer.rest()

    def save_head(self, path: Path) -> None:
        """With all that `load` needs. For the first process, after an `update`."""
        self._tally_owner.save(path)

    def save(self, checkpoint: Path) -> None:
        self.save_head(checkpoint / HEAD_FILE)

    def _take_count(self, make: Callable[[], CountState]) -> None:
        count = _from_first(make)
        self._file, self._next_visit = count.file, count.next_visit
        self._step = (self.head.metadata.get("step") or 0) + 1

    def _run(self, entries: Sequence[Entry], measures: bool) -> list[Score]:
        # Visits are numbered in the order of the whole batch, for which each trace's group and length are enough.
        outlines = _from_all([(entry.group, sum(entry.rollout.counted)) for entry in entries])
        whole = numbered(
            (Entry(Rollout([], [], [True] * n, False), group) for group, n in chain(*outlines)), self._next_visit
        )
        places = whole[sum(map(len, outlines[: _rank()])) :]
        own = [replace(one, turn=at.turn, first_visit=at.first_visit) for one, at in zip(entries, places, strict=False)]
        self._next_visit += visits_in(whole)
        scores, parcel = self._scorer.run(
            self._file, Job(own, StepShare(self._step, visits_in(own), visits_in(whole)), measures)
        )
        self._parcels.append(parcel)
        return scores


def _entries_of(rollouts: Sequence[Rollout | Entry]) -> list[Entry]:
    return [one if isinstance(one, Entry) else Entry(one) for one in rollouts]
