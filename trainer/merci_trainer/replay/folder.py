"""The folder that a replay writes, and goes on in after it was stopped."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..counters.interface import HEAD_FILE
from ..files import written_whole
from ..runs import step_file_name, write_lines

PROGRESS = "replay.json"
DIGESTS = "digests"


def describe_rollouts(inputs: Sequence[Path]) -> dict[str, Any]:
    """Each file's size and digest, by paths that stay the same when the rollouts move to another machine."""
    sizes, digests = {}, {}
    for number, given in enumerate(inputs, start=1):
        for path in sorted(given.rglob("*")) if given.is_dir() else [given]:
            if not path.is_dir():
                name = f"{number}/{path.relative_to(given).as_posix()}"
                with path.open("rb") as file:
                    sizes[name], digests[name] = path.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest()
    return {"rollouts": sizes, DIGESTS: digests}


class ReplayFolder:
    def __init__(self, path: Path, job: Mapping[str, Any]) -> None:
        """`job` is all that decides the result. A folder that was begun for another is refused."""
        self.path, self._job = path, job
        self.last_step: int | None = None
        if (path / PROGRESS).exists():
            saved = json.loads((path / PROGRESS).read_bytes())
            # A folder of an earlier release has the sizes alone.
            begun = {DIGESTS: job[DIGESTS], **saved["job"]}
            differing = (name for name, value in job.items() if begun.get(name) != value)
            if changed := dict.fromkeys("rollouts" if name == DIGESTS else name for name in differing):
                raise ValueError(f"{path} was begun with other {' and '.join(changed)}. Choose another --out.")
            self.last_step = saved["last_step"]
        elif path.exists() and any(path.iterdir()):
            raise ValueError(f"{path} is not empty, and no replay wrote it. Choose another --out.")

    def head_after(self, step: int) -> Path:
        return self.path / f"checkpoint-{step}" / HEAD_FILE

    def write_step(self, step: int, lines: Iterable[Mapping[str, Any]]) -> None:
        write_lines(self.path / "rollouts" / step_file_name(step), lines)

    def finish_step(self, step: int) -> None:
        """After its lines and its head are written. Until then, a second start does the step again."""
        self.last_step = step
        self.note_progress()
        for folder in self.path.glob("checkpoint-*"):
            if folder != self.head_after(step).parent:
                shutil.rmtree(folder)
        for draft in self.path.rglob(".*.tmp"):
            draft.unlink()

    def note_progress(self) -> None:
        """Before anything else is written, so that the folder is known as a replay's however early this is stopped."""
        with written_whole(self.path / PROGRESS) as draft:
            draft.write_text(json.dumps({"version": 1, "job": self._job, "last_step": self.last_step}))
