"""A head in the format of src/counters/fourier/head-file.ts."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...backbone import States
from ..coins import COINS
from ..interface import InverseCounts, StoredHead
from ..own_file import encode_own_file, fingerprints_tensor

HEAD_FORMAT_VERSION = 1
SHARPNESS = 8
# The prior counts as this many visits.
OFFSET = 1
# Features are made for this many states at a time, which bounds their memory.
BATCH_ROWS = 4096


class FeatureMap:
    """The dot product of two states' features is about exp(8 × (cos − 1)), once the states are whitened."""

    def __init__(self, mean: Tensor, whitening: Tensor, signs: Tensor, device: torch.device) -> None:
        # [hidden], [hidden, hidden], and [hidden, features / 16] with eight signs to a byte.
        self.mean, self.whitening, self.signs = mean.to(device), whitening.to(device), signs
        bits = torch.from_numpy(np.unpackbits(signs.numpy(), axis=1)).to(device)
        self.frequencies = math.sqrt(SHARPNESS) * (2 * bits.float() - 1)  # [hidden, features / 2]
        self.size = 2 * self.frequencies.shape[1]

    def __call__(self, states: Tensor) -> Tensor:
        """From [rows, hidden] to [rows, features]."""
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
        self.readout = self.tensors["readout"].to(device)  # [features, COINS]

    def inverse_counts(self, states: Tensor) -> Tensor:
        return torch.cat(
            [(self.features(part) @ self.readout).square().mean(dim=1) for part in torch.split(states, BATCH_ROWS)]
        )

    def measure(self, states: States, leave_out: str | None = None) -> InverseCounts:
        return InverseCounts(self.inverse_counts(states.final))
