"""Has PyTorch's FSDP write the tiny checkpoints as shards, the way verl does. Those that exist are left alone.

pip install torch transformers peft
python scripts/make_fsdp_shards.py
"""

import json
import os
import tempfile
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import FullyShardedDataParallel, ShardingStrategy, StateDictType, fully_shard
from torch.distributed.fsdp.wrap import lambda_auto_wrap_policy
from torch.distributed.tensor import Shard
from transformers import AutoModelForCausalLM

FIXTURES = Path(__file__).resolve().parent.parent / "test" / "fixtures"
CHECKPOINTS = FIXTURES / "checkpoints"


@dataclass(frozen=True)
class Case:
    checkpoint: str
    version: int
    # Two sizes are replicas and shards.
    mesh: tuple[int, ...] = (2,)
    # Without a device mesh, FSDP1 saves ShardedTensors and not DTensors.
    passes_mesh: bool = True
    by_columns: bool = False
    adapter: str | None = None


CASES = {
    "fsdp1": Case("trl/checkpoint-1", 1),
    "fsdp1-no-mesh": Case("qwen2", 1, passes_mesh=False),
    "fsdp1-hybrid": Case("qwen2", 1, mesh=(2, 2)),
    "fsdp2": Case("qwen2", 2),
    "fsdp2-columns": Case("qwen2", 2, by_columns=True),
    # Three divides few of the sizes, and leaves the last process nothing of an adapter of rank 2.
    "fsdp2-lora": Case("qwen2", 2, mesh=(3,), adapter="qwen2-plain-lora"),
    "fsdp2-experts": Case("qwen3-moe", 2),
}


def with_adapter(model: Any, adapter: str, out: Path) -> Any:
    saved = json.loads((CHECKPOINTS / adapter / "adapter_config.json").read_text())
    settings = {"r": saved["r"], "lora_alpha": saved["lora_alpha"], "task_type": "CAUSAL_LM"}
    (out / "lora_train_meta.json").write_text(json.dumps(settings))
    model = get_peft_model(model, LoraConfig(target_modules="all-linear", **settings), autocast_adapter_dtype=False)
    factors = load_file(CHECKPOINTS / adapter / "adapter_model.safetensors")
    model.load_state_dict({name.replace(".weight", ".default.weight"): factors[name] for name in factors}, strict=False)
    return model


def save_rank(rank: int, case: Case, out: Path, meeting_place: str) -> None:
    size = prod(case.mesh)
    torch.distributed.init_process_group("gloo", init_method=f"file://{meeting_place}", rank=rank, world_size=size)
    mesh = init_device_mesh("cpu", case.mesh, mesh_dim_names=("ddp", "fsdp")[-len(case.mesh) :])
    model: Any = AutoModelForCausalLM.from_pretrained(CHECKPOINTS / case.checkpoint)
    layers = list(model.model.layers)
    if case.adapter:
        model = with_adapter(model, case.adapter, out)
    saving: Any = nullcontext()
    if case.version == 1:
        model = FullyShardedDataParallel(
            model,
            auto_wrap_policy=partial(lambda_auto_wrap_policy, lambda_fn=lambda module: module in layers),
            sharding_strategy=ShardingStrategy.HYBRID_SHARD if len(case.mesh) > 1 else ShardingStrategy.FULL_SHARD,
            device_id=torch.device("cpu"),
            device_mesh=mesh if case.passes_mesh else None,
        )
        saving = FullyShardedDataParallel.state_dict_type(model, StateDictType.SHARDED_STATE_DICT)
    else:
        for module in [*layers, model]:
            fully_shard(
                module, mesh=mesh, shard_placement_fn=lambda one: Shard(one.dim() - 1 if case.by_columns else 0)
            )
    with saving:
        torch.save(model.state_dict(), out / f"model_world_size_{size}_rank_{rank}.pt")
    torch.distributed.destroy_process_group()


def main() -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    for name, case in CASES.items():
        out = FIXTURES / "fsdp" / name
        if any(out.glob("*.pt")):
            continue
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            torch.multiprocessing.start_processes(
                save_rank, (case, out, f"{scratch}/store"), prod(case.mesh), start_method="fork"
            )


if __name__ == "__main__":
    main()
