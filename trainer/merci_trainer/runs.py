"""Writing a training folder's run files, in the format of docs/formats.md."""

import json
import math
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from itertools import count
from pathlib import Path
from types import NoneType
from typing import Any

from .bonus import check_counts
from .files import written_whole
from .settings import Settings

RUN_FORMAT_VERSION = 1
# One of the reasons for which a trace is unscored.
OUT_OF_MEMORY = "the GPU had too little free memory for it"
# Of a checkpoint of verl's, only the head and its files are ours.
WRITTEN_AT = re.compile(r"rollouts/step-(\d+)\.merci\.jsonl|checkpoint-(\d+)|global_step_(\d+)/.*")


@dataclass(kw_only=True)
class Trace:
    """One line of a run. Whatever is None or NaN is left out."""

    group: str
    prompt: str
    # The response, cut into its tokens' texts, without the stop token.
    tokens: Sequence[str]
    # None for a masked token; None as a whole for a trace that could not be scored.
    inverse_counts: Sequence[float | None] | None
    reward: float | None = None
    # Before shaping.
    advantage: float | None = None
    bonus: float | None = None
    shaped: float | None = None
    prompt_ids: Sequence[int] | None = None
    response_ids: Sequence[int] | None = None
    # More fields for the line, and for its `merci` key.
    extra: Mapping[str, Any] = field(default_factory=dict)
    merci: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.inverse_counts is not None:
            check_counts(self.tokens, self.inverse_counts)
        if self.response_ids is not None and len(self.response_ids) != len(self.tokens):
            raise ValueError(f"There are {len(self.tokens)} tokens and {len(self.response_ids)} ids. Give one a token.")
        if taken := self.extra.keys() & {"step", "response", *(own.name for own in fields(self))}:
            raise ValueError(f"extra may not hold {', '.join(sorted(taken))}, which the writer fills in.")


def plain(value: Any) -> Any:
    """Arrays and tensors become lists, and a mapping loses what is missing: JSON has no NaN."""
    if isinstance(value, Mapping):
        return {key: kept for key, item in value.items() if (kept := plain(item)) is not None}
    if isinstance(value, list | tuple):
        # A step has millions of ids, texts and counts, and they need no look each.
        types = set(map(type, value))
        if types <= {int, str} or (types <= {float, NoneType} and math.isfinite(sum(filter(None, value)))):
            return list(value)
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_lines(path: Path, lines: Iterable[Mapping[str, Any]]) -> None:
    with written_whole(path) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(json.dumps(line, ensure_ascii=False, separators=(",", ":")) + "\n" for line in lines)


def step_file_name(step: int) -> str:
    return f"step-{step:06d}.merci.jsonl"


def place_in_run(step: int, index: int) -> str:
    """How the extension names the line of a step's trace."""
    return f"{step_file_name(step)}, line {index + 1}"


class RunWriter:
    """Writes `rollouts/step-000001.merci.jsonl` and so on under a folder. Use it from one process."""

    def __init__(self, folder: str | Path, settings: Settings) -> None:
        self.folder = Path(folder)
        self.settings = settings

    def write_step(self, step: int, traces: Iterable[Trace]) -> Path:
        path = self.folder / "rollouts" / step_file_name(step)
        if path.exists():
            raise FileExistsError(f"{path} exists. Choose another folder, or call rewind_to with the step you resume.")
        write_lines(path, (self._line(step, trace) for trace in traces))
        return path

    def written_after(self, step: int) -> list[Path]:
        """The run files and checkpoints of later steps."""
        paths = [
            path
            for pattern in ("rollouts/*", "checkpoint-*", "global_step_*/merci.*")
            for path in self.folder.glob(pattern)
        ]
        found = ((path, WRITTEN_AT.fullmatch(path.relative_to(self.folder).as_posix())) for path in paths)
        return sorted(path for path, number in found if number and int(number[1] or number[2] or number[3]) > step)

    def holds(self, checkpoint: Path) -> bool:
        return checkpoint.resolve().parent == self.folder.resolve()

    def refuse_other_run(self, checkpoint: Path | None, option: str) -> None:
        """A used folder takes only a training that resumes from one of its checkpoints. `option` names the folder."""
        if not (checkpoint and self.holds(checkpoint)) and self.written_after(0):
            raise ValueError(
                f"{self.folder} holds an earlier run. Choose another {option}, or resume from one of its checkpoints."
            )

    def rewind_to(self, step: int) -> None:
        """For resuming: moves what later steps wrote to `superseded/N`, so that two histories are never mixed."""
        stale = self.written_after(step)
        if not stale:
            return
        aside = next(path for n in count(1) if not (path := self.folder / "superseded" / str(n)).exists())
        for path in stale:
            target = aside / path.relative_to(self.folder)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.rename(target)
        warnings.warn(f"Resuming after step {step}. What later steps had written is now in {aside}.", stacklevel=2)

    def _line(self, step: int, trace: Trace) -> dict[str, Any]:
        trainer = {"bonus": trace.bonus, "shaped": trace.shaped, "settings": self.settings.to_json()}
        merci = {
            "version": RUN_FORMAT_VERSION,
            "origin": "logged",
            "prompt": "exact",
            **trace.merci,
            "trainer": trainer,
        }
        line: dict[str, Any] = plain(
            {
                "group": trace.group,
                "step": step,
                "prompt": trace.prompt,
                "response": "".join(trace.tokens),
                "reward": trace.reward,
                "advantage": trace.advantage,
                **trace.extra,
                "prompt_ids": trace.prompt_ids,
                "response_ids": trace.response_ids,
                "tokens": trace.tokens,
                "inverse_counts": trace.inverse_counts,
                "merci": merci,
            }
        )
        return line | {"tokens": None, "inverse_counts": None} if trace.inverse_counts is None else line
