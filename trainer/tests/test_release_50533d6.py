"""The files of test/fixtures/release-50533d6, whose README says what each one is."""

import shutil

import pytest
import torch

import lab
from dumps import files_of, replay
from merci_trainer import Settings, load_rules, trace_bonus
from merci_trainer.backbone import Backbone, Rollout
from merci_trainer.config import MerciConfig
from merci_trainer.counter import Counter
from support import CHECKPOINTS, RELEASE, lines_of, step_file


def assert_same_counts(counts, lines):
    for own, line in zip(counts, lines, strict=True):
        assert own == pytest.approx(line["inverse_counts"], abs=1e-4)


@pytest.mark.parametrize(
    ("head", "model", "step"),
    [("trl/start.head.safetensors", "llama", 1), ("verl/global_step_1/merci.head.safetensors", "qwen2", 2)],
)
def test_a_trainers_head_gives_the_scores_that_its_run_logged(head, model, step):
    backbone = Backbone(str(CHECKPOINTS / model), "fp32", torch.device("cpu"), [], {})
    counter = Counter.load(backbone, RELEASE / head, MerciConfig())
    lines = lines_of(step_file(RELEASE / head.split("/")[0], step))
    counted = [[u is not None for u in line["inverse_counts"]] for line in lines]
    rollouts = [Rollout(t["prompt_ids"], t["response_ids"], own, True) for t, own in zip(lines, counted, strict=True)]
    assert_same_counts(counter.score(rollouts), lines)


def test_the_extensions_kernel_head_gives_the_scores_that_it_gave(tmp_path):
    out = replay(RELEASE / "dumps" / "2.jsonl", tmp_path / "out", "--head", RELEASE / "kernel" / "head.safetensors")
    counts = [line["inverse_counts"] for line in lines_of(step_file(out, 2))]
    assert_same_counts(counts, lines_of(RELEASE / "kernel" / "scored.merci.jsonl"))


@pytest.mark.parametrize(
    ("name", "flags"), [("replay-kernel", ["--capacity", 64]), ("replay-mlp", ["--recipe", "mlp"])]
)
def test_a_stopped_replay_goes_on_as_it_did(tmp_path, monkeypatch, name, flags):
    shutil.copytree(CHECKPOINTS / "qwen2", tmp_path / "example" / "tiny-qwen2")
    monkeypatch.chdir(tmp_path)
    out = shutil.copytree(RELEASE / name, tmp_path / name)
    replay(RELEASE / "dumps", out, "--model", "example/tiny-qwen2", *flags)
    assert files_of(out / "rollouts").items() > files_of(RELEASE / name / "rollouts").items()
    counts = [line["inverse_counts"] for line in lines_of(step_file(out, 3))]
    assert_same_counts(counts, lines_of(RELEASE / f"{name}.step-3.merci.jsonl"))
    assert (out / "checkpoint-3" / "merci.head.safetensors").exists()


def test_a_training_in_trl_resumes_with_its_head(tmp_path):
    folder = shutil.copytree(RELEASE / "trl", tmp_path / "trl")
    # The fixture leaves out the policy's own files, so the starting checkpoint stands in for them.
    shutil.copytree(lab.MODEL, folder / "checkpoint-2", dirs_exist_ok=True)
    merci = {"capacity": 64}
    with pytest.warns(UserWarning, match="Resuming after step 2"):
        lab.run(folder, str(folder / "checkpoint-2"), merci=merci, per_device_train_batch_size=4)
    [head] = {line["merci"]["head"]["fingerprint"] for line in lines_of(step_file(RELEASE / "trl", 3))}
    assert {line["merci"]["head"]["fingerprint"] for line in lines_of(step_file(folder, 3))} == {head}
    assert (folder / "checkpoint-4" / "merci.head.safetensors").exists()
    assert lines_of(step_file(folder / "superseded" / "1", 4)) == lines_of(step_file(RELEASE / "trl", 4))


def test_saved_rules_decide_as_they_did():
    settings = Settings(rules=load_rules(RELEASE / "rules" / "merci-rules.json"))
    traces, explained = (lines_of(RELEASE / path) for path in ("kernel/scored.merci.jsonl", "rules/explained.jsonl"))
    for trace, expected in zip(traces, explained, strict=True):
        bonus = trace_bonus(trace["tokens"], trace["inverse_counts"], trace["prompt"], settings)
        assert (bonus.decisions, bonus.value) == (expected["decisions"], pytest.approx(expected["bonus"]))
