"""A training folder that the first release wrote. It is never made again."""

import shutil

import pytest
import torch

from merci_trainer.backbone import Backbone, Rollout
from merci_trainer.config import MerciConfig
from merci_trainer.counter import Counter
from merci_trainer.counters.own_file import decode_own_file, encode_own_file
from support import CHECKPOINTS, ROOT, lines_of, step_file

FOLDER = ROOT / "test" / "fixtures" / "version-1" / "training"


def resumed(checkpoint):
    backbone = Backbone(str(CHECKPOINTS / "llama"), "fp32", torch.device("cpu"), [], {})
    return Counter.resume(backbone, checkpoint, MerciConfig(features=64))


def test_a_version_1_checkpoint_resumes_to_the_scores_that_its_own_run_logged():
    counter = resumed(FOLDER / "checkpoint-2")
    for step in (3, 4):
        lines = lines_of(step_file(FOLDER, step))
        rollouts = [Rollout(t["prompt_ids"], t["response_ids"], [True] * len(t["response_ids"]), True) for t in lines]
        for line, counts in zip(lines, counter.score(rollouts), strict=True):
            assert counts == pytest.approx(line["inverse_counts"], rel=1e-3)
        counter.update()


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
