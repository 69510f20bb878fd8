"""The extension's fingerprints. Saved heads hold them, so the recipes must match src/model to the byte."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from .behaviour import Config, behaviour_of

TENSOR_BYTES = 16_384
ADAPTER_WEIGHTS = "adapter_model.safetensors"


def fingerprint(*parts: str | bytes) -> str:
    digest = hashlib.sha256()
    for part in parts:
        data = part.encode() if isinstance(part, str) else part
        digest.update(b"%d:" % len(data))
        digest.update(data)
    return digest.hexdigest()[:16]


def trace_fingerprint(prompt_ids: Sequence[int], response_ids: Sequence[int]) -> str:
    return fingerprint(",".join(map(str, prompt_ids)), ",".join(map(str, response_ids)))


def _starts(path: Path) -> dict[str, bytes]:
    """The first bytes of each tensor of a safetensors file."""
    starts = {}
    with path.open("rb") as file:
        header_length = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(header_length))
        header.pop("__metadata__", None)
        for name, entry in header.items():
            begin, end = entry["data_offsets"]
            file.seek(8 + header_length + begin)
            starts[_inner(name)] = file.read(min(end - begin, TENSOR_BYTES))
    return starts


def _inner(name: str) -> str:
    return re.sub(r"^(base_model\.model\.)?((model|transformer)\.)?", "", name)


def checkpoint_fingerprint(
    folder: Path,
    config: Config | None = None,
    adapter: Path | None = None,
    scales: Mapping[str, float] | None = None,
) -> str:
    """Of the start of every tensor, which is quick at any size, and of what else changes a state.

    `config` replaces the folder's own. `scales` has the scale of each module that `adapter` updates.
    """
    config = config or json.loads((folder / "config.json").read_bytes())
    shards = ["model.safetensors"]
    if not (folder / shards[0]).exists():
        index = json.loads((folder / "model.safetensors.index.json").read_bytes())
        shards = list(dict.fromkeys(index["weight_map"].values()))
    starts = {name: start for shard in shards for name, start in _starts(folder / shard).items()}
    updates: list[str | bytes] = []
    if adapter:
        own = _starts(adapter / ADAPTER_WEIGHTS)
        if behaviour_of(config) and "lm_head.weight" not in starts:
            # An adapter may replace one of two tied matrices, so each is listed.
            starts["lm_head.weight"] = starts.get("embed_tokens.weight") or starts["wte.weight"]
        starts |= {name.replace(".base_layer.", "."): start for name, start in own.items() if ".lora_" not in name}
        for name, scale in sorted((_inner(name), scale) for name, scale in (scales or {}).items()):
            factors = (own.get(f"{name}.lora_{factor}.weight", b"") for factor in "BA")
            updates += [f"{name} × {str(float(scale)).removesuffix('.0')}", *factors]
    weights = fingerprint(*(part for name in sorted(starts) for part in (name, starts[name])), *updates)
    return fingerprint(weights, behaviour_of(config))
