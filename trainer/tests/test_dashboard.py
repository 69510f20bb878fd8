"""What the trainers log must be what the extension works out from the run that they write."""

import json
import math
from dataclasses import replace

import pytest

import lab
from made_up_run import FLAGS, SETTINGS, write_step
from merci_trainer.dashboard.answers import marked_answer
from merci_trainer.dashboard.figures import rollout_figures
from merci_trainer.dashboard.spans import ROWS, best_paid_spans
from support import lines_of, logged_spans, merci_lens, offline_wandb, step_file


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("dashboard")


@pytest.fixture(scope="module")
def traces(folder):
    return write_step(folder, 1, groups=40)


def test_the_figures_and_spans_are_those_of_the_overview_and_the_plan(folder, traces):
    overview, plan = (json.loads(merci_lens(name, folder, "--json", *FLAGS).stdout) for name in ("overview", "plan"))
    [step], merci = overview["steps"], plan["methods"][0]
    assert 0.1 < step["looping_share"] < 0.5
    assert rollout_figures(traces) == pytest.approx(
        {
            "looping_share": step["looping_share"],
            "truncated_share": step["truncated_share"],
            "length_correlation": merci["length_correlation"],
            # These two agree only where every answer is marked, and every right one is rewarded.
            "distinct_marked_answers": step["distinct_answers"],
            "gain_to_failed": merci["wrong_share"],
        }
    )
    spans, theirs = best_paid_spans(traces, 1, SETTINGS), overview["bonus"]["best_paid"]
    assert len(spans) == ROWS
    assert [span.gain for span in spans[:5]] == pytest.approx([phrase["gain"] for phrase in theirs[:5]])
    assert spans[0].text.strip().replace("\n", "↵") == theirs[0]["text"]


def test_a_figure_that_cannot_be_told_is_not_logged(traces):
    summed = [replace(trace, extra={"rewards": {"format": trace.reward, "accuracy": 0}}) for trace in traces]
    penalised = [replace(trace, reward=trace.reward - 0.01) for trace in traces]
    unshaped = [replace(trace, shaped=trace.advantage) for trace in traces]
    assert all(math.isnan(rollout_figures(one)["gain_to_failed"]) for one in (summed, penalised, unshaped))
    assert math.isnan(rollout_figures(unshaped)["length_correlation"])
    assert best_paid_spans(unshaped, 1, SETTINGS) == []
    judged = [replace(trace, extra={"correct": trace.reward > 0}) for trace in penalised]
    assert rollout_figures(judged)["gain_to_failed"] == rollout_figures(traces)["gain_to_failed"]


@pytest.mark.parametrize(
    ("response", "answer"),
    [
        ("\\boxed{1} or \\boxed{\\dfrac{1}{2}}.", "\\frac{1}{2}"),
        ("\\boxed{1}</think> **Final answer:** 2", "2"),
        ("```sql\nSELECT `a` FROM t;\n```", "SELECT`a`FROMt"),
        ("#### Step one\nIt is 3, or \\boxed{4", None),
    ],
)
def test_marked_answers(response, answer):
    assert marked_answer(response) == answer


def test_trl_logs_the_figures_and_the_spans_to_wandb(tmp_path, monkeypatch):
    import wandb

    for name, value in offline_wandb(tmp_path).items():
        monkeypatch.setenv(name, value)
    folder, merci = tmp_path / "run", {"recipe": "ngram", "spans_every": 2, "correct_by": "parity"}
    try:
        # Rollouts are sampled at the odd steps only, so step 3 logs the table that is due at step 2.
        lab.run(folder, merci=merci, report_to="wandb", num_iterations=2, max_steps=3, save_strategy="no")
        logged = dict(wandb.run.summary)
    finally:
        wandb.teardown()
    traces = lines_of(step_file(folder, 3))
    assert logged["train/merci/truncated_share"] == sum(trace["finish_reason"] == "length" for trace in traces) / 12
    assert logged.keys() >= {
        f"train/merci/{name}" for name in ("gain_to_failed", "length_correlation", "looping_share")
    }
    spans = logged_spans(tmp_path)
    assert {span["step"] for span in spans} == {3}
    for span in spans:
        assert any(span["text"] in trace["response"] for trace in traces if trace["group"] == span["group"])
