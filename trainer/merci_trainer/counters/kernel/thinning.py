"""Brings stored visits down to a capacity by joining near pairs.

One of a pair is drawn in proportion to its mass, and takes the mass of both. So every row keeps its mass on average,
and any count stays unbiased. Repeats join at no loss, and a rare state keeps its row for longest.
"""

import math

import torch
from torch import Generator, Tensor

from ...fingerprints import fingerprint
from .stored import StoredVisits

LEAF = 8
# A split looks at this many dimensions, which is enough to keep near points together.
SPLIT_DIMENSIONS = 32


def _leaves(points: Tensor, random: Generator) -> Tensor:
    """Rows that lie close, as [leaves, LEAF] with −1 for none. All nodes of a level are halved at once."""
    count, width = points.shape
    order, places, used = torch.arange(count), torch.arange(count), min(width, SPLIT_DIMENSIONS)
    depth = max(0, math.ceil(math.log2(count / LEAF)))

    def bounds(level: int) -> Tensor:
        nodes = 1 << level
        return (torch.arange(nodes + 1) * count + nodes - 1) // nodes

    for level in range(depth):
        offset = int(torch.randint(width - used + 1, (), generator=random))
        part = points[:, offset : offset + used].index_select(0, order).float()
        nodes, edges = places * 2**level // count, bounds(level)
        a, b = part[edges[:-1] + torch.randint(2**40, (2, 2**level), generator=random) % edges.diff()]
        along = (a - b).index_select(0, nodes).mul_(part).sum(dim=1).long()
        order = order[(nodes * 2**32 + along).argsort(stable=True)]
    edges = bounds(depth)
    slots = edges[:-1, None] + torch.arange(LEAF)
    return torch.where(slots < edges[1:, None], order[slots.clamp(max=count - 1)], -1)


def _pairs(leaves: Tensor, points: Tensor, masses: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Disjoint pairs of rows, cheapest first in each leaf. A cost is the variance that joining adds to a count."""
    own = points.index_select(0, leaves.flatten().clamp(min=0)).unflatten(0, leaves.shape).float()
    mass = masses[leaves].double()  # [leaves, LEAF], and `own` has the dimensions too
    products = own @ own.mT  # [leaves, LEAF, LEAF], as the costs are
    squares = products.diagonal(dim1=1, dim2=2)
    costs = mass[:, :, None] * mass[:, None] * (squares[:, :, None] + squares[:, None] - 2 * products)
    costs.diagonal(dim1=1, dim2=2).fill_(math.inf)
    free, found = leaves >= 0, []
    for _ in range(LEAF // 2):
        cost, at = costs.where(free[:, :, None] & free[:, None], math.inf).flatten(1).min(dim=1)
        pair = torch.stack([at // LEAF, at % LEAF], dim=1)
        free = free.scatter(1, pair, False)
        found.append((*leaves.gather(1, pair).T, cost))
    a, b, cost = (torch.cat(column) for column in zip(*found, strict=True))  # each [leaves × LEAF / 2]
    return a[cost.isfinite()], b[cost.isfinite()], cost[cost.isfinite()]


def thinned(stored: StoredVisits, capacity: int, seed: str) -> StoredVisits:
    random = Generator().manual_seed(int(fingerprint("thinning", seed), 16))
    while len(stored) > capacity:
        points = torch.cat([column for name, column in stored.columns.items() if name.endswith(".points")], dim=1)
        masses, found = stored.columns["masses"].clone(), []
        # The halves must stay independent of each other.
        for half in (0, 1):
            rows = (stored.columns["halves"] == half).nonzero()[:, 0]
            if len(rows) > 1:
                own = points.index_select(0, rows)
                a, b, cost = _pairs(_leaves(own, random), own, masses[rows])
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
