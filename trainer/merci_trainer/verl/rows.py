"""A step's rollouts, from verl's queue and back."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import transfer_queue as tq
from tensordict import TensorDict
from torch import Tensor

from ..backbone import rollout_of
from ..counters.interface import Entry
from ..runs import place_in_run
from ..scoring.outcome import answer_fields, reward_fields
from ..scoring.traces import message_fields, question_in

TENSORS = ("prompts", "responses", "response_mask", "loss_mask", "rm_scores", "advantages")
OBJECTS = ("uid", "raw_prompt", "reward_model", "data_source", "extra_fields", "multi_modal_inputs")


@dataclass(frozen=True)
class Row:
    key: str
    entry: Entry
    # The tokens that the loss trains on. Rollout correction may have taken some of the policy's own out of it.
    trained: Tensor
    reward: float
    advantage: float | None
    extra: Mapping[str, Any]


def _extra_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    truth = (fields.get("reward_model") or {}).get("ground_truth")
    return {
        **message_fields(fields["raw_prompt"]),
        **answer_fields({"answer": truth}),
        **reward_fields((fields.get("extra_fields") or {}).get("reward_extra_info") or {}),
        "data_source": fields.get("data_source"),
    }


def has_media(inputs: Mapping[str, Any] | None) -> bool:
    """Gemma's processors give each token a type even in a text with no image, and verl keeps that among the images."""
    return any(not name.endswith("token_type_ids") for name in inputs or {})


def _groups(batch: Any) -> list[list[dict[str, Any]]]:
    """verl names groups at random and shuffles their rows, so they are put in an order that a second run repeats."""
    keys = [key for key, tag in zip(batch.keys, batch.tags, strict=True) if not tag.get("is_padding")]
    data = tq.kv_batch_get(keys=keys, partition_id=batch.partition_id, select_fields=[*TENSORS, *OBJECTS])
    columns = {name: list(data[name].unbind() if name in TENSORS else data[name]) for name in data.keys()}  # noqa: SIM118
    groups = dict[str, list[dict[str, Any]]]()
    for at, key in enumerate(keys):
        fields = {name: column[at] for name, column in columns.items()}
        uid, session, output = key.rsplit("_", 2)
        if output != "0":
            raise ValueError("MERCI does not support agent loops that give several outputs for one rollout.")
        if has_media(fields.get("multi_modal_inputs")):
            raise ValueError("MERCI's backbone reads text only, and this batch has images. Train on text prompts.")
        prompt = fields.get("raw_prompt")
        own = {"key": key, "session": int(session), "raw_prompt": None if prompt is None else list(prompt)}
        groups.setdefault(uid, []).append(fields | own)
    ordered = [sorted(group, key=lambda fields: fields["session"]) for group in groups.values()]
    return sorted(ordered, key=lambda group: (group[0]["prompts"].tolist(), group[0]["responses"].tolist()))


def read_rows(batch: Any, step: int, stop_ids: Container[int]) -> list[Row]:
    rows: list[Row] = []
    for number, group in enumerate(_groups(batch), start=1):
        for fields in group:
            trained, written = fields["response_mask"], fields.get("loss_mask", fields["response_mask"])
            rollout = rollout_of(fields["prompts"].tolist(), fields["responses"].tolist(), written.tolist(), stop_ids)
            entry = Entry(rollout, f"{step}-{number}", question_in(fields["raw_prompt"]), place_in_run(step, len(rows)))
            advantage = fields["advantages"][trained.argmax()].item() if trained.any() else None
            rows.append(
                Row(fields["key"], entry, trained, fields["rm_scores"].sum().item(), advantage, _extra_fields(fields))
            )
    return rows


def write_advantages(batch: Any, changed: Sequence[tuple[Row, float]]) -> None:
    if not changed:
        return
    advantages = torch.nested.as_nested_tensor(
        [value * row.trained.float() for row, value in changed], layout=torch.jagged
    )
    fields = TensorDict({"advantages": advantages}, batch_size=len(changed))
    tq.kv_batch_put(keys=[row.key for row, _ in changed], partition_id=batch.partition_id, fields=fields)
