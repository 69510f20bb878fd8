"""An MLP head: two linear layers with a ReLU between them, and the backbone's weights if those were trained too."""

from collections.abc import Mapping

import torch
from torch import Tensor

from ...backbone import Backbone, States
from ..coins import COINS
from ..interface import InverseCounts, StoredHead

HIDDEN = 512
BACKBONE = "backbone."


def network_of(weights: Mapping[str, Tensor], device: torch.device) -> torch.nn.Sequential:
    """Made on no device first, because a layer's own initialisation would take random numbers from training."""
    with torch.device("meta"):
        hidden, width = weights["0.weight"].shape
        network = torch.nn.Sequential(torch.nn.Linear(width, hidden), torch.nn.ReLU(), torch.nn.Linear(hidden, COINS))
    network.to_empty(device=device).load_state_dict({name: weights[name] for name in network.state_dict()})
    return network


class MlpHead(StoredHead):
    version, coins, offset = 1, COINS, 0

    def __init__(self, file: bytes, device: torch.device) -> None:
        super().__init__(file, device)
        self._network = network_of(self.tensors, device).requires_grad_(False)

    def record(self, leaves_out: bool = False) -> dict[str, object]:
        return super().record() | {"recipe": "mlp"}

    def prepare(self, backbone: Backbone) -> None:
        trained = {name.removeprefix(BACKBONE): one for name, one in self.tensors.items() if name.startswith(BACKBONE)}
        if trained:
            backbone.model.load_state_dict(trained)

    def measure(self, states: States, leave_out: str | None = None) -> InverseCounts:
        outputs = self._network(states.final)  # [tokens, hidden] to [tokens, COINS]
        return InverseCounts(outputs.square().mean(dim=1))
