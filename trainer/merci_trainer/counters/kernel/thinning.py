"""Brings stored visits down to a capacity by joining near pairs.

One of a pair is drawn in proportion to its mass, and takes the mass of both. So every row keeps its mass on average,
and any count stays unbiased. Repeats join at no loss, and a rare state keeps its row for longest.
"""

import torch
from torch import Generator

from ...fingerprints import fingerprint
from ..pairs import near_pairs
from .stored import StoredVisits


def thinned(stored: StoredVisits, capacity: int, seed: str) -> StoredVisits:
    random = Generator().manual_seed(int(fingerprint("thinning", seed), 16))
    while len(stored) > capacity:
        points = torch.cat([column for name, column in stored.columns.items() if name.endswith(".points")], dim=1)
        masses, found = stored.columns["masses"].clone(), []
        # The halves must stay independent of each other.
        for half in (0, 1):
            rows = (stored.columns["halves"] == half).nonzero()[:, 0]
            if len(rows) > 1:
                a, b, cost = near_pairs(points.index_select(0, rows), masses[rows], random)
                found.append((rows[a], rows[b], cost))
        a, b, cost = (torch.cat(column) for column in zip(*found, strict=True))
        # A quarter at most, so that a rare row is not joined only because it was left over in its leaf.
        chosen = cost.argsort(stable=True)[: min(len(stored) - capacity, len(stored) // 4)]
        a, b = a[chosen], b[chosen]
        both = masses[a] + masses[b]
        first_stays = torch.rand(len(both), generator=random) * both < masses[a]
        masses[a], masses[b] = both * first_stays, both * ~first_stays
        stored = stored.with_masses(masses)
    return stored
