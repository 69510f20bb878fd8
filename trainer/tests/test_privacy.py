"""What a training in TRL may store, and what it may upload."""

import json
import shutil
from concurrent.futures import Future
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from datasets import Dataset
from huggingface_hub.utils import filter_repo_objects
from trl.trainer.utils import redact_secrets

import lab
from dumps import files_of
from merci_trainer import Rule, Settings
from merci_trainer.backbone import Backbone, Rollout
from merci_trainer.counters.own_file import decode_own_file
from merci_trainer.redaction import MARKER, without_secrets
from old_fourier import beginning_fourier_heads
from support import CHECKPOINTS, explained, lines_of, merci_lens, step_file

# Made up. They are put together here so that no scanner takes this file for a leak.
PASSWORD, TOKEN = 'plum "jam" 1234', "hf_" + "Zq7" * 11
PEM = "-----BEGIN {0}-----\nQUJD REVG\n-----END {0}-----".format("PRIVATE KEY")
KERNEL = {"prefit_batches": 1}


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", PASSWORD)


def backbone_of(name):
    return Backbone(str(CHECKPOINTS / name), "fp32", torch.device("cpu"), [], {})


def writing(text):
    """In the place of the policy. `text` is filled in with each rollout's number."""
    backbone = backbone_of("llama")

    def rollouts(prompts, trainer):
        return {
            "prompt_ids": [backbone.encode(prompt[-1]["content"]) for prompt in prompts],
            "completion_ids": [[*backbone.encode(text.format(n)), lab.END] for n in range(len(prompts))],
            "logprobs": None,
        }

    return {"extras": {"rollout_func": rollouts}, "max_completion_length": 200, "max_steps": 2}


@pytest.mark.parametrize(
    "text",
    [
        f"The key is {TOKEN}.",
        f"{PASSWORD}{PASSWORD} and é{PASSWORD}三 {TOKEN}",
        f"{MARKER} was there, then {PEM} and {TOKEN} {PASSWORD}",
        f"Cut off: {PEM[:36]}",
        "No secret, 三十六.",
    ],
)
def test_the_ids_decode_to_what_trl_would_log(text):
    backbone = backbone_of("qwen2")
    ids = backbone.encode(text)
    found = without_secrets(Rollout(ids, ids, [True] * len(ids), True), "", "", backbone)
    logged = redact_secrets(text).replace(MARKER * 2, MARKER)
    assert backbone.decode(found.prompt_ids) == backbone.decode(found.response_ids) == logged
    assert len(found.counted) == len(found.response_ids)
    assert all(found.counted) == (logged == text)


def test_a_secret_is_found_behind_the_escapes_of_a_tool_call():
    backbone, arguments = backbone_of("qwen2"), {"code": f"login\n{TOKEN}\n{PASSWORD}"}
    ids, completion = backbone.encode(json.dumps(arguments)), [{"tool_calls": [{"arguments": arguments}]}]
    found = without_secrets(Rollout([5], ids, [True] * len(ids), True), "", completion, backbone)
    assert json.loads(backbone.decode(found.response_ids)) == redact_secrets(arguments)


def test_no_file_holds_a_secret_and_the_run_still_scores_as_logged(tmp_path, monkeypatch):
    asked = [{"prompt": [{"role": "user", "content": f"Use {TOKEN} for {n}."}], "answer": TOKEN} for n in range(12)]
    monkeypatch.setattr(lab, "PROBLEMS", Dataset.from_list(asked))
    folder, again = tmp_path / "run", tmp_path / "again.merci.jsonl"
    trainer = lab.trainer_for(folder, merci=KERNEL, **writing(f"Crate {{}} has {TOKEN} and {PASSWORD} in it."))
    trainer.train()
    for path, content in files_of(folder).items():
        assert b"Zq7Zq7" not in content and b"plum " not in content, path
    for line in lines_of(folder / "base" / "rollouts.jsonl") + lines_of(step_file(folder, 1)):
        assert trainer.backbone.decode(line["prompt_ids"]).count(MARKER) == 1
        assert trainer.backbone.decode(line["response_ids"]) == line["response"]
        assert line["response"].count(MARKER) == 2
    # The policy is still trained on what it wrote.
    assert all(TOKEN in trainer.backbone.decode(ids) for ids, _ in trainer.losses)
    merci_lens("score", step_file(folder, 1), "--head", folder, "--out", again)
    for rescored, logged in zip(lines_of(again), lines_of(step_file(folder, 1)), strict=True):
        assert rescored["inverse_counts"] == pytest.approx(logged["inverse_counts"], abs=1e-4)


@pytest.mark.parametrize("recipe", ["kernel", "fourier", "mlp"])
def test_text_that_a_rule_masks_is_neither_counted_nor_stored(tmp_path, recipe):
    rule = Rule(name="pages", action="mask", tags=("<page>", "</page>"))
    merci = KERNEL | {"settings": Settings(rules=(rule,), **lab.FILTERS), "recipe": recipe}
    folder, again = tmp_path / "run", tmp_path / "again.merci.jsonl"
    with beginning_fourier_heads():
        lab.run(folder, merci=merci, **writing("Look:<page>QUINCE</page>so it is {}."))
    head, lines = (folder / "checkpoint-2" / "merci.head.safetensors").read_bytes(), lines_of(step_file(folder, 1))
    scored = [[t for t, u in zip(one["tokens"], one["inverse_counts"], strict=True) if u is not None] for one in lines]
    assert ["".join(tokens).strip() for tokens in scored] == [f"Look:so it is {n}." for n in range(12)]
    assert decode_own_file(head)[1]["fit"]["visits"] == 3 * sum(map(len, scored))
    assert b"QUINCE" not in head
    assert ("Look:…so it is".encode() in head) == (recipe == "kernel")

    # The extension needs no rules file to find what training paid.
    flags = ["--top", "0.6", "--min-run", "2", "--no-rare-filter"]
    merci_lens("score", step_file(folder, 1), "--head", folder, "--out", again)
    paid = [line["merci"]["trainer"]["bonus"] for line in lines]
    assert [one["bonus"] for one in explained(again, *flags)] == pytest.approx(paid, abs=1e-3)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A folder that stands in for a repository. The hub's own library chooses the files."""
    repository = tmp_path / "hub"

    def upload_folder(*, folder_path, path_in_repo="", ignore_patterns=None, **_):
        names = [path.as_posix() for path in files_of(Path(folder_path))]
        for name in filter_repo_objects(names, ignore_patterns=ignore_patterns):
            (target := repository / path_in_repo / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(Path(folder_path, name), target)
        (done := Future()).set_result(None)
        return done

    client = SimpleNamespace(upload_folder=upload_folder, create_repo=lambda name, **_: SimpleNamespace(repo_id=name))
    monkeypatch.setattr("transformers.trainer.hf_api", lambda: client)
    return repository


@pytest.mark.parametrize("strategy", ["every_save", "checkpoint", "all_checkpoints", None])
def test_a_push_uploads_the_model_and_no_rollout_text(tmp_path, hub, strategy):
    pushing = {"push_to_hub": True, "hub_strategy": strategy} if strategy else {}
    options = writing("QUINCE number {}.") | pushing | {"save_steps": 1, "log_completions": True}
    lab.trainer_for(tmp_path / "run", merci=KERNEL, **options).train()
    with pytest.warns(UserWarning, match="superseded"):
        trainer = lab.trainer_for(tmp_path / "run", merci=KERNEL, **options)
        trainer.train(str(tmp_path / "run" / "checkpoint-1"))
    trainer.push_to_hub()
    uploaded = files_of(hub)
    assert Path("model.safetensors") in uploaded
    assert b"QUINCE" in (tmp_path / "run" / "start.head.safetensors").read_bytes()
    for path, content in uploaded.items():
        assert b"QUINCE" not in content and b"Count jars" not in content, path
        assert path.suffix not in (".jsonl", ".parquet")


def test_a_training_resumes_from_the_checkpoint_on_the_hub(tmp_path, hub):
    lab.run(tmp_path / "run", merci=KERNEL, push_to_hub=True, hub_strategy="all_checkpoints")
    lab.run(tmp_path / "resumed", str(hub / "checkpoint-2"), merci=KERNEL)
    ours, theirs = (lines_of(step_file(tmp_path / name, 3)) for name in ("resumed", "run"))
    assert [line["inverse_counts"] for line in ours] == [line["inverse_counts"] for line in theirs]


def test_rollouts_are_uploaded_if_the_user_asks(tmp_path, hub):
    merci = KERNEL | {"push_rollouts": True}
    lab.run(tmp_path / "run", merci=merci, push_to_hub=True, hub_strategy="checkpoint", max_steps=2)
    assert step_file(hub, 2).exists()
    assert (hub / "last-checkpoint" / "merci.head.safetensors").exists()
