"""The scorers and the tally's owner as Ray actors."""

import os
import warnings
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
import torch
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ..backbone import Backbone, Rollout
from ..config import MerciConfig
from ..model_source import ModelSource
from ..words import open_backbone
from .pool import BackboneFacts, facts_of
from .scorer import Job, Score, Scorer
from .tally_owner import CountState, TallyOwner

# A job that has ended this many workers, or a place whose worker was lost this often in a row, is given up.
TRIES = 3
# A tally that trains a network shares the first scorer's GPU.
TALLY_GPU_SHARE = 0.01


@dataclass(frozen=True)
class BackboneLoader:
    """How each actor loads the backbone. `source` must be readable on every machine."""

    source: ModelSource | None
    config: MerciConfig
    stop_ids: Sequence[int] = ()

    def backbone(self) -> Backbone:
        return open_backbone(self.source, self.config, _own_device(), self.stop_ids)


def _own_device() -> torch.device:
    given = ray.get_gpu_ids()
    if not given or not torch.cuda.is_available():
        return torch.device("cpu")
    sees_all = os.environ.get("RAY_EXPERIMENTAL_NOSET_CUDA_VISIBLE_DEVICES", "0") != "0"
    torch.cuda.set_device(int(given[0]) if sees_all else 0)
    return torch.device("cuda", torch.cuda.current_device())


class ScorerActor:
    def load(self, loader: BackboneLoader) -> BackboneFacts:
        """Not the constructor, because Ray reports a constructor's error as a lost worker."""
        self._scorer = Scorer(loader.backbone(), loader.config)
        return facts_of(self._scorer.backbone)

    def set_up(self, sample: Sequence[Rollout], visits: int, seed: int) -> bytes:
        return self._scorer.set_up(sample, visits, seed)

    def run(self, file: bytes, job: Job) -> tuple[list[Score], Any]:
        return self._scorer.run(file, job)

    def rest(self) -> None:
        self._scorer.rest()


class TallyActor(TallyOwner):
    def __init__(self, loader: BackboneLoader) -> None:
        # Ray gives an actor one thread, and every scorer waits for this one.
        torch.set_num_threads(max(1, min(8, (os.cpu_count() or 1) // 4)))
        super().__init__(loader.config, _own_device(), loader.backbone)


def _get(reference: Any) -> Any:
    try:
        return ray.get(reference)
    except RayTaskError as error:
        if isinstance(error.cause, ValueError | OSError):
            raise error.cause from None
        raise


class RayScorerPool:
    """`places` has Ray's options for each scorer. With `rests`, backbones leave their GPUs between steps."""

    def __init__(self, loader: BackboneLoader, places: Sequence[Mapping[str, Any]], rests: bool = False) -> None:
        self._loader, self._places, self._rests = loader, places, rests
        self._scorers: dict[int, Any] = {}
        self._idle: list[int] = []
        # What each busy scorer is doing: its place, and its job's index, or None while it loads.
        self._busy: dict[Any, tuple[int, int | None]] = {}
        self._losses = Counter[int]()
        self._parcels: list[Any] = []
        # On this machine, since it writes this process's files. It needs a GPU only to train an mlp head.
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        trains = loader.config.chosen_recipe == "mlp" and places[0].get("num_gpus")
        options = {**places[0], "num_gpus": TALLY_GPU_SHARE} if trains else {"scheduling_strategy": here}
        self._tally_owner = ray.remote(TallyActor).options(**options | {"num_cpus": 0}).remote(loader)
        for place in range(len(places)):
            self._start_scorer(place)
        # All of them, so that none is still loading when the policy wants its GPU back.
        self.facts: BackboneFacts = _get(list(self._busy))[0]

    def start(self, sample: Sequence[Rollout], visits: int, seed: int) -> bytes:
        file: bytes = self._run_on_scorers([lambda scorer: scorer.set_up.remote(sample, visits, seed)])[0]
        _get(self._tally_owner.start.remote(file))
        return file

    def load(self, path: Path) -> CountState:
        count: CountState = _get(self._tally_owner.load.remote(path.absolute(), self.facts.identity))
        return count

    def run(self, file: bytes, jobs: Sequence[Job]) -> list[Score]:
        head = ray.put(file)
        done = self._run_on_scorers([lambda scorer, job=job: scorer.run.remote(head, job) for job in jobs])
        self._parcels = [parcel for _, parcel in done]
        if self._rests:
            resting = [self._scorers[place].rest.remote() for place in self._idle]
            ray.wait(resting, num_returns=len(resting))
        return [score for scores, _ in done for score in scores]

    def count(self, step: int, next_visit: int) -> CountState:
        parcels, self._parcels = self._parcels, []
        count: CountState = _get(self._tally_owner.add.remote(parcels, step, next_visit))
        return count

    def save(self, path: Path) -> None:
        _get(self._tally_owner.save.remote(path.absolute()))

    def _start_scorer(self, place: int) -> None:
        self._scorers[place] = ray.remote(ScorerActor).options(**self._places[place]).remote()
        self._busy[self._scorers[place].load.remote(self._loader)] = place, None

    def _run_on_scorers(self, calls: Sequence[Callable[..., Any]]) -> list[Any]:
        """Each call goes to the next free scorer. If that is lost, it is replaced, and the call goes to another."""
        waiting, results, failures = deque(range(len(calls))), dict[int, Any](), Counter[int]()
        while len(results) < len(calls):
            while waiting and self._idle:
                place, next_job = self._idle.pop(), waiting.popleft()
                self._busy[calls[next_job](self._scorers[place])] = place, next_job
            if not self._busy:
                raise RuntimeError("Every scoring worker was lost, again and again. Ray's logs say why.")
            [reference], _ = ray.wait(list(self._busy))
            place, job = self._busy.pop(reference)
            try:
                result = _get(reference)
            except RayTaskError:
                raise
            except RayError as error:
                if job is not None:
                    waiting.appendleft(job)
                    failures[job] += 1
                    if failures[job] == TRIES:
                        raise RuntimeError(f"{TRIES} workers were lost on the same traces: {error}") from error
                self._replace(place, error)
                continue
            self._idle.append(place)
            if job is not None:
                results[job], self._losses[place] = result, 0
        return [results[job] for job in range(len(calls))]

    def _replace(self, place: int, error: RayError) -> None:
        ray.kill(self._scorers.pop(place))
        self._losses[place] += 1
        reason = str(error).strip().splitlines()[0]
        warnings.warn(
            f"Scoring worker {place + 1} was lost, and its traces will be scored again. {reason}", stacklevel=1
        )
        if self._losses[place] < TRIES:
            self._start_scorer(place)
