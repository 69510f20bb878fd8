"""Goes on with a training that began with a version 1 head: one pass of Adam over each step's visits, on new coins."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Generator, Tensor

from ...backbone import Backbone
from ...config import RECIPE_OPTIONS, MerciConfig
from ..coins import COINS, coins_of
from ..interface import Entry, StepShare, TraceStates
from .head import MlpHead
from .learning import BACKBONE_RATE, load_moments, moments_of, move_backbone, random_for
from .side_files import read_state, save_cfn_folder, save_state

HEAD_RATE, BATCH = 1e-3, 512
# A longer step is sampled down to about this many visits, so that one process can train on it.
STEP_VISITS = 65_536


@dataclass
class Parcel:
    # With the number of each one's first visit.
    fingerprints: list[tuple[int, str]] = field(default_factory=list)
    # States and their coins, by first visit. A backbone that is trained needs the rollouts instead.
    rows: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict)  # [visits, hidden], [visits, COINS]
    entries: list[Entry] = field(default_factory=list)


def pack(head: MlpHead, visits: Iterable[TraceStates], share: StepShare) -> Parcel:
    parcel, seed = Parcel(), head.fit["seed"]
    chance = STEP_VISITS / max(1, share.step_visits)
    for visited in visits:
        entry, states = visited.entry, visited.states.final
        parcel.fingerprints.append((entry.first_visit, entry.fingerprint))
        if len(states) == 0:
            continue
        drawn = torch.rand(len(states), generator=random_for("sample", seed, entry.first_visit)) < chance
        if not head.fit["trains_backbone"]:
            coins = coins_of(seed, entry.first_visit, len(states))
            parcel.rows[entry.first_visit] = states.cpu()[drawn], coins[drawn]
        elif drawn[0]:
            parcel.entries.append(entry)
    return parcel


class Version1Tally:
    def __init__(self, head: MlpHead, path: Path, config: MerciConfig, backbone: Callable[[], Backbone]) -> None:
        for option in RECIPE_OPTIONS["mlp"]:
            if option != "train_backbone" and getattr(config, option):
                raise ValueError(f"{path} is an mlp head of version 1, which has no {option}. Leave that option out.")
        saved, next_visit = read_state(path, head)
        self.head, self.next_visit = head, next_visit
        self._mean, self._scale = saved["mean"].to(head.device), saved["scale"].to(head.device)
        # Made on no device first, because a layer's own initialisation would take random numbers from training.
        with torch.device("meta"):
            hidden, width = saved["0.weight"].shape
            network = torch.nn.Sequential(
                torch.nn.Linear(width, hidden), torch.nn.ReLU(), torch.nn.Linear(hidden, COINS)
            )
        network.to_empty(device=head.device).load_state_dict({name: saved[name] for name in network.state_dict()})
        self._network = network
        self._backbone = backbone() if config.train_backbone else None
        groups: list[dict[str, Any]] = [{"params": self._network.parameters(), "lr": HEAD_RATE}]
        if self._backbone:
            head.prepare(self._backbone)
            groups.append({"params": self._backbone.model.requires_grad_(True).parameters(), "lr": BACKBONE_RATE})
        self._adam = torch.optim.Adam(groups)
        load_moments(self._adam, saved, "adam")

    @torch.enable_grad()  # type: ignore[no-untyped-call, untyped-decorator, unused-ignore]
    def add(self, parcels: Iterable[Parcel], step: int, next_visit: int) -> None:
        parcels, before, visits = list(parcels), self.head.fit, 0
        if self._backbone:
            move_backbone(self._backbone, self._adam, to_gpu=True)
        random = random_for("order", before["seed"], self.next_visit)
        for states, coins in self._batches(parcels, random):
            self._adam.zero_grad()
            predicted = self._network((states.to(self.head.device) - self._mean) / self._scale)  # [visits, COINS]
            torch.autograd.backward(torch.nn.functional.mse_loss(predicted, coins.to(self.head.device)))
            self._adam.step()
            visits += len(states)
        self._adam.zero_grad()
        if self._backbone:
            move_backbone(self._backbone, self._adam, to_gpu=False)
        traces = [trace for _, trace in sorted(one for parcel in parcels for one in parcel.fingerprints)]
        self.head, self.next_visit = self.head.after(self._folded(), self._backbone, traces, visits), next_visit

    def save(self, path: Path) -> None:
        own = {"mean": self._mean, "scale": self._scale, **self._network.state_dict()}
        save_state(path, self.head, moments_of(self._adam, "adam") | own, self.next_visit)
        if self._backbone:
            save_cfn_folder(path, self._backbone, self._folded())
        self.head.save(path)

    def _folded(self) -> dict[str, Tensor]:
        """The layers for raw states."""
        weights = dict(self._network.state_dict())
        first = weights["0.weight"] / self._scale
        return weights | {"0.weight": first, "0.bias": weights["0.bias"] - first @ self._mean}

    def _batches(self, parcels: list[Parcel], random: Generator) -> Iterator[tuple[Tensor, Tensor]]:
        """States with their coins, in an order that does not depend on how the step was cut into parcels."""
        if rows := {first: row for parcel in parcels for first, row in parcel.rows.items()}:
            states, coins = (torch.cat([rows[first][part] for first in sorted(rows)]) for part in (0, 1))
            for chosen in torch.split(torch.randperm(len(states), generator=random), BATCH) if len(states) else ():
                yield states[chosen], coins[chosen]
        if self._backbone:
            entries = sorted((one for parcel in parcels for one in parcel.entries), key=lambda one: one.first_visit)
            batches = list(self._backbone.batches([entry.rollout for entry in entries], range(len(entries))))
            for at in torch.randperm(len(batches), generator=random).tolist():
                own = [entries[index] for index in batches[at]]
                found = [one.final for one in self._backbone.forward([entry.rollout for entry in own])]
                seed = self.head.fit["seed"]
                drawn = [coins_of(seed, entry.first_visit, sum(entry.rollout.counted)) for entry in own]
                yield torch.cat(found), torch.cat(drawn)
