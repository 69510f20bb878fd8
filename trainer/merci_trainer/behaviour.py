"""What a config.json adds to a checkpoint's fingerprint: whatever changes a state and does not show in the weights.

This must give the very text that `behaviourOf` in src/model/checkpoint.ts does.
"""

import math
import struct
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

Config = dict[str, Any]


def _fp32(value: float) -> float:
    return float(struct.unpack("f", struct.pack("f", value))[0])


def _clamp(share: float) -> float:
    return min(1, max(0, share))


def _four_digits(value: float) -> Decimal:
    """JavaScript's toPrecision(4), which rounds halves up and keeps trailing zeros."""
    rounded = Decimal(value).quantize(Decimal(1).scaleb(Decimal(value).adjusted() - 3), ROUND_HALF_UP)
    return rounded.quantize(Decimal(1).scaleb(rounded.adjusted() - 3))


def _rope_of(config: Config) -> Config:
    """transformers 5 writes `rope_parameters` where 4 wrote `rope_theta` and `rope_scaling`."""
    scaling = config.get("rope_scaling") or {}
    rope: Config = {"rope_theta": config.get("rope_theta") or 10_000} | (config.get("rope_parameters") or {}) | scaling
    name = "original_max_position_embeddings"
    original = config.get(name) or rope.get(name) or config["max_position_embeddings"]
    return rope | {
        "kind": scaling.get("rope_type") or scaling.get("type") or rope.get("rope_type") or rope.get("type"),
        "original": original,
        "factor": rope.get("factor") or config["max_position_embeddings"] / original,
    }


def _slowed_share(rope: Config, frequency: float, pair: int, pairs: int) -> float:
    """How much of a frequency is divided by the scaling's factor."""
    if rope["kind"] == "llama3":
        turns = rope["original"] * frequency / (2 * math.pi)
        return 1 - _clamp((turns - rope["low_freq_factor"]) / (rope["high_freq_factor"] - rope["low_freq_factor"]))
    if rope["kind"] == "yarn":
        low, high = (
            pairs * math.log(rope["original"] / (beta * 2 * math.pi)) / math.log(rope["rope_theta"])
            for beta in (rope.get("beta_fast") or 32, rope.get("beta_slow") or 1)
        )
        if rope.get("truncate", True):
            low, high = math.floor(low), math.ceil(high)
        low, high = max(0, low), min(2 * pairs - 1, high)
        return _clamp((pair - low) / (high - low or 0.001))
    return float(rope["kind"] == "linear")


def _yarn_scale(rope: Config) -> float:
    def scale(weight: float) -> float:
        return 1 + 0.1 * weight * math.log(max(1, rope["factor"]))

    own, of_all = rope.get("mscale"), rope.get("mscale_all_dim")
    return rope.get("attention_factor") or (scale(own) / scale(of_all) if own and of_all else scale(1))


def _rotary(config: Config) -> list[object]:
    rope = _rope_of(config)
    usual_size = 128 if config["model_type"] == "qwen3" else None
    pairs = (config.get("head_dim", usual_size) or config["hidden_size"] // config["num_attention_heads"]) // 2
    parts: list[object] = []
    for pair in range(pairs):
        frequency = _fp32(1 / _fp32(rope["rope_theta"] ** _fp32(pair / pairs)))
        slowed = _slowed_share(rope, frequency, pair, pairs)
        parts.append(_four_digits(_fp32(frequency * (1 - slowed + slowed / rope["factor"]))))
    return [*parts, f"scale {_four_digits(_yarn_scale(rope))}"] if rope["kind"] == "yarn" else parts


def _window(config: Config) -> list[str]:
    size, layers = config.get("sliding_window", 4096), list(range(config["num_hidden_layers"]))
    if config["model_type"] != "mistral":
        types, first = config.get("layer_types"), config.get("max_window_layers", 28)
        sliding = [layer for layer in layers if (types[layer] == "sliding_attention" if types else layer >= first)]
        layers = sliding if config.get("use_sliding_window") else []
    return [f"window {size} in {','.join(map(str, layers))}"] if size and layers else []


def behaviour_of(config: Config) -> str:
    """Empty for any other family, even one that the extension runs: heads hold fingerprints that were made so."""
    if config["model_type"] == "gpt2":
        heads, epsilon, rest = config["n_head"], config.get("layer_norm_epsilon", 1e-5), []
    elif config["model_type"] in ("llama", "mistral", "qwen2", "qwen3"):
        heads, epsilon = config["num_attention_heads"], config.get("rms_norm_eps", 1e-6)
        rest = [*_rotary(config), *_window(config)]
    else:
        return ""
    # Decimal turns to exponents below 1e-6, just where JavaScript does.
    return ",".join(map(str, [heads, Decimal(repr(epsilon)), *rest])).lower()
