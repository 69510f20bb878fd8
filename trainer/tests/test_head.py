import json
import shutil

import pytest
import torch

from merci_trainer.backbone import Backbone, Unscorable
from merci_trainer.config import MerciConfig
from merci_trainer.counter import Counter
from merci_trainer.counters.coins import coins_of
from merci_trainer.counters.fourier.ridge import RidgeSums
from merci_trainer.pieces import token_texts
from merci_trainer.runs import write_lines
from old_fourier import beginning_fourier_heads, feature_map
from support import CHECKPOINTS, lines_of, merci_lens

CPU = torch.device("cpu")


def random_states(rows, seed):
    return torch.randn(rows, 48, generator=torch.Generator().manual_seed(seed)) * torch.linspace(1, 4, 48) + 3


def empty_sums(size):
    return RidgeSums(feature_map(random_states(2000, 0), size, seed=0), seed=0)


def mean_u(sums, states):
    return (sums.features(states) @ sums.solve().readout).square().mean().item()


def test_u_is_one_over_one_plus_the_visits():
    sums, visit = empty_sums(1024), 0
    by_visits = {visits: random_states(40, 1 + visits) for visits in (0, 1, 4, 16)}
    for visits, states in by_visits.items():
        for _ in range(visits):
            sums.add(states, visit)
            visit += len(states)
    found = [mean_u(sums, states) for states in by_visits.values()]
    assert found == pytest.approx([1 / (1 + visits) for visits in by_visits], rel=0.15)


def test_faded_visits_count_as_their_share():
    sums, states = empty_sums(1024), random_states(60, 1)
    sums.add(states.repeat(16, 1), 0)
    sums.fade(0.25)
    assert mean_u(sums, states) == pytest.approx(1 / 5, rel=0.15)


def test_a_full_head_says_so_and_recovers_as_visits_fade():
    sums = empty_sums(128)
    sums.add(random_states(5000, 1), 0)
    full = sums.solve()
    assert full.visit_weight < 0.05
    assert mean_u(sums, random_states(200, 2)) == pytest.approx(1, rel=0.15)
    sums.fade(1e-4)
    assert sums.solve(full.prior_precision).visit_weight == pytest.approx(1, rel=0.15)


def test_coins_follow_the_visit_number():
    coins = coins_of(3, 0, 4000)
    assert torch.equal(coins[1001:1008], coins_of(3, 1001, 7))
    assert not torch.equal(coins, coins_of(4, 0, 4000))
    assert torch.allclose(coins.T @ coins / 4000, torch.eye(20), atol=0.08)


# A theta of 2**14 gives the frequency 0.0078125, a tie at four digits, and the last ones need exponents.
OLDER_CONFIG = {"rope_parameters": None, "rope_theta": 2.0**14, "rms_norm_eps": 1e-12}
SLOW_ROPE = {"rope_parameters": {"rope_type": "linear", "rope_theta": 1e9, "factor": 2.0}}


@pytest.mark.parametrize(
    "name, changes", [("gpt2", {}), ("llama-sharded", {}), ("qwen2", OLDER_CONFIG), ("llama", SLOW_ROPE)]
)
def test_the_extension_reads_a_backbone_and_a_head_as_we_do(tmp_path, name, changes):
    folder = shutil.copytree(CHECKPOINTS / name, tmp_path / name)
    config = json.loads((folder / "config.json").read_text()) | changes
    (folder / "config.json").write_text(json.dumps({key: value for key, value in config.items() if value is not None}))
    backbone = Backbone(str(folder), "fp32", CPU, [], {})
    texts = ["Each crate has 12 jars.", "So 3 × 12 = 36 🎉 三十六\r\nVoilà", " jars<|turn|> ok"]
    responses = [backbone.tokenizer.encode(text, add_special_tokens=False).ids for text in texts]
    # The last ends inside a character.
    responses.append(backbone.tokenizer.encode("a🎉", add_special_tokens=False).ids[:-1])
    rollouts = [backbone.rollout([0, 40, 41], ids, [1] * len(ids)) for ids in responses]
    with beginning_fourier_heads(64):
        counter = Counter.prefit(backbone, [rollouts[:1]], MerciConfig(recipe="fourier"), seed=0)
    counter.head.save(tmp_path / "head.safetensors")
    lines = [{"response": backbone.decode(ids), "prompt_ids": [0, 40, 41], "response_ids": ids} for ids in responses]
    write_lines(tmp_path / "traces.jsonl", lines)

    out = tmp_path / "run.merci.jsonl"
    merci_lens("score", tmp_path / "traces.jsonl", "--head", tmp_path / "head.safetensors", "--out", out)
    scored = lines_of(out)
    assert scored[0]["merci"]["model"] == backbone.identity
    assert scored[0]["merci"]["tokenizer"] == backbone.tokenizer_fingerprint
    assert [line["merci"].get("fitted_on", False) for line in scored] == [True, False, False, False]
    for line, ids, counts in zip(scored, responses, counter.score(rollouts), strict=True):
        assert line["tokens"] == token_texts(ids, backbone.decode)
        assert line["inverse_counts"] == pytest.approx(counts, rel=1e-3)


def test_what_the_backbone_cannot_read_is_unscored_and_never_counted():
    backbone = Backbone(str(CHECKPOINTS / "qwen2"), "fp32", CPU, context=2048)
    good, long, unknown = (backbone.rollout([0], ids, [1] * len(ids)) for ids in ([5, 6, 7], [5] * 2048, [5, 9999]))
    counter = Counter.prefit(backbone, [[good, long]], MerciConfig(), seed=0)
    backbone.model.norm.weight[0] = torch.inf
    reasons = counter.score([long, unknown, good])
    assert all(isinstance(reason, Unscorable) for reason in reasons)
    assert [str(reason).split()[-1] for reason in reasons] == ["2,048", "know", "finite"]
    before = counter.head
    counter.update()
    assert counter.head.fit == before.fit
    torch.testing.assert_close(counter.head.tensors, before.tensors, atol=0, rtol=0)


def test_stop_tokens_are_not_counted():
    backbone = Backbone(str(CHECKPOINTS / "qwen2"), "fp32", CPU, [], {})
    stopped = backbone.rollout([0], [5, 6, 1], [1, 1, 1])
    assert (stopped.response_ids, stopped.has_stop_token) == ([5, 6], True)
    assert backbone.rollout([0], [5, 1, 7, 8], [1, 1, 0, 0]).counted == [True, False, False, False]
    with pytest.raises(ValueError, match="no tokens to count"):
        Counter.prefit(backbone, [[backbone.rollout([0], [1], [1])]], MerciConfig(), seed=0)
