"""Trains the head, and the backbone if asked to, with one pass of Adam over each step's visits."""

import math
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Generator, Tensor

from ...backbone import Backbone
from ...config import MerciConfig
from ...fingerprints import fingerprint
from ..coins import COINS, coins_of
from ..interface import Entry, NewHeadInputs, Recipe, StepShare, TraceStates
from ..own_file import Damaged, decode_own_file, encode_own_file, fingerprints_tensor, write_file
from .head import BACKBONE, HIDDEN, MlpHead, network_of

HEAD_RATE, BACKBONE_RATE, BATCH = 1e-3, 1e-5, 512
# A longer step is sampled down to about this many visits, so that one process can train on it.
STEP_VISITS = 65_536
# Beside a head that was trained with its backbone: both, as a checkpoint that the extension opens.
CFN_FOLDER = "cfn"


@dataclass
class Parcel:
    # With the number of each one's first visit.
    fingerprints: list[tuple[int, str]] = field(default_factory=list)
    # States and their coins, by first visit. A backbone that is trained needs the rollouts instead.
    rows: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict)  # [visits, hidden], [visits, COINS]
    entries: list[Entry] = field(default_factory=list)


def _random(*parts: object) -> Generator:
    return Generator().manual_seed(int(fingerprint(*map(str, parts)), 16))


def _encode(weights: Mapping[str, Tensor], visited: Iterable[str], backbone: Any, fit: Mapping[str, Any]) -> bytes:
    metadata = {"version": MlpHead.version, "recipe": "mlp", "offset": MlpHead.offset, "backbone": backbone, "fit": fit}
    return encode_own_file({**weights, "visited": fingerprints_tensor(visited)}, metadata)


def set_up(start: NewHeadInputs) -> bytes:
    """The layers are for standardised states. The tally folds `mean` and `scale` into the first when it saves."""
    states, random = torch.cat([one.final for one in start.sample]), _random("mlp", start.seed)
    weights = {"mean": states.mean(dim=0), "scale": states.std(dim=0, correction=0).clamp(min=1e-3)}
    for layer, outputs, inputs in ((0, HIDDEN, states.shape[1]), (2, COINS, HIDDEN)):
        weights[f"{layer}.weight"] = (2 * torch.rand(outputs, inputs, generator=random) - 1) / math.sqrt(inputs)
        weights[f"{layer}.bias"] = torch.zeros(outputs)
    trains = start.config.train_backbone
    fit = {"seed": start.seed, "traces": 0, "visits": 0, "visit_weight": 1, "trains_backbone": trains}
    return _encode(weights, [], start.backbone, fit)


def pack(head: MlpHead, visits: Iterable[TraceStates], share: StepShare) -> Parcel:
    parcel, seed = Parcel(), head.fit["seed"]
    chance = STEP_VISITS / max(1, share.step_visits)
    for visited in visits:
        entry, states = visited.entry, visited.states.final
        parcel.fingerprints.append((entry.first_visit, entry.fingerprint))
        if len(states) == 0:
            continue
        drawn = torch.rand(len(states), generator=_random("sample", seed, entry.first_visit)) < chance
        if not head.fit["trains_backbone"]:
            coins = coins_of(seed, entry.first_visit, len(states))
            parcel.rows[entry.first_visit] = states.cpu()[drawn], coins[drawn]
        elif drawn[0]:
            parcel.entries.append(entry)
    return parcel


class MlpTally:
    def __init__(self, head: MlpHead, path: Path | None, config: MerciConfig, backbone: Callable[[], Backbone]) -> None:
        if path and config.train_backbone != head.fit["trains_backbone"]:
            raise ValueError(f"{path} was made with train_backbone={head.fit['trains_backbone']}. Set it to that.")
        saved, metadata = decode_own_file(self._state_path(path).read_bytes()) if path else (head.tensors, {})
        if path and metadata["of"] != head.fingerprint:
            raise Damaged(f"{self._state_path(path).name} belongs to another head")
        self.head, self.next_visit = head, metadata.get("next_visit", 0)
        self._mean, self._scale = saved["mean"].to(head.device), saved["scale"].to(head.device)
        self._network = network_of(saved, head.device)
        self._backbone = backbone() if config.train_backbone else None
        groups: list[dict[str, Any]] = [{"params": self._network.parameters(), "lr": HEAD_RATE}]
        if self._backbone:
            head.prepare(self._backbone)
            groups.append({"params": self._backbone.model.requires_grad_(True).parameters(), "lr": BACKBONE_RATE})
        self._adam = torch.optim.Adam(groups)
        state: dict[int, dict[str, Tensor]] = {}
        for name, tensor in saved.items():
            if name.startswith("adam."):
                _, parameter, part = name.split(".")
                state.setdefault(int(parameter), {})[part] = tensor
        self._adam.load_state_dict(self._adam.state_dict() | {"state": state})

    @torch.enable_grad()  # type: ignore[no-untyped-call, untyped-decorator, unused-ignore]
    def add(self, parcels: Iterable[Parcel], step: int, next_visit: int) -> None:
        parcels, before, visits = list(parcels), self.head.fit, 0
        self._move_backbone(to_gpu=True)
        random = _random("order", before["seed"], self.next_visit)
        for states, coins in self._batches(parcels, random):
            self._adam.zero_grad()
            predicted = self._network((states.to(self.head.device) - self._mean) / self._scale)  # [visits, COINS]
            torch.autograd.backward(torch.nn.functional.mse_loss(predicted, coins.to(self.head.device)))
            self._adam.step()
            visits += len(states)
        self._adam.zero_grad()
        self._move_backbone(to_gpu=False)
        traces = [trace for _, trace in sorted(one for parcel in parcels for one in parcel.fingerprints)]
        fit = before | {"traces": before["traces"] + len(traces), "visits": before["visits"] + visits}
        weights = self._folded()
        if self._backbone:
            weights |= {BACKBONE + name: one.clone() for name, one in self._backbone.model.state_dict().items()}
        file = _encode(weights, dict.fromkeys([*self.head.visited, *traces]), self.head.backbone, fit)
        self.head, self.next_visit = MlpHead(file, self.head.device), next_visit

    def save(self, path: Path) -> None:
        moments = self._adam.state_dict()["state"]
        tensors = {f"adam.{at}.{part}": tensor for at, own in moments.items() for part, tensor in own.items()}
        tensors |= {"mean": self._mean, "scale": self._scale, **self._network.state_dict()}
        metadata = {"of": self.head.fingerprint, "next_visit": self.next_visit}
        write_file(self._state_path(path), encode_own_file(tensors, metadata))
        if self._backbone:
            folder = path.with_name(f"{path.name}.{CFN_FOLDER}")
            self._backbone.model.save_pretrained(folder)
            for pattern in ("tokenizer*", "chat_template.jinja", "generation_config.json"):
                for source in [*self._backbone.folder.glob(pattern), *self._backbone.tokenizer_folder.glob(pattern)]:
                    shutil.copyfile(source, folder / source.name)
            safetensors.torch.save_file(self._folded(), folder / "cfn_head.safetensors", {"activation": "relu"})
        self.head.save(path)

    def _move_backbone(self, to_gpu: bool) -> None:
        """The backbone and Adam's moments wait in host memory between steps, since the policy needs that GPU."""
        if not self._backbone:
            return
        if to_gpu:
            self._backbone.wake()
        else:
            self._backbone.rest()
        # Loading a state puts each moment on its parameter's device.
        self._adam.load_state_dict(self._adam.state_dict())
        torch.cuda.empty_cache()

    @staticmethod
    def _state_path(head: Path) -> Path:
        return head.with_name(f"{head.name}.optimiser")

    def _folded(self) -> dict[str, Tensor]:
        """The layers for raw states."""
        weights = dict(self._network.state_dict())
        first = weights["0.weight"] / self._scale
        return weights | {"0.weight": first, "0.bias": weights["0.bias"] - first @ self._mean}

    def _batches(self, parcels: list[Parcel], random: Generator) -> Iterator[tuple[Tensor, Tensor]]:
        """States with their coins, in an order that does not depend on how the step was cut into parcels."""
        if rows := {first: row for parcel in parcels for first, row in parcel.rows.items()}:
            states, coins = (torch.cat([rows[first][part] for first in sorted(rows)]) for part in (0, 1))
            for chosen in torch.split(torch.randperm(len(states), generator=random), BATCH) if len(states) else ():
                yield states[chosen], coins[chosen]
        if self._backbone:
            entries = sorted((one for parcel in parcels for one in parcel.entries), key=lambda one: one.first_visit)
            batches = list(self._backbone.batches([entry.rollout for entry in entries], range(len(entries))))
            for at in torch.randperm(len(batches), generator=random).tolist():
                own = [entries[index] for index in batches[at]]
                found = [one.final for one in self._backbone.forward([entry.rollout for entry in own])]
                seed = self.head.fit["seed"]
                drawn = [coins_of(seed, entry.first_visit, sum(entry.rollout.counted)) for entry in own]
                yield torch.cat(found), torch.cat(drawn)


MLP = Recipe("mlp", "mlp", MlpHead, set_up, pack, MlpTally)
