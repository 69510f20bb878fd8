"""One input's network: trained layers, and the frozen layers of a random prior whose outputs are added to theirs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import torch
from torch import Generator, Tensor
from torch.nn.functional import linear

# The weight, [outputs, inputs], and the bias of each linear layer. A ReLU stands between two.
Layers = Sequence[tuple[Tensor, Tensor]]
DEPTH = 3


def outputs_of(layers: Layers, rows: Tensor) -> Tensor:
    for at, (weight, bias) in enumerate(layers):
        rows = linear(rows.relu() if at else rows, weight, bias)
    return rows


def named(layers: Layers, prefix: str = "") -> dict[str, Tensor]:
    """As the state dict of a torch.nn.Sequential has them."""
    return {
        f"{prefix}{2 * at}.{part}": tensor.detach()
        for at, layer in enumerate(layers)
        for part, tensor in zip(("weight", "bias"), layer, strict=True)
    }


def layers_in(tensors: Mapping[str, Tensor], prefix: str, depth: int, device: torch.device) -> Layers:
    """Copies, which may be trained."""
    names = [(f"{prefix}{2 * at}.weight", f"{prefix}{2 * at}.bias") for at in range(depth)]
    return [(tensors[weight].to(device, copy=True), tensors[bias].to(device, copy=True)) for weight, bias in names]


def _random_layers(widths: Sequence[int], random: Generator, device: torch.device) -> list[tuple[Tensor, Tensor]]:
    return [
        (
            (torch.randn(outputs, inputs, generator=random) / math.sqrt(3 * inputs)).to(device),
            torch.zeros(outputs, device=device),
        )
        for inputs, outputs in pairwise(widths)
    ]


@dataclass(frozen=True)
class Network:
    mean: Tensor  # [inputs]
    scale: Tensor  # [inputs]
    trained: Layers
    prior: Layers

    @classmethod
    def new(cls, sample: Tensor, is_view: bool, units: int, coins: int, random: Generator) -> Self:
        """Each of the prior's outputs has mean 0 and variance 1 on `sample`, so u is about 1 at first."""
        mean, variance = sample.mean(dim=0), sample.var(dim=0, correction=0)
        # A view has weighed its dimensions already, whereas a few of a raw state's are far larger than the rest.
        scale = (variance.mean().expand_as(mean) if is_view else variance).sqrt().clamp(min=1e-3)
        widths = [sample.shape[1], *[units] * (DEPTH - 1), coins]
        trained, prior = (_random_layers(widths, random, sample.device) for _ in range(2))
        outputs = outputs_of(prior, (sample - mean) / scale)  # [rows, coins]
        spread = outputs.std(dim=0, correction=0).clamp(min=1e-3)
        prior[-1] = prior[-1][0] / spread[:, None], -outputs.mean(dim=0) / spread
        trained[-1][0].zero_()
        return cls(mean, scale, trained, prior)

    @classmethod
    def read(cls, tensors: Mapping[str, Tensor], at: int, device: torch.device) -> Self:
        mean, scale = (tensors[f"networks.{at}.{name}"].to(device) for name in ("mean", "scale"))
        trained, prior = (layers_in(tensors, f"networks.{at}.{name}.", DEPTH, device) for name in ("trained", "prior"))
        return cls(mean, scale, trained, prior)

    def tensors(self, at: int) -> dict[str, Tensor]:
        own = {"mean": self.mean, "scale": self.scale} | named(self.trained, "trained.") | named(self.prior, "prior.")
        return {f"networks.{at}.{name}": tensor for name, tensor in own.items()}

    def standardised(self, inputs: Tensor) -> Tensor:
        return (inputs - self.mean) / self.scale

    def __call__(self, inputs: Tensor) -> Tensor:
        """From [tokens, inputs] to [tokens, coins]."""
        rows = self.standardised(inputs)
        return outputs_of(self.trained, rows) + outputs_of(self.prior, rows)

    def as_one_chain(self) -> Layers:
        """The same function of the raw inputs as one plain MLP, with the prior's units beside the trained ones."""
        (first, hidden, last), (own_first, own_hidden, own_last) = self.trained, self.prior
        weight = torch.cat([first[0], own_first[0]]) / self.scale
        return [
            (weight, torch.cat([first[1], own_first[1]]) - weight @ self.mean),
            (torch.block_diag(hidden[0], own_hidden[0]), torch.cat([hidden[1], own_hidden[1]])),  # type: ignore[no-untyped-call, unused-ignore]
            (torch.cat([last[0], own_last[0]], dim=1), last[1] + own_last[1]),
        ]
