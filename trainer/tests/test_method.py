import math
import subprocess
import sys

import pytest

from make_vectors import VECTORS, random_cases, vector_of, written_cases
from merci_trainer import Settings, gamma_at, shape_group, trace_bonus
from support import ROOT, lines_of

SHARED = lines_of(VECTORS)


@pytest.mark.parametrize("vector", SHARED, ids=lambda vector: vector["name"])
def test_shared_vector(vector):
    found = vector_of(vector["name"], vector["overrides"], vector["step"], vector["traces"])
    assert found["settings"] == vector["settings"]
    assert found["gamma"] == pytest.approx(vector["gamma"], abs=1e-9)
    for trace, expected in zip(found["expected"], vector["expected"], strict=True):
        assert trace["decisions"] == expected["decisions"]
        assert trace | {"decisions": None} == pytest.approx(expected | {"decisions": None}, abs=1e-9)


def test_the_file_holds_every_case():
    assert [vector["name"] for vector in SHARED] == [name for name, *_ in [*written_cases(), *random_cases(20)]]


def test_worked_example():
    counts = [0.1, 0.9, 0.8, 0.7, 0.1, 0.1, 0.95, 0.1, 0.1, 0.1]
    assert trace_bonus(list("abcdefghij"), counts, "", Settings(top=0.4)).value == pytest.approx(0.489898, abs=1e-6)
    a = 0.866024
    group = shape_group([0.5, 0.1, 0.35, 0.2], [a, a, -a, -a], None, Settings())
    assert [trace.shaped for trace in group] == pytest.approx([1.299036, a, -0.701067, -a], abs=1e-6)
    assert [trace.clipped for trace in group] == [True, False, False, False]


def test_a_bonus_for_right_answers_leaves_the_wrong_ones_alone():
    a = 0.866024
    given = ([0.5, 0.1, 0.35, 0.2], [a, a, -a, -a], None, Settings(bonus_for="right"))
    group = shape_group(*given, [True, True, False, False])
    assert [trace.shaped for trace in group] == pytest.approx([1.299036, a, -a, -a], abs=1e-6)
    with pytest.raises(ValueError, match="pass `right`"):
        shape_group(*given)


def test_gamma_falls_to_a_tenth_by_default():
    assert [gamma_at(step, Settings()) for step in (0, 100, 200, 900)] == pytest.approx([0.4, 0.22, 0.04, 0.04])


def test_nan_means_missing():
    with_nan = shape_group([0.1, math.nan, 0.3], [math.nan, 1, 1], 1, Settings())
    assert with_nan == shape_group([0.1, None, 0.3], [None, 1, 1], 1, Settings())


@pytest.mark.parametrize(
    "name, value",
    [("top", 30), ("alpha", 1.5), ("gamma", math.nan), ("min_run", 2.5), ("preset", "code"), ("answer_tags", "sql")]
    + [("noise_filter", "no"), ("ablation", "token-level"), ("bonus_for", "wrong")],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        Settings(**{name: value})


@pytest.mark.parametrize("counts", [[1], [1, math.nan], [1, -1], [1, math.inf]])
def test_bad_inverse_counts_are_refused(counts):
    with pytest.raises(ValueError, match="(?i)inverse count"):
        trace_bonus(["a", "b"], counts, "", Settings())


def test_shaping_and_writing_need_no_training_library():
    code = "import sys, merci_trainer; assert not {'torch', 'trl', 'transformers', 'numpy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT / "trainer", check=True)
