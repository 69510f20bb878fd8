"""Writes the PyTorch reference values that the tests replay without Python.

pip install torch transformers safetensors
python scripts/make_references.py
"""

import json
import shutil
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, PreTrainedTokenizerFast

FIXTURES = Path(__file__).resolve().parent.parent / "test" / "fixtures"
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
    config = AutoConfig.for_model(model_type, vocab_size=len(tokenizer), bos_token_id=0, eos_token_id=1, **settings)
    model: Any = AutoModelForCausalLM.from_config(config)
    # transformers starts biases at 0 and norms at 1, which would hide a graph that left them out.
    for name, parameter in model.named_parameters():
        is_norm_scale = parameter.dim() == 1 and name.endswith("weight")
        parameter.normal_(1.0 if is_norm_scale else 0.0, 0.25)
    shutil.rmtree(folder, ignore_errors=True)
    model.to(dtype).save_pretrained(folder, max_shard_size="40KB" if "sharded" in folder.name else "1GB")
    tokenizer.save_pretrained(folder)


def write_reference(source: str, out: Path, tokenizer: Any) -> None:
    model: Any = AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    if tokenizer.chat_template:
        prompt = tokenizer.apply_chat_template(MESSAGES, add_generation_prompt=True, tokenize=False)
    else:
        prompt = MESSAGES[-1]["content"]
    prompt_ids = tokenizer(prompt, add_special_tokens=not tokenizer.chat_template).input_ids
    response_ids = tokenizer(RESPONSE, add_special_tokens=False).input_ids
    long_ids = tokenizer(LONG_TEXT).input_ids[: min(1200, model.config.max_position_embeddings)]
    long_rows = list(range(len(long_ids) - 1, 0, -100))

    ids = torch.tensor([prompt_ids + response_ids])
    log_probs = model(ids).logits[0, len(prompt_ids) - 1 : -1].log_softmax(-1)
    greedy = list(prompt_ids)
    for _ in range(16):
        greedy.append(int(model(torch.tensor([greedy])).logits[0, -1].argmax()))
    tensors = {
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
    }
    if source.endswith("qwen2"):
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


def main() -> None:
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    references = FIXTURES / "references"
    references.mkdir(parents=True, exist_ok=True)
    for name, model_type, dtype, settings in TINY:
        folder = FIXTURES / "checkpoints" / name
        save_tiny_checkpoint(folder, model_type, dtype, settings)
        write_reference(
            str(folder), references / f"{name}.safetensors", PreTrainedTokenizerFast.from_pretrained(folder)
        )
    for name in PRETRAINED:
        write_reference(name, references / f"{name.split('/')[1]}.safetensors", AutoTokenizer.from_pretrained(name))


if __name__ == "__main__":
    main()
