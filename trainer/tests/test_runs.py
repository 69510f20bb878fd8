import math

import numpy as np
import pytest

from merci_trainer import RunWriter, Settings, Trace, shape_group, trace_bonus
from support import explained, lines_of, step_file


def trace(**fields):
    return Trace(**{"group": "g", "prompt": "q", "tokens": ["a", "b"], "inverse_counts": [0.5, None]} | fields)


def test_any_trainer_can_write_a_run_that_the_extension_explains_alike(tmp_path):
    settings = Settings(gamma_schedule=False)
    tokens = [*"step by step", "\u2028", "", "é"]
    counts = np.linspace(0.1, 1, len(tokens)) * np.array([[1], [0.5], [0.9]])
    advantages = np.array([1.1547, -0.5773, -0.5773], dtype=np.float32)
    bonuses = [trace_bonus(tokens, row, "q", settings).value for row in counts]
    shaped = [result.shaped for result in shape_group(bonuses, advantages, 7, settings)]
    traces = [trace(tokens=tokens, inverse_counts=counts[i], advantage=advantages[i]) for i in range(3)]

    found = explained(RunWriter(tmp_path, settings).write_step(7, traces))
    assert [line["shaped"] for line in found] == pytest.approx(shaped, abs=1e-9)
    assert shaped != pytest.approx(advantages.tolist())
    assert {(line["step"], line["origin"]) for line in found} == {(7, "logged")}


def test_what_is_missing_is_left_out_and_an_unscored_trace_keeps_its_line(tmp_path):
    traces = [trace(reward=math.nan, extra={"rewards": {"a": math.nan, "b": 0}}), trace(inverse_counts=None)]
    masked, unscored = lines_of(RunWriter(tmp_path, Settings()).write_step(1, traces))
    assert "reward" not in masked
    assert (masked["rewards"], masked["inverse_counts"]) == ({"b": 0}, [0.5, None])
    assert (unscored["response"], unscored["tokens"], unscored["inverse_counts"]) == ("ab", None, None)


@pytest.mark.parametrize(
    "fields",
    [{"inverse_counts": [1]}, {"inverse_counts": [1, math.nan]}, {"response_ids": [1]}, {"extra": {"step": 2}}],
)
def test_a_trace_that_would_be_misread_is_refused(fields):
    with pytest.raises(ValueError):
        trace(**fields)


def test_a_step_is_written_whole_or_not_at_all_and_never_over_another(tmp_path):
    writer = RunWriter(tmp_path, Settings())
    with pytest.raises(TypeError):
        writer.write_step(1, [trace(), trace(extra={"not JSON": object()})])
    assert list((tmp_path / "rollouts").iterdir()) == []
    writer.write_step(1, [trace()])
    with pytest.raises(FileExistsError):
        writer.write_step(1, [])


def test_each_rewind_keeps_what_it_sets_aside(tmp_path):
    writer = RunWriter(tmp_path, Settings())
    writer.write_step(1, [trace()])
    for attempt in ("1", "2"):
        writer.write_step(2, [trace(group=attempt)])
        with pytest.warns(UserWarning, match="superseded"):
            writer.rewind_to(1)
    assert writer.written_after(0) == [step_file(tmp_path, 1)]
    assert [lines_of(step_file(tmp_path / "superseded" / n, 2))[0]["group"] for n in "12"] == ["1", "2"]


def test_the_draft_of_a_killed_run_goes_when_its_step_is_written_again(tmp_path):
    (tmp_path / "rollouts").mkdir()
    (tmp_path / "rollouts" / ".step-000001.merci.jsonl.123.tmp").write_text("{")
    path = RunWriter(tmp_path, Settings()).write_step(1, [])
    assert list(path.parent.iterdir()) == [path]
