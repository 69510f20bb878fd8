"""A training folder that the first release wrote. It is never made again."""

import pytest
import torch

from merci_trainer.backbone import Backbone, Rollout
from merci_trainer.config import MerciConfig
from merci_trainer.counter import Counter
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
