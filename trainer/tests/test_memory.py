"""Scoring where the device runs out of memory. The error is raised by a hook, since the tests have no GPU."""

import pytest
import torch

import lab
from dumps import replay, write_dumps
from merci_trainer.backbone import Backbone, Rollout, Unscorable
from merci_trainer.config import MerciConfig
from merci_trainer.counter import Counter
from merci_trainer.runs import OUT_OF_MEMORY
from old_fourier import beginning_fourier_heads
from support import CHECKPOINTS, lines_of, step_file, with_own_code

ROLLOUTS = [Rollout([5], list(range(9, 9 + n)), [True] * n, True) for n in (60, 30, 20, 20, 19, 18, 10, 5)]


def run_out(*_):
    raise torch.OutOfMemoryError("CUDA out of memory")


def limit(backbone, room):
    """Gives the list of the sizes that were tried."""
    sizes = []

    def before(_, given):
        sizes.append(given[0].numel())
        if sizes[-1] > room:
            run_out()

    backbone.model.register_forward_pre_hook(before)
    return sizes


@pytest.fixture(autouse=True)
def own_module_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))


def test_a_batch_is_halved_until_it_fits_and_only_a_trace_that_cannot_is_unscored():
    backbone = Backbone(str(CHECKPOINTS / "qwen2"))
    roomy = dict(backbone.read(ROLLOUTS))
    limit(backbone, 50)
    tight = dict(backbone.read(ROLLOUTS))
    assert str(tight.pop(0)) == OUT_OF_MEMORY
    for index, states in tight.items():
        torch.testing.assert_close(states.final, roomy[index].final, atol=1e-5, rtol=1e-4)
    assert backbone.batch_tokens <= 61
    backbone.rest()
    assert backbone.batch_tokens == 2048


def test_the_batch_is_an_option():
    backbone = Backbone(str(CHECKPOINTS / "qwen2"), **MerciConfig(batch_tokens=64).backbone_options)
    sizes = limit(backbone, 64)
    assert len(list(backbone.read(ROLLOUTS))) == len(ROLLOUTS) > len(sizes)
    assert max(sizes) <= 64


@pytest.mark.parametrize("options", [{}, {"recipe": "fourier"}, {"recipe": "mlp"}], ids=str)
def test_a_step_without_room_for_the_weights_is_unscored_and_the_next_is_scored(monkeypatch, options):
    backbone = Backbone(str(CHECKPOINTS / "qwen2"))
    with beginning_fourier_heads(64):
        counter = Counter.prefit(backbone, [ROLLOUTS], MerciConfig(**options), seed=0)
    visits = counter.head.fit["visits"]
    counter.rest()
    with monkeypatch.context() as patch:
        patch.setattr(backbone.model, "to", run_out)
        assert [str(reason) for reason in counter.score(ROLLOUTS)] == [OUT_OF_MEMORY] * len(ROLLOUTS)
    counter.update()
    assert counter.head.fit["visits"] == visits
    assert not any(isinstance(counts, Unscorable) for counts in counter.score(ROLLOUTS))


def test_trl_runs_a_trusted_models_code_and_trains_what_does_not_fit_without_a_bonus(tmp_path):
    is_late = f"Path({str(step_file(tmp_path / 'run', 1))!r}).exists()"
    model = with_own_code("llama", tmp_path / "model", f"if {is_late}: raise torch.OutOfMemoryError()")
    with pytest.warns(UserWarning, match=r"At step 2, \d+ of 12 traces get no bonus"):
        trainer = lab.run(tmp_path / "run", merci={"backbone": str(model)}, trust_remote_code=True, max_steps=2)
    lines = lines_of(step_file(tmp_path / "run", 2))
    # An empty response needs no pass.
    lacking = sum(bool(line["response_ids"]) for line in lines)
    assert [log["merci/out_of_memory"] for log in trainer.state.log_history[:2]] == [0, lacking]
    advantages = [line["advantage"] for line in lines]
    assert sorted(advantage for _, advantage in trainer.losses[12:]) == sorted(advantages)


def test_a_replay_runs_a_models_code_only_if_it_is_trusted(tmp_path):
    model = with_own_code("qwen2", tmp_path / "model", "raise ValueError('its own code ran')")
    dumps, flags = write_dumps(tmp_path / "dumps", steps=1, prompts=1), ["--model", model, "--context", 2048]
    replay(dumps, tmp_path / "plain", *flags, "--batch-tokens", 100)
    with pytest.raises(SystemExit, match="its own code ran"):
        replay(dumps, tmp_path / "trusted", *flags, "--trust-remote-code")
