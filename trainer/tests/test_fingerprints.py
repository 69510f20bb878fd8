import json
import shutil
from pathlib import Path

import pytest
from safetensors import safe_open

from merci_trainer.fingerprints import checkpoint_fingerprint

FIXTURES = Path(__file__).parents[2] / "test" / "fixtures"
# The first release gave these, and test/unit/families.test.ts holds the extension to them too.
RELEASED = json.loads((FIXTURES / "fingerprints.json").read_text())


@pytest.mark.parametrize("name", RELEASED)
def test_a_family_keeps_the_fingerprint_that_it_had_before_the_extension_ran_it(tmp_path, name):
    facts = json.loads(safe_open(FIXTURES / "references" / f"{name}.safetensors", "np").metadata()["facts"])
    folder = shutil.copytree(FIXTURES / "checkpoints" / facts.get("base", name), tmp_path / name)
    config = json.loads((folder / "config.json").read_text()) | facts.get("changes", {})
    (folder / "config.json").write_text(json.dumps(config))
    assert checkpoint_fingerprint(folder) == RELEASED[name]["trainer"]
