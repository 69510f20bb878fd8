"""The replay buffer: visits with the coins that they drew. It stays on the CPU, and holds no text.

When it is full, near rows are joined, and the joined row has the mean of all their coins. For repeats of one state,
the loss then has the same minimum as if every visit had been kept, so a count can grow far beyond the capacity.
"""

from collections.abc import Mapping, Sequence

import torch
from torch import Generator, Tensor

from ..pairs import CPU, near_pairs

# Columns by name. "inputs" is [rows, the networks' standardised inputs side by side], and "masses" is [rows]: how many
# visits each row stands for. The buffer also has "coins", [rows, coins], and the two parts of a row's priority in each
# network, "updates" and "u", [rows, networks].
Rows = Mapping[str, Tensor]


def rows_of(inputs: Sequence[Tensor]) -> Rows:
    """Visits that have no coins yet, from their standardised inputs for each network."""
    return {
        "inputs": torch.cat(list(inputs), dim=1).bfloat16().cpu(),
        "masses": torch.ones(len(inputs[0])),
    }


def joined(parts: Sequence[Rows]) -> Rows:
    return {name: torch.cat([part[name] for part in parts]) for name in parts[0]}


def mean_coins(masses: Tensor, coins: int, random: Generator) -> Tensor:
    """[rows, coins]: for each row, the means of as many fair ±1 coins as it has visits."""
    flips = masses[:, None].expand(-1, coins)
    return (2 * torch.binomial(flips, torch.full_like(flips, 0.5), generator=random) / flips - 1).half()


def as_new(rows: Rows, coins: Tensor, networks: int) -> Rows:
    """With the priority of a visit that has never been trained on."""
    return {**rows, "coins": coins, "updates": torch.zeros(len(coins), networks), "u": torch.ones(len(coins), networks)}


def thinned(rows: Rows, capacity: int, random: Generator, device: torch.device = CPU) -> Rows:
    """A pair keeps the inputs of one of its rows, drawn in proportion to its mass, and the mean of all else."""
    while (size := len(rows["masses"])) > capacity:
        masses = rows["masses"]
        found = near_pairs(rows["inputs"].to(device), masses.to(device), torch.arange(size, device=device), random)
        a, b, cost = (column.cpu() for column in found)
        # A quarter at most, so that a rare row is not joined only because it was left over in its leaf.
        chosen = cost.argsort(stable=True)[: min(size - capacity, size // 4)]
        a, b = a[chosen], b[chosen]
        both = masses[a] + masses[b]
        first_stays = torch.rand(len(both), generator=random) * both < masses[a]
        stays, goes = a.where(first_stays, b), b.where(first_stays, a)
        kept = torch.ones(size, dtype=torch.bool).index_fill(0, goes, False)
        places, share = (kept.cumsum(0) - 1)[stays], (masses[goes] / both)[:, None]
        left = {name: column[kept] for name, column in rows.items()}
        for name in rows.keys() - {"inputs", "masses"}:
            left[name][places] = rows[name][stays].float().lerp(rows[name][goes].float(), share).to(rows[name].dtype)
        left["masses"][places] = both
        rows = left
    return rows
