"""The frozen copy of the starting checkpoint, whose hidden states the head counts."""

import json
import sys
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor

from .config import PRECISIONS
from .fingerprints import fingerprint
from .model_source import ModelSource
from .runs import OUT_OF_MEMORY
from .settings import require
from .shared_prompt import SharedPrompt, can_share, is_worth_sharing

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}
# Short rollouts go through the model together, up to this many tokens with their padding.
BATCH_TOKENS = {"cpu": 2048, "cuda": 32_768}
# These rescale positions by the longest row of a batch, so a rollout's states would depend on its neighbours.
RESCALING_ROPES = ("dynamic", "longrope")


@dataclass(frozen=True)
class Rollout:
    prompt_ids: list[int]
    # Without the stop token.
    response_ids: list[int]
    # False for a token that is context only, such as tool output.
    counted: list[bool]
    has_stop_token: bool


@dataclass(frozen=True)
class States:
    """A rollout's hidden states at its counted tokens, in fp32: after the final norm, and after half of the layers."""

    final: Tensor  # [counted tokens, hidden]
    middle: Tensor  # [counted tokens, hidden]


class Unscorable(Exception):
    """Why the backbone gives no states for a rollout."""


def rollout_of(
    prompt_ids: Sequence[int], completion_ids: Sequence[int], mask: Sequence[int], stop_ids: Container[int]
) -> Rollout:
    length = len(completion_ids)
    while length > 0 and completion_ids[length - 1] in stop_ids:
        length -= 1
    counted = [bool(flag) for flag in mask[:length]]
    # The last turn's stop token may stand before masked tool output.
    for index in reversed(range(length)):
        if counted[index] and completion_ids[index] not in stop_ids:
            break
        counted[index] = False
    return Rollout(list(prompt_ids), list(completion_ids[:length]), counted, length < len(completion_ids))


def precision_on(device: torch.device, precision: str) -> str:
    require("precision", precision, precision in PRECISIONS, "auto, fp32 or bf16")
    return precision if precision != "auto" else "fp32" if device.type == "cpu" else "bf16"


def open_tokenizer(path: Path) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def configured_stop_ids(folder: Path) -> set[int]:
    ids: set[int] = set()
    for path in (folder / "config.json", folder / "generation_config.json"):
        named = json.loads(path.read_bytes()).get("eos_token_id") if path.exists() else None
        ids.update(named if isinstance(named, list) else [] if named is None else [named])
    return ids


def _most_positions(config: Any) -> int:
    """Rotary positions have no end, and trainers run them past the config's figure."""
    is_rotary = getattr(config, "rope_parameters", None)
    return sys.maxsize if is_rotary else getattr(config, "max_position_embeddings", sys.maxsize)


def _middle_layer(model: torch.nn.Module, layers: int | None) -> torch.nn.Module | None:
    """Architectures name their stack of layers differently, and it is always the largest list of that length."""
    stacks = [one for one in model.modules() if isinstance(one, torch.nn.ModuleList) and len(one) == layers]
    stack = max(stacks, key=lambda one: sum(weight.numel() for weight in one.parameters()), default=None)
    return stack[max(1, len(stack) // 2) - 1] if stack else None


class Backbone:
    def __init__(
        self,
        source: str | ModelSource,
        precision: str = "auto",
        device: torch.device | str | None = None,
        stop_ids: Iterable[int] = (),
        hub: Mapping[str, Any] | None = None,
        context: int | None = None,
        batch_tokens: int | None = None,
    ) -> None:
        """docs/training.md describes each argument."""
        self.device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        self.precision = precision_on(self.device, precision)
        source = source if isinstance(source, ModelSource) else ModelSource(source, hub or {})
        loaded = source.load(DTYPES[self.precision])
        model, files, self.identity = loaded.model, loaded.files, loaded.identity
        # The model stays in host memory until it is needed.
        self.model = model.base_model.requires_grad_(False).eval()
        self._is_awake = False
        config = model.config.get_text_config()
        self.width: int = config.hidden_size
        self.context = context or _most_positions(config)
        if self.context > _most_positions(config):
            raise ValueError(
                f"{source.path} has no rotary positions, so it cannot take more than "
                f"{_most_positions(config):,} tokens. Lower the option context."
            )
        self._middle = _middle_layer(self.model, getattr(config, "num_hidden_layers", None))
        self._rope_type = (getattr(config, "rope_parameters", None) or {}).get("rope_type")
        usual = batch_tokens or BATCH_TOKENS.get(self.device.type, BATCH_TOKENS["cuda"])
        self.batch_tokens = self._usual_batch_tokens = 0 if self._rope_type in RESCALING_ROPES else usual
        self.folder, self.tokenizer_folder = files.folder, files.tokenizer.parent
        self.tokenizer = open_tokenizer(files.tokenizer)
        self.tokenizer_fingerprint = fingerprint(files.tokenizer.read_bytes())
        self.stop_ids = {*stop_ids, *configured_stop_ids(files.folder)}

    def wake(self) -> None:
        if not self._is_awake:
            self.model.to(self.device)
            self._is_awake = True

    def rest(self) -> None:
        """Leaves the GPU until it is next asked for states. It then tries its usual batch again."""
        self._is_awake, self.batch_tokens = False, self._usual_batch_tokens
        self.model.cpu()
        torch.cuda.empty_cache()

    def decode(self, ids: list[int]) -> str:
        return str(self.tokenizer.decode(ids, skip_special_tokens=False))

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False).ids)

    def rollout(self, prompt_ids: Sequence[int], completion_ids: Sequence[int], mask: Sequence[int]) -> Rollout:
        return rollout_of(prompt_ids, completion_ids, mask, self.stop_ids)

    def as_read(self, rollout: Rollout, tokens: Sequence[str] | None) -> tuple[str, Rollout, Sequence[str] | None]:
        """The prompt's text, the rollout in the tokens that `read` takes, and their texts where those are known."""
        return self.decode(rollout.prompt_ids), rollout, tokens

    def states(self, rollout: Rollout) -> Tensor:
        """The final hidden state at each counted token: [counted tokens, hidden]."""
        [(_, states)] = self.read([rollout])
        if isinstance(states, Unscorable):
            raise states
        return states.final

    @torch.no_grad()
    def read(self, rollouts: Sequence[Rollout]) -> Iterator[tuple[int, States | Unscorable]]:
        """Each rollout's index with its states. Those of like length are read together, for little padding."""
        readable = []
        for index, rollout in enumerate(rollouts):
            if not any(rollout.counted):
                yield index, States(*torch.empty(2, 0, self.width, device=self.device))
            elif reason := self._refusal(rollout):
                yield index, Unscorable(reason)
            else:
                readable.append(index)
        if readable:
            self.wake()
        for prompt, indices in self._by_shared_prompt(rollouts, readable):
            for batch in self.batches(rollouts, indices):
                yield from zip(batch, self._read_batch([rollouts[index] for index in batch], prompt), strict=True)

    def _by_shared_prompt(
        self, rollouts: Sequence[Rollout], indices: Iterable[int]
    ) -> Iterator[tuple[SharedPrompt | None, list[int]]]:
        """The groups whose prompt is read once, and then all other rollouts together."""
        groups, rest = dict[tuple[int, ...], list[int]](), []
        for index in indices:
            groups.setdefault(tuple(rollouts[index].prompt_ids), []).append(index)
        for prompt, own in groups.items():
            if is_worth_sharing(len(prompt), [len(rollouts[index].response_ids) for index in own]) and self._shares:
                yield SharedPrompt(self.model, prompt, self.device), own
            else:
                rest += own
        yield None, sorted(rest)

    @cached_property
    def _shares(self) -> bool:
        return self._rope_type not in RESCALING_ROPES and can_share(self.model, self.device)

    def _read_batch(self, rollouts: Sequence[Rollout], prompt: SharedPrompt | None) -> list[States | Unscorable]:
        """Where memory runs out, the batch is read in halves, and the batches that follow are as small."""
        # Nothing is retried within a handler, since the error holds on to the memory of the failed pass.
        with suppress(torch.OutOfMemoryError):
            not_finite = Unscorable("the backbone gives values that are not finite")
            return [one if one.final.isfinite().all() else not_finite for one in self.forward(rollouts, prompt)]
        torch.cuda.empty_cache()
        if len(rollouts) == 1:
            # Without a cache it takes less memory.
            return self._read_batch(rollouts, None) if prompt else [Unscorable(OUT_OF_MEMORY)]
        half = len(rollouts) // 2
        self.batch_tokens = min(self.batch_tokens, half * len(rollouts[0].prompt_ids + rollouts[0].response_ids))
        return self._read_batch(rollouts[:half], prompt) + self._read_batch(rollouts[half:], prompt)

    def batches(self, rollouts: Sequence[Rollout], indices: Iterable[int]) -> Iterator[list[int]]:
        lengths = {index: len(rollouts[index].prompt_ids) + len(rollouts[index].response_ids) for index in indices}
        order, start = sorted(lengths, key=lambda index: -lengths[index]), 0
        while start < len(order):
            size = max(1, self.batch_tokens // lengths[order[start]])
            yield order[start : start + size]
            start += size

    def forward(self, rollouts: Sequence[Rollout], prompt: SharedPrompt | None = None) -> list[States]:
        """One batch. It is padded on the right, where a causal model cannot see it, so it needs no attention mask."""
        self.wake()
        rows = [([] if prompt else rollout.prompt_ids) + rollout.response_ids for rollout in rollouts]
        longest = max(map(len, rows))
        ids = torch.tensor([row + row[-1:] * (longest - len(row)) for row in rows], device=self.device)
        final, middle = self._hidden(ids, prompt.options_for(len(rows)) if prompt else {"use_cache": False})
        found = []
        for row, rollout in enumerate(rollouts):
            start = len(rows[row]) - len(rollout.response_ids)
            at = start + torch.tensor(rollout.counted, device=self.device).nonzero()[:, 0]
            found.append(States(final[row, at].float(), middle[row, at].float()))
        return found

    def _hidden(self, ids: Tensor, options: Mapping[str, Any]) -> tuple[Tensor, Tensor]:
        """From ids, [batch, tokens], to the final and the middle states, each [batch, tokens, hidden]."""
        if self._rope_type == "dynamic":
            # transformers keeps the scaling of the longest text so far, until it is given a short one.
            self.model(ids[:1, :1], use_cache=False)
        if self._middle is None:
            output = self.model(ids, output_hidden_states=True, **options)
            return output.last_hidden_state, output.hidden_states[max(1, (len(output.hidden_states) - 1) // 2)]
        # A hook, because output_hidden_states would keep every layer's states in memory.
        seen: list[Any] = []
        with self._middle.register_forward_hook(lambda _module, _inputs, output: seen.append(output)):
            final = self.model(ids, **options).last_hidden_state
        return final, seen[0] if isinstance(seen[0], Tensor) else seen[0][0]

    def _refusal(self, rollout: Rollout) -> str | None:
        ids = rollout.prompt_ids + rollout.response_ids
        if len(ids) > self.context:
            return f"it has {len(ids):,} tokens with its prompt, and the backbone's context is {self.context:,}"
        if max(ids) >= self.model.get_input_embeddings().num_embeddings:
            return "it has a token that the backbone does not know"
        return None
