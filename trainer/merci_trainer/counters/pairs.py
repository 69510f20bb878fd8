"""Finds near pairs among many points, for the recipes that join visits to stay within a capacity."""

import math

import torch
from torch import Generator, Tensor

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
    own = points.index_select(0, leaves.flatten().clamp(min=0)).view(*leaves.shape, -1).float()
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


def near_pairs(points: Tensor, masses: Tensor, random: Generator) -> tuple[Tensor, Tensor, Tensor]:
    """Each pair's two rows and its cost. `points` is [rows, dimensions], on about the scale of a signed byte."""
    return _pairs(_leaves(points, random), points, masses)
