"""The policy's starting checkpoint, as verl's HFModelConfig puts it together."""

from typing import Any

from omegaconf import OmegaConf
from verl.utils.fs import copy_to_local

from ..model_source import ModelSource

PATHS = ("path", "tokenizer_path", "hf_config_path", "lora_adapter_path")
UNUSED = ("attn_implementation", "_attn_implementation")


def backbone_source(model: Any, backbone: str | None) -> ModelSource:
    """`model` is verl's actor_rollout_ref.model, and `backbone` the user's choice of another."""
    own: Any = OmegaConf.to_container(model, resolve=True)
    hub = {"trust_remote_code": True} if own.get("trust_remote_code") else {}
    paths = [backbone] if backbone else [own.get(name) for name in PATHS]
    # Only where it is needed, because a scorer that is given it must import verl.
    fetch: Any = copy_to_local if any("://" in (path or "") for path in paths) else str
    if backbone:
        return ModelSource(backbone, hub, fetch=fetch)
    given = own.get("override_config") or {}
    # Megatron's overrides lie one level down. The backbone needs no special attention kernel.
    overrides = {name: value for name, value in given.get("model_config", given).items() if name not in UNUSED}
    _, tokenizer, config, adapter = paths
    return ModelSource(own["path"], hub, tokenizer, config, overrides, adapter, fetch)
