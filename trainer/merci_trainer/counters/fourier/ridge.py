"""The sums that a head is solved from. Visits are added to them, so no state is ever kept."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..coins import COINS, coins_of
from .head import BATCH_ROWS, FeatureMap

MIN_PRIOR_PRECISION = 0.05
CALIBRATED = 0.9


@dataclass(frozen=True)
class Solution:
    readout: Tensor  # [features, COINS]
    prior_precision: float
    visit_weight: float


class RidgeSums:
    """ΦᵀΦ, [features, features], and ΦᵀC, [features, COINS]. After millions of visits, fp32 would lose the prior."""

    def __init__(self, features: FeatureMap, seed: int) -> None:
        self.features, self.seed = features, seed
        size, device = features.size, features.mean.device
        self.gram = torch.zeros(size, size, dtype=torch.float64, device=device)
        self.coin_sums = torch.zeros(size, COINS, dtype=torch.float64, device=device)
        self._waiting: list[tuple[Tensor, Tensor]] = []
        self._waiting_rows = 0

    def add(self, states: Tensor, first_visit: int) -> None:
        """Short traces wait for each other, since each product passes over the whole of ΦᵀΦ."""
        self._waiting.append((states, coins_of(self.seed, first_visit, len(states)).to(states.device)))
        self._waiting_rows += len(states)
        if self._waiting_rows >= BATCH_ROWS:
            self.flush()

    def flush(self) -> None:
        if not self._waiting:
            return
        all_states, all_coins = (torch.cat(parts) for parts in zip(*self._waiting, strict=True))
        self._waiting, self._waiting_rows = [], 0
        for states, coins in zip(torch.split(all_states, BATCH_ROWS), torch.split(all_coins, BATCH_ROWS), strict=True):
            features = self.features(states)  # [rows, features], with coins of [rows, COINS]
            self.gram += features.T @ features
            self.coin_sums += features.T @ coins

    def fade(self, share: float) -> None:
        """Makes each visit so far count as `share` of itself. A sum of N coins grows as √N, hence the root."""
        self.flush()
        self.gram *= share
        self.coin_sums *= math.sqrt(share)

    def solve(self, prior_precision: float = 1.0) -> Solution:
        """The readout is (ΦᵀΦ + ρI)⁻¹ (ΦᵀC + √ρ P), with P a random prior. ρ moves from the given value until an
        unseen state scores about 1. Where it cannot, the readout is scaled, and a visit counts as that score."""
        self.flush()
        signs = np.random.default_rng([self.seed, 1]).choice([-1.0, 1.0], tuple(self.coin_sums.shape))
        prior = torch.from_numpy(signs).to(self.gram.device)
        while True:
            shrunk = self.gram.clone()
            shrunk.diagonal().add_(prior_precision)
            targets = self.coin_sums + math.sqrt(prior_precision) * prior
            weights = torch.cholesky_solve(targets, torch.linalg.cholesky(shrunk))
            # An unseen state's features point in a random direction, so it scores the mean square of the weights.
            unseen = weights.square().mean().item()
            better = min(1.0, max(MIN_PRIOR_PRECISION, prior_precision * unseen))
            if CALIBRATED <= unseen <= 1 / CALIBRATED or better == prior_precision:
                return Solution((weights / math.sqrt(unseen)).float(), prior_precision, unseen)
            prior_precision = better
