"""A kernel head in the format of src/counters/kernel/head-file.ts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from ...backbone import States
from ...fingerprints import fingerprint
from ..interface import InverseCounts, StoredHead
from ..own_file import encode_own_file, fingerprints_tensor
from ..views import View, read_views, stored_views
from .nearness import BYTE_SCALE, counts_of
from .stored import StoredVisits

# What a head without text says of a trace.
NO_TEXT = {"place": "", "group": "", "prompt": ""}


def widths_of(views: Sequence[View]) -> list[int]:
    return [view.second.axes.shape[1] for view in views]


def leave_out_fingerprint(metadata: Mapping[str, Any]) -> str:
    """Names the count in which each trace's own visits are ignored."""
    return fingerprint("leaves out", metadata["batches"][-1]["id"], metadata["backbone"]["fingerprint"])


def encode_head(
    views: Sequence[View], stored: StoredVisits, visited: Iterable[str], metadata: Mapping[str, Any]
) -> bytes:
    maps, designs = stored_views(views)
    return encode_own_file(
        maps | stored.tensors() | {"visited": fingerprints_tensor(visited)},
        {**metadata, "version": KernelHead.version, "recipe": "kernel", "offset": KernelHead.offset, "views": designs},
    )


class KernelHead(StoredHead):
    version, coins, offset, can_leave_out = 2, 0, 1, True

    def __init__(self, file: bytes, device: torch.device) -> None:
        super().__init__(file, device)
        self.views = read_views(self.tensors, self.metadata["views"], device)
        self.radii: list[float] = [view.radius / self.metadata["resolution"] for view in self.views]
        self.stored = StoredVisits.of_file(self.tensors, widths_of(self.views))
        self._last_seen: tuple[States, list[Tensor]] | None = None

    def points_of(self, states: States) -> list[Tensor]:
        """In each view. A trace is measured and then stored, so the last one's are kept."""
        if self._last_seen is None or self._last_seen[0] is not states:
            self._last_seen = states, [view.points(states) for view in self.views]
        return self._last_seen[1]

    def record(self, leaves_out: bool = False) -> dict[str, Any]:
        details = {
            "recipe": "kernel",
            "resolution": self.metadata["resolution"],
            "half_life": self.metadata["half_life"],
            "thinned": self.metadata["thinnings"] > 0 or None,
        }
        stage = {"fingerprint": leave_out_fingerprint(self.metadata), "leaves_out": True} if leaves_out else {}
        return super().record() | {name: value for name, value in details.items() if value is not None} | stage

    def without_text(self) -> bytes:
        columns = {name: column for name, column in self.stored.columns.items() if name != "excerpts"}
        stored = StoredVisits(columns, [{**trace, **NO_TEXT} for trace in self.stored.traces])
        return encode_head(self.views, stored, self.visited, self.metadata | {"has_text": False})

    def measure(self, states: States, leave_out: str | None = None) -> InverseCounts:
        masses = self._masses if leave_out is None else self._masses_without(leave_out)
        counts = [
            counts_of(own, points, masses / overlaps, radius)
            for own, radius, (points, overlaps) in zip(self.points_of(states), self.radii, self._rows, strict=True)
        ]
        count, difference = torch.stack(counts).mean(dim=0).T  # from [views, tokens, 2]
        return InverseCounts(1 / (1 + count), (1 + (difference / count).nan_to_num(0).clamp(-1, 1)) / 2)

    @cached_property
    def _rows(self) -> list[tuple[Tensor, Tensor]]:
        """For each view, the stored points, [stored, dimensions], and their overlaps, [stored, 1]."""
        return [
            (
                self.tensors[f"views.{at}.points"].to(self.device) / BYTE_SCALE,
                self.tensors[f"views.{at}.overlaps"].to(self.device)[:, None],
            )
            for at in range(len(self.views))
        ]

    @cached_property
    def _masses(self) -> Tensor:
        """[stored, 2]: each row's mass, and that with its half's sign. One product gives a count and its split."""
        masses = self.tensors["masses"]
        return torch.stack([masses, masses.where(self.tensors["halves"] == 0, -masses)], dim=1).to(self.device)

    @cached_property
    def _owners_by(self) -> dict[tuple[str, str], list[int]]:
        found = defaultdict(list)
        for owner, trace in enumerate(self.stored.traces):
            for key in ("fingerprint", "group"):
                found[key, trace[key]].append(owner)
        return found

    def _masses_without(self, trace: str) -> Tensor:
        """`_masses` without one trace's own visits. That trace's exact copies are other traces, so they stay."""
        own = self._owners_by.get(("fingerprint", trace))
        if not own:
            return self._masses
        owners, halves, traces = self.tensors["owners"], self.tensors["halves"], self.stored.traces
        scales = torch.ones(len(owners), 2)
        scales[torch.isin(owners, torch.tensor(own))] = 1 - 1 / sum(traces[owner]["times"] for owner in own)
        # Most of a count comes from the trace's own group, and its own half now has one trace fewer of those.
        group = [owner for owner in self._owners_by["group", traces[own[0]]["group"]] if owner not in own]
        siblings = torch.isin(owners, torch.tensor(group, dtype=torch.int32))
        sizes = torch.tensor([len(torch.unique(owners[siblings & (halves == half)])) for half in (0, 1)])
        if sizes.all():
            scales[siblings, 1] = (sizes.sum() / (2 * sizes))[halves[siblings].long()]
        return self._masses * scales.to(self.device)
