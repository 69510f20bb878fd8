"""The more visits there are, the more alike two states can be asked to be before they count for each other."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ...backbone import States
from ..views import View, even_rows
from .nearness import BYTE_SCALE, counts_of, overlaps_of, to_bytes

# Each view's radius is divided by one of these.
RESOLUTIONS = (1, 1.2, 1.4, 1.7, 2, 2.5, 3, 4, 6, 8)
# What the median token must still count: of all visits, and of those that can be stored.
ENOUGH_OF_ALL, ENOUGH_OF_STORED = 20, 3
QUERIES, MAX_TOKENS = 512, 32_000


def _counts_per_visit(traces: Sequence[Tensor], radius: float) -> Tensor:
    """What tokens of half of the traces count for each visit of the other half: [queries, 1]."""
    asked, stored = torch.cat(list(traces[::2])), torch.cat(list(traces[1::2]))  # [tokens, dimensions]
    weights = 1 / torch.cat([overlaps_of(points, radius) for points in traces[1::2]])[:, None]
    return counts_of(even_rows(asked, QUERIES), to_bytes(stored) / BYTE_SCALE, weights, radius) / len(stored)


def choose_resolution(sample: Sequence[States], views: Sequence[View], visits: int, capacity: int) -> float:
    used, tokens = [], 0
    for states in sample:
        used.append(states)
        tokens += len(states.final)
        if tokens >= MAX_TOKENS and len(used) > 1:
            break
    points = [[view.points(states) for states in used] for view in views]
    chosen: float = RESOLUTIONS[0]
    for resolution in RESOLUTIONS[1:] if len(used) > 1 else ():
        counts = [_counts_per_visit(own, view.radius / resolution) for view, own in zip(views, points, strict=True)]
        typical = torch.stack(counts).mean(dim=0).quantile(0.5).item()
        if typical * visits < ENOUGH_OF_ALL or typical * min(visits, capacity) < ENOUGH_OF_STORED:
            break
        chosen = resolution
    return chosen
