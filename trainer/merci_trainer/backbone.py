"""The frozen copy of the starting checkpoint, whose hidden states the head counts."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor
from transformers import AutoModelForCausalLM
from transformers.utils import cached_file

from .fingerprints import checkpoint_fingerprint, fingerprint

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}


@dataclass(frozen=True)
class Rollout:
    prompt_ids: list[int]
    # Without the stop token.
    response_ids: list[int]
    # False for a token that is context only, such as tool output.
    counted: list[bool]
    stopped: bool


class Unscorable(Exception):
    """Why the backbone gives no states for a rollout."""


def _configured_stop_ids(folder: Path) -> set[int]:
    ids: set[int] = set()
    for path in (folder / "config.json", folder / "generation_config.json"):
        named = json.loads(path.read_bytes()).get("eos_token_id") if path.exists() else None
        ids.update(named if isinstance(named, list) else [] if named is None else [named])
    return ids


def _context_of(config: Any) -> int:
    context: int = getattr(config, "max_position_embeddings", sys.maxsize)
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") != "yarn":
        return context
    # Qwen's instructions add YaRN to a config and leave its max_position_embeddings as it was.
    return max(context, int((rope.get("factor") or 1) * rope.get("original_max_position_embeddings", context)))


class Backbone:
    def __init__(
        self, source: str, precision: str, device: torch.device, stop_ids: Iterable[int], hub: Mapping[str, Any]
    ) -> None:
        """`source` is a folder or a hub name, and `hub` holds options of from_pretrained such as `revision`."""
        tokenizer_file = Path(cached_file(source, "tokenizer.json", **hub))
        folder = tokenizer_file.parent
        model = AutoModelForCausalLM.from_pretrained(source, dtype=DTYPES[precision], use_safetensors=True, **hub)
        self.model = model.base_model.requires_grad_(False).eval().to(device)
        self.device, self.precision = device, precision
        self.width: int = model.config.get_text_config().hidden_size
        self.context = _context_of(model.config.get_text_config())
        self.tokenizer = Tokenizer.from_file(str(tokenizer_file))
        self.tokenizer_fingerprint = fingerprint(tokenizer_file.read_bytes())
        self.stop_ids = {*stop_ids, *_configured_stop_ids(folder)}
        name = str(folder.absolute()) if Path(source).is_dir() else source
        self.identity = {"name": name, "fingerprint": checkpoint_fingerprint(folder)}

    def decode(self, ids: list[int]) -> str:
        return str(self.tokenizer.decode(ids, skip_special_tokens=False))

    def rollout(self, prompt_ids: Sequence[int], completion_ids: Sequence[int], mask: Sequence[int]) -> Rollout:
        length = len(completion_ids)
        while length > 0 and completion_ids[length - 1] in self.stop_ids:
            length -= 1
        counted = [bool(flag) for flag in mask[:length]]
        # The last turn's stop token may stand before masked tool output.
        for index in reversed(range(length)):
            if counted[index] and completion_ids[index] not in self.stop_ids:
                break
            counted[index] = False
        return Rollout(list(prompt_ids), list(completion_ids[:length]), counted, length < len(completion_ids))

    @torch.no_grad()
    def states(self, rollout: Rollout) -> Tensor:
        """The final hidden state at each counted token. One rollout at a time, so that nothing is padded."""
        if not any(rollout.counted):
            return torch.empty(0, self.width, device=self.device)
        ids = rollout.prompt_ids + rollout.response_ids
        if len(ids) > self.context:
            raise Unscorable(f"it has {len(ids):,} tokens with its prompt, and the backbone takes {self.context:,}")
        if max(ids) >= self.model.get_input_embeddings().num_embeddings:
            raise Unscorable("it has a token that the backbone does not know")
        hidden: Tensor = self.model(torch.tensor([ids], device=self.device), use_cache=False).last_hidden_state
        states = hidden[0, len(rollout.prompt_ids) :][torch.tensor(rollout.counted, device=self.device)].float()
        if not states.isfinite().all():
            raise Unscorable("the backbone gives values that are not finite")
        return states
