"""TRL's GRPOTrainer, with MERCI's bonus added to its advantages."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import gather_object
from torch import Tensor
from transformers import TrainerCallback
from transformers.integrations import is_deepspeed_zero3_enabled, is_fsdp_enabled
from transformers.trainer_utils import HubStrategy, get_last_checkpoint
from trl import GRPOTrainer

from .backbone import Backbone
from .batch import BASE_ROLLOUTS, Recorder, Sampled
from .config import MerciConfig
from .counter import Counter
from .counters.interface import Entry
from .dashboard.spans import wandb_table
from .fingerprints import fingerprint
from .metrics import step_metrics, warn_if_full
from .model_source import ModelSource
from .runs import RunWriter, Trace, write_lines
from .scoring.traces import shape_traces
from .shaping import Shaped
from .uploads import leaving_out_rollouts, save_head_without_text
from .words import open_backbone

__all__ = ["MerciConfig", "MerciTrainer"]

START_HEAD = "start.head.safetensors"
HUB_OPTIONS = ("revision", "subfolder", "cache_dir", "token")


class _Hooks(TrainerCallback):  # type: ignore[misc]
    def __init__(self, begin: Callable[[], None], end_step: Callable[[], None]) -> None:
        self._begin, self._end_step = begin, end_step

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self._begin()

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self._end_step()


class MerciTrainer(GRPOTrainer):  # type: ignore[misc]
    """Takes GRPOTrainer's arguments, and `merci`. docs/training.md describes what it does and writes."""

    def __init__(self, *args: Any, merci: MerciConfig | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.merci = merci or MerciConfig()
        self._refuse_unsupported()
        self.backbone = self._load_backbone()
        self._recorder = Recorder(
            self.backbone,
            self.merci,
            self.num_generations,
            self._sampling(),
            self.reward_func_names,
            self.reward_weights.tolist(),
        )
        self._writer = RunWriter(self.args.output_dir, self.merci.settings)
        self._resumed_from: Path | None = None
        self._prefitting = self._warned_of_saturation = False
        self._step_traces: list[Trace] = []
        self.add_callback(_Hooks(self._begin, self._end_step))

    def train(self, resume_from_checkpoint: str | Path | bool | None = None, *args: Any, **kwargs: Any) -> Any:
        folder = self._writer.folder
        checkpoint = get_last_checkpoint(folder) if resume_from_checkpoint is True else resume_from_checkpoint
        self._resumed_from = Path(checkpoint) if checkpoint else None
        self._writer.refuse_other_run(self._resumed_from, "output_dir")
        return super().train(resume_from_checkpoint, *args, **kwargs)

    def _refuse_unsupported(self) -> None:
        unsupported = {
            "DeepSpeed ZeRO-3, which would shard the backbone. Use ZeRO-2": is_deepspeed_zero3_enabled(),
            "fsdp_cpu_ram_efficient_loading, which leaves the backbone empty. Turn it off": is_fsdp_enabled(),
            "auto_find_batch_size, which restarts training. Set the batch size": self.args.auto_find_batch_size,
            "Apple's MPS, which has no fp64. Set use_cpu": self.accelerator.device.type == "mps",
        }
        for what, is_used in unsupported.items():
            if is_used:
                raise ValueError(f"MerciTrainer does not support {what}.")
        if self.merci.correct_by not in (None, *self.reward_func_names):
            raise ValueError(f"correct_by must name one of the reward functions: {', '.join(self.reward_func_names)}.")
        if self.merci.settings.bonus_for == "right" and len(self.reward_func_names) > 1 and not self.merci.correct_by:
            raise ValueError(
                'With bonus_for="right" and several reward functions, set correct_by to the one that says whether an '
                f"answer is right: {', '.join(self.reward_func_names)}."
            )

    def _sampling(self) -> dict[str, Any]:
        overrides = self.args.generation_kwargs or {}
        limit = overrides.get("max_tokens" if self.use_vllm else "max_new_tokens", self.max_completion_length)
        chosen = {name: overrides.get(name, getattr(self.args, name)) for name in ("temperature", "top_p")}
        return chosen | {"max_tokens": limit}

    def _forked_rng(self) -> Any:
        """Inside it, random numbers are not taken from training, so that γ = 0 samples what stock TRL does."""
        device = self.accelerator.device
        if device.type == "cpu":
            return torch.random.fork_rng(devices=[])
        return torch.random.fork_rng(devices=[device], device_type=device.type)

    def _load_backbone(self) -> Backbone:
        source = self.merci.backbone or self.model.config.name_or_path
        if not source:
            raise ValueError(
                "The model was not loaded from a checkpoint. Save it, and set MerciConfig.backbone to that."
            )
        options = {} if self.merci.backbone else self.args.model_init_kwargs or {}
        hub = {name: options[name] for name in HUB_OPTIONS if name in options}
        if options.get("trust_remote_code", self.args.trust_remote_code):
            hub["trust_remote_code"] = True
        model, device = ModelSource(str(source), hub), self.accelerator.device
        model.check(self._tokenizer.get_vocab())
        with self._forked_rng():
            return open_backbone(model, self.merci, device, self.eos_token_ids)

    def _begin(self) -> None:
        self._step_traces = []
        self._spans_logged_at: int = self.state.global_step
        if self._resumed_from:
            self.counter = Counter.resume(self.backbone, self._resumed_from, self.merci)
            self.accelerator.wait_for_everyone()
            if self.accelerator.is_main_process:
                self._writer.rewind_to(self.state.global_step)
            return
        batches = self._sample_base_model()
        self.counter = Counter.prefit(self.backbone, batches, self.merci, self.args.seed)
        self.counter.rest()
        entries = [entry for batch in batches for entry in gather_object(batch)]
        if self.accelerator.is_main_process:
            self.counter.save_head(self._writer.folder / START_HEAD)
            write_lines(self._writer.folder / BASE_ROLLOUTS, map(self._recorder.base_line, entries))

    def _sample_base_model(self) -> list[list[Entry]]:
        """Answers to the first batches of prompts, sampled as training will, but neither rewarded nor logged."""
        repeats = self.args.steps_per_generation * self.num_iterations
        tokens_seen = self.state.num_input_tokens_seen
        self._prefitting = True
        self.model.train()
        with self._forked_rng():
            # With training's own seed, step 1 would draw these very answers again.
            torch.manual_seed(int(fingerprint(f"prefit {self.args.seed} {self.accelerator.process_index}"), 16))
            prompts = islice(self.get_train_dataloader(), 0, self.merci.prefit_batches * repeats, repeats)
            batches: list[list[Entry]] = []
            for examples in prompts:
                batch = super()._generate_and_score_completions(examples)
                first = (len(batches) * self.accelerator.num_processes + self.accelerator.process_index) * len(examples)
                batches.append(self._recorder.entries(batch, self._sampled, 0, first))
        self._prefitting = False
        self._metrics["train"].clear()
        self.state.num_input_tokens_seen = tokens_seen
        return batches

    def _calculate_rewards(self, inputs: Any, prompts: Any, completions: Any, completion_ids_list: Any) -> Tensor:
        if self._prefitting:
            shape = (len(inputs) * self.accelerator.num_processes, len(self.reward_funcs))
            rewards = torch.zeros(shape, device=self.accelerator.device)
        else:
            rewards = super()._calculate_rewards(inputs, prompts, completions, completion_ids_list)
        # The rewards are [traces of all processes, reward functions].
        own = torch.split(rewards, len(inputs))[self.accelerator.process_index]
        self._sampled = Sampled(inputs, prompts, completions, completion_ids_list, own.tolist())
        return rewards

    def _generate_and_score_completions(self, inputs: Any) -> dict[str, Any]:
        batch: dict[str, Any] = super()._generate_and_score_completions(inputs)
        if not self.model.training:
            return batch
        step, first = self.state.global_step + 1, self.accelerator.process_index * len(inputs)
        # A group may span processes, so every process shapes the whole batch and then takes its own share.
        traces = gather_object(
            self._recorder.measure(batch, self._sampled, self.counter, step, len(self._step_traces) + first)
        )
        results = shape_traces(traces, step, self.merci.settings)
        advantages = [trace.advantage if trace.shaped is None else trace.shaped for trace in traces]
        batch["advantages"] = batch["advantages"].new_tensor(advantages[first : first + len(inputs)])
        self._log_measurements(traces, results, step)
        self.counter.rest()
        self._step_traces += traces
        return batch

    def _log_measurements(self, traces: list[Trace], results: list[Shaped], step: int) -> None:
        for name, value in step_metrics(traces, results, step, self.merci.settings, self.counter.record).items():
            self._metrics["train"][name].append(value)
        if self.accelerator.is_main_process:
            self._warned_of_saturation = self._warned_of_saturation or warn_if_full(self.counter.record, step)

    def _end_step(self) -> None:
        if not self._step_traces:
            return
        if self.accelerator.is_main_process:
            self._writer.write_step(self.state.global_step, self._step_traces)
            self._log_spans(self.state.global_step)
        self._step_traces = []
        self.counter.update()

    def _log_spans(self, step: int) -> None:
        # A batch may be trained on for several steps, so not every multiple of `spans_every` has rollouts.
        every = self.merci.spans_every
        if not every or "wandb" not in self.args.report_to or step // every == self._spans_logged_at // every:
            return
        import wandb

        self._spans_logged_at = step
        if wandb.run and (table := wandb_table(self._step_traces, step, self.merci.settings)):
            wandb.log(table | {"train/global_step": step})

    def _save_checkpoint(self, model: Any, trial: Any) -> None:
        # First, so that a checkpoint which Trainer has finished, or pushes to the hub, has its head.
        if self.accelerator.is_main_process:
            self.counter.save(self._writer.folder / f"checkpoint-{self.state.global_step}")
        super()._save_checkpoint(model, trial)

    def _uploading(self) -> AbstractContextManager[None]:
        return nullcontext() if self.merci.push_rollouts else leaving_out_rollouts()

    def push_to_hub(self, *args: Any, **kwargs: Any) -> Any:
        with self._uploading():
            return super().push_to_hub(*args, **kwargs)

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        pushes_checkpoint = self.args.hub_strategy in (HubStrategy.CHECKPOINT, HubStrategy.ALL_CHECKPOINTS)
        if pushes_checkpoint and not self.merci.push_rollouts and self.accelerator.is_main_process:
            save_head_without_text(Path(checkpoint_folder))
        with self._uploading():
            super()._push_from_checkpoint(checkpoint_folder)
