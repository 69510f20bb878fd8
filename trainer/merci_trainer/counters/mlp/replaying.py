"""One step's training of the networks on the buffer."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Generator, Tensor

from .buffer import Rows
from .head import MlpHead
from .learning import load_moments, moments_of
from .network import Network, outputs_of

BATCH = 256
# Within each step, the rate falls from the first to the last. Wider layers than these get a lower one, in proportion.
FIRST_RATE, LAST_RATE, RATE_UNITS = 6e-3, 1e-4, 256
PRIOR_ROWS = 8192


@dataclass(frozen=True)
class Replayed:
    networks: list[Network]
    moments: dict[str, Tensor]
    # With their new priorities.
    rows: Rows


def drawn_by(weights: Tensor, count: int, random: Generator) -> Tensor:
    """Rows at even steps through the summed weights, and shuffled. Independent draws would add noise to u."""
    ends = weights.double().cumsum(0)
    marks = (torch.randperm(count, generator=random).double() + torch.rand((), generator=random)) / count
    return torch.searchsorted(ends, marks * ends[-1]).clamp(max=len(ends) - 1)


def priorities_of(updates: Tensor, u: Tensor) -> Tensor:
    """Lobel et al.'s: a new visit and a rare state come first."""
    return 0.5 / (updates + 1) + 0.5 * u


@torch.enable_grad()  # type: ignore[no-untyped-call, untyped-decorator, unused-ignore]
def replayed(
    head: MlpHead,
    moments: Mapping[str, Tensor],
    rows: Rows,
    passes: int,
    draws: int,
    random: Generator,
    device: torch.device,
) -> Replayed:
    """Each pass draws `draws` rows for each network. No argument is changed, so a failed try can be made again."""
    networks = head.copy_networks(device)
    adam = torch.optim.Adam([one.requires_grad_() for own in networks for layer in own.trained for one in layer])
    load_moments(adam, moments, "adam")
    inputs = torch.split(rows["inputs"].to(device), [len(network.mean) for network in networks], dim=1)
    priors = [
        torch.cat([outputs_of(network.prior, some.float()) for some in torch.split(own, PRIOR_ROWS)])  # [rows, coins]
        for network, own in zip(networks, inputs, strict=True)
    ]
    coins, updates, u = rows["coins"].to(device), rows["updates"].clone(), rows["u"].clone()
    batches = math.ceil(draws / BATCH)
    slowing = max(1, head.metadata["units"] / RATE_UNITS)
    rates = iter((torch.linspace(FIRST_RATE, LAST_RATE, passes * batches) / slowing).tolist())
    for _ in range(passes):
        weights = rows["masses"][:, None] * priorities_of(updates, u)
        chosen = torch.stack([drawn_by(own, draws, random) for own in weights.T])  # [networks, draws]
        found = u.to(device, copy=True)
        for batch in chosen.to(device).tensor_split(batches, dim=1):
            adam.param_groups[0]["lr"] = next(rates)
            adam.zero_grad()
            for at, some in enumerate(batch):
                outputs = outputs_of(networks[at].trained, inputs[at][some].float()) + priors[at][some]
                torch.autograd.backward(torch.nn.functional.mse_loss(outputs, coins[some].float()))
                found[some, at] = outputs.detach().square().mean(dim=1)
            adam.step()
        u = found.cpu()
        updates += torch.stack([own.bincount(minlength=len(u)) for own in chosen], dim=1)
    return Replayed(networks, moments_of(adam, "adam"), {**rows, "updates": updates, "u": u})
