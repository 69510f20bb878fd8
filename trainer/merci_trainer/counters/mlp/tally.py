"""Adds each step's visits to the buffer, and trains the head on the buffer."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import torch

from ...backbone import Backbone
from ...config import CAPACITIES, MerciConfig
from ..interface import StepShare, TraceStates
from .buffer import Rows, as_new, joined, mean_coins, rows_of, thinned
from .head import MlpHead, inputs_of
from .learning import random_for
from .network import Network
from .replaying import Replayed, replayed
from .side_files import read_state, save_state
from .trained_backbone import Kept, TrainedBackbone, sample_within

# A pass draws as many rows as the step has visits, but at most this many, which bounds the time that a step takes.
MOST_DRAWS = 65_536
BUFFER = "buffer."


@dataclass(frozen=True)
class Parcel:
    fingerprints: list[str]
    visits: int
    # The visits, or for a backbone that is trained, a sample of their traces.
    rows: Rows | None
    traces: list[Kept]


def pack(head: MlpHead, visits: Iterable[TraceStates], share: StepShare) -> Parcel:
    """A step's parcels of rows hold twice the capacity between them, however long the step is."""
    entries, rows, trains = [], {}, head.fit["trains_backbone"]
    for visited in visits:
        entries.append(visited.entry)
        if len(visited.states.final) > 0 and not trains:
            inputs = zip(head.networks, inputs_of(head.views, visited.states), strict=True)
            rows[visited.entry.first_visit] = rows_of([network.standardised(own) for network, own in inputs])
    entries.sort(key=lambda entry: entry.first_visit)
    seed, capacity = head.fit["seed"], head.metadata["capacity"]
    traces = [(entry.first_visit, entry.rollout) for entry in entries if any(entry.rollout.counted)]
    room = max(CAPACITIES[0], math.ceil(2 * capacity * share.visits / max(1, share.step_visits)))
    return Parcel(
        [entry.fingerprint for entry in entries],
        sum(sum(rollout.counted) for _, rollout in traces),
        thinned(joined([rows[at] for at in sorted(rows)]), room, random_for("parcel", seed, min(rows)), head.device)
        if rows
        else None,
        sample_within(traces, capacity, seed) if trains else [],
    )


class MlpTally:
    def __init__(self, head: MlpHead, path: Path | None, config: MerciConfig, backbone: Callable[[], Backbone]) -> None:
        for option in ("reads", "coins", "units"):
            if getattr(config, option) not in (None, head.metadata[option]):
                raise ValueError(f"{path} was made with {option}={head.metadata[option]}. Set it to that.")
        saved, self.next_visit = read_state(path, head) if path else ({}, 0)
        self.head = head
        self._options = {name: getattr(config, name) or head.metadata[name] for name in ("capacity", "passes")}
        self._moments = {name: one for name, one in saved.items() if name.startswith("adam.")}
        self._rows: Rows = {name.removeprefix(BUFFER): one for name, one in saved.items() if name.startswith(BUFFER)}
        self._trained = TrainedBackbone(backbone(), head, path, saved) if config.train_backbone else None

    def add(self, parcels: Iterable[Parcel], step: int, next_visit: int) -> None:
        parcels, head = list(parcels), self.head
        visits, networks = sum(parcel.visits for parcel in parcels), head.networks
        if visits > 0 and (rows := self._rows_with(parcels, visits)):
            done = self._replayed(rows, min(visits, MOST_DRAWS))
            networks, self._moments, self._rows = done.networks, done.moments, {} if self._trained else done.rows
        weights = {name: one for at, network in enumerate(networks) for name, one in network.tensors(at).items()}
        if self._trained and visits > 0:
            self._trained.learn(Network.read(weights, 0, head.device), self._random("backbone"))
        traces = [one for parcel in parcels for one in parcel.fingerprints]
        backbone = self._trained.backbone if self._trained else None
        self.head, self.next_visit = head.after(weights, backbone, traces, visits, self._options), next_visit
        torch.cuda.empty_cache()

    def save(self, path: Path) -> None:
        tensors = self._moments | {BUFFER + name: column for name, column in self._rows.items()}
        if self._trained:
            tensors |= self._trained.moments()
            self._trained.save(path, self.head, self.next_visit)
        save_state(path, self.head, tensors, self.next_visit)
        self.head.save(path)

    def _random(self, purpose: str) -> torch.Generator:
        return random_for(purpose, self.head.fit["seed"], self.next_visit)

    def _rows_with(self, parcels: list[Parcel], visits: int) -> Rows | None:
        head, capacity = self.head, self._options["capacity"]
        if self._trained:
            self._trained.keep([one for own in parcels for one in own.traces], capacity, head.fit["visits"] + visits)
            return self._trained.rows(head.networks[0])
        new = joined([parcel.rows for parcel in parcels if parcel.rows])
        new = as_new(new, mean_coins(new["masses"], head.coins, self._random("coins")), len(head.networks))
        return thinned(joined([self._rows, new]) if self._rows else new, capacity, self._random("thinning"))

    def _replayed(self, rows: Rows, draws: int) -> Replayed:
        """On the CPU, if the GPU has no room for the buffer."""

        def on(device: torch.device) -> Replayed:
            return replayed(
                self.head, self._moments, rows, self._options["passes"], draws, self._random("draws"), device
            )

        with suppress(torch.OutOfMemoryError):
            return on(self.head.device)
        return on(torch.device("cpu"))
