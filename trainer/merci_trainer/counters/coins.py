"""The fair ±1 coins that a Coin Flipping Network is fitted to."""

import numpy as np
import torch
from torch import Tensor

COINS = 20


def coins_of(seed: int, first_visit: int, visits: int) -> Tensor:
    """[visits, COINS]. A visit's coins follow from the seed and its number, however the visits are split up."""
    # Philox gives four words for each value of its counter.
    words = np.random.Philox(key=seed, counter=first_visit).random_raw(4 * visits)[::4]
    bits = words[:, None] >> np.arange(COINS, dtype=np.uint64) & np.uint64(1)
    return torch.from_numpy(2 * bits.astype(np.float32) - 1)
