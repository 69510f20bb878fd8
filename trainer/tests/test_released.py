"""A training folder that the first release wrote. It is never made again."""

import shutil

import pytest
import torch

from merci_trainer import Settings
from merci_trainer.backbone import Backbone, Rollout
from merci_trainer.config import MerciConfig
from merci_trainer.counter import Counter
from merci_trainer.counters.own_file import decode_own_file, encode_own_file
from merci_trainer.options import config_of, default_options
from support import CHECKPOINTS, ROOT, lines_of, step_file

FOLDER = ROOT / "test" / "fixtures" / "version-1" / "training"
# A default MerciConfig, as release 50533d6 gave it to `json.dumps(asdict(...))`, but for most of its settings.
SAVED_CONFIG = {
    "settings": {"gamma": 0.2},
    "backbone": None,
    "precision": "fp32",
    "context": None,
    "prefit_batches": 4,
    "recipe": None,
    "capacity": None,
    "features": 8192,
    "half_life": None,
    "train_backbone": False,
    "correct_by": None,
}


def llama():
    return Backbone(str(CHECKPOINTS / "llama"), "fp32", torch.device("cpu"), [], {})


def resumed(checkpoint, **options):
    return Counter.resume(llama(), checkpoint, MerciConfig(**options))


@pytest.mark.parametrize("options", [{}, SAVED_CONFIG | {"features": 64}], ids=["no options", "its saved config"])
def test_a_version_1_checkpoint_resumes_to_the_scores_that_its_own_run_logged(options):
    counter = resumed(FOLDER / "checkpoint-2", **options)
    for step in (3, 4):
        lines = lines_of(step_file(FOLDER, step))
        rollouts = [Rollout(t["prompt_ids"], t["response_ids"], [True] * len(t["response_ids"]), True) for t in lines]
        for line, counts in zip(lines, counter.score(rollouts), strict=True):
            assert counts == pytest.approx(line["inverse_counts"], rel=1e-3)
        counter.update()


def test_a_saved_config_loses_its_features_and_keeps_its_recipe():
    assert MerciConfig(**SAVED_CONFIG) == MerciConfig(settings=Settings(gamma=0.2), precision="fp32")
    assert MerciConfig(**SAVED_CONFIG | {"features": 64}).chosen_recipe == "fourier"
    # verl saves its whole config, in which our options are one flat list.
    assert config_of(default_options() | {"features": None}) == MerciConfig()
    assert config_of(default_options() | {"features": 64}) == MerciConfig(recipe="fourier")


def test_a_new_fourier_head_is_refused_with_what_to_do():
    for features in (64, 8192):
        with pytest.raises(ValueError, match="Leave out features and recipe"):
            MerciConfig(features=features)
    with pytest.raises(ValueError, match="Leave out features and recipe"):
        Counter.prefit(llama(), [[Rollout([0], [5, 6], [True, True], True)]], MerciConfig(recipe="fourier"), seed=0)


def test_cut_sums_are_refused(tmp_path):
    checkpoint = shutil.copytree(FOLDER / "checkpoint-2", tmp_path / "checkpoint")
    (checkpoint / "merci.sums.safetensors").write_bytes(b"cut")
    with pytest.raises(ValueError, match="has no whole"):
        resumed(checkpoint)


def test_an_unknown_recipe_is_refused_by_name(tmp_path):
    head = shutil.copytree(FOLDER / "checkpoint-2", tmp_path / "checkpoint") / "merci.head.safetensors"
    tensors, metadata = decode_own_file(head.read_bytes())
    head.write_bytes(encode_own_file(tensors, metadata | {"recipe": "hashing"}))
    with pytest.raises(ValueError, match="recipe 'hashing'"):
        resumed(head.parent)


@pytest.mark.parametrize("name", ["merci.head.safetensors", "merci.sums.safetensors"])
def test_a_zeroed_block_is_noticed_once_the_checkpoint_is_saved_again(tmp_path, name):
    counter = resumed(FOLDER / "checkpoint-2")
    counter.update()
    counter.save(tmp_path)
    resumed(tmp_path)
    file = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(file[:-1024] + bytes(512) + file[-512:])
    with pytest.raises(ValueError, match="checksum"):
        resumed(tmp_path)
