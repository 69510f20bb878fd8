"""verl's synchronous trainer, with MERCI's bonus added to its advantages."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy
from verl.trainer.ppo.v1.trainer_sync import PPOTrainerSync
from verl.utils.checkpoint.checkpoint_manager import find_latest_ckpt_path
from verl.utils.debug import marked_timer

from ..background import Background
from ..counters.interface import HEAD_FILE
from ..dashboard.spans import wandb_table
from ..metrics import step_metrics
from ..options import config_of
from ..runs import RunWriter
from ..scoring.ray_pool import BackboneLoader, RayScorerPool
from ..scoring.steps import StepCounter
from ..scoring.traces import shape_traces, trace_of
from ..settings import require_count
from .memory import free_cached_memory
from .model import backbone_source
from .rows import read_rows, write_advantages

# These give all of a trace's tokens one advantage, which is what the bonus is added to.
ESTIMATORS = ("grpo", "grpo_vectorized")
# Enough for Ray to show a scorer one of the policy's GPUs.
GPU_SHARE = 0.01
NEW_HEAD = "new"


def _refuse_unsupported(config: Any) -> None:
    allowed = {
        "algorithm.adv_estimator": ESTIMATORS,
        "trainer.v1.sync.parameter_sync_step": (1,),
        "trainer.device": ("cuda", "cpu"),
    }
    for name, values in allowed.items():
        value = OmegaConf.select(config, name, default=values[0])
        if value not in values:
            raise ValueError(f"MERCI does not support {name}={value}. Set it to {' or '.join(map(str, values))}.")
    if "merci" not in config:
        raise ValueError("Choose MERCI with the override +merci=math or +merci=sql, not with trainer_mode.")
    if not config.actor_rollout_ref.rollout.free_cache_engine and not config.merci.backbone:
        raise ValueError(
            "With actor_rollout_ref.rollout.free_cache_engine=False, the rollout engine keeps the memory that a copy "
            "of the policy needs for scoring. Set it to True, or name a smaller model in merci.backbone."
        )


def _resumed_from(trainer: Any) -> Path | None:
    """The checkpoint that verl is going to load."""
    path = trainer.resume_from_path if trainer.resume_mode == "resume_path" else None
    if trainer.resume_mode == "auto":
        path = find_latest_ckpt_path(str(Path(trainer.default_local_dir).absolute()))
    return Path(path) if path else None


class MerciTrainer(PPOTrainerSync):  # type: ignore[misc]
    def __init__(self, config: Any) -> None:
        _refuse_unsupported(config)
        options: Any = OmegaConf.to_container(config.merci, resolve=True)
        self._head, self._workers, self._seed, output_dir, self._write_every, _ = (
            options.pop(name) for name in ("head", "workers", "seed", "output_dir", "write_every", "checked")
        )
        require_count("merci.write_every", self._write_every)
        if self._workers is not None:
            require_count("merci.workers", self._workers)
        self._merci = config_of(options)
        self._checkpoints, self._writer = (
            RunWriter(Path(folder).absolute(), self._merci.settings)
            for folder in (config.trainer.default_local_dir, output_dir or config.trainer.default_local_dir)
        )
        self._writing = Background()
        self._source = backbone_source(config.actor_rollout_ref.model, self._merci.backbone)
        if not config.trainer.get("val_only"):
            self._refuse_used_folders(_resumed_from(config.trainer))
        # Under any other name, verl would give it the asynchronous replay buffer.
        config.trainer.v1.trainer_mode = "sync"
        super().__init__(config)

    def _refuse_used_folders(self, checkpoint: Path | None) -> None:
        self._checkpoints.refuse_other_run(checkpoint, "trainer.default_local_dir")
        if checkpoint is None or not self._checkpoints.holds(checkpoint):
            self._writer.refuse_other_run(checkpoint, "merci.output_dir")

    def _init_tokenizer(self) -> None:
        """verl's first step, long before the policy's workers start."""
        super()._init_tokenizer()
        if not self.config.trainer.get("val_only"):
            self._source.check(self.tokenizer.get_vocab())

    def _places(self) -> list[dict[str, Any]]:
        """verl has reserved every GPU, so the scorers move in with the policy's workers."""
        pool = self.resource_pool_manager.resource_pool_dict["global_pool"]
        groups = pool.get_placement_groups(device_name=self.config.trainer.device)
        bundles = [PlacementGroupSchedulingStrategy(one, at) for one in groups for at in range(one.bundle_count)]
        return [{"num_cpus": 0, "num_gpus": GPU_SHARE, "scheduling_strategy": one} for one in bundles[: self._workers]]

    def _starting_head(self) -> Path | None:
        given = None if self._head in (None, NEW_HEAD) else Path(self._head)
        if self.global_steps == 0:
            return given
        saved = (_resumed_from(self.config.trainer) or self._checkpoint()) / HEAD_FILE
        if saved.exists():
            return saved
        if self._head is None:
            raise ValueError(
                f"{saved.parent} has no {HEAD_FILE}, so the counts cannot go on. If it was trained without MERCI, set "
                f"merci.head to a head that has counted its rollouts, or to {NEW_HEAD} to count from this step on."
            )
        return given

    def _checkpoint(self) -> Path:
        return self._checkpoints.folder / f"global_step_{self.global_steps}"

    def _load_checkpoint(self) -> None:
        super()._load_checkpoint()
        if self.config.trainer.get("val_only"):
            return
        head, places = self._starting_head(), self._places()
        pool = RayScorerPool(
            BackboneLoader(self._source, self._merci, [self.tokenizer.eos_token_id]), places, rests=True
        )
        self._counter = StepCounter(pool, self._seed)
        if head:
            self._counter.load(head, self.global_steps)
        print(f"MERCI scores on {len(places)} × {pool.facts.record['device']}, and writes to {self._writer.folder}.")

    def fit(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().fit(*args, **kwargs)
        finally:
            self._writing.wait()

    def on_train_begin(self) -> None:
        super().on_train_begin()
        self._checkpoints.rewind_to(self.global_steps - 1)
        self._writer.rewind_to(self.global_steps - 1)

    def _compute_advantage(self, batch: Any, metrics: dict[str, Any]) -> Any:
        batch = super()._compute_advantage(batch, metrics)
        with marked_timer("merci", self.timing_raw):
            metrics.update(self._add_bonus(batch))
        return batch

    def _add_bonus(self, batch: Any) -> dict[str, float]:
        step, settings, rollout = self.global_steps, self._merci.settings, self.config.actor_rollout_ref.rollout
        rows = read_rows(batch, step, self._counter.pool.facts.stop_ids)
        is_written = step % self._write_every == 0
        if self._counter.pool.facts.record["device"] == "cuda":
            free_cached_memory(self.actor_rollout_wg)
        # A head names the line of each visit, and a step that is not written has no lines.
        scored = self._counter.score([row.entry if is_written else replace(row.entry, place="") for row in rows], step)
        sampling = {"temperature": rollout.temperature, "top_p": rollout.top_p, "max_tokens": rollout.response_length}
        traces = [
            trace_of(row.entry, score, {**scored.record, "sampling": sampling}, row.reward, row.advantage, row.extra)
            for row, score in zip(rows, scored.scores, strict=True)
        ]
        results = shape_traces(traces, step, settings)
        shaped = [(row, trace.shaped) for row, trace in zip(rows, traces, strict=True) if trace.shaped is not None]
        write_advantages(batch, [(row, value) for row, value in shaped if value != row.advantage])
        if is_written:
            self._writing.start(lambda: self._writer.write_step(step, traces))
        if self._merci.spans_every and step % self._merci.spans_every == 0 and "wandb" in self.logger.logger:
            self.logger.log(wandb_table(traces, step, settings), step, backend=["wandb"])
        found = step_metrics(traces, results, step, settings, scored.record["head"])
        return {name: value for name, value in found.items() if not math.isnan(value)}

    def _save_checkpoint(self) -> None:
        # First, so that a checkpoint which verl has marked as its latest has its rollouts and its head.
        self._writing.wait()
        self._counter.save(self._checkpoint() / HEAD_FILE)
        super()._save_checkpoint()
