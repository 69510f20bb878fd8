"""What the product is timed against: the transformers script that one would write for the same job."""

import argparse
import json
import resource
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from transformers import AutoModel, AutoModelForCausalLM, PreTrainedTokenizerFast

BATCH = 8
DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}


def torch_device(device: str) -> str:
    """The GPU that PyTorch sees stands in for whichever API the product reaches it through."""
    if device == "cpu":
        return "cpu"
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    return accelerator.type if accelerator else "cpu"


def prompt_ids(tokenizer: Any, line: dict[str, Any]) -> list[int]:
    text = line.get("prompt") or tokenizer.apply_chat_template(
        line["messages"], tokenize=False, add_generation_prompt=True
    )
    return list(tokenizer(text, add_special_tokens="prompt" in line).input_ids)


def batches(sequences: list[list[int]], size: int) -> Iterator[list[int]]:
    """By length, so that little is padding."""
    order = sorted(range(len(sequences)), key=lambda index: len(sequences[index]))
    for start in range(0, len(order), size):
        yield order[start : start + size]


def score(flags: argparse.Namespace, tokenizer: Any, lines: list[dict[str, Any]], device: str) -> list[dict[str, Any]]:
    model = AutoModel.from_pretrained(flags.model, dtype=DTYPES[flags.precision]).to(device)
    head = load_file(flags.head, device=device)["weight"]
    prompts = [prompt_ids(tokenizer, line) for line in lines]
    sequences = [
        prompt + tokenizer(line["response"], add_special_tokens=False).input_ids
        for prompt, line in zip(prompts, lines, strict=True)
    ]
    for batch in batches(sequences, BATCH if flags.job == "batches" else 1):
        # Padding on the right is seen by no real token, so it needs no mask, and the fastest attention applies.
        ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(sequences[index]) for index in batch], batch_first=True)
        states = model(ids.to(device), use_cache=False).last_hidden_state
        for row, index in zip(states, batch, strict=True):
            coins = row[len(prompts[index]) : len(sequences[index])].float() @ head.T
            lines[index]["inverse_counts"] = coins.square().mean(dim=1).tolist()
    return lines


def sample(flags: argparse.Namespace, tokenizer: Any, lines: list[dict[str, Any]], device: str) -> list[dict[str, Any]]:
    model = AutoModelForCausalLM.from_pretrained(flags.model, dtype=DTYPES[flags.precision]).to(device)
    answers = []
    for line in lines:
        ids = torch.tensor([prompt_ids(tokenizer, line)], device=device)
        options = {"do_sample": True, "top_k": 0, "max_new_tokens": flags.max_tokens, "num_return_sequences": BATCH}
        rows = model.generate(ids, attention_mask=torch.ones_like(ids), **options)[:, ids.shape[1] :]
        answers += [{"response": tokenizer.decode(row), "response_ids": row.tolist()} for row in rows]
    return answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["one-by-one", "batches", "generate"])
    parser.add_argument("input", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--max-tokens", type=int)
    for name in ["model", "head", "device", "precision"]:
        parser.add_argument(f"--{name}")
    flags = parser.parse_args()

    lines = [json.loads(line) for line in flags.input.read_bytes().splitlines()]
    device = torch_device(flags.device)
    # AutoTokenizer would go by the model's type, and split the text as Qwen does whatever tokenizer.json says.
    tokenizer = PreTrainedTokenizerFast.from_pretrained(flags.model)
    with torch.inference_mode():
        job = sample if flags.job == "generate" else score
        results = job(flags, tokenizer, lines, device)
    flags.out.write_text("".join(f"{json.dumps(line)}\n" for line in results))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps({"cpuSeconds": time.process_time(), "peakBytes": peak, "device": device}))


if __name__ == "__main__":
    main()
