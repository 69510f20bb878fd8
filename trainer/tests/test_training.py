"""What must hold of a real TRL run, in one process and in two."""

import json
import os
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

import lab
from merci_trainer.backbone import Backbone, Rollout
from merci_trainer.config import MerciConfig
from merci_trainer.counter import Counter
from old_fourier import beginning_fourier_heads
from support import ROOT, explained, lines_of, merci_lens, step_file

ALL_STEPS = range(1, lab.STEPS + 1)


def run_in_two_processes(root):
    shared = {
        "WORLD_SIZE": "2",
        "LOCAL_WORLD_SIZE": "2",
        "MASTER_ADDR": "127.0.0.1",
        "PYTHONPATH": str(ROOT / "trainer"),
    }
    shared["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    environments = [os.environ | shared | {"RANK": rank, "LOCAL_RANK": rank} for rank in "01"]
    processes = [subprocess.Popen([sys.executable, lab.__file__, root], env=env) for env in environments]
    try:
        assert [process.wait(timeout=600) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    assert (root / "grpo" / "losses-1.json").exists()


@pytest.fixture(scope="module", params=[lab.run_all, run_in_two_processes], ids=["one process", "two processes"])
def root(request, tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    request.param(root)
    return root


def traces_of(folder):
    return [trace for step in ALL_STEPS for trace in lines_of(step_file(folder, step))]


def completion_of(trace):
    return trace["response_ids"] + [lab.END] * (trace["finish_reason"] == "stop")


def given_to_loss(folder):
    return [tuple(row) for path in sorted(folder.glob("losses-*.json")) for row in json.loads(path.read_text())]


def history(folder):
    return json.loads((folder / f"checkpoint-{lab.STEPS}" / "trainer_state.json").read_text())["log_history"]


def weights(folder):
    return (folder / f"checkpoint-{lab.STEPS}" / "model.safetensors").read_bytes()


@pytest.mark.parametrize("loss_type", ["grpo", "dapo"])
def test_the_loss_receives_the_shaped_advantages(root, loss_type):
    folder = root / loss_type
    traces = traces_of(folder)
    shaped = [(completion_of(trace), torch.tensor(trace["merci"]["trainer"]["shaped"]).item()) for trace in traces]
    assert sorted(given_to_loss(folder)) == sorted(shaped)
    assert sum(trace["merci"]["trainer"]["shaped"] > trace["advantage"] + 0.01 for trace in traces) >= 10

    # On policy the ratio is 1, so the loss is minus the mean advantage: over traces in GRPO, over tokens in DAPO.
    for step, logged in zip(ALL_STEPS, history(folder), strict=True):
        batch = [trace for trace in traces if trace["step"] == step]
        shares = [len(completion_of(trace)) if loss_type == "dapo" else 1 for trace in batch]
        total = sum(share * trace["merci"]["trainer"]["shaped"] for share, trace in zip(shares, batch, strict=True))
        assert logged["loss"] == pytest.approx(-total / sum(shares), abs=1e-5)


def test_gamma_zero_is_stock_trl_with_measurements(root):
    assert given_to_loss(root / "zero") == given_to_loss(root / "stock")
    assert weights(root / "zero") == weights(root / "stock") != weights(root / "dapo")
    for ours, stock in zip(history(root / "zero"), history(root / "stock"), strict=True):
        assert {name: ours[name] for name in stock} | {"step_time": 0} == stock | {"step_time": 0}
        assert ours["merci/bonus"] > 0 == ours["merci/advantage_gain"]
        assert 0 < ours["merci/visit_weight"] < 1.2


def test_the_extension_derives_what_the_trainer_logged(root):
    path = step_file(root / "grpo", 4)
    flags = ["--top", "0.6", "--min-run", "2", "--no-rare-filter", "--gamma-schedule"]
    logged = [trace["merci"]["trainer"] for trace in lines_of(path)]
    for name in ("bonus", "shaped"):
        assert [line[name] for line in explained(path, *flags)] == pytest.approx([t[name] for t in logged], abs=1e-9)
    # The logged advantage is the one before shaping, and the groups and rewards are TRL's.
    computed = [line["advantage"] for line in explained(path, "--estimator", "trl")]
    assert computed == pytest.approx([trace["advantage"] for trace in lines_of(path)], abs=1e-4)


@pytest.mark.parametrize("step, head", [(1, "start.head.safetensors"), (3, "checkpoint-2/merci.head.safetensors")])
def test_the_saved_head_gives_the_logged_values(root, tmp_path, step, head):
    path, out = step_file(root / "grpo", step), tmp_path / "rescored.merci.jsonl"
    warnings = merci_lens("score", path, "--head", root / "grpo" / head, "--out", out).stderr
    assert "other weights" not in warnings and "tokenized again" not in warnings
    for logged, rescored in zip(lines_of(path), lines_of(out), strict=True):
        assert rescored["tokens"] == logged["tokens"]
        assert rescored["inverse_counts"] == pytest.approx(logged["inverse_counts"], rel=1e-3)
        for key in ("fingerprint", "coins", "offset", "visit_weight"):
            assert rescored["merci"]["head"][key] == logged["merci"]["head"][key]
        assert logged["merci"]["head"]["after_step"] == step - 1
        assert rescored["merci"]["model"] == logged["merci"]["model"]


def test_the_default_recipe_counts_every_process_and_the_extension_agrees(root, tmp_path):
    folder, out = root / "dapo", tmp_path / "rescored.merci.jsonl"
    head = folder / "checkpoint-2" / "merci.head.safetensors"
    merci_lens("score", step_file(folder, 3), "--head", head, "--out", out)
    for logged, rescored in zip(lines_of(step_file(folder, 3)), lines_of(out), strict=True):
        assert logged["merci"]["head"]["recipe"] == "kernel"
        assert rescored["inverse_counts"] == pytest.approx(logged["inverse_counts"], abs=1e-4)
    counted = [folder / "base" / "rollouts.jsonl", step_file(folder, 1), step_file(folder, 2)]
    visits = sum(len(trace["response_ids"]) for path in counted for trace in lines_of(path))
    masses = load_file(head)["masses"]
    assert len(masses) <= 300 < visits == pytest.approx(masses.sum().item())


def test_the_folder_is_rescored_with_the_last_head_saved_before_each_step(root, tmp_path):
    folder, out = root / "grpo", tmp_path / "rescored.merci.jsonl"
    merci_lens("score", folder, "--head", folder, "--out", out)
    for logged, rescored in zip(traces_of(folder), lines_of(out), strict=True):
        assert rescored["merci"]["head"]["after_step"] == (0 if logged["step"] <= 2 else 2)
        if logged["step"] in (1, 3):
            assert rescored["inverse_counts"] == pytest.approx(logged["inverse_counts"], rel=1e-3)


def test_the_head_holds_each_visit_once_however_the_work_was_shared(root):
    def rollouts(path):
        lines = lines_of(path)
        return [Rollout(t["prompt_ids"], t["response_ids"], [True] * len(t["response_ids"]), True) for t in lines]

    folder = root / "grpo"
    base = rollouts(folder / "base" / "rollouts.jsonl")
    assert len(base) == 24
    assert base[:12] != rollouts(step_file(folder, 1))
    backbone = Backbone(lab.MODEL, "fp32", torch.device("cpu"), [], {})
    with beginning_fourier_heads():
        counter = Counter.prefit(backbone, [base], MerciConfig(**lab.FOURIER), seed=42)
    for step in ALL_STEPS:
        counter.score(rollouts(step_file(folder, step)))
        counter.update()
    saved = load_file(folder / "checkpoint-4" / "merci.head.safetensors")
    assert torch.allclose(counter.head.readout, saved["readout"], atol=1e-3)


def test_resuming_goes_on_as_if_training_had_not_stopped(root):
    for step in (3, 4):
        assert lines_of(step_file(root / "resumed", step)) == lines_of(step_file(root / "dapo", step))
    assert weights(root / "resumed") == weights(root / "dapo")
