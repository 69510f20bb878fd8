import math

import numpy as np
import pytest

from merci_trainer.scoring.outcome import answer_fields, is_right, reward_fields


@pytest.mark.parametrize(
    "example, fields",
    [
        ({"answer": 36, "solution": "Count them."}, {"answer": "36"}),
        ({"answer": ["36"]}, {"answer": "36"}),
        ({"solution": "\\frac{1}{2}", "level": 3}, {"solution": "\\frac{1}{2}"}),
        ({"answer": None, "Ground_Truth": 36.0}, {"Ground_Truth": "36"}),
        ({"gold": {"tests": []}}, {}),
    ],
)
def test_the_expected_answer_is_kept_under_any_usual_name(example, fields):
    assert answer_fields(example) == fields


@pytest.mark.parametrize(
    "extras, correct, parts",
    [
        ({"score": 1.0, "acc": np.True_, "pred": "36", "overlong_reward": -0.7}, True, {"overlong_reward": -0.7}),
        ({"score": -1.0, "acc": False, "pred": 35}, False, None),
        ({"correct": np.float32(1)}, True, None),
        ({"acc": math.nan}, None, None),
        ({"accuracy": 0, "format": 1}, None, {"accuracy": 0, "format": 1}),
    ],
)
def test_a_verl_reward_gives_its_verdict_and_parts(extras, correct, parts):
    assert reward_fields(extras) == {"correct": correct, "rewards": parts}


def test_a_verdict_comes_before_the_reward_and_an_unclear_reward_is_warned_of():
    cases = [(True, 0.7), (False, 1), (None, 1), (None, -1), (None, None)]
    assert [is_right(*case) for case in cases] == [True, False, True, False, False]
    with pytest.warns(UserWarning, match="Give a verdict"):
        assert not is_right(None, 0.9)
