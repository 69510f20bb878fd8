"""From the batches of TRL's GRPOTrainer to the traces of a run."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from .backbone import Backbone, Rollout, Unscorable
from .bonus import trace_bonus
from .config import MerciConfig
from .counters.interface import Counter
from .pieces import token_texts
from .runs import RUN_FORMAT_VERSION, Trace


@dataclass(frozen=True)
class Sampled:
    """What TRL shows its reward functions but leaves out of the batch, for this process's traces."""

    examples: Sequence[Mapping[str, Any]]
    prompts: Sequence[Any]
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
        return list(map(self.backbone.rollout, prompts, sampled.completion_ids, masks.tolist()))

    def base_line(self, rollout: Rollout, place: int) -> dict[str, Any]:
        """One of the base model's rollouts, as a trace that `merci-lens fit` reads."""
        return {
            "group": f"base-{place // self.group_size + 1}",
            "prompt": self.backbone.decode(rollout.prompt_ids),
            "response": self.backbone.decode(rollout.response_ids),
            "prompt_ids": rollout.prompt_ids,
            "response_ids": rollout.response_ids,
            **_response_fields(rollout),
            "merci": {"version": RUN_FORMAT_VERSION, "prompt": "exact", "sampling": self.sampling},
        }

    def measure(
        self, batch: Mapping[str, Tensor], sampled: Sampled, counter: Counter, step: int, first: int
    ) -> list[Trace]:
        """This process's traces with their bonuses. `first` is the first one's place among the traces of its step."""
        rollouts, advantages = self.rollouts(batch, sampled), batch["advantages"].tolist()
        instruments = self._instruments(counter, step)
        traces = []
        for index, (rollout, counts) in enumerate(zip(rollouts, counter.score(rollouts), strict=True)):
            trace = Trace(
                group=f"{step}-{(first + index) // self.group_size + 1}",
                prompt=self.backbone.decode(rollout.prompt_ids),
                tokens=token_texts(rollout.response_ids, self.backbone.decode),
                inverse_counts=None if isinstance(counts, Unscorable) else counts,
                reward=self._total(sampled.rewards[index]),
                advantage=advantages[index],
                prompt_ids=rollout.prompt_ids,
                response_ids=rollout.response_ids,
                extra=self._reward_fields(sampled.rewards[index])
                | _question_fields(sampled.examples[index], sampled.prompts[index])
                | _response_fields(rollout),
                merci=instruments | ({"unscored": str(counts)} if isinstance(counts, Unscorable) else {}),
            )
            if trace.inverse_counts is not None:
                trace.bonus = trace_bonus(trace.tokens, trace.inverse_counts, trace.prompt, self.config.settings).value
            traces.append(trace)
        return traces

    def _instruments(self, counter: Counter, step: int) -> dict[str, Any]:
        return {
            "model": self.backbone.identity,
            "tokenizer": self.backbone.tokenizer_fingerprint,
            "head": {"name": "the trainer's head", "after_step": step - 1, **counter.record},
            "device": self.backbone.device.type,
            "precision": self.backbone.precision,
            "sampling": self.sampling,
        }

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
    fields: dict[str, Any] = {}
    if isinstance(prompt, list) and all(isinstance(message.get("content"), str) for message in prompt):
        fields["messages"] = [{"role": message["role"], "content": message["content"]} for message in prompt]
    if isinstance(example.get("answer"), str | int | float):
        fields["answer"] = str(example["answer"])
    return fields


def _response_fields(rollout: Rollout) -> dict[str, Any]:
    mask = {} if all(rollout.counted) else {"response_mask": list(map(int, rollout.counted))}
    return {"finish_reason": "stop" if rollout.stopped else "length", **mask}
