"""Begins a fourier head as earlier releases did, so that the tests have small ones to go on counting in."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import torch

from merci_trainer.counters.coins import COINS
from merci_trainer.counters.fourier.head import FeatureMap, encode_head
from merci_trainer.counters.registry import RECIPES


def feature_map(states, size, seed):
    """`states` is [rows, hidden]."""
    width = states.shape[1]
    scatter = torch.cov(states.double().T)
    variances, directions = torch.linalg.eigh(scatter / scatter.trace())
    whitening = directions * (variances + 0.1 / width).rsqrt() @ directions.T
    signs = np.random.default_rng([seed, 0]).integers(256, size=(width, size // 16), dtype=np.uint8)
    return FeatureMap(states.mean(dim=0), whitening.float(), torch.from_numpy(signs), states.device)


def beginning_fourier_heads(size=512):
    """A context in which `recipe="fourier"` starts a head with this many features."""

    def set_up(start):
        features = feature_map(torch.cat([states.final for states in start.sample]), size, start.seed)
        fit = {"seed": start.seed, "traces": 0, "visits": 0, "prior_precision": 1.0, "visit_weight": 1.0}
        return encode_head(features, torch.zeros(size, COINS), [], start.backbone, fit)

    return patch.dict(RECIPES, fourier=replace(RECIPES["fourier"], set_up=set_up))
