"""Compares ways to fit a head, on a pretrained backbone. Each trace is shown to the head 0 to 16 times.

pip install torch transformers scipy
merci-lens import ROLLOUTS > traces.jsonl
python bench/recipes.py traces.jsonl
"""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from scipy.stats import mannwhitneyu, spearmanr
from transformers import AutoModel, AutoTokenizer

VISITS = [0, 1, 2, 4, 8, 16]
TRACES = 60
COINS = 20
EPOCHS = 30

Tensor = Any
Transform = Callable[[Tensor], Tensor]


def states_of(traces: list[dict[str, Any]], name: str) -> list[Tensor]:
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name, dtype=torch.float32)
    states = []
    for trace in traces:
        prompt = tokenizer(trace["prompt"]).input_ids
        ids = torch.tensor([prompt + tokenizer(trace["response"], add_special_tokens=False).input_ids])
        with torch.no_grad():
            states.append(model(ids).last_hidden_state[0, len(prompt) :])
    return states


def flip(rows: int) -> Tensor:
    return torch.randint(2, (rows, COINS)) * 2.0 - 1


def whitener(visits: Tensor) -> Transform:
    """Centred, whitened and scaled to length 1."""
    mean = visits.mean(0)
    values, vectors = torch.linalg.eigh(torch.cov(visits.T))
    matrix = vectors / (values + 0.1 * values.mean()).sqrt()
    return lambda states: torch.nn.functional.normalize((states - mean) @ matrix, dim=1)


def mlp(width: int) -> Any:
    return torch.nn.Sequential(torch.nn.Linear(width, 512), torch.nn.ReLU(), torch.nn.Linear(512, COINS))


def train(network: Any, inputs: Tensor, targets: Callable[[Tensor], Tensor]) -> Any:
    optimiser = torch.optim.Adam(network.parameters(), 1e-3)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(inputs)).split(512):
            optimiser.zero_grad()
            (network(inputs[batch]) - targets(batch)).square().mean().backward()
            optimiser.step()
    return network.requires_grad_(False)


def stored_coins(visits: Tensor, prepare: Transform, with_prior: bool) -> Transform:
    inputs, random_network = prepare(visits), mlp(visits.shape[1]).requires_grad_(False)
    centre, spread = random_network(inputs).mean(0), random_network(inputs).std(0)

    def prior(rows: Tensor) -> Tensor:
        return (random_network(rows) - centre) / spread * with_prior

    residual = flip(len(inputs)) - prior(inputs)
    network = train(mlp(visits.shape[1]), inputs, lambda batch: residual[batch])
    return lambda states: network(prepare(states)) + prior(prepare(states))


def linear(visits: Tensor) -> Transform:
    def padded(states: Tensor) -> Tensor:
        return torch.nn.functional.pad(states, (0, 1), value=1.0).double()

    weights = torch.linalg.lstsq(padded(visits), flip(len(visits)).double(), driver="gelsd").solution
    return lambda states: padded(states) @ weights


def reference_count(visits: Tensor, whiten: Transform) -> Transform:
    visited = whiten(visits)
    return lambda states: 1 / (1 + (16 * (whiten(states) @ visited.T - 1)).exp().sum(1))


def summary(counts: list[Tensor], shown: list[int]) -> str:
    means = [float(u.mean()) for u in counts]
    unseen, once = ([mean for mean, times in zip(means, shown, strict=True) if times == n] for n in (0, 1))
    auc = mannwhitneyu(unseen, once).statistic / (len(unseen) * len(once))
    medians = [torch.cat([u for u, times in zip(counts, shown, strict=True) if times == n]).median() for n in VISITS]
    rank = spearmanr(means, [-times for times in shown]).statistic
    return f"{rank:.2f} | {auc:.2f} | " + ", ".join(f"{median:.2g}" for median in medians)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--save", type=Path, help="a folder for a random head and a new-coins head, to audit")
    arguments = parser.parse_args()
    torch.manual_seed(0)

    # One trace of each group, so that no two share a prompt.
    with arguments.traces.open(encoding="utf-8") as lines:
        traces = list({trace["group"]: trace for trace in map(json.loads, lines)}.values())[:TRACES]
    states = states_of(traces, arguments.model)
    shown = [VISITS[index % len(VISITS)] for index in range(len(states))]
    visits = torch.cat([one.repeat(times, 1) for one, times in zip(states, shown, strict=True)])
    width, whiten = visits.shape[1], whitener(visits)

    def scaled(rows: Tensor) -> Tensor:
        return whiten(rows) * width**0.5

    def new_coins() -> Any:
        network = train(mlp(width), visits, lambda batch: flip(len(batch)))
        if arguments.save:
            for name, head in (("new-coins", network), ("random", mlp(width))):
                save_file(head.state_dict(), arguments.save / f"{name}.safetensors", {"activation": "relu"})
        return network

    recipes: dict[str, Callable[[], Transform]] = {
        "MLP, new coins at every step": new_coins,
        "Linear, solved exactly": lambda: linear(visits),
        "MLP, stored coins": lambda: stored_coins(visits, lambda rows: rows, False),
        "The same, whitened": lambda: stored_coins(visits, scaled, False),
        "The same, raw, with a prior": lambda: stored_coins(visits, lambda rows: rows, True),
        "The same, whitened, with a prior": lambda: stored_coins(visits, scaled, True),
    }
    print(f"{len(visits)} visits\nHead | Rank | AUC | Median u at N = {VISITS} | Seconds")
    for name, fit in recipes.items():
        started = time.process_time()
        head = fit()
        counts = [head(one).square().mean(1) for one in states]
        print(f"{name} | {summary(counts, shown)} | {time.process_time() - started:.0f}", flush=True)
    count = reference_count(visits, whiten)
    print(f"The reference count | {summary([count(one) for one in states], shown)} |")


if __name__ == "__main__":
    main()
