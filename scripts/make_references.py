"""Writes the PyTorch reference values that the tests replay without Python. Those that exist are left alone.

pip install torch transformers peft trl onnxscript
python scripts/make_references.py
"""

import copy
import json
import shutil
import tempfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from datasets import Dataset
from peft import LoraConfig, PeftModel, get_peft_model
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, PreTrainedTokenizerFast
from trl import GRPOConfig, GRPOTrainer

FIXTURES = Path(__file__).resolve().parent.parent / "test" / "fixtures"
CHECKPOINTS = FIXTURES / "checkpoints"
PRETRAINED = ["HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilgpt2"]

MESSAGES = [
    {"role": "system", "content": "Think first."},
    {"role": "user", "content": "A crate holds 12 jars. How many jars are in 3 crates?"},
]
RESPONSE = "Each crate has 12 jars, so 3 × 12 = 36.\r\nVoilà: 三十六 🎉 \\boxed{36}"
# Longer than two prefill chunks, but within GPT-2's 1,024 positions for its tokenizer.
LONG_TEXT = " ".join(f"Crate {n} holds {n * 7 % 23} jars." for n in range(125))
CHAT_TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content }}{{ eos_token }}\n{% endfor %}"
    "{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)
SPECIAL_TOKENS = ["<|begin|>", "<|end|>", "<|turn|>"]

SMALL = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 2048,
}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 5000.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 256,
}
LINEAR_ROPE = {"rope_type": "linear", "rope_theta": 10000.0, "factor": 2.0}
YARN = {"factor": 4.0, "original_max_position_embeddings": 512}
NARROW = {**SMALL, "intermediate_size": 16, "pad_token_id": 1, "tie_word_embeddings": True}
EXPERTS = {"num_experts": 6, "num_experts_per_tok": 2, "moe_intermediate_size": 8, "norm_topk_prob": True}
OLMO3_ROPE = {"full_attention": {"rope_type": "yarn", "rope_theta": 9000.0, **YARN}, "sliding_attention": None}
GEMMA = {
    **NARROW,
    "head_dim": 16,
    "query_pre_attn_scalar": 24,
    "sliding_window": 24,
    "layer_types": ["sliding_attention", "full_attention"],
}
EYES = {"hidden_size": 4, "intermediate_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1, "patch_size": 2}
LONG_ROPE = {"short_factor": [1.0, 1.1, 1.3], "long_factor": [1.5, 4.0, 9.0]}
PHI = {
    **NARROW,
    "original_max_position_embeddings": 512,
    "rope_parameters": {"rope_type": "longrope", "partial_rotary_factor": 0.75, **LONG_ROPE},
}

# Name, model type, stored precision, config. Between them they cover every way that weights are stored.
TINY: list[tuple[str, str, torch.dtype, dict[str, Any]]] = [
    ("qwen2", "qwen2", torch.bfloat16, {**SMALL, "tie_word_embeddings": True}),
    (
        "llama",
        "llama",
        torch.float16,
        {**SMALL, "head_dim": 16, "attention_bias": True, "mlp_bias": True, "rope_parameters": LLAMA3_ROPE},
    ),
    ("llama-sharded", "llama", torch.bfloat16, {**SMALL, "rope_parameters": LINEAR_ROPE}),
    ("gpt2", "gpt2", torch.float32, {"n_embd": 32, "n_layer": 2, "n_head": 2, "n_positions": 256}),
    ("qwen3", "qwen3", torch.bfloat16, {**SMALL, "head_dim": 16, "attention_bias": True}),
    ("mistral", "mistral", torch.bfloat16, {**SMALL, "num_key_value_heads": 4, "sliding_window": 24}),
    ("qwen3-moe", "qwen3_moe", torch.bfloat16, {**NARROW, **EXPERTS, "num_hidden_layers": 3, "mlp_only_layers": [1]}),
    ("olmo2", "olmo2", torch.bfloat16, {**NARROW, "tie_word_embeddings": False}),
    (
        "olmo3",
        "olmo3",
        torch.bfloat16,
        {**NARROW, "num_hidden_layers": 4, "sliding_window": 24, "rope_parameters": OLMO3_ROPE},
    ),
    ("gemma3", "gemma3_text", torch.bfloat16, GEMMA),
    ("gemma3-images", "gemma3", torch.bfloat16, {"text_config": GEMMA, "vision_config": {**EYES, "image_size": 32}}),
    ("phi3", "phi3", torch.bfloat16, PHI),
    ("smollm3", "smollm3", torch.bfloat16, {**NARROW, "num_hidden_layers": 4}),
]

OLDER = {"rope_parameters": None, "layer_types": None}
TUNED_YARN = {"rope_type": "yarn", "rope_theta": 5000.0, "beta_fast": 16, "beta_slow": 2, "truncate": False}

# Name, checkpoint, changes to its config. These need no weights of their own.
VARIANTS: list[tuple[str, str, dict[str, Any]]] = [
    ("llama2", "llama-sharded", {"rope_parameters": None, "rope_scaling": None}),
    ("qwen2-yarn", "qwen2", {"rope_parameters": None, "rope_theta": 1e6, "rope_scaling": {"type": "yarn", **YARN}}),
    ("llama-yarn", "llama", {"rope_parameters": {**YARN, **TUNED_YARN, "mscale": 1.5, "mscale_all_dim": 0.5}}),
    (
        "qwen2-window",
        "qwen2",
        {"use_sliding_window": True, "sliding_window": 300, "max_window_layers": 1, "layer_types": None},
    ),
    ("qwen3-attn-factor", "qwen3", {**OLDER, "rope_scaling": {"rope_type": "yarn", **YARN, "attn_factor": 0.878}}),
    ("qwen3-moe-window", "qwen3-moe", {"norm_topk_prob": False, "use_sliding_window": True, "sliding_window": 24}),
    ("olmo3-older", "olmo3", {**OLDER, "rope_theta": 500000, "rope_scaling": {"rope_type": "yarn", **YARN}}),
    (
        "gemma3-older",
        "gemma3",
        {
            **OLDER,
            "sliding_window_pattern": 2,
            "rope_theta": 50000.0,
            "rope_local_base_freq": 700.0,
            "rope_scaling": {"rope_type": "linear", "factor": 8.0},
        },
    ),
    # The greedy tokens go past this length.
    (
        "phi3-older",
        "phi3",
        {
            **OLDER,
            "original_max_position_embeddings": 78,
            "partial_rotary_factor": 0.75,
            "sliding_window": 300,
            "rope_scaling": {"type": "longrope", **LONG_ROPE},
        },
    ),
    ("smollm3-window", "smollm3", {**OLDER, "no_rope_layers": None, "use_sliding_window": True, "sliding_window": 24}),
]

# Name, base, LoraConfig.
ADAPTERS: list[tuple[str, str, dict[str, Any]]] = [
    ("qwen2-lora", "qwen2", {"target_modules": "all-linear", "modules_to_save": ["embed_tokens"]}),
    (
        "llama-rslora",
        "llama",
        {
            "target_modules": ["q_proj", "v_proj", "down_proj", "lm_head"],
            "use_rslora": True,
            "bias": "all",
            "rank_pattern": {"layers.1.self_attn.q_proj": 3},
            "alpha_pattern": {"v_proj": 1},
        },
    ),
    ("qwen2-plain-lora", "qwen2", {"target_modules": "all-linear"}),
    ("gemma3-images-lora", "gemma3-images", {"target_modules": ["q_proj", "down_proj"]}),
    ("gpt2-lora", "gpt2", {"target_modules": ["c_attn", "c_proj"], "fan_in_fan_out": True}),
]


def byte_level_tokenizer() -> Tokenizer:
    """As Qwen's: NFC, then bytes. With so few merges, most characters beyond ASCII are split over tokens."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=320, special_tokens=SPECIAL_TOKENS, initial_alphabet=pre_tokenizers.ByteLevel.alphabet()
    )
    tokenizer.train_from_iterator([LONG_TEXT, " 🎉 🎊 三 × ≤" * 30], trainer)
    return tokenizer


def byte_fallback_tokenizer() -> Tokenizer:
    """As Llama 2's: spaces become ▁, unknown characters become bytes, and a text opens with a special token."""
    words = [*SPECIAL_TOKENS, *(f"<0x{byte:02X}>" for byte in range(256)), *"▁aehjorst", "▁j", "ar", "▁jar"]
    merges = [("▁", "j"), ("a", "r"), ("▁j", "ar")]
    tokenizer = Tokenizer(models.BPE({word: index for index, word in enumerate(words)}, merges, byte_fallback=True))
    tokenizer.add_special_tokens(SPECIAL_TOKENS)
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    )
    tokenizer.post_processor = processors.TemplateProcessing(single="<|begin|> $A", special_tokens=[("<|begin|>", 0)])
    return tokenizer


def save_tiny_checkpoint(folder: Path, model_type: str, dtype: torch.dtype, settings: dict[str, Any]) -> None:
    backend = byte_fallback_tokenizer() if model_type == "llama" else byte_level_tokenizer()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<|begin|>", eos_token="<|end|>")
    if model_type != "gpt2":
        tokenizer.chat_template = CHAT_TEMPLATE
    config = AutoConfig.for_model(model_type, **copy.deepcopy(settings))
    config.get_text_config().update({"vocab_size": len(tokenizer), "bos_token_id": 0, "eos_token_id": 1})
    model: Any = AutoModelForCausalLM.from_config(config)
    # transformers starts biases at 0 and norms at 1, which would hide a graph that left them out.
    for name, parameter in model.named_parameters():
        is_norm_scale = parameter.dim() == 1 and name.endswith("weight")
        parameter.normal_(1.0 if is_norm_scale else 0.0, 0.25)
    shutil.rmtree(folder, ignore_errors=True)
    model.to(dtype).save_pretrained(folder, max_shard_size="40KB" if "sharded" in folder.name else "1GB")
    tokenizer.save_pretrained(folder)


def load(source: str | Path) -> Any:
    return AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)


def tokenizer_of(name: str) -> Any:
    return PreTrainedTokenizerFast.from_pretrained(CHECKPOINTS / name)


def write_reference(model: Any, tokenizer: Any, out: Path, **more_facts: Any) -> None:
    if tokenizer.chat_template:
        prompt = tokenizer.apply_chat_template(MESSAGES, add_generation_prompt=True, tokenize=False)
    else:
        prompt = MESSAGES[-1]["content"]
    prompt_ids = tokenizer(prompt, add_special_tokens=not tokenizer.chat_template).input_ids
    response_ids = tokenizer(RESPONSE, add_special_tokens=False).input_ids
    long_ids = tokenizer(LONG_TEXT).input_ids[: min(1200, model.config.get_text_config().max_position_embeddings)]
    long_rows = list(range(len(long_ids) - 1, 0, -100))

    ids = torch.tensor([prompt_ids + response_ids])
    log_probs = model(ids).logits[0, len(prompt_ids) - 1 : -1].log_softmax(-1)
    greedy = list(prompt_ids)
    for _ in range(16):
        greedy.append(int(model(torch.tensor([greedy])).logits[0, -1].argmax()))
    by_layer = model.base_model(ids, output_hidden_states=True).hidden_states
    tensors = {
        "middle": by_layer[(len(by_layer) - 1) // 2][0, -8:],
        "hidden": model.base_model(ids).last_hidden_state[0, len(prompt_ids) :],
        "long_hidden": model.base_model(torch.tensor([long_ids])).last_hidden_state[0, long_rows],
        "log_probs": log_probs[range(len(response_ids)), response_ids],
        "entropies": -(log_probs.exp() * log_probs).sum(-1),
    }
    facts = {
        "made_with": f"torch {torch.__version__.split('+')[0]}, transformers {transformers.__version__}",
        "messages": MESSAGES,
        "prompt": prompt,
        "response": RESPONSE,
        "prompt_ids": prompt_ids,
        "response_ids": response_ids,
        "long_ids": long_ids,
        "long_rows": long_rows,
        "greedy_ids": greedy[len(prompt_ids) :],
        **more_facts,
    }
    if out.stem == "qwen2":
        tensors |= write_heads(tensors["hidden"])
    save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, out, {"facts": json.dumps(facts)})


def write_heads(hidden: torch.Tensor) -> dict[str, torch.Tensor]:
    """Saves plain state dicts as a user would, and returns the u that PyTorch gets from each."""
    nn = torch.nn
    width = hidden.shape[1]
    activations = {"relu": nn.ReLU, "gelu": nn.GELU, "silu": nn.SiLU, "tanh": nn.Tanh}
    # Eleven modules, so that "10" must sort after "2".
    sizes = [width, 24, 24, 24, 24, 24, 20]
    linear = nn.Linear(width, 20)
    layers = [nn.Linear(inputs, outputs, bias=outputs != 20) for inputs, outputs in zip(sizes, sizes[1:], strict=False)]
    for layer in layers:
        layer.weight.normal_(0, 0.3)
    (FIXTURES / "heads").mkdir(exist_ok=True)
    save_file(linear.state_dict(), FIXTURES / "heads" / "linear.safetensors")
    counts = {"u_linear": linear(hidden).square().mean(-1)}
    for name, activation in activations.items():
        mlp = nn.Sequential(*[module for layer in layers for module in (layer, activation())][:-1])
        counts[f"u_mlp_{name}"] = mlp(hidden).square().mean(-1)
    save_file(mlp.state_dict(), FIXTURES / "heads" / "mlp.safetensors")
    return counts


def make_tiny(model_type: str, dtype: torch.dtype, settings: dict[str, Any], out: Path) -> None:
    save_tiny_checkpoint(CHECKPOINTS / out.stem, model_type, dtype, settings)
    write_reference(load(CHECKPOINTS / out.stem), tokenizer_of(out.stem), out)


def make_variant(base: str, changes: dict[str, Any], out: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        config = Path(shutil.copytree(CHECKPOINTS / base, folder, dirs_exist_ok=True)) / "config.json"
        config.write_text(json.dumps(json.loads(config.read_text()) | changes))
        write_reference(load(folder), tokenizer_of(base), out, base=base, changes=changes)


def make_adapter(base: str, settings: dict[str, Any], out: Path) -> None:
    folder = CHECKPOINTS / out.stem
    model: Any = get_peft_model(load(CHECKPOINTS / base), LoraConfig(r=2, lora_alpha=3, **settings))
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.normal_(0.0, 0.2)
    model.peft_config["default"].base_model_name_or_path = f"../{base}"
    model.to(torch.bfloat16).save_pretrained(folder, save_embedding_layers=False)
    (folder / "README.md").unlink()
    # Not merged, so that PEFT's own forward pass is the reference.
    adapted: Any = PeftModel.from_pretrained(load(CHECKPOINTS / base), folder)
    write_reference(adapted.get_base_model(), tokenizer_of(base), out)


def make_trained(out: Path) -> None:
    """One step of GRPO, as TRL saves it."""
    with tempfile.TemporaryDirectory() as run, torch.enable_grad():
        settings = {"max_steps": 1, "learning_rate": 0.02, "num_generations": 4, "max_completion_length": 8}
        GRPOTrainer(
            model=load(CHECKPOINTS / "qwen2"),
            processing_class=tokenizer_of("qwen2"),
            reward_funcs=lambda completions, **_: [float(len(text)) for text in completions],
            train_dataset=Dataset.from_dict({"prompt": ["Crate 1 holds", "Crate 2 holds"]}),
            args=GRPOConfig(run, use_cpu=True, bf16=False, report_to="none", save_only_model=True, **settings),
        ).train()
        folder = CHECKPOINTS / out.stem / "checkpoint-1"
        # The arguments hold this machine's paths.
        shutil.copytree(Path(run) / folder.name, folder, ignore=shutil.ignore_patterns("training_args.bin"))
    write_reference(load(folder), tokenizer_of("qwen2"), out)


def make_export(out: Path) -> None:
    """The tiny Qwen2 as PyTorch exports it, with its weights in a file beside it."""
    ids = torch.arange(8)[None]
    length = torch.export.Dim("length", max=2048)
    backbone = load(CHECKPOINTS / "qwen2").base_model
    backbone.config.use_cache = False
    program: Any = torch.onnx.export(
        backbone,
        kwargs={"input_ids": ids, "attention_mask": torch.ones_like(ids)},
        dynamic_shapes={"input_ids": {1: length}, "attention_mask": {1: length}},
        output_names=["last_hidden_state"],
    )
    for node in program.model.graph.all_nodes():
        # Stack traces, with this machine's paths.
        node.metadata_props.clear()
    out.parent.mkdir(exist_ok=True)
    program.save(out, external_data=True)


def make_pretrained(name: str, out: Path) -> None:
    write_reference(load(name), AutoTokenizer.from_pretrained(name), out)


def main() -> None:
    torch.set_grad_enabled(False)
    references: dict[str, Callable[[Path], None]] = {
        **{name: partial(make_tiny, model_type, dtype, settings) for name, model_type, dtype, settings in TINY},
        **{name: partial(make_variant, base, changes) for name, base, changes in VARIANTS},
        **{name: partial(make_adapter, base, settings) for name, base, settings in ADAPTERS},
        "trl": make_trained,
        **{name.split("/")[1]: partial(make_pretrained, name) for name in PRETRAINED},
    }
    makers = {FIXTURES / "references" / f"{name}.safetensors": make for name, make in references.items()}
    for out, make in (makers | {CHECKPOINTS / "qwen2-onnx" / "model.onnx": make_export}).items():
        if not out.exists():
            torch.manual_seed(zlib.crc32(out.stem.encode()))
            make(out)


if __name__ == "__main__":
    main()
