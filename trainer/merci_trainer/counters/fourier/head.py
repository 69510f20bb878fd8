"""A head in the format of docs/counting.md: random Fourier features of the whitened state, and a readout."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from ...backbone import States
from ..coins import COINS
from ..interface import NO_TOKENS, Measured, StoredHead
from ..own_file import encode_own_file, fingerprints_tensor

HEAD_FORMAT_VERSION = 1
SHARPNESS = 8
# The prior counts as this many visits.
OFFSET = 1
# Features are made for this many states at a time, which bounds their memory.
BATCH_ROWS = 4096
# Added to every direction's variance, as a share of the mean variance, so that empty ones are not blown up.
SHRINKAGE = 0.1


class FeatureMap:
    """The dot product of two states' features is about exp(8 × (cos − 1)), once the states are whitened."""

    def __init__(self, mean: Tensor, whitening: Tensor, signs: Tensor, device: torch.device) -> None:
        self.mean, self.whitening, self.signs = mean.to(device), whitening.to(device), signs
        bits = torch.from_numpy(np.unpackbits(signs.numpy(), axis=1)).to(device)
        self.frequencies = math.sqrt(SHARPNESS) * (2 * bits.float() - 1)
        self.size = 2 * self.frequencies.shape[1]

    @classmethod
    def fit(cls, moments: Tensor, size: int, seed: int) -> Self:
        """`moments` is XᵀX in fp64, where each row of X is a 1 followed by a state."""
        rows, width = moments[0, 0], len(moments) - 1
        if rows == 0:
            raise ValueError(NO_TOKENS)
        mean = moments[0, 1:] / rows
        scatter = moments[1:, 1:] - rows * torch.outer(mean, mean)
        if scatter.trace() <= 1e-12 * moments.trace():
            raise ValueError("The base model's states are all the same. Raise prefit_batches or the temperature.")
        variances, directions = torch.linalg.eigh(scatter / scatter.trace())
        whitening = directions * (variances + SHRINKAGE / width).rsqrt() @ directions.T
        signs = torch.from_numpy(
            np.random.default_rng([seed, 0]).integers(256, size=(width, size // 16), dtype=np.uint8)
        )
        return cls(mean.float(), whitening.float(), signs, moments.device)

    def __call__(self, states: Tensor) -> Tensor:
        angles = torch.nn.functional.normalize((states - self.mean) @ self.whitening, dim=1) @ self.frequencies
        return math.sqrt(2 / self.size) * torch.cat([angles.cos(), angles.sin()], dim=1)


def encode_head(
    features: FeatureMap, readout: Tensor, visited: Sequence[str], backbone: Mapping[str, str], fit: Mapping[str, Any]
) -> bytes:
    tensors = {
        "mean": features.mean,
        "whitening": features.whitening,
        "signs": features.signs,
        "readout": readout,
        "visited": fingerprints_tensor(visited),
    }
    recipe = {"version": HEAD_FORMAT_VERSION, "recipe": "fourier-ridge", "offset": OFFSET, "sharpness": SHARPNESS}
    return encode_own_file(tensors, {**recipe, "backbone": backbone, "fit": fit})


class Head(StoredHead):
    version, coins, offset = HEAD_FORMAT_VERSION, COINS, OFFSET

    def __init__(self, file: bytes, device: torch.device) -> None:
        super().__init__(file, device)
        self.features = FeatureMap(self.tensors["mean"], self.tensors["whitening"], self.tensors["signs"], device)
        self.readout = self.tensors["readout"].to(device)

    def inverse_counts(self, states: Tensor) -> Tensor:
        return torch.cat(
            [(self.features(part) @ self.readout).square().mean(dim=1) for part in torch.split(states, BATCH_ROWS)]
        )

    def measure(self, states: States, leave_out: str | None = None) -> Measured:
        return Measured(self.inverse_counts(states.final))
