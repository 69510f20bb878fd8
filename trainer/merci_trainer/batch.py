"""From the batches of TRL's GRPOTrainer to the traces of a run."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor
from trl.trainer.utils import redact_secrets

from .backbone import Backbone, Rollout
from .config import MerciConfig
from .counter import Counter
from .counters.interface import Entry
from .redaction import without_secrets
from .runs import RUN_FORMAT_VERSION, Trace, place_in_run
from .scoring.outcome import answer_fields
from .scoring.pool import record_of
from .scoring.traces import message_fields, question_in, response_fields, trace_of

BASE_ROLLOUTS = "base/rollouts.jsonl"


@dataclass(frozen=True)
class Sampled:
    """What TRL shows its reward functions but leaves out of the batch, for this process's traces."""

    examples: Sequence[Mapping[str, Any]]
    prompts: Sequence[Any]
    completions: Sequence[Any]
    completion_ids: Sequence[Sequence[int]]
    # Each reward function's value, NaN where it gave None.
    rewards: Sequence[Sequence[float]]


@dataclass(frozen=True)
class Recorder:
    """What stays the same through a run."""

    backbone: Backbone
    config: MerciConfig
    group_size: int
    sampling: Mapping[str, Any]
    reward_names: Sequence[str]
    reward_weights: Sequence[float]

    def rollouts(self, batch: Mapping[str, Tensor], sampled: Sampled) -> list[Rollout]:
        if "pixel_values" in batch:
            raise ValueError("MERCI's backbone reads text only, and this batch has images. Train on text prompts.")
        masks = batch["completion_mask"] * batch.get("tool_mask", 1)
        padded = zip(batch["prompt_ids"], batch["prompt_mask"], strict=True)
        prompts = [ids[mask.bool()].tolist() for ids, mask in padded]
        rollouts = map(self.backbone.rollout, prompts, sampled.completion_ids, masks.tolist())
        logged = zip(rollouts, sampled.prompts, sampled.completions, strict=True)
        return [without_secrets(rollout, prompt, completion, self.backbone) for rollout, prompt, completion in logged]

    def entries(self, batch: Mapping[str, Tensor], sampled: Sampled, step: int, first: int) -> list[Entry]:
        """Step 0 holds the base model's rollouts."""
        return [
            Entry(
                rollout,
                f"{step or 'base'}-{at // self.group_size + 1}",
                redact_secrets(question_in(prompt)),
                place_in_run(step, at) if step else f"{BASE_ROLLOUTS}, line {at + 1}",
            )
            for at, (rollout, prompt) in enumerate(
                zip(self.rollouts(batch, sampled), sampled.prompts, strict=True), first
            )
        ]

    def base_line(self, entry: Entry) -> dict[str, Any]:
        """One of the base model's rollouts, as a trace that `merci-lens fit` reads."""
        rollout = entry.rollout
        return {
            "group": entry.group,
            "prompt": self.backbone.decode(rollout.prompt_ids),
            "response": self.backbone.decode(rollout.response_ids),
            "prompt_ids": rollout.prompt_ids,
            "response_ids": rollout.response_ids,
            **response_fields(rollout),
            "merci": {"version": RUN_FORMAT_VERSION, "prompt": "exact", "sampling": self.sampling},
        }

    def measure(
        self, batch: Mapping[str, Tensor], sampled: Sampled, counter: Counter, step: int, first: int
    ) -> list[Trace]:
        """This process's traces with their bonuses. `first` is the first one's place among the traces of its step."""
        entries = self.entries(batch, sampled, step, first)
        head = {"name": "the trainer's head", "after_step": step - 1, **counter.record}
        record = {**record_of(self.backbone), "head": head, "sampling": self.sampling}
        traces = []
        for index, (entry, score) in enumerate(zip(entries, counter.measure(entries, step), strict=True)):
            rewards, question = (
                sampled.rewards[index],
                _question_fields(sampled.examples[index], sampled.prompts[index]),
            )
            extra = self._reward_fields(rewards) | redact_secrets(question)
            traces.append(
                trace_of(entry, score, record, self._total(rewards), batch["advantages"][index].item(), extra)
            )
        return traces

    def _total(self, rewards: Sequence[float]) -> float | None:
        weighted = zip(rewards, self.reward_weights, strict=True)
        given = [reward * weight for reward, weight in weighted if not math.isnan(reward)]
        return math.fsum(given) if given else None

    def _reward_fields(self, rewards: Sequence[float]) -> dict[str, Any]:
        by_name: dict[str, float] = {}
        for place, (name, reward) in enumerate(zip(self.reward_names, rewards, strict=True), start=1):
            # Two lambdas have one name.
            by_name[f"{name} {place}" if name in by_name else name] = reward
        verdict = by_name.get(self.config.correct_by or "", math.nan)
        return {"rewards": by_name, "correct": None if math.isnan(verdict) else verdict >= 1}


def _question_fields(example: Mapping[str, Any], prompt: Any) -> dict[str, Any]:
    return message_fields(prompt) | answer_fields(example)
