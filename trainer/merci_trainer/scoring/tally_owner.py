"""The one owner of a run's count."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from ..backbone import Backbone
from ..config import MerciConfig
from ..counters.interface import Tally
from ..counters.registry import new_tally, saved_tally


@dataclass(frozen=True)
class CountState:
    """The count between two steps."""

    file: bytes
    next_visit: int
    record: Mapping[str, Any]
    # What a run says of the head when each trace's own visits are left out. None for a recipe that cannot do that.
    leave_out_record: Mapping[str, Any] | None


class TallyOwner:
    tally: Tally

    def __init__(self, config: MerciConfig, device: torch.device, backbone: Callable[[], Backbone]) -> None:
        """`backbone` is called only where the backbone is trained, and must give one that nothing else uses."""
        self._config, self._device, self._backbone = config, device, backbone

    def start(self, file: bytes) -> None:
        self.tally = new_tally(file, self._config, self._device, self._backbone)

    def load(self, path: Path, identity: Mapping[str, str]) -> CountState:
        self.tally = saved_tally(path, identity, self._config, self._device, self._backbone)
        return self._count_state()

    def add(self, parcels: Iterable[Any], step: int, next_visit: int) -> CountState:
        # A job that found no memory has no parcel.
        self.tally.add([one for one in parcels if one is not None], step, next_visit)
        return self._count_state()

    def save(self, path: Path) -> None:
        self.tally.save(path)

    def _count_state(self) -> CountState:
        head = self.tally.head
        leaving_out = head.record(leaves_out=True) if head.can_leave_out else None
        return CountState(head.file, self.tally.next_visit, head.record(), leaving_out)
