"""A backbone that learns with its head. Stored states would go stale, so whole traces are kept and read again."""

import json
import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple
from itertools import accumulate
from pathlib import Path

import torch
from torch import Generator, Tensor

from ...backbone import Backbone, Rollout, States
from ..own_file import bytes_tensor
from .buffer import Rows, as_new, joined, mean_coins, rows_of
from .head import MlpHead
from .learning import BACKBONE_RATE, load_moments, moments_of, move_backbone, random_for
from .network import Network, named
from .side_files import beside, read_state, save_cfn_folder, save_state

# A trace with the number of its first visit, from which its coins follow.
Kept = tuple[int, Rollout]
# A file of its own, because token ids are text, and must not be uploaded with the rest.
ROLLOUTS = "rollouts"


def sample_within(traces: Iterable[Kept], capacity: int, seed: int) -> list[Kept]:
    """An even sample of at least one trace. A trace's lot never changes, so samples can be sampled again."""
    ordered = sorted(traces, key=lambda trace: random_for("lot", seed, trace[0]).initial_seed())
    totals = accumulate(sum(rollout.counted) for _, rollout in ordered)
    return [trace for trace, total in zip(ordered, totals, strict=True) if total <= capacity] or ordered[:1]


class TrainedBackbone:
    def __init__(self, backbone: Backbone, head: MlpHead, path: Path | None, saved: Mapping[str, Tensor]) -> None:
        self.backbone, self._seed, self._coins = backbone, head.fit["seed"], head.coins
        head.prepare(backbone)
        self._adam = torch.optim.Adam(backbone.model.requires_grad_(True).parameters(), BACKBONE_RATE)
        load_moments(self._adam, saved, "backbone")
        self._traces: list[Kept] = []
        # How many visits each kept one stands for.
        self._mass = 1.0
        if path and beside(path, ROLLOUTS).exists():
            stored = json.loads(read_state(path, head, ROLLOUTS)[0]["traces"].numpy().tobytes())
            self._traces = [(first, Rollout(*rollout)) for first, rollout in stored]
        elif path:
            warnings.warn(
                f"{beside(path, ROLLOUTS)} is missing, so the head will forget the earlier steps.", stacklevel=1
            )

    def keep(self, traces: Sequence[Kept], capacity: int, all_visits: int) -> None:
        self._traces = sample_within([*self._traces, *traces], capacity, self._seed)
        self._mass = all_visits / max(1, sum(sum(rollout.counted) for _, rollout in self._traces))

    def rows(self, network: Network) -> Rows | None:
        """The kept traces as the backbone now sees them."""
        parts = [
            as_new(rows_of([network.standardised(states.final)]), self._coins_of(at), 1)
            for at, states in self.backbone.read([rollout for _, rollout in self._traces])
            if isinstance(states, States)
        ]
        return joined(parts) if parts else None

    @torch.enable_grad()  # type: ignore[no-untyped-call, untyped-decorator, unused-ignore]
    def learn(self, network: Network, random: Generator) -> None:
        """One pass over the kept traces, with the network held still."""
        move_backbone(self.backbone, self._adam, to_gpu=True)
        rollouts = [rollout for _, rollout in self._traces]
        batches = list(self.backbone.batches(rollouts, range(len(rollouts))))
        for batch in (batches[at] for at in torch.randperm(len(batches), generator=random).tolist()):
            outputs = network(torch.cat([one.final for one in self.backbone.forward([rollouts[at] for at in batch])]))
            coins = torch.cat([self._coins_of(at) for at in batch]).to(outputs)
            torch.autograd.backward(torch.nn.functional.mse_loss(outputs, coins))
            self._adam.step()
            self._adam.zero_grad()
        move_backbone(self.backbone, self._adam, to_gpu=False)

    def moments(self) -> dict[str, Tensor]:
        return moments_of(self._adam, "backbone")

    def save(self, path: Path, head: MlpHead, next_visit: int) -> None:
        stored = json.dumps([(first, astuple(rollout)) for first, rollout in self._traces], separators=(",", ":"))
        save_state(path, head, {"traces": bytes_tensor(stored.encode())}, next_visit, ROLLOUTS)
        save_cfn_folder(path, self.backbone, named(head.networks[0].as_one_chain()))

    def _coins_of(self, trace: int) -> Tensor:
        """Scaled to the size of a mean over all the visits that one stands for."""
        first, rollout = self._traces[trace]
        coins = mean_coins(torch.ones(sum(rollout.counted)), self._coins, random_for("coins", self._seed, first))
        return coins / math.sqrt(self._mass)
