"""Goes on counting in a head that an earlier release began: adds visits to its sums, and solves them again."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from torch import Tensor

from ...config import NO_NEW_FOURIER_HEADS, MerciConfig
from ..interface import NewHeadInputs, Recipe, StepShare, TraceStates
from .head import Head, encode_head
from .ridge import RidgeSums
from .sums_file import load_sums, save_sums


@dataclass
class Parcel:
    """The states themselves while they are smaller than their sums, and the sums from then on."""

    # The number of each trace's first visit, its fingerprint, and how many visits it made.
    traces: list[tuple[int, str, int]] = field(default_factory=list)
    states: list[tuple[Tensor, int]] = field(default_factory=list)
    sums: tuple[Tensor, Tensor] | None = None


def refuse_new_head(_start: NewHeadInputs) -> bytes:
    raise ValueError(NO_NEW_FOURIER_HEADS)


def pack(head: Head, visits: Iterable[TraceStates], _share: StepShare) -> Parcel:
    parcel, values = Parcel(), 0
    sums: RidgeSums | None = None
    for visited in visits:
        states, first = visited.states.final, visited.entry.first_visit
        parcel.traces.append((first, visited.entry.fingerprint, len(states)))
        parcel.states.append((states, first))
        values += states.numel()
        if values > head.features.size**2:
            sums = sums or RidgeSums(head.features, head.fit["seed"])
            while parcel.states:
                sums.add(*parcel.states.pop())
    parcel.states = [(states.cpu(), first) for states, first in parcel.states]
    if sums:
        sums.flush()
        parcel.sums = sums.gram.float().cpu(), sums.coin_sums.cpu()
    return parcel


class FourierTally:
    def __init__(self, head: Head, path: Path | None, config: MerciConfig, _backbone: object) -> None:
        self.head, self._half_life = head, config.half_life
        self._sums = RidgeSums(head.features, head.fit["seed"])
        self.next_visit = load_sums(path, head, self._sums) if path else 0

    def add(self, parcels: Iterable[Parcel], step: int, next_visit: int) -> None:
        traces, device = [], self.head.device
        for parcel in parcels:
            traces += parcel.traces
            for states, first in parcel.states:
                self._sums.add(states.to(device), first)
            if parcel.sums:
                self._sums.gram += parcel.sums[0].to(device)
                self._sums.coin_sums += parcel.sums[1].to(device)
        before, solution = self.head.fit, self._sums.solve(self.head.fit["prior_precision"])
        fit = {
            "seed": self._sums.seed,
            "traces": before.get("traces", 0) + len(traces),
            "visits": before["visits"] + sum(visits for _, _, visits in traces),
            "prior_precision": solution.prior_precision,
            "visit_weight": float(f"{solution.visit_weight:.3g}"),
            "half_life": self._half_life,
        }
        visited = dict.fromkeys([*self.head.visited, *(trace for _, trace, _ in sorted(traces))])
        file = encode_head(self._sums.features, solution.readout, list(visited), self.head.backbone, fit)
        self.head, self.next_visit = Head(file, device), next_visit
        if self._half_life is not None:
            self._sums.fade(0.5 ** (1 / self._half_life))

    def save(self, path: Path) -> None:
        save_sums(path, self.head, self._sums, self.next_visit)
        self.head.save(path)


FOURIER = Recipe("fourier", "fourier-ridge", Head, refuse_new_head, pack, FourierTally)
