"""Saves heads in every form that a user may bring, with the outputs that PyTorch gets from each.

pip install torch transformers safetensors onnx onnxscript
python scripts/make_heads.py
"""

import json
import shutil
from collections import OrderedDict
from pathlib import Path
from typing import Any

import onnx
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoModelForTokenClassification, AutoTokenizer

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "test" / "fixtures"
FORMS = FIXTURES / "heads" / "forms"
BACKBONE = FIXTURES / "checkpoints" / "qwen2"
WIDTH, COINS = 32, 20
nn = torch.nn


def mlp(width: int, inner: int) -> Any:
    return nn.Sequential(nn.Linear(width, inner), nn.ReLU(), nn.Linear(inner, COINS))


def pickled_heads(states: Any) -> dict[str, Any]:
    linear, network = nn.Linear(WIDTH, COINS), mlp(WIDTH, 8)
    torch.save(linear.state_dict(), FORMS / "linear.pt")
    torch.save(network.state_dict(), FORMS / "mlp.bin")
    torch.save(network.state_dict(), FORMS / "legacy.pt", _use_new_zipfile_serialization=False)
    torch.save(dict(network.named_parameters()), FORMS / "parameters.pt")
    optimiser = torch.optim.Adam(network.parameters()).state_dict()
    torch.save({"step": 3, "model": network.state_dict(), "optimizer": optimiser}, FORMS / "checkpoint.pt")
    torch.save({"weight": linear.weight.detach().T.contiguous().T, "bias": linear.bias.detach()}, FORMS / "strided.pt")
    torch.save(linear, FORMS / "module.pt")
    torch.save({"head": linear.state_dict(), "prior": linear.state_dict()}, FORMS / "two.pt")
    outputs = dict.fromkeys(["linear.pt", "strided.pt"], linear(states))
    outputs |= dict.fromkeys(["mlp.bin", "legacy.pt", "parameters.pt", "checkpoint.pt"], network(states))

    torch.save(network.bfloat16().state_dict(), FORMS / "bf16.pt")
    outputs["bf16.pt"] = network.float()(states)
    # Neither the names nor the shapes give this order away.
    square = nn.Sequential(OrderedDict(up=nn.Linear(WIDTH, WIDTH), act=nn.Tanh(), down=nn.Linear(WIDTH, WIDTH)))
    save_file(square.state_dict(), FORMS / "square.safetensors")
    outputs["square.safetensors"] = square(states)
    return outputs


def onnx_heads(states: Any) -> dict[str, Any]:
    network = nn.Sequential(
        nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 16), nn.GELU(), nn.Linear(16, COINS), nn.Tanh()
    ).eval()
    free = torch.export.Dim.DYNAMIC
    exports = {
        "rows.onnx": (states, {0: free}),
        "batches.onnx": (states.expand(2, -1, -1), {0: free, 1: free}),
        "fixed.onnx": (states[:4], None),
    }
    for name, (example, shapes) in exports.items():
        model = torch.onnx.export(network, (example,), dynamic_shapes=shapes and (shapes,), verbose=False).model_proto
        # The exporter notes its stack traces, which hold local paths.
        for node in model.graph.node:
            del node.metadata_props[:]
        onnx.save(model, FORMS / name, save_as_external_data=name == "rows.onnx", location=f"{name}.data")
    return dict.fromkeys(exports, network(states))


def whole_checkpoint(ids: Any, prompt_length: int) -> dict[str, Any]:
    """Only its head is kept. The test puts it beside the tiny backbone's tensors, under the names that it had."""
    model: Any = AutoModelForTokenClassification.from_pretrained(BACKBONE, num_labels=COINS, dtype=torch.float32)
    head = {name: tensor for name, tensor in model.state_dict().items() if not name.startswith("model.")}
    save_file(head, FORMS / "score.safetensors")
    return {"whole": model.eval()(ids).logits[0, prompt_length:]}


def new_coins_head() -> None:
    """Trained the obvious way on a small model's answers, for the audit to fail."""
    with (ROOT / "test" / "fixtures" / "sampled.jsonl").open(encoding="utf-8") as lines:
        traces = [json.loads(line) for line in lines][:24:2]
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name, dtype=torch.float32)
    visits = []
    for trace in traces:
        prompt = tokenizer(trace["prompt"], add_special_tokens=False).input_ids
        visits.append(model(torch.tensor([prompt + trace["response_ids"]])).last_hidden_state[0, len(prompt) :])
    states = torch.cat(visits)
    network = mlp(states.shape[1], 32)
    optimiser = torch.optim.Adam(network.parameters(), 1e-3)
    with torch.enable_grad():
        for _ in range(1000):
            optimiser.zero_grad()
            batch = states[torch.randint(len(states), (256,))]
            (network(batch) - (torch.randint(2, (256, COINS)) * 2.0 - 1)).square().mean().backward()
            optimiser.step()
    save_file(network.state_dict(), FIXTURES / "heads" / "new-coins.safetensors", {"activation": "relu"})


def main() -> None:
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    shutil.rmtree(FORMS, ignore_errors=True)
    FORMS.mkdir()
    reference = FIXTURES / "references" / "qwen2.safetensors"
    raw = reference.read_bytes()
    facts = json.loads(json.loads(raw[8 : 8 + int.from_bytes(raw[:8], "little")])["__metadata__"]["facts"])
    states, ids = load_file(reference)["hidden"], torch.tensor([facts["prompt_ids"] + facts["response_ids"]])
    outputs = pickled_heads(states) | onnx_heads(states) | whole_checkpoint(ids, len(facts["prompt_ids"]))
    save_file({name: tensor.clone() for name, tensor in outputs.items()}, FORMS / "outputs.safetensors")
    new_coins_head()


if __name__ == "__main__":
    main()
