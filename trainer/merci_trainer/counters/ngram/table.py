"""How often each sequence was counted, in rows that are sorted by key.

A row is a sequence's key, its count in each half of the visits, and what `lost` was when the row was made. `lost` is
the most by which forgetting can have lowered any count.
"""

from collections.abc import Sequence

import numpy as np

from .sequences import Floats

COLUMNS = 4


def added_up(parts: Sequence[Floats]) -> Floats:
    """Each key once. Its last column is that of its first row."""
    rows = np.concatenate([np.empty((0, COLUMNS)), *parts])
    _, first, places = np.unique(rows[:, 0], return_index=True, return_inverse=True)
    total: Floats = rows[first]
    for half in (1, 2):
        total[:, half] = np.bincount(places, rows[:, half], len(total))
    return total


def within(rows: Floats, capacity: int, lost: float) -> tuple[Floats, float]:
    """Forgets the rarest sequences, each judged by the highest count that it could truly have. Ties all go."""
    if len(rows) <= capacity:
        return rows, lost
    highest = rows[:, 1] + rows[:, 2] + rows[:, 3]
    place = len(rows) - capacity - 1
    limit = float(np.partition(highest, place)[place])
    return rows[highest > limit], max(lost, limit)
