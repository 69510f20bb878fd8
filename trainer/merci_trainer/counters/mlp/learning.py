"""What the tallies of both versions need for gradient steps that can be resumed exactly."""

from collections.abc import Mapping

import torch
from torch import Generator, Tensor
from torch.optim import Adam

from ...backbone import Backbone
from ...fingerprints import fingerprint

BACKBONE_RATE = 1e-5


def random_for(*parts: object) -> Generator:
    """On the CPU, so that every device gets the same numbers."""
    return Generator().manual_seed(int(fingerprint(*map(str, parts)), 16))


def moments_of(adam: Adam, prefix: str) -> dict[str, Tensor]:
    state = adam.state_dict()["state"]
    return {f"{prefix}.{at}.{part}": tensor.cpu() for at, own in state.items() for part, tensor in own.items()}


def load_moments(adam: Adam, tensors: Mapping[str, Tensor], prefix: str) -> None:
    state: dict[int, dict[str, Tensor]] = {}
    for name, tensor in tensors.items():
        if name.startswith(f"{prefix}."):
            _, parameter, part = name.split(".")
            state.setdefault(int(parameter), {})[part] = tensor.clone()
    adam.load_state_dict(adam.state_dict() | {"state": state})


def move_backbone(backbone: Backbone, adam: Adam, to_gpu: bool) -> None:
    """The backbone and Adam's moments wait in host memory between steps, since the policy needs that GPU."""
    if to_gpu:
        backbone.wake()
    else:
        backbone.rest()
    # Loading a state puts each moment on its parameter's device.
    adam.load_state_dict(adam.state_dict())
    torch.cuda.empty_cache()
