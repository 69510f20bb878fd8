import json
import shlex

import pytest

from make_plan_vectors import VECTORS, vectors
from merci_trainer import Settings
from merci_trainer.config import MerciConfig
from merci_trainer.options import config_of

# test/unit/plan.test.ts checks that `merci-lens plan` gives these texts for these settings.
PASTED = json.loads(VECTORS.with_name("plan-settings.json").read_text())


def test_the_shared_file_holds_what_this_version_of_the_plan_gives():
    shared, found = json.loads(VECTORS.read_text()), vectors()
    assert shared["traces"] == found["traces"]
    assert shared["expected"] == {name: pytest.approx(figures) for name, figures in found["expected"].items()}


def value_of(text):
    try:
        return json.loads({"True": "true", "False": "false"}.get(text, text))
    except ValueError:
        return text


@pytest.mark.parametrize("pasted", PASTED, ids=lambda pasted: pasted["settings"]["preset"])
def test_the_settings_to_paste_are_the_trainers(pasted):
    config = eval(f"dict({pasted['trl']})", {"MerciConfig": MerciConfig, "Settings": Settings})["merci"]
    assert config.settings.to_json().items() >= pasted["settings"].items()
    (_, preset), *overrides = (word.split("=") for word in shlex.split(pasted["verl"]))
    options = {name.removeprefix("merci."): value_of(value) for name, value in overrides}
    assert config_of({"preset": preset, **options}) == config
