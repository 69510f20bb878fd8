"""Finds near pairs among many points, for the recipes that join visits to stay within a capacity.

It all runs on the points' device. Random numbers are drawn on the CPU, so that every device draws the same.
"""

import math

import torch
from torch import Generator, Tensor

CPU = torch.device("cpu")
LEAF = 8
# A split looks at this many dimensions, which is enough to keep near points together.
SPLIT_DIMENSIONS = 32
# Leaves at a time on the CPU, so that their points stay in its cache.
CPU_LEAVES = 512


def _leaves(points: Tensor, rows: Tensor, random: Generator) -> Tensor:
    """Rows that lie close, as [leaves, LEAF at most] with −1 for none. They are halved across random lines."""
    (count,), width, device = rows.shape, points.shape[1], points.device
    used, depth = min(width, SPLIT_DIMENSIONS), max(0, math.ceil(math.log2(count / LEAF)))
    # Some rows stand twice, so that all nodes of a level have one size and are halved at once.
    size = math.ceil(count / 2**depth) * 2**depth
    rows, order = torch.cat([rows, rows[: size - count]]), torch.arange(size, device=device)
    for level in range(depth):
        offset = int(torch.randint(width - used + 1, (), generator=random, device=CPU))
        nodes = torch.arange(2**level, device=device)
        part = points[:, offset : offset + used].index_select(0, rows[order]).view(len(nodes), -1, used).float()
        a, b = part[nodes, torch.randint(part.shape[1], (2, len(nodes)), generator=random, device=CPU).to(device)]
        along = ((a - b)[:, None] @ part.mT)[:, 0]  # [nodes, their rows]
        order = order.view(len(nodes), -1).gather(1, along.argsort(dim=1, stable=True)).flatten()
    return rows[order].where(order < count, -1).view(2**depth, -1)


def _distances(points: Tensor, leaves: Tensor) -> Tensor:
    """Squared, within each leaf: [leaves, their rows, their rows]."""
    own = points.index_select(0, leaves.flatten()).view(*leaves.shape, -1).float()
    products = own @ own.mT
    squares = products.diagonal(dim1=1, dim2=2)
    return squares[:, :, None] + squares[:, None] - 2 * products


def near_pairs(points: Tensor, masses: Tensor, rows: Tensor, random: Generator) -> tuple[Tensor, Tensor, Tensor]:
    """Disjoint pairs of two or more `rows` of `points`, which is [all rows, dimensions]. Gives both rows and the cost.

    A cost is the variance that joining adds to a count, and the cheapest pairs of a leaf are taken first.
    """
    leaves = _leaves(points, rows, random)
    size = leaves.shape[1]
    parts = torch.split(leaves.clamp(min=0), CPU_LEAVES if points.device == CPU else len(leaves))
    mass = masses[leaves]
    costs = torch.cat([_distances(points, part) for part in parts]).mul_(mass[:, :, None]).mul_(mass[:, None])
    costs.diagonal(dim1=1, dim2=2).fill_(math.inf)
    costs.masked_fill_((leaves[:, :, None] < 0) | (leaves[:, None] < 0), math.inf)
    every, found = torch.arange(len(leaves), device=rows.device), []
    for _ in range(size // 2):
        cost, at = costs.flatten(1).min(dim=1)
        pair = at // size, at % size
        for taken in pair:
            costs[every, taken] = costs[every, :, taken] = math.inf
        found.append((*(leaves[every, taken] for taken in pair), cost))
    a, b, cost = (torch.cat(column) for column in zip(*found, strict=True))  # each [leaves × size / 2]
    is_pair = cost.isfinite()
    return a[is_pair], b[is_pair], cost[is_pair]
