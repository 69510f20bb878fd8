"""What training knows of a counter. Every process calls each method together, with its own share of the rollouts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, Self

from ..backbone import Backbone, Rollout, Unscorable
from ..config import MerciConfig

HEAD_FILE = "merci.head.safetensors"


class Counter(Protocol):
    @classmethod
    def prefit(cls, backbone: Backbone, batches: Sequence[Sequence[Rollout]], config: MerciConfig, seed: int) -> Self:
        """A count of the base model's rollouts."""

    @classmethod
    def resume(cls, backbone: Backbone, checkpoint: Path, config: MerciConfig) -> Self: ...

    @property
    def record(self) -> dict[str, Any]:
        """What a run says of the head as it stands: its fingerprint, coins, offset and visit_weight."""

    def score(self, rollouts: Sequence[Rollout]) -> list[list[float | None] | Unscorable]:
        """Each rollout's inverse counts. Its visits are noted, and reach the head at the next `update`."""

    def update(self) -> None: ...

    def save_head(self, path: Path) -> None: ...

    def save(self, checkpoint: Path) -> None:
        """All that `resume` needs. For the main process, after an `update`."""
