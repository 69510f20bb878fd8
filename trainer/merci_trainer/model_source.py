"""Where a backbone's files are, and how they are put together."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.utils import cached_file

from .fingerprints import ADAPTER_WEIGHTS, checkpoint_fingerprint

SHARD = "**/model_world_size_*_rank_0.pt"
WEIGHTS = ("model.safetensors", "model.safetensors.index.json")


@dataclass(frozen=True)
class ModelFiles:
    # Of the weights.
    folder: Path
    tokenizer: Path
    config: Any
    adapter: Path | None


@dataclass(frozen=True)
class LoadedModel:
    model: Any
    files: ModelFiles
    identity: dict[str, str]


def _override(config: Any, changes: Mapping[str, Any]) -> None:
    for name, value in changes.items():
        own = getattr(config, name, None)
        if isinstance(value, Mapping) and hasattr(own, "to_dict"):
            _override(own, value)
        else:
            setattr(config, name, own | value if isinstance(own, dict) and isinstance(value, dict) else value)


@dataclass(frozen=True)
class ModelSource:
    """Each path is a folder, a hub name or a URL. `path` may also be `name@revision`."""

    path: str
    # Options of from_pretrained.
    hub: Mapping[str, Any] = field(default_factory=dict)
    # Where these are not those of `path`.
    tokenizer: str | None = None
    config: str | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)
    # A LoRA adapter that training starts from.
    adapter: str | None = None
    # Copies the folder at a URL to this machine, and gives its path.
    fetch: Callable[[str], str] = str

    def _open(self, path: str | None) -> tuple[str, Mapping[str, Any]]:
        """What from_pretrained takes for one of the paths."""
        path = path or self.path
        if "://" in path:
            return self.fetch(path), self.hub
        if "@" in path and not Path(path).is_dir():
            name, revision = path.split("@", 1)
            return name, {**self.hub, "revision": revision}
        return path, self.hub

    def _find(self, path: str | None, *names: str) -> Path:
        source, hub = self._open(path)
        for name in names:
            if found := cached_file(source, name, _raise_exceptions_for_missing_entries=False, **hub):
                return Path(found)
        if any(Path(source).glob(SHARD)):
            raise ValueError(
                f"{source} holds verl's unmerged shards, which transformers cannot load. Name the checkpoint that "
                "training started from, or merge them with python -m verl.model_merger."
            )
        raise ValueError(
            f"{path or self.path} has no {names[0]}, which MERCI's backbone needs. Save it again with transformers, or "
            "name another model with the policy's vocabulary as the backbone."
        )

    def locate(self) -> ModelFiles:
        """Refuses all that can be refused without loading the weights."""
        folder, tokenizer = self._find(None, *WEIGHTS).parent, self._find(self.tokenizer, "tokenizer.json")
        source, hub = self._open(self.config)
        config = AutoConfig.from_pretrained(source, **hub)
        _override(config, self.overrides)
        adapter = self._find(self.adapter, ADAPTER_WEIGHTS).parent if self.adapter else None
        return ModelFiles(folder, tokenizer, config, adapter)

    def check(self, vocabulary: Mapping[str, int]) -> None:
        """`vocabulary` is the policy's."""
        if not Tokenizer.from_file(str(self.locate().tokenizer)).get_vocab().items() <= vocabulary.items():
            raise ValueError(
                f"{self.path} has another vocabulary than the policy. Choose a backbone of the same family."
            )

    def load(self, dtype: torch.dtype) -> LoadedModel:
        files, (source, hub) = self.locate(), self._open(None)
        model = AutoModelForCausalLM.from_pretrained(
            source, config=files.config, dtype=dtype, use_safetensors=True, **hub
        )
        scales: dict[str, float] = {}
        if files.adapter:
            from peft import PeftModel

            adapted = PeftModel.from_pretrained(model, str(files.adapter))
            scales = {name: one.scaling["default"] for name, one in adapted.named_modules() if hasattr(one, "lora_A")}
            model = adapted.merge_and_unload()
        config = files.config.to_dict() if self.overrides or self.config else None
        fingerprint = checkpoint_fingerprint(files.folder, config, files.adapter, scales)
        return LoadedModel(model, files, {"name": self._name(files), "fingerprint": fingerprint})

    def _name(self, files: ModelFiles) -> str:
        """One that opens it again from anywhere."""
        path, folder = self.adapter or self.path, files.adapter or files.folder
        if Path(path).is_dir():
            return str(folder.absolute())
        name, hub = self._open(path)
        # A branch or a tag may move, so what is recorded is its commit.
        return f"{name}@{folder.name}" if hub.get("revision") and folder.parent.name == "snapshots" else path
