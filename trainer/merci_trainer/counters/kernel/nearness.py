"""How much one point counts for another: 1 if they are the same, falling to 0 at the cosine 1 − radius."""

import torch
from torch import Tensor

# A stored point is a byte for each dimension, and this is what 1 becomes.
BYTE_SCALE = 127
# A smoothed state still resembles those this many tokens away.
NEIGHBOURS = 16
# Queries and stored points at a time: a processor's cache, or 256 MB of a GPU.
CPU_TILE, GPU_TILE = (256, 4096), (2048, 32_768)


def to_bytes(points: Tensor) -> Tensor:
    return (BYTE_SCALE * points).round().to(torch.int8)


def _kernel_in_place(cosines: Tensor, radius: float) -> Tensor:
    return cosines.sub_(1 - radius).div_(radius).relu_().pow_(3)


def overlaps_of(points: Tensor, radius: float) -> Tensor:
    """For each point of a trace, how much the points around it count for it. One visit is divided by this."""
    tokens = len(points)  # [tokens, dimensions]
    padded = torch.nn.functional.pad(points, (0, 0, NEIGHBOURS, 2 * NEIGHBOURS - tokens % NEIGHBOURS))
    # Each block of NEIGHBOURS tokens meets itself and the blocks on both sides: [blocks, NEIGHBOURS, 3 × NEIGHBOURS].
    around = padded.unfold(0, 3 * NEIGHBOURS, NEIGHBOURS)
    near = _kernel_in_place(around[:, :, NEIGHBOURS:-NEIGHBOURS].mT @ around, radius).triu_().tril_(2 * NEIGHBOURS)
    near.diagonal(NEIGHBOURS, 1, 2).fill_(1)
    return near.sum(dim=2).flatten()[:tokens]


def counts_of(queries: Tensor, stored: Tensor, weights: Tensor, radius: float) -> Tensor:
    """The kernel between queries and stored points, times the weights.

    `queries` is [queries, dimensions], `stored` is [stored, dimensions] and scaled back from bytes, and `weights` is
    [stored, columns]. The result is [queries, columns].
    """
    query_rows, stored_rows = CPU_TILE if queries.device.type == "cpu" else GPU_TILE
    totals = queries.new_zeros(len(queries), weights.shape[1])
    for first in range(0, len(queries), query_rows):
        some = slice(first, first + query_rows)
        for start in range(0, len(stored), stored_rows):
            tile = slice(start, start + stored_rows)
            totals[some] += _kernel_in_place(queries[some] @ stored[tile].T, radius) @ weights[tile]
    return totals
