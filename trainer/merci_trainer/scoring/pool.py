"""Where the scorers and the owner of the tally run."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from ..backbone import Backbone, Rollout
from ..config import MerciConfig
from .scorer import Job, Score, Scorer
from .tally_owner import CountState, TallyOwner


@dataclass(frozen=True)
class BackboneFacts:
    identity: Mapping[str, str]
    stop_ids: frozenset[int]
    # What each line of a run says of the backbone.
    record: Mapping[str, Any]


def record_of(backbone: Backbone) -> dict[str, Any]:
    return {
        "model": backbone.identity,
        "tokenizer": backbone.tokenizer_fingerprint,
        "device": backbone.device.type,
        "precision": backbone.precision,
    }


def facts_of(backbone: Backbone) -> BackboneFacts:
    return BackboneFacts(backbone.identity, frozenset(backbone.stop_ids), record_of(backbone))


class ScorerPool(Protocol):
    facts: BackboneFacts

    def start(self, sample: Sequence[Rollout], visits: int, seed: int) -> bytes:
        """Sets up a head with no visits, hands it to the tally's owner, and gives its file."""

    def load(self, path: Path) -> CountState: ...

    def run(self, file: bytes, jobs: Sequence[Job]) -> list[Score]:
        """The scores of all jobs, in order. Their parcels wait for `count`."""

    def count(self, step: int, next_visit: int) -> CountState: ...

    def save(self, path: Path) -> None: ...


class LocalScorerPool:
    """Everything in this process."""

    def __init__(self, backbone: Backbone, config: MerciConfig) -> None:
        self.facts = facts_of(backbone)
        self._scorer, self._tally_owner = (
            Scorer(backbone, config),
            TallyOwner(config, backbone.device, lambda: deepcopy(backbone)),
        )
        self._parcels: list[Any] = []

    def start(self, sample: Sequence[Rollout], visits: int, seed: int) -> bytes:
        file = self._scorer.set_up(sample, visits, seed)
        self._tally_owner.start(file)
        return file

    def load(self, path: Path) -> CountState:
        return self._tally_owner.load(path, self.facts.identity)

    def run(self, file: bytes, jobs: Sequence[Job]) -> list[Score]:
        done = [self._scorer.run(file, job) for job in jobs]
        self._parcels = [parcel for _, parcel in done]
        return [score for scores, _ in done for score in scores]

    def count(self, step: int, next_visit: int) -> CountState:
        return self._tally_owner.add(self._parcels, step, next_visit)

    def save(self, path: Path) -> None:
        self._tally_owner.save(path)
