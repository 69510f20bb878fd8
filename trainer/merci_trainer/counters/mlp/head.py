"""An mlp head in the format of src/counters/mlp/head-file.ts, with the backbone's weights if those were trained too."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from ...backbone import Backbone, States
from ..interface import InverseCounts, StoredHead
from ..own_file import encode_own_file, fingerprints_tensor
from ..views import View, read_views
from .network import Network, layers_in, outputs_of

BACKBONE = "backbone."
# A network's u is at least this, so that its count is finite.
LEAST_U = 1e-12


def inputs_of(views: Sequence[View], states: States) -> list[Tensor]:
    """For each network. A head without views has one, which reads the last layer."""
    return [view.points(states) for view in views] or [states.final]


def _count_of(outputs: Sequence[Tensor]) -> Tensor:
    """The mean of the networks' counts, from their outputs of [tokens, coins]."""
    return torch.stack([1 / own.square().mean(dim=1).clamp(min=LEAST_U) for own in outputs]).mean(dim=0)


class MlpHead(StoredHead):
    version, offset = 2, 0

    def __init__(self, file: bytes, device: torch.device) -> None:
        super().__init__(file, device)
        self.is_version_1: bool = self.metadata["version"] == 1
        self.views = read_views(self.tensors, self.metadata.get("views", []), device)
        if self.is_version_1:
            self._layers = layers_in(self.tensors, "", 2, device)
            self.coins = len(self._layers[-1][1])
        else:
            self.networks = self.copy_networks(device)
            self.coins = self.metadata["coins"]

    def copy_networks(self, device: torch.device) -> list[Network]:
        return [Network.read(self.tensors, at, device) for at in range(len(self.views) or 1)]

    def record(self, leaves_out: bool = False) -> dict[str, object]:
        return super().record() | {"recipe": "mlp"}

    def prepare(self, backbone: Backbone) -> None:
        trained = {name.removeprefix(BACKBONE): one for name, one in self.tensors.items() if name.startswith(BACKBONE)}
        if trained:
            backbone.model.load_state_dict(trained)

    def measure(self, states: States, leave_out: str | None = None) -> InverseCounts:
        if self.is_version_1:
            return InverseCounts(outputs_of(self._layers, states.final).square().mean(dim=1))
        outputs = [network(rows) for network, rows in zip(self.networks, inputs_of(self.views, states), strict=True)]
        half = self.coins // 2
        first, second = _count_of([own[:, :half] for own in outputs]), _count_of([own[:, half:] for own in outputs])
        return InverseCounts(1 / _count_of(outputs), first / (first + second))

    def after(
        self,
        weights: Mapping[str, Tensor],
        backbone: Backbone | None,
        traces: Sequence[str],
        visits: int,
        options: Mapping[str, Any] | None = None,
    ) -> "MlpHead":
        """The next head: with these weights, and with `traces`, given by their fingerprints, as visited."""
        tensors = {name: one for name, one in self.tensors.items() if name.startswith("views.")} | dict(weights)
        if backbone:
            tensors |= {BACKBONE + name: one.clone() for name, one in backbone.model.state_dict().items()}
        tensors["visited"] = fingerprints_tensor(dict.fromkeys([*self.visited, *traces]))
        fit = self.fit | {"traces": self.fit["traces"] + len(traces), "visits": self.fit["visits"] + visits}
        return MlpHead(encode_own_file(tensors, {**self.metadata, **(options or {}), "fit": fit}), self.device)
