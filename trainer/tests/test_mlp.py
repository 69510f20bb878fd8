"""The mlp recipe by itself. test_replay.py holds it against the extension, and resumes it."""

from dataclasses import replace

import pytest
import torch

from dumps import MODEL, replay, write_dumps
from merci_trainer.backbone import Backbone, Rollout, States
from merci_trainer.config import MerciConfig
from merci_trainer.counter import Counter
from merci_trainer.counters.interface import HEAD_FILE, Entry, NewHeadInputs, StepShare, TraceStates
from merci_trainer.counters.mlp import buffer, replaying, tally
from merci_trainer.counters.mlp.recipe import MLP
from merci_trainer.counters.own_file import decode_own_file
from merci_trainer.counters.registry import new_tally
from merci_trainer.uploads import _private_files
from support import RELEASE, lines_of, merci_lens, step_file

SMALL = MerciConfig(reads="last-layer", coins=128, units=64, passes=8)
POINTS = torch.randn(400, 16, generator=torch.Generator().manual_seed(0))
ROLLOUTS = [Rollout([5], list(range(9, 9 + n)), [True] * n, True) for n in (60, 30, 20)]


def tally_after(steps, config):
    start = NewHeadInputs([States(POINTS, POINTS)], {}, config, seed=0, visits=0)
    count = new_tally(MLP.set_up(start), config, torch.device("cpu"), None)
    for step, rows in enumerate(steps):
        entry = Entry(Rollout([], [step], [True] * len(rows), True), first_visit=count.next_visit)
        parcel = MLP.pack(count.head, [TraceStates(entry, States(rows, rows), [])], StepShare(step, *[len(rows)] * 2))
        count.add([parcel], step, count.next_visit + len(rows))
    return count


@pytest.mark.parametrize("capacity", [4096, 100])
def test_u_is_about_one_over_the_visits_though_the_buffer_is_far_smaller(tmp_path, capacity):
    # Three sets of 16 states, which each step visits 1, 4 and 16 times.
    step = POINTS[:48].repeat_interleave(torch.tensor([1, 4, 16]).repeat_interleave(16), dim=0)
    count = tally_after([step] * 4, replace(SMALL, capacity=capacity, passes=40))
    u = count.head.measure(States(POINTS, POINTS)).u
    assert u[:48].view(3, 16).mean(dim=1).tolist() == pytest.approx([1 / 4, 1 / 16, 1 / 64], rel=0.35)
    assert u[48:].median() > 0.4
    count.save(tmp_path / "head")
    masses = decode_own_file((tmp_path / "head.optimiser").read_bytes())[0]["buffer.masses"]
    assert (len(masses), masses.sum()) == (min(capacity, 4 * len(step)), 4 * len(step))


def test_joined_rows_keep_the_sum_of_their_coins():
    random, rows = torch.Generator().manual_seed(0), buffer.rows_of([POINTS])
    rows = buffer.as_new(rows, buffer.mean_coins(rows["masses"], 8, random), 1)
    left = buffer.thinned(rows, 40, random)
    assert rows["coins"].abs().unique().tolist() == [1]
    assert (left["masses"] @ left["coins"].float()).tolist() == pytest.approx(rows["coins"].sum(0).tolist(), abs=0.1)


def test_a_long_step_takes_no_more_draws_and_a_full_gpu_changes_no_result(monkeypatch):
    monkeypatch.setattr(tally, "MOST_DRAWS", 100)
    usual, draws = tally_after([POINTS], SMALL).head.file, []

    def failing_once(*arguments):
        done = replaying.replayed(*arguments)
        draws.append(done.rows["updates"].sum())
        if len(draws) == 1:
            raise torch.OutOfMemoryError
        return done

    monkeypatch.setattr(tally, "replayed", failing_once)
    assert tally_after([POINTS], SMALL).head.file == usual
    assert draws == [SMALL.passes * 100] * 2


def test_an_option_that_a_saved_head_cannot_take_is_refused(tmp_path):
    backbone = Backbone(str(MODEL))
    Counter.prefit(backbone, [ROLLOUTS], SMALL, seed=0).save(tmp_path)
    with pytest.raises(ValueError, match="was made with coins=128"):
        Counter.resume(backbone, tmp_path, replace(SMALL, coins=20))
    with pytest.raises(ValueError, match="version 1, which has no passes"):
        Counter.resume(backbone, RELEASE / "replay-mlp" / "checkpoint-2", MerciConfig(passes=2))


def test_a_trained_backbone_keeps_its_traces_in_a_private_file_and_can_go_on_without(tmp_path):
    config = replace(SMALL, train_backbone=True, capacity=64)
    counter = Counter.prefit(Backbone(str(MODEL)), [ROLLOUTS], config, seed=0)
    counter.save(tmp_path)
    assert not counter.head.tensors["backbone.norm.weight"].equal(Backbone(str(MODEL)).model.norm.weight)
    [holder] = [path for path in tmp_path.glob("*.*.*") if path.is_file() and b"9,10,11" in path.read_bytes()]
    assert any(holder.match(pattern) for pattern in _private_files(tmp_path))
    holder.unlink()
    with pytest.warns(UserWarning, match="will forget the earlier steps"):
        resumed = Counter.resume(Backbone(str(MODEL)), tmp_path, config)
    assert resumed.score(ROLLOUTS) == counter.score(ROLLOUTS)


def test_the_extension_scores_the_last_layer_as_we_do(tmp_path):
    dumps, flags = write_dumps(tmp_path / "dumps", steps=1, prompts=2), ["--context", "2048"]
    head = replay(dumps, tmp_path / "fit", *flags, "--reads", "last-layer", "--coins", 20) / "checkpoint-1" / HEAD_FILE
    ours = lines_of(step_file(replay(dumps, tmp_path / "ours", *flags, "--head", head), 1))
    merci_lens("score", dumps, "--head", head, "--out", tmp_path / "run.merci.jsonl", *flags)
    theirs = {line["response"] + line["prompt"]: line for line in lines_of(tmp_path / "run.merci.jsonl")}
    assert len(scored := [line for line in ours if line["inverse_counts"]]) > 4
    for line in scored:
        other = theirs[line["response"] + line["prompt"]]
        assert line["inverse_counts"] == pytest.approx(other["inverse_counts"], abs=1e-4)
