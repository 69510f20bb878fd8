"""Our safetensors files: JSON under the metadata key `merci`, and a checksum of that and of the tensors."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from ..files import written_whole

METADATA_KEY = "merci"
# Files of the first release have none.
CHECKSUM_KEY = "merci_sha256"


class Damaged(ValueError):
    """Why a file cannot be trusted."""


def _checksum(text: str, tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256(text.encode())
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(tensors[name].reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()


def _header_of(file: bytes) -> tuple[dict[str, Any], int]:
    end = 8 + int.from_bytes(file[:8], "little")
    return json.loads(file[8:end]), end


def encode_own_file(tensors: Mapping[str, Tensor], metadata: Mapping[str, Any]) -> bytes:
    on_cpu = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    file, text = safetensors.torch.save(on_cpu), json.dumps(metadata)
    header, end = _header_of(file)
    # The library writes several metadata keys in a random order, and a head is known by its bytes.
    start = json.dumps({"__metadata__": {METADATA_KEY: text, CHECKSUM_KEY: _checksum(text, on_cpu)}, **header}).encode()
    start += b" " * (-len(start) % 8)
    return b"".join([len(start).to_bytes(8, "little"), start, memoryview(file)[end:]])


def decode_own_file(file: bytes) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        tensors = safetensors.torch.load(file)
    except SafetensorError as error:
        raise Damaged(str(error)) from error
    stored = _header_of(file)[0].get("__metadata__", {})
    text = stored.get(METADATA_KEY, "{}")
    if CHECKSUM_KEY in stored and stored[CHECKSUM_KEY] != _checksum(text, tensors):
        raise Damaged("the content does not match its checksum")
    return tensors, json.loads(text)


def metadata_of(file: bytes) -> dict[str, Any]:
    """Without the check of the tensors, which `decode_own_file` makes."""
    try:
        metadata: dict[str, Any] = json.loads(_header_of(file)[0]["__metadata__"][METADATA_KEY])
    except (ValueError, KeyError, TypeError) as error:
        raise Damaged("it is not a head that Merci Lens or merci_trainer wrote") from error
    return metadata


def bytes_tensor(data: bytes) -> Tensor:
    return torch.from_numpy(np.frombuffer(data, dtype=np.uint8).copy())


def fingerprints_tensor(fingerprints: Iterable[str]) -> Tensor:
    return bytes_tensor(bytes.fromhex("".join(fingerprints))).view(-1, 8)


def write_file(path: Path, file: bytes) -> None:
    with written_whole(path) as draft:
        draft.write_bytes(file)
