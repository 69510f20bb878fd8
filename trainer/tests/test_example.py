"""The experiment of docs/experiment.md: its short cuts change nothing, and its page says what its data do."""

import re
from dataclasses import replace
from itertools import combinations
from statistics import fmean, pstdev

import pytest
import torch

import train
from arms import ARMS, MODEL, ROOT
from intervals import student_t
from policy import GROUP, MAX_TOKENS, TRAINED_K, Answer, Policy, pass_at_k_advantages
from result import RESULTS, read_runs, tables_of
from sampler import continuations
from task import TRAINING, prompt_of


def test_the_sampler_gives_what_generate_does():
    policy = Policy(MODEL)
    prompts = policy.tokenizer(list(map(prompt_of, TRAINING)), return_tensors="pt")["input_ids"]
    torch.manual_seed(0)
    options = {"do_sample": True, "top_k": 0, "max_new_tokens": MAX_TOKENS, "use_cache": True}
    expected = policy.model.generate(prompts, attention_mask=torch.ones_like(prompts), **options)[:, prompts.shape[1] :]
    torch.manual_seed(0)
    found = continuations(policy.model, prompts, MAX_TOKENS)
    has_stopped = (found == policy.tokenizer.eos_token_id).cumsum(dim=1) > 0
    assert found.masked_fill(has_stopped, policy.tokenizer.eos_token_id).tolist() == expected.tolist()


def test_leaving_groups_unmeasured_changes_no_weight(monkeypatch):
    arm = replace(ARMS["kernel"], steps=3)
    spared = train.train(MODEL, arm, 0).model.state_dict()
    monkeypatch.setattr(train._SparingPool, "run", train.LocalScorerPool.run)
    torch.testing.assert_close(train.train(MODEL, arm, 0).model.state_dict(), spared, rtol=0, atol=0)


@pytest.mark.parametrize("right", range(GROUP + 1))
def test_pass_at_k_advantages_are_the_mean_over_all_sets(right):
    rewards = [float(at < right) for at in range(GROUP)]
    best = {one: max(rewards[at] for at in one) for one in combinations(range(GROUP), TRAINED_K)}
    mean, sigma = fmean(best.values()), pstdev(best.values()) or 1
    expected = [fmean((best[one] - mean) / sigma for one in best if at in one) for at in range(GROUP)]
    assert pass_at_k_advantages([Answer((), [], [], "", reward) for reward in rewards]) == pytest.approx(expected)


def test_student_t_is_that_of_the_tables():
    assert [student_t(4), student_t(19)] == pytest.approx([2.776, 2.093], abs=1e-3)


def test_the_page_has_the_tables_of_the_data():
    page = re.sub(r"-{3,}", "---", re.sub(" +", " ", (ROOT / "docs" / "experiment.md").read_text(encoding="utf-8")))
    for table in tables_of(read_runs(RESULTS)):
        assert "\n".join(table) in page
