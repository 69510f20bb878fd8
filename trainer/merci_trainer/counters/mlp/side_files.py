"""The files that lie beside an mlp head."""

import shutil
from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
from torch import Tensor

from ...backbone import Backbone
from ..own_file import Damaged, decode_own_file, encode_own_file, write_file
from .head import MlpHead


def beside(head: Path, ending: str) -> Path:
    return head.with_name(f"{head.name}.{ending}")


def save_state(
    path: Path, head: MlpHead, tensors: Mapping[str, Tensor], next_visit: int, ending: str = "optimiser"
) -> None:
    write_file(beside(path, ending), encode_own_file(tensors, {"of": head.fingerprint, "next_visit": next_visit}))


def read_state(path: Path, head: MlpHead, ending: str = "optimiser") -> tuple[dict[str, Tensor], int]:
    """The tensors, and the number of the next visit."""
    tensors, metadata = decode_own_file(beside(path, ending).read_bytes())
    if metadata.get("of") != head.fingerprint:
        raise Damaged(f"{beside(path, ending).name} belongs to another head")
    return tensors, metadata["next_visit"]


def save_cfn_folder(path: Path, backbone: Backbone, layers: Mapping[str, Tensor]) -> None:
    """A trained backbone and its head, as a checkpoint that the extension opens."""
    folder = beside(path, "cfn")
    backbone.model.save_pretrained(folder)
    for pattern in ("tokenizer*", "chat_template.jinja", "generation_config.json"):
        for source in [*backbone.folder.glob(pattern), *backbone.tokenizer_folder.glob(pattern)]:
            shutil.copyfile(source, folder / source.name)
    safetensors.torch.save_file(dict(layers), folder / "cfn_head.safetensors", {"activation": "relu"})
