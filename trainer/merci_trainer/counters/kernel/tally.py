"""Stores each step's visits, within the capacity."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from ...config import CAPACITIES, MerciConfig
from ...fingerprints import fingerprint
from ..interface import Entry, NewHeadInputs, Recipe, StepShare, TraceStates, shortened_question
from ..views import fit_views
from .head import NO_TEXT, KernelHead, encode_head, leave_out_fingerprint, widths_of
from .nearness import overlaps_of, to_bytes
from .resolution import choose_resolution
from .stored import StoredVisits, excerpts_of
from .thinning import thinned

DEFAULT_CAPACITY = 131_072
# A step's parcels hold this many times the capacity at most, however long the step is.
PARCEL_ROOM = 2


@dataclass(frozen=True)
class Parcel:
    stored: StoredVisits
    # Of every trace, also those whose rows have all been joined to others.
    fingerprints: list[str]
    visits: int
    was_thinned: bool


def set_up(start: NewHeadInputs) -> bytes:
    views, capacity = fit_views(start.sample), start.config.capacity or DEFAULT_CAPACITY
    metadata = {
        "backbone": start.backbone,
        "resolution": choose_resolution(start.sample, views, start.visits, capacity),
        "capacity": capacity,
        "half_life": start.config.half_life,
        "has_text": True,
        "step": None,
        "thinnings": 0,
        "batches": [],
        "stages": [],
        "fit": {"seed": start.seed, "visits": 0, "traces": 0, "visit_weight": 1},
    }
    return encode_head(views, StoredVisits.empty(widths_of(views)), [], metadata)


def _rows_of(head: KernelHead, visited: TraceStates) -> dict[str, torch.Tensor]:
    columns = {"excerpts": excerpts_of(visited.tokens, visited.entry.rollout.counted)}
    for at, (points, radius) in enumerate(zip(head.points_of(visited.states), head.radii, strict=True)):
        columns[f"views.{at}.points"] = to_bytes(points).cpu()
        columns[f"views.{at}.overlaps"] = overlaps_of(points, radius).cpu()
    return columns


def _stored_copies(rows: Mapping[str, torch.Tensor], copies: list[Entry], step: int, seed: int) -> StoredVisits:
    """A trace with its exact copies in its group: one set of rows for each half that any of them falls in."""
    first, tokens = copies[0], len(rows["excerpts"])
    # A group's traces take turns, so that each half has as many of each prompt.
    coin = int(fingerprint("half", str(seed), first.group, str(step)), 16)
    halves, masses = torch.unique(torch.tensor([(copy.turn + coin) % 2 for copy in copies]), return_counts=True)
    columns = {name: torch.cat([column] * len(halves)) for name, column in rows.items()} | {
        "masses": masses.float().repeat_interleave(tokens),
        "halves": halves.to(torch.uint8).repeat_interleave(tokens),
        "owners": torch.zeros(tokens * len(halves), dtype=torch.int32),
    }
    trace = {"fingerprint": first.fingerprint, "place": first.place, "group": first.group, "step": step}
    return StoredVisits(columns, [trace | {"prompt": shortened_question(first.question), "times": len(copies)}])


def pack(head: KernelHead, visits: Iterable[TraceStates], share: StepShare) -> Parcel:
    entries: list[Entry] = []
    rows, copies = {}, dict[tuple[str, str, bytes], list[Entry]]()
    for visited in visits:
        entries.append(entry := visited.entry)
        key = entry.group, entry.fingerprint, bytes(entry.rollout.counted)
        if len(visited.states.final) > 0:
            copies.setdefault(key, []).append(entry)
            if key not in rows:
                rows[key] = _rows_of(head, visited)
    parts = [
        _stored_copies(rows[key], copies[key], share.step, head.fit["seed"])
        for key in sorted(copies, key=lambda key: copies[key][0].first_visit)
    ]
    stored = StoredVisits.empty(widths_of(head.views)).followed_by(parts)
    entries.sort(key=lambda entry: entry.first_visit)
    fingerprints = [entry.fingerprint for entry in entries]
    room = max(
        CAPACITIES[0], math.ceil(PARCEL_ROOM * head.metadata["capacity"] * share.visits / max(1, share.step_visits))
    )
    kept = thinned(stored, room, fingerprint(head.fingerprint, *fingerprints), head.device)
    return Parcel(kept, fingerprints, sum(sum(entry.rollout.counted) for entry in entries), len(kept) < len(stored))


def _stage(name: str, metadata: Mapping[str, Any], leaves_out: bool) -> dict[str, Any]:
    """With it, the extension can take the count back to what one step met."""
    counts = {"batches": len(metadata["batches"]), "step": metadata["step"], "thinnings": metadata["thinnings"]}
    return {"fingerprint": name, "leaves_out": leaves_out, **counts}


class KernelTally:
    def __init__(self, head: KernelHead, _path: Path | None, config: MerciConfig, _backbone: object) -> None:
        self.head, self.next_visit = head, head.fit["visits"]
        given = {"capacity": config.capacity, "half_life": config.half_life}
        self._options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}

    def add(self, parcels: Iterable[Parcel], step: int, next_visit: int) -> None:
        parcels, before = list(parcels), self.head.metadata | self._options
        fingerprints = [one for parcel in parcels for one in parcel.fingerprints]
        batch = {
            "id": fingerprint(self.head.fingerprint, str(step), *fingerprints),
            "visits": sum(parcel.visits for parcel in parcels),
            "traces": len(fingerprints),
        }
        stored = self._faded(before, step).followed_by([self._labelled(parcel.stored) for parcel in parcels])
        kept = thinned(stored, before["capacity"], str(batch["id"]), self.head.device)
        totals = {name: before["fit"].get(name, 0) + batch[name] for name in ("visits", "traces")}
        metadata = before | {
            "step": step,
            "thinnings": before["thinnings"] + (len(kept) < len(stored) or any(one.was_thinned for one in parcels)),
            "batches": [*before["batches"], batch],
            "fit": before["fit"] | totals,
        }
        if before["batches"]:
            stage = _stage(self.head.fingerprint, before, leaves_out=False)
        else:
            stage = _stage(leave_out_fingerprint(metadata), metadata, leaves_out=True)
        metadata["stages"] = [*before["stages"], stage]
        file = encode_head(self.head.views, kept, dict.fromkeys([*self.head.visited, *fingerprints]), metadata)
        self.head = KernelHead(file, self.head.device)
        self.next_visit = self.head.fit["visits"]

    def save(self, path: Path) -> None:
        self.head.save(path)

    def _faded(self, metadata: Mapping[str, Any], step: int) -> StoredVisits:
        stored, half_life, last = self.head.stored, metadata["half_life"], metadata["step"]
        if half_life is None or last is None:
            return stored
        # A head from another run may have counted steps with higher numbers than this one.
        return stored.with_masses(stored.columns["masses"] * 2 ** (-max(1, step - last) / half_life))

    def _labelled(self, stored: StoredVisits) -> StoredVisits:
        hidden = {} if self.head.metadata["has_text"] else NO_TEXT
        batch = len(self.head.metadata["batches"])
        return StoredVisits(stored.columns, [{**trace, **hidden, "batch": batch} for trace in stored.traces])


KERNEL = Recipe("kernel", "kernel", KernelHead, set_up, pack, KernelTally)
