"""Reading a group's prompt once, and going on from its keys and values with each response."""

from collections.abc import Sequence
from copy import deepcopy
from inspect import signature
from typing import Any

import torch

# Going on from a cache needs an attention mask, and batches within one group have more padding. So a prompt is shared
# only if that spares this much of the group's tokens.
LEAST_SAVING = 0.25
# Rounding in bf16 stays far below this, and a model that ignores or misreads its cache is far above.
TOLERANCE = 0.1


def is_worth_sharing(prompt: int, responses: Sequence[int]) -> bool:
    """From their lengths."""
    return (len(responses) - 1) * prompt >= LEAST_SAVING * len(responses) * (prompt + max(responses))


class SharedPrompt:
    def __init__(self, model: torch.nn.Module, ids: Sequence[int], device: torch.device) -> None:
        self._model, self._ids, self._device = model, ids, device
        self._cache: Any = None
        # The name depends on the version of transformers.
        self._name = "cache" if "cache" in signature(model.forward).parameters else "past_key_values"

    def options_for(self, batch: int) -> dict[str, Any]:
        """For the model's call on that many responses. The prompt is read here, where lack of memory is dealt with."""
        if self._cache is None:
            self._cache = self._model(torch.tensor([self._ids], device=self._device), use_cache=True)[self._name]
        cache = deepcopy(self._cache)
        cache.batch_repeat_interleave(batch)
        return {self._name: cache, "use_cache": True}


def can_share(model: torch.nn.Module, device: torch.device) -> bool:
    """Tried on a few tokens, since recurrent models and a checkpoint's own code keep their state in other ways."""
    prompt, responses = list(range(10, 18)), torch.arange(20, 28, device=device).view(2, -1)
    whole = torch.cat([torch.tensor([prompt] * 2, device=device), responses], dim=1)
    expected = model(whole, use_cache=False).last_hidden_state[:, len(prompt) :].float()
    try:
        found = model(responses, **SharedPrompt(model, prompt, device).options_for(2)).last_hidden_state.float()
        return bool((found - expected).norm() <= TOLERANCE * (expected - expected.mean(dim=(0, 1))).norm())
    except Exception:
        return False
