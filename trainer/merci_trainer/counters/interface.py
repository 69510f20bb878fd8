"""What a recipe provides. A head scores and never changes; a tally adds visits and makes the next head.

Any number of workers can score with copies of one head. Each packs the visits that it met into a parcel, and only the
parcels travel to the one process that holds the tally.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Protocol

import torch
from torch import Tensor

from ..backbone import Backbone, Rollout, States
from ..config import MerciConfig
from ..fingerprints import fingerprint, trace_fingerprint
from .own_file import decode_own_file, write_file

HEAD_FILE = "merci.head.safetensors"
# What a checkpoint on the hub has in the place of a head that holds text.
HEAD_FILE_WITHOUT_TEXT = "merci.without-text.head.safetensors"
NO_TOKENS = "The first rollouts have no tokens to count. Check that the model answers the prompts."
QUESTION_CHARACTERS = 160


def shortened_question(question: str) -> str:
    """What a head keeps of it."""
    line = " ".join(question.split())
    return line if len(line) <= QUESTION_CHARACTERS else f"{line[: QUESTION_CHARACTERS - 1]}…"


@dataclass(frozen=True)
class Entry:
    """A rollout that is to be scored and counted."""

    rollout: Rollout
    group: str = ""
    # What the extension shows of an earlier visit: the question that it answered, and where its line is.
    question: str = ""
    place: str = ""
    # The text of each token, where that is known already.
    tokens: Sequence[str] | None = None
    # Its place in its group, and the number of its first visit in the whole run. `numbered` fills them in.
    turn: int = 0
    first_visit: int = 0

    @cached_property
    def fingerprint(self) -> str:
        return trace_fingerprint(self.rollout.prompt_ids, self.rollout.response_ids)


@dataclass(frozen=True)
class TraceStates:
    entry: Entry
    states: States
    tokens: Sequence[str]


@dataclass(frozen=True)
class InverseCounts:
    u: Tensor  # [counted tokens]
    # The share of each count that comes from one of two independent halves of the visits.
    first_half: Tensor | None = None  # [counted tokens]


@dataclass(frozen=True)
class StepShare:
    """Which part of a step a parcel holds."""

    step: int
    visits: int
    step_visits: int


@dataclass(frozen=True)
class NewHeadInputs:
    """What a new head is set up from."""

    sample: Sequence[States]
    backbone: Mapping[str, str]
    config: MerciConfig
    seed: int
    # How many visits the head is about to count.
    visits: int


class StoredHead(ABC):
    """Made from a head file's bytes alone, so what scores a step is exactly what is saved."""

    version: ClassVar[int]
    coins: int
    offset: ClassVar[int]
    can_leave_out: ClassVar[bool] = False

    def __init__(self, file: bytes, device: torch.device) -> None:
        self.tensors, self.metadata = decode_own_file(file)
        if self.metadata["version"] > self.version:
            raise ValueError(f"This head has format {self.metadata['version']}. Update merci_trainer.")
        self.file, self.device = file, device
        self.fingerprint = fingerprint(file, "")
        self.backbone: dict[str, str] = self.metadata["backbone"]
        self.fit: dict[str, Any] = self.metadata["fit"]

    @property
    def visited(self) -> list[str]:
        """The fingerprints of the traces that it has counted."""
        return self.tensors["visited"].numpy().tobytes().hex(" ", 8).split()

    def record(self, leaves_out: bool = False) -> dict[str, Any]:
        """What a run says of the head that scored it."""
        weight = self.fit["visit_weight"]
        return {"fingerprint": self.fingerprint, "coins": self.coins, "offset": self.offset, "visit_weight": weight}

    def save(self, path: Path) -> None:
        write_file(path, self.file)

    def without_text(self) -> bytes:
        """The file of a head that counts as this one does, and holds no text of the rollouts."""
        return self.file

    def prepare(self, backbone: Backbone) -> None:  # noqa: B027
        """Gives the backbone the weights that were trained with this head, if any were."""

    @abstractmethod
    def measure(self, states: States, leave_out: str | None = None) -> InverseCounts:
        """`leave_out` is the fingerprint of a counted trace whose own visits are to be ignored."""


class Tally(Protocol):
    @property
    def head(self) -> StoredHead: ...

    @property
    def next_visit(self) -> int:
        """The number of the next visit, from which its coins follow."""

    def add(self, parcels: Iterable[Any], step: int, next_visit: int) -> None:
        """Counts one step, and replaces `head`."""

    def save(self, path: Path) -> None:
        """The head, and beside it all that is needed to go on from it."""


@dataclass(frozen=True)
class Recipe:
    name: str
    stored_as: str
    read: Callable[[bytes, torch.device], Any]
    # Gives the file of a head with no visits.
    set_up: Callable[[NewHeadInputs], bytes]
    # Takes a head, the visits and their share. A parcel is on the CPU, and can be pickled.
    pack: Callable[[Any, Iterable[TraceStates], StepShare], Any]
    # Takes a head, its path if it is a saved one, the options, and a way to load a backbone that may be changed.
    tally: Callable[[Any, Path | None, MerciConfig, Callable[[], Backbone]], Tally]
