"""The stored visits: one row for a token, or for several that thinning has joined. They stay on the CPU."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from ..own_file import bytes_tensor

EXCERPT_BYTES, EXCERPT_HEADER, EXCERPT_BEFORE = 104, 4, 64


def excerpts_of(tokens: Sequence[str], counted: Sequence[bool]) -> Tensor:
    """The text around each counted token, behind where the token starts and ends, the length, and the cut ends."""
    # The result is [counted tokens, EXCERPT_BYTES].
    # Masked text is not stored either. An ellipsis stands where it was.
    followed = zip(tokens, counted, [*counted[1:], False], strict=True)
    pieces = [(token if own else "…" * after).encode(errors="replace") for token, own, after in followed]
    room, lengths = EXCERPT_BYTES - EXCERPT_HEADER, np.fromiter(map(len, pieces), int)
    total, mask = lengths.sum(), np.array(counted, dtype=bool)
    end = lengths.cumsum()[mask]
    start = end - lengths[mask]
    first = np.maximum(0, start - EXCERPT_BEFORE)
    last = np.minimum(total, first + room)
    header = [start - first, np.minimum(end, last) - first, last - first, (first > 0) + 2 * (last < total)]
    windows = sliding_window_view(np.frombuffer(b"".join(pieces) + bytes(room), dtype=np.uint8), room)
    return torch.from_numpy(np.hstack([np.column_stack(header).astype(np.uint8), windows[first]]))


@dataclass(frozen=True)
class StoredVisits:
    # By their names in a head file. "owners" holds each row's index in `traces`.
    # A view's points are [rows, dimensions], the excerpts [rows, EXCERPT_BYTES], and the other columns [rows].
    columns: Mapping[str, Tensor]
    traces: Sequence[Mapping[str, Any]]

    def __len__(self) -> int:
        return len(self.columns["masses"])

    @classmethod
    def empty(cls, widths: Sequence[int]) -> Self:
        columns = {
            "masses": torch.empty(0),
            "halves": torch.empty(0, dtype=torch.uint8),
            "owners": torch.empty(0, dtype=torch.int32),
            "excerpts": torch.empty(0, EXCERPT_BYTES, dtype=torch.uint8),
        }
        for view, width in enumerate(widths):
            columns[f"views.{view}.points"] = torch.empty(0, width, dtype=torch.int8)
            columns[f"views.{view}.overlaps"] = torch.empty(0)
        return cls(columns, [])

    @classmethod
    def of_file(cls, tensors: Mapping[str, Tensor], widths: Sequence[int]) -> Self:
        columns = {name: tensors[name] for name in cls.empty(widths).columns if name in tensors}
        return cls(columns, json.loads(tensors["traces"].numpy().tobytes()))

    def tensors(self) -> dict[str, Tensor]:
        return {**self.columns, "traces": bytes_tensor(json.dumps(self.traces, separators=(",", ":")).encode())}

    def followed_by(self, others: Sequence["StoredVisits"]) -> "StoredVisits":
        """The result has this one's columns, so a head without text stays without."""
        parts, traces, owners = [self, *others], list[Mapping[str, Any]](), []
        for part in parts:
            owners.append(part.columns["owners"] + len(traces))
            traces += part.traces
        columns = {name: torch.cat([part.columns[name] for part in parts]) for name in self.columns}
        return StoredVisits(columns | {"owners": torch.cat(owners)}, traces)

    def with_masses(self, masses: Tensor) -> "StoredVisits":
        """Without the rows that have no mass left, and the traces that have no row left."""
        # index_select copies whole rows, and is several times as fast as a mask.
        kept = (masses > 0).nonzero()[:, 0]
        columns = {name: column.index_select(0, kept) for name, column in {**self.columns, "masses": masses}.items()}
        left, owners = torch.unique(columns["owners"], return_inverse=True)
        return StoredVisits(columns | {"owners": owners.int()}, [self.traces[owner] for owner in left.tolist()])
