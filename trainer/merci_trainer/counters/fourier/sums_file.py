"""The sums that lie beside a head, so that visits can be added to it later."""

from pathlib import Path

import torch

from ..interface import HEAD_FILE
from ..own_file import Damaged, decode_own_file, encode_own_file, write_file
from .head import SHARPNESS, Head
from .ridge import RidgeSums

# A checkpoint's sums are in fp64, so that a resumed run equals an uninterrupted one.
SUMS_FILE = "merci.sums.safetensors"


def _extension_path(head: Path) -> Path:
    return head.with_name(f"{head.name}.sums")


def _lower_half(size: int) -> torch.Tensor:
    return torch.ones(size, size, dtype=torch.bool).tril()


def save_sums(path: Path, head: Head, sums: RidgeSums, next_visit: int) -> None:
    """`path` is the head's. Outside a checkpoint, the sums take the extension's form, which is a quarter the size."""
    if path.name == HEAD_FILE:
        tensors = {"gram": sums.gram, "coin_sums": sums.coin_sums, "next_visit": torch.tensor(next_visit)}
        write_file(path.with_name(SUMS_FILE), encode_own_file(tensors, {"of": head.fingerprint}))
        return
    tensors = {name: head.tensors[name] for name in ("mean", "whitening", "signs")} | {
        "gram": sums.gram.cpu()[_lower_half(len(sums.gram))].float(),
        "coin_sums": sums.coin_sums.T.float(),
        "weights": head.readout.T,
    }
    metadata = {
        "version": 1,
        "recipe": head.metadata["recipe"],
        "of": head.fingerprint,
        "seed": sums.seed,
        "visits": head.fit["visits"],
        "sharpness": SHARPNESS,
        "prior_precision": head.fit["prior_precision"],
    }
    write_file(_extension_path(path), encode_own_file(tensors, metadata))


def load_sums(path: Path, head: Head, sums: RidgeSums) -> int:
    """Fills `sums` from either form, and gives the number of the next visit."""
    in_checkpoint = path.name == HEAD_FILE and not _extension_path(path).exists()
    source = path.with_name(SUMS_FILE) if in_checkpoint else _extension_path(path)
    tensors, metadata = decode_own_file(source.read_bytes())
    if metadata.get("of", head.fingerprint) != head.fingerprint:
        raise Damaged(f"{source.name} belongs to another head")
    if in_checkpoint:
        sums.gram.copy_(tensors["gram"])
        sums.coin_sums.copy_(tensors["coin_sums"])
        return int(tensors["next_visit"])
    half = torch.zeros(sums.gram.shape).masked_scatter_(_lower_half(len(sums.gram)), tensors["gram"])
    sums.gram.copy_(half + half.tril(-1).T)
    sums.coin_sums.copy_(tensors["coin_sums"].T)
    return int(metadata["visits"])
