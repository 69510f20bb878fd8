"""The extension's fingerprints. Saved heads hold them, so the recipes must match src/model to the byte."""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path

from .behaviour import behaviour_of

TENSOR_BYTES = 16_384


def fingerprint(*parts: str | bytes) -> str:
    digest = hashlib.sha256()
    for part in parts:
        data = part.encode() if isinstance(part, str) else part
        digest.update(b"%d:" % len(data))
        digest.update(data)
    return digest.hexdigest()[:16]


def trace_fingerprint(prompt_ids: Sequence[int], response_ids: Sequence[int]) -> str:
    return fingerprint(",".join(map(str, prompt_ids)), ",".join(map(str, response_ids)))


def _weights_fingerprint(folder: Path) -> str:
    shards = ["model.safetensors"]
    if not (folder / shards[0]).exists():
        index = json.loads((folder / "model.safetensors.index.json").read_bytes())
        shards = list(dict.fromkeys(index["weight_map"].values()))
    starts: dict[str, bytes] = {}
    for shard in shards:
        with (folder / shard).open("rb") as file:
            header_length = int.from_bytes(file.read(8), "little")
            header = json.loads(file.read(header_length))
            header.pop("__metadata__", None)
            for name, entry in header.items():
                begin, end = entry["data_offsets"]
                file.seek(8 + header_length + begin)
                starts[re.sub(r"^(model|transformer)\.", "", name)] = file.read(min(end - begin, TENSOR_BYTES))
    parts: list[str | bytes] = []
    for name in sorted(starts):
        parts += [name, starts[name]]
    return fingerprint(*parts)


def checkpoint_fingerprint(folder: Path) -> str:
    """Of the start of every tensor, which is quick at any size, and of what else changes a state."""
    return fingerprint(_weights_fingerprint(folder), behaviour_of(json.loads((folder / "config.json").read_bytes())))
