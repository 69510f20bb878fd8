import json
from unicodedata import normalize

import pytest

from merci_trainer import Settings, load_rules, trace_bonus
from support import ROOT, explained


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


@pytest.mark.parametrize("name", ["cp1252.json", "utf16.json"])
def test_a_file_that_is_not_utf_8_is_refused(name):
    with pytest.raises(ValueError, match=f"{name} is not UTF-8 text. Save it as UTF-8"):
        load_rules(ROOT / "test" / "fixtures" / "cases" / "rules_encoding" / name)


@pytest.mark.parametrize("text_form", ["NFC", "NFD"])
@pytest.mark.parametrize("rule_form", ["NFC", "NFD"])
def test_accents_match_in_either_form_as_they_do_in_the_extension(tmp_path, text_form, rule_form):
    rules = [
        {"name": "pattern", "action": "mask", "pattern": normalize(rule_form, "v[éè]rifié|한글")},
        {"name": "tags", "action": "mask", "tags": [normalize(rule_form, tag) for tag in ("<é>", "</é>")]},
    ]
    parts = ["🎉 déjà ", "vérifié", " verifie ", "<é>ệ</é>", " et ", "한글", "."]
    # A token for each code point, so that an accent is a token of its own.
    tokens = list(normalize(text_form, "".join(parts)))
    expected = [at % 2 == 1 for at, part in enumerate(parts) for _ in normalize(text_form, part)]
    path, counts, run = saved(tmp_path, *rules), [0.5] * len(tokens), tmp_path / "run.merci.jsonl"
    decisions = trace_bonus(tokens, counts, "", Settings(rules=load_rules(path))).decisions
    assert [decision == "masked" for decision in decisions] == expected
    line = {"group": "g", "prompt": "", "response": "".join(tokens), "tokens": tokens, "inverse_counts": counts}
    run.write_text(json.dumps(line) + "\n")
    assert explained(run, "--rules", path)[0]["decisions"] == decisions
