"""Keeps the text of rollouts out of what transformers' Trainer pushes to the hub."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch
import transformers.trainer

from .counters.interface import HEAD_FILE, HEAD_FILE_WITHOUT_TEXT
from .counters.own_file import Damaged, metadata_of, write_file
from .counters.registry import open_head

# Ours, TRL's own log of completions, and what the extension leaves beside a run. A * also matches a slash.
ROLLOUT_FILES = (
    "rollouts/*",
    "*base/*rollouts.jsonl*",
    "superseded/*",
    "*completions/*",
    "*.merci.jsonl*",
    "*.merci-notes",
    "*.safetensors.rollouts",
    ".*.tmp",
)


def _may_hold_text(head: Path) -> bool:
    try:
        return bool(metadata_of(head.read_bytes()).get("has_text"))
    except Damaged:
        return False


def _private_files(folder: Path) -> list[str]:
    # Trainer itself leaves the checkpoints out when it pushes the whole folder.
    heads = [path for path in folder.glob("*head.safetensors") if _may_hold_text(path)]
    return [*ROLLOUT_FILES, *(glob.escape(path.name) for path in heads)]


def save_head_without_text(checkpoint: Path) -> None:
    """So that training can be resumed from the copy of the checkpoint that is on the hub."""
    head = open_head(checkpoint / HEAD_FILE, torch.device("cpu"))
    if (file := head.without_text()) != head.file:
        write_file(checkpoint / HEAD_FILE_WITHOUT_TEXT, file)


@contextmanager
def leaving_out_rollouts() -> Iterator[None]:
    """Trainer has no option for files to leave out, so its hub client is wrapped while it starts the uploads."""
    client = transformers.trainer.hf_api()

    def upload_folder(*, folder_path: str, ignore_patterns: list[str] | None = None, **options: Any) -> Any:
        ignored = [*(ignore_patterns or []), *_private_files(Path(folder_path))]
        return client.upload_folder(folder_path=folder_path, ignore_patterns=ignored, **options)

    def create_repo(*arguments: Any, **options: Any) -> Any:
        return client.create_repo(*arguments, **options)

    wrapped = SimpleNamespace(upload_folder=upload_folder, create_repo=create_repo)
    with patch.object(transformers.trainer, "hf_api", lambda: wrapped):
        yield
