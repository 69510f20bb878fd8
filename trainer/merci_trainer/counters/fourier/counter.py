"""The head as training moves it."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, Self

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list, gather_object

from ...backbone import Backbone, Rollout, Unscorable
from ...config import MerciConfig
from ...files import written_whole
from ...fingerprints import trace_fingerprint
from ..interface import HEAD_FILE
from ..own_file import decode_own_file, encode_own_file
from .head import COINS, OFFSET, FeatureMap, Head, encode_head
from .ridge import RidgeSums

SUMS_FILE = "merci.sums.safetensors"


class FourierCounter:
    """The main process holds the sums of all visits, and each other process only its own since the last update."""

    head: Head

    def __init__(self, backbone: Backbone, features: FeatureMap, seed: int, half_life: float | None) -> None:
        self._backbone, self._half_life = backbone, half_life
        self._processes = PartialState()
        self._sums = RidgeSums(features, seed)
        self._prior_precision = 1.0
        self._next_visit = 0
        self._traces = self._visits = 0
        self._visited: dict[str, None] = {}
        # The fingerprint and the number of visits of each trace that the head does not hold yet.
        self._unsolved: list[tuple[str, int]] = []

    @classmethod
    def prefit(cls, backbone: Backbone, batches: Sequence[Sequence[Rollout]], config: MerciConfig, seed: int) -> Self:
        """Runs the backbone twice, for the whitening and then to count: the states would not fit in memory."""
        moments = torch.zeros(backbone.width + 1, backbone.width + 1, dtype=torch.float64, device=backbone.device)
        for rollout in chain.from_iterable(batches):
            with suppress(Unscorable):
                rows = torch.nn.functional.pad(backbone.states(rollout).double(), (1, 0), value=1)
                moments.addmm_(rows.T, rows)
        if PartialState().num_processes > 1:
            torch.distributed.all_reduce(moments)
        counter = cls(backbone, FeatureMap.fit(moments, config.features, seed), seed, config.half_life)
        for rollout, first_visit in chain.from_iterable(map(counter._numbered, batches)):
            with suppress(Unscorable):
                counter._visit(rollout, first_visit)
        counter.update()
        return counter

    @classmethod
    def resume(cls, backbone: Backbone, checkpoint: Path, config: MerciConfig) -> Self:
        head = Head((checkpoint / HEAD_FILE).read_bytes(), backbone.device)
        saved, _ = decode_own_file((checkpoint / SUMS_FILE).read_bytes())
        if head.backbone["fingerprint"] != backbone.identity["fingerprint"]:
            raise ValueError(
                f"The head in {checkpoint} counts the states of {head.backbone['name']}, and "
                f"{backbone.identity['name']} has other weights. Set MerciConfig.backbone to the starting checkpoint."
            )
        if head.features.size != config.features:
            raise ValueError(f"The head in {checkpoint} has {head.features.size} features. Set features to that.")
        counter = cls(backbone, head.features, head.fit["seed"], config.half_life)
        counter.head, counter._visited = head, dict.fromkeys(head.visited)
        counter._traces, counter._visits = head.fit["traces"], head.fit["visits"]
        counter._prior_precision, counter._next_visit = head.fit["prior_precision"], int(saved["next_visit"])
        if counter._processes.is_main_process:
            counter._sums.gram.copy_(saved["gram"])
            counter._sums.coin_sums.copy_(saved["coin_sums"])
        return counter

    @property
    def record(self) -> dict[str, Any]:
        weight = self.head.fit["visit_weight"]
        return {"fingerprint": self.head.fingerprint, "coins": COINS, "offset": OFFSET, "visit_weight": weight}

    def score(self, rollouts: Sequence[Rollout]) -> list[list[float | None] | Unscorable]:
        scores: list[list[float | None] | Unscorable] = []
        for rollout, first_visit in self._numbered(rollouts):
            try:
                counts = iter(self.head.inverse_counts(self._visit(rollout, first_visit)).tolist())
                # Rounded as they will be written, so that a reader of the run decides just as training did.
                scores.append([float(f"{next(counts):.7g}") if counted else None for counted in rollout.counted])
            except Unscorable as reason:
                scores.append(reason)
        return scores

    def update(self) -> None:
        self._sums.flush()
        if self._processes.num_processes > 1:
            for total in (self._sums.gram, self._sums.coin_sums):
                torch.distributed.reduce(total, dst=0)
                if not self._processes.is_main_process:
                    total.zero_()
        for trace, visits in gather_object(self._unsolved):
            self._visited[trace] = None
            self._traces += 1
            self._visits += visits
        self._unsolved = []
        [file] = broadcast_object_list([self._solve() if self._processes.is_main_process else None])
        self.head = Head(file, self._backbone.device)
        if self._half_life is not None:
            self._sums.fade(0.5 ** (1 / self._half_life))

    def save_head(self, path: Path) -> None:
        self.head.save(path)

    def save(self, checkpoint: Path) -> None:
        sums = {
            "gram": self._sums.gram,
            "coin_sums": self._sums.coin_sums,
            "next_visit": torch.tensor(self._next_visit),
        }
        with written_whole(checkpoint / SUMS_FILE) as draft:
            draft.write_bytes(encode_own_file(sums, {}))
        self.head.save(checkpoint / HEAD_FILE)

    def _numbered(self, rollouts: Sequence[Rollout]) -> list[tuple[Rollout, int]]:
        """Each rollout with the number of its first visit, in the order of the whole batch."""
        process, mine = self._processes.process_index, []
        for owner, visits in gather_object([(process, sum(rollout.counted)) for rollout in rollouts]):
            if owner == process:
                mine.append(self._next_visit)
            self._next_visit += visits
        return list(zip(rollouts, mine, strict=True))

    def _visit(self, rollout: Rollout, first_visit: int) -> torch.Tensor:
        states = self._backbone.states(rollout)
        self._sums.add(states, first_visit)
        self._unsolved.append((trace_fingerprint(rollout.prompt_ids, rollout.response_ids), len(states)))
        return states

    def _solve(self) -> bytes:
        solution = self._sums.solve(self._prior_precision)
        self._prior_precision = solution.prior_precision
        fit = {
            "seed": self._sums.seed,
            "traces": self._traces,
            "visits": self._visits,
            "prior_precision": solution.prior_precision,
            "visit_weight": float(f"{solution.visit_weight:.3g}"),
            "half_life": self._half_life,
        }
        return encode_head(self._sums.features, solution.readout, list(self._visited), self._backbone.identity, fit)
