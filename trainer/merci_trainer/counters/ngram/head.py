"""An ngram head in the format of src/counters/ngram/head-file.ts."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch

from ...backbone import States
from ...fingerprints import fingerprint
from ..interface import InverseCounts, StoredHead
from ..own_file import bytes_tensor, encode_own_file, fingerprints_tensor
from .sequences import Floats, keys_of

# A trace of the first batch: its fingerprint, its group's, its half, and how many copies it has.
Member = tuple[str, str, int, int]


def copies_in_halves(half: int, times: int) -> list[int]:
    """A trace's copies take turns, starting with its own half."""
    return [(times + (at == half)) // 2 for at in (0, 1)]


def leave_out_fingerprint(members: Sequence[Member]) -> str:
    """Names the count in which each trace's own visits are ignored."""
    return fingerprint("leaves out", json.dumps(members))


def encode_head(
    rows: Floats,
    traces: Sequence[Mapping[str, Any]],
    members: Sequence[Member],
    visited: Iterable[str],
    metadata: Mapping[str, Any],
) -> bytes:
    tensors = {
        "counts": torch.from_numpy(rows),
        "traces": bytes_tensor(json.dumps(traces).encode()),
        "members": bytes_tensor(json.dumps(members).encode()),
        "visited": fingerprints_tensor(visited),
    }
    own = {"version": NgramHead.version, "recipe": "ngram", "offset": NgramHead.offset}
    return encode_own_file(tensors, {**metadata, **own})


class NgramHead(StoredHead):
    version, coins, offset, can_leave_out = 1, 0, 1, True

    @cached_property
    def rows(self) -> Floats:
        rows: Floats = self.tensors["counts"].numpy()
        return rows[np.argsort(rows[:, 0], kind="stable")]

    @cached_property
    def traces(self) -> list[dict[str, Any]]:
        return list(json.loads(self.tensors["traces"].numpy().tobytes()))

    @cached_property
    def members(self) -> list[Member]:
        return list(map(tuple, json.loads(self.tensors["members"].numpy().tobytes())))

    def record(self, leaves_out: bool = False) -> dict[str, Any]:
        details = {
            "recipe": "ngram",
            "half_life": self.metadata["half_life"],
            "thinned": self.metadata["lost"] > 0 or None,
        }
        stage = {"fingerprint": leave_out_fingerprint(self.members), "leaves_out": True} if leaves_out else {}
        return super().record() | {name: value for name, value in details.items() if value is not None} | stage

    def without_text(self) -> bytes:
        return encode_head(self.rows, [], self.members, self.visited, self.metadata | {"has_text": False})

    def measure(self, states: States, leave_out: str | None = None) -> InverseCounts:
        keys, balance = keys_of(states), np.ones(2)
        counts = self._counts_of(keys)
        if found := self._left_out.get(leave_out or ""):
            half, sizes = found
            _, places, times = np.unique(keys, return_inverse=True, return_counts=True)
            # A full head may have forgotten some of the trace's own visits.
            counts[:, half] = np.maximum(0, counts[:, half] - times[places])
            # Most of a rare count comes from the trace's group, of which its own half now has less.
            balance = sizes.sum() / (2 * sizes) if sizes.all() else balance
        weighed = torch.from_numpy(counts * balance)
        u = 1 / (1 + torch.from_numpy(counts).sum(dim=1))
        return InverseCounts(u, (weighed[:, 0] / weighed.sum(dim=1)).nan_to_num(0.5))

    @cached_property
    def _keys(self) -> Floats:
        return np.ascontiguousarray(self.rows[:, 0])

    def _counts_of(self, keys: Floats) -> Floats:
        """[keys, halves]"""
        if len(self.rows) == 0:
            return np.zeros((len(keys), 2))
        rows = self.rows[np.searchsorted(self._keys, keys).clip(max=len(self.rows) - 1)]
        return np.where((rows[:, 0] == keys)[:, None], rows[:, 1:3], 0.0)

    @cached_property
    def _left_out(self) -> dict[str, tuple[int, Floats]]:
        """For each trace of the first batch, its half and how many other traces of its group each half has."""
        sizes: dict[str, Floats] = defaultdict(lambda: np.zeros(2))
        for _, group, half, times in self.members:
            sizes[group] += copies_in_halves(half, times)
        return {trace: (half, sizes[group] - np.eye(2)[half]) for trace, group, half, _ in self.members}
