"""The extension's fingerprints. Saved heads hold them, so the recipes must match src/model to the byte."""

import hashlib
import json
import math
import re
import struct
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import Any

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


def _fp32(value: float) -> float:
    return float(struct.unpack("f", struct.pack("f", value))[0])


def _rotary_frequencies(config: dict[str, Any]) -> list[float]:
    rope = (config.get("rope_parameters") or {}) | (config.get("rope_scaling") or {})
    kind = rope.get("rope_type", rope.get("type"))
    theta = rope.get("rope_theta", config.get("rope_theta", 10_000))
    size = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]

    def scaled(frequency: float) -> float:
        if kind == "linear":
            return _fp32(frequency / rope["factor"])
        if kind == "llama3":
            turns = rope["original_max_position_embeddings"] * frequency / (2 * math.pi)
            blend = (turns - rope["low_freq_factor"]) / (rope["high_freq_factor"] - rope["low_freq_factor"])
            unscaled = min(1, max(0, blend))
            return _fp32(frequency * (unscaled + (1 - unscaled) / rope["factor"]))
        return frequency

    return [scaled(_fp32(1 / _fp32(theta ** _fp32(2 * pair / size)))) for pair in range(size // 2)]


def _four_digits(value: float) -> Decimal:
    """JavaScript's toPrecision(4), which rounds halves up and keeps trailing zeros."""
    magnitude = Decimal(value).adjusted()
    rounded = Decimal(value).quantize(Decimal(1).scaleb(magnitude - 3), ROUND_HALF_UP)
    return rounded.quantize(Decimal(1).scaleb(rounded.adjusted() - 3))


def checkpoint_fingerprint(folder: Path) -> str:
    """Of the start of every tensor, and of what else changes a state. A kind of model that the extension
    cannot run is known by its weights alone."""
    config = json.loads((folder / "config.json").read_bytes())
    heads, epsilon, frequencies = 0, 0.0, []
    if config["model_type"] == "gpt2":
        heads, epsilon = config["n_head"], config.get("layer_norm_epsilon", 1e-5)
    elif config["model_type"] in ("llama", "qwen2"):
        heads, epsilon = config["num_attention_heads"], config.get("rms_norm_eps", 1e-6)
        frequencies = _rotary_frequencies(config)
    # Decimal turns to exponents below 1e-6, just where JavaScript does.
    behaviour = ",".join(map(str, [heads, Decimal(repr(epsilon)), *map(_four_digits, frequencies)])).lower()
    return fingerprint(_weights_fingerprint(folder), behaviour)
