"""Adds each step's sequences to the count, within the capacity."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any

import numpy as np

from ...config import CAPACITIES, MerciConfig
from ...fingerprints import fingerprint
from ..interface import NewHeadInputs, Recipe, StepShare, TraceStates, shortened_question
from .head import Member, NgramHead, copies_in_halves, encode_head, leave_out_fingerprint
from .sequences import Floats, keys_of
from .table import added_up, within

# What a kept trace counts as besides its tokens, so that very short ones are bounded too.
OVERHEAD_TOKENS = 32
# Sorts after every fingerprint.
NO_LIMIT = "z"


@dataclass(frozen=True)
class Parcel:
    rows: Floats
    members: list[Member]
    # Those whose text the head may keep.
    traces: list[dict[str, Any]]
    fingerprints: list[str]
    visits: int


def set_up(start: NewHeadInputs) -> bytes:
    metadata = {
        "backbone": start.backbone,
        "capacity": start.config.capacity or CAPACITIES[-1],
        "half_life": start.config.half_life,
        "has_text": True,
        "text_limit": NO_LIMIT,
        "lost": 0,
        "age": 0,
        "step": None,
        "batches": 0,
        "stages": [],
        "fit": {"seed": start.seed, "visits": 0, "traces": 0, "visit_weight": 1},
    }
    return encode_head(added_up([]), [], [], [], metadata)


def _kept_trace(visited: TraceStates, step: int, half: int, times: int) -> dict[str, Any]:
    """Masked text is not kept."""
    entry = visited.entry
    stretches = groupby(zip(visited.tokens, entry.rollout.counted, strict=True), lambda pair: pair[1])
    return {
        "fingerprint": entry.fingerprint,
        "place": entry.place,
        "group": entry.group,
        "step": step,
        "prompt": shortened_question(entry.question),
        "times": times,
        "half": half,
        "tokens": len(visited.states.final),
        "parts": ["".join(token for token, _ in pairs) for is_counted, pairs in stretches if is_counted],
    }


def pack(head: NgramHead, visits: Iterable[TraceStates], share: StepShare) -> Parcel:
    everyone = sorted(visits, key=lambda one: one.entry.first_visit)
    copies = dict[tuple[str, bytes], list[TraceStates]]()
    for one in everyone:
        if len(one.states.final) > 0:
            copies.setdefault((one.entry.fingerprint, bytes(one.entry.rollout.counted)), []).append(one)
    rows, members, traces = [], [], []
    for first, *others in copies.values():
        entry, keys, times = first.entry, keys_of(first.states), 1 + len(others)
        # A group's traces take turns, so that each half has as many of each prompt.
        group = fingerprint("half", str(head.fit["seed"]), entry.group, str(share.step))
        half = (entry.turn + int(group[-1], 16)) % 2
        rows.append(np.column_stack([keys, np.tile([*copies_in_halves(half, times), 0], (len(keys), 1))]))
        members.append((entry.fingerprint, group, half, times))
        if head.metadata["has_text"] and entry.fingerprint < head.metadata["text_limit"]:
            traces.append(_kept_trace(first, share.step, half, times))
    fingerprints = [one.entry.fingerprint for one in everyone]
    return Parcel(added_up(rows), members, traces, fingerprints, sum(len(one.states.final) for one in everyone))


def _text_limit(traces: Sequence[dict[str, Any]], capacity: int, limit: str) -> str:
    """The traces whose fingerprints are below it fit, and are a random sample in any order of counting."""
    ordered = sorted(traces, key=lambda trace: trace["fingerprint"])
    rooms = accumulate(trace["tokens"] + OVERHEAD_TOKENS for trace in ordered)
    return next((trace["fingerprint"] for trace, room in zip(ordered, rooms, strict=True) if room > capacity), limit)


def _stage(name: str, metadata: dict[str, Any], leaves_out: bool) -> dict[str, Any]:
    """With it, the extension can take the count back to what one step met."""
    counts = {"batches": metadata["batches"], "visits": metadata["fit"]["visits"], "age": metadata["age"]}
    return {"fingerprint": name, "leaves_out": leaves_out, **counts}


class NgramTally:
    def __init__(self, head: NgramHead, _path: Path | None, config: MerciConfig, _backbone: object) -> None:
        self.head, self.next_visit = head, head.fit["visits"]
        given = {"capacity": config.capacity, "half_life": config.half_life}
        self._options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}

    def add(self, parcels: Iterable[Parcel], step: int, next_visit: int) -> None:
        parcels, head, before = list(parcels), self.head, self.head.metadata | self._options
        half_life, last, capacity = before["half_life"], before["step"], before["capacity"]
        # A head from another run may have counted steps with higher numbers than this one.
        passed = 0 if half_life is None or last is None else max(1, step - last) / half_life
        left, age = 2.0**-passed, before["age"] + passed
        lost = before["lost"] * left
        new = [parcel.rows + np.array([0, 0, 0, lost]) for parcel in parcels]
        rows, lost = within(added_up([head.rows * [1, left, left, left], *new]), capacity, lost)

        label = {"batch": before["batches"], "age": age}
        traces = [*head.traces, *(trace | label for parcel in parcels for trace in parcel.traces)]
        limit = _text_limit(traces, capacity, before["text_limit"])
        fingerprints = [one for parcel in parcels for one in parcel.fingerprints]
        added = {"visits": sum(parcel.visits for parcel in parcels), "traces": len(fingerprints)}
        metadata = before | {
            "step": step,
            "age": age,
            "lost": lost,
            "text_limit": limit,
            "batches": before["batches"] + 1,
            "fit": before["fit"] | {name: before["fit"].get(name, 0) + value for name, value in added.items()},
        }
        if before["batches"]:
            members, stage = head.members, _stage(head.fingerprint, before, leaves_out=False)
        else:
            members = [member for parcel in parcels for member in parcel.members]
            stage = _stage(leave_out_fingerprint(members), metadata, leaves_out=True)
        metadata["stages"] = [*before["stages"], stage]
        kept = [trace for trace in traces if trace["fingerprint"] < limit]
        file = encode_head(rows, kept, members, dict.fromkeys([*head.visited, *fingerprints]), metadata)
        self.head = NgramHead(file, head.device)
        self.next_visit = self.head.fit["visits"]

    def save(self, path: Path) -> None:
        self.head.save(path)


NGRAM = Recipe("ngram", "ngram", NgramHead, set_up, pack, NgramTally)
