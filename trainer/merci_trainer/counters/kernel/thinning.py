"""Brings stored visits down to a capacity by joining near pairs.

One of a pair is drawn in proportion to its mass, and takes the mass of both. So every row keeps its mass on average,
and any count stays unbiased. Repeats join at no loss, and a rare state keeps its row for longest.
"""

from contextlib import suppress

import torch
from torch import Generator, Tensor

from ...fingerprints import fingerprint
from ..pairs import CPU, near_pairs
from .stored import StoredVisits


def thinned(stored: StoredVisits, capacity: int, seed: str, device: torch.device = CPU) -> StoredVisits:
    """The joining is done on `device`, if that has the room."""
    if len(stored) <= capacity:
        return stored
    points = torch.cat([column for name, column in stored.columns.items() if name.endswith(".points")], dim=1)

    def on(place: torch.device) -> StoredVisits:
        masses, halves = (stored.columns[name].to(place, copy=True) for name in ("masses", "halves"))
        random = Generator().manual_seed(int(fingerprint("thinning", seed), 16))
        return stored.with_masses(_joined(points.to(place), masses, halves, capacity, random).cpu())

    with suppress(torch.OutOfMemoryError):
        return on(device)
    return on(CPU)


def _joined(points: Tensor, masses: Tensor, halves: Tensor, capacity: int, random: Generator) -> Tensor:
    """The masses, with 0 for all but `capacity` rows."""
    # The halves must stay independent of each other.
    left = [(halves == half).nonzero()[:, 0] for half in (0, 1)]
    while (size := sum(map(len, left))) > capacity:
        found = [near_pairs(points, masses, rows, random) for rows in left if len(rows) > 1]
        a, b, cost = (torch.cat(column) for column in zip(*found, strict=True))
        # A quarter at most, so that a rare row is not joined only because it was left over in its leaf.
        chosen = cost.argsort(stable=True)[: min(size - capacity, size // 4)]
        a, b = a[chosen], b[chosen]
        both = masses[a] + masses[b]
        first_stays = torch.rand(len(both), generator=random).to(both) * both < masses[a]
        masses[a], masses[b] = both * first_stays, both * ~first_stays
        left = [rows[masses[rows] > 0] for rows in left]
    return masses
