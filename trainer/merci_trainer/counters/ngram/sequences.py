"""A sequence is a counted token and the two before it. src/counters/ngram/sequences.ts gives the same keys."""

import numpy as np
from numpy.typing import NDArray

from ...backbone import States

Floats = NDArray[np.float64]


def _hashes(ids: NDArray[np.uint32], factor: int) -> NDArray[np.uint32]:
    padded = np.concatenate([np.zeros(2, np.uint32), ids])
    hashes = np.full(len(ids), factor, np.uint32)
    for part in (padded[:-2], padded[1:-1], ids, np.zeros_like(ids)):
        hashes = (hashes ^ part) * np.uint32(factor)
        hashes ^= hashes >> np.uint32(15)
    return hashes


def keys_of(states: States) -> Floats:
    """For each token, a 53-bit hash of the sequence that it ends. The ids before a response's start are 0."""
    ids = states.final[:, 0].numpy().astype(np.uint32)
    high = (_hashes(ids, 0x85EBCA6B) >> np.uint32(11)).astype(np.float64)
    return high * 2.0**32 + _hashes(ids, 0xC2B2AE35).astype(np.float64)
