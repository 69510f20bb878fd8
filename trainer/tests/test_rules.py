import json

import pytest

from merci_trainer import Settings, load_rules, trace_bonus


def saved(tmp_path, *rules):
    path = tmp_path / "merci-rules.json"
    path.write_text(json.dumps({"version": 1, "rules": rules}), encoding="utf-8-sig")
    return path


def test_a_saved_rule_acts_and_is_recorded(tmp_path):
    rule = {"name": "q", "action": "mask", "tags": ["<q>", "</q>"]}
    settings = Settings(top=1, min_run=1, rules=load_rules(saved(tmp_path, rule)))
    bonus = trace_bonus(["a", "<q>b", "</q>"], [0.25, 1, 1], "", settings)
    assert (bonus.value, bonus.decisions) == (0.5, ["kept", "masked", "masked"])
    assert settings.to_json()["rules"] == [rule]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"pattern": "("}, "RE2 does not accept"), ({"pattern": "a*"}, "empty text"), ({"regex": "a"}, "regex")],
)
def test_a_bad_rule_is_refused_with_its_cause(tmp_path, fields, cause):
    with pytest.raises(ValueError, match=f"merci-rules.json cannot be used.*{cause}"):
        load_rules(saved(tmp_path, {"name": "r", "action": "drop", **fields}))
