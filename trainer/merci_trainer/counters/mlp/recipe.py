"""Sets up a new head, and hands a stored one to the tally of its version."""

from collections.abc import Callable, Iterable
from pathlib import Path

import torch

from ...backbone import Backbone
from ...config import MerciConfig
from ..interface import NewHeadInputs, Recipe, StepShare, Tally, TraceStates
from ..own_file import encode_own_file, fingerprints_tensor
from ..views import fit_views, stored_views
from . import tally, version_1
from .head import MlpHead, inputs_of
from .learning import random_for
from .network import Network

DEFAULTS = {"coins": 256, "units": 256, "passes": 16, "capacity": 131_072}


def _set_up(start: NewHeadInputs) -> bytes:
    config, trains = start.config, start.config.train_backbone
    options = {name: getattr(config, name) or usual for name, usual in DEFAULTS.items()}
    reads = config.reads or ("last-layer" if trains else "views")
    views = fit_views(start.sample) if reads == "views" else []
    tensors, designs = stored_views(views)
    for at, inputs in enumerate(zip(*(inputs_of(views, states) for states in start.sample), strict=True)):
        random = random_for("mlp", start.seed, at)
        tensors |= Network.new(torch.cat(inputs), bool(views), options["units"], options["coins"], random).tensors(at)
    metadata = {
        "version": MlpHead.version,
        "recipe": "mlp",
        "offset": MlpHead.offset,
        "backbone": start.backbone,
        "reads": reads,
        "views": designs,
        **options,
        "fit": {"seed": start.seed, "traces": 0, "visits": 0, "visit_weight": 1, "trains_backbone": trains},
    }
    return encode_own_file(tensors | {"visited": fingerprints_tensor([])}, metadata)


def _pack(head: MlpHead, visits: Iterable[TraceStates], share: StepShare) -> object:
    return version_1.pack(head, visits, share) if head.is_version_1 else tally.pack(head, visits, share)


def _tally(head: MlpHead, path: Path | None, config: MerciConfig, backbone: Callable[[], Backbone]) -> Tally:
    if config.train_backbone != head.fit["trains_backbone"]:
        raise ValueError(f"{path} was made with train_backbone={head.fit['trains_backbone']}. Set it to that.")
    if path and head.is_version_1:
        return version_1.Version1Tally(head, path, config, backbone)
    return tally.MlpTally(head, path, config, backbone)


MLP = Recipe("mlp", "mlp", MlpHead, _set_up, _pack, _tally)
