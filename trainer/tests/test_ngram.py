import json

import pytest

import lab
from dumps import MODEL, replay_flags, write_dumps
from make_ngram_vectors import PATH, vectors
from merci_trainer.config import MerciConfig
from merci_trainer.counters.interface import HEAD_FILE
from merci_trainer.counters.registry import open_head, read_head
from merci_trainer.replay.__main__ import main
from merci_trainer.words import counted_words, split_words
from support import explained, lines_of, merci_lens, step_file


@pytest.fixture(scope="module")
def dumps(tmp_path_factory):
    return write_dumps(tmp_path_factory.mktemp("dumps"))


def replay(dumps, out, *flags):
    main([word for word in replay_flags(dumps, out, *flags) if word not in ("--model", str(MODEL))])
    return out


def scored_by_extension(path, out, *flags):
    merci_lens("score", path, "--out", out, *flags)
    return lines_of(out)


def assert_same(ours, theirs):
    def figures(lines):
        return {
            (one["step"], one["prompt"], one["response"]): [*one["inverse_counts"], *one["merci"]["first_half"]]
            for one in lines
        }

    assert figures(ours) == {key: pytest.approx(values, abs=1.1e-3) for key, values in figures(theirs).items()}
    assert len({u for line in ours for u in line["inverse_counts"]}) > 10


def test_the_shared_vectors_are_what_we_compute():
    assert vectors() == lines_of(PATH)


def test_a_word_is_masked_if_any_of_its_characters_is():
    words = split_words("one two three")[1]
    assert counted_words(words, ["one t", "", "w", "o three"], [True, True, False, True]) == [True, False, True]


def test_a_replay_needs_no_model_and_agrees_with_the_extension(dumps, tmp_path):
    rules = tmp_path / "rules.json"
    rules.write_text(json.dumps({"rules": [{"name": "check", "pattern": "Let me check", "action": "mask"}]}))
    flags = ["--recipe", "ngram", "--half-life", "2", "--rules", rules]
    folder = replay(dumps, tmp_path / "replay", *flags)
    ours = [line for step in (1, 2, 3) for line in lines_of(step_file(folder, step))]
    theirs = scored_by_extension(dumps, tmp_path / "run.merci.jsonl", *flags)
    assert_same(ours, theirs)
    assert {json.dumps(line["merci"]["model"]) for line in ours} == {json.dumps(theirs[0]["merci"]["model"])}

    head = open_head(folder / "checkpoint-3" / HEAD_FILE, "cpu")
    assert [text in head.file for text in (b"Each crate", b"Let me check", b"jars: 36")] == [True, False, False]
    bare = read_head(head.without_text(), "cpu")
    assert b"crate" not in bare.file.lower()
    assert (bare.rows == head.rows).all()


def test_each_language_goes_on_from_the_others_head(dumps, tmp_path):
    theirs = tmp_path / "theirs.safetensors"
    merci_lens("fit", dumps / "1.jsonl", "--recipe", "ngram", "--out", theirs)
    folder = replay(dumps, tmp_path / "replay", "--head", theirs, "--online", "--steps", "2", "--capacity", "5000")
    head, last = folder / "checkpoint-2" / HEAD_FILE, dumps / "3.jsonl"
    whole = scored_by_extension(dumps, tmp_path / "whole.merci.jsonl", "--recipe", "ngram")
    third = [line for line in whole if line["step"] == 3]
    assert_same(scored_by_extension(last, tmp_path / "on.merci.jsonl", "--head", head, "--online"), third)
    assert_same(lines_of(step_file(replay(last, tmp_path / "fixed", "--head", head), 3)), third)


def test_what_is_refused(dumps, tmp_path):
    with pytest.raises(SystemExit, match=r"Pass --model.*pass --recipe ngram"):
        replay(dumps, tmp_path / "none")
    with pytest.raises(SystemExit, match="reads no model"):
        main(replay_flags(dumps, tmp_path / "both", "--recipe", "ngram"))
    with pytest.raises(ValueError, match="reads no model"):
        MerciConfig(recipe="ngram", backbone=str(MODEL))


def test_training_logs_what_the_extension_computes(tmp_path):
    folder = tmp_path / "training"
    lab.run(folder, merci={"recipe": "ngram"}, max_steps=2, save_steps=1)
    logged = lines_of(step_file(folder, 2))
    again = scored_by_extension(
        step_file(folder, 2), tmp_path / "run.merci.jsonl", "--head", folder / "checkpoint-1" / HEAD_FILE
    )
    assert [(one["tokens"], one["inverse_counts"]) for one in again] == [
        (one["tokens"], one["inverse_counts"]) for one in logged
    ]
    assert any(u < 1 for line in logged for u in line["inverse_counts"])
    shown = explained(step_file(folder, 2), "--top", "0.6", "--min-run", "2", "--no-rare-filter")
    assert [one["bonus"] for one in shown] == pytest.approx([one["merci"]["trainer"]["bonus"] for one in logged])

    with pytest.raises(ValueError, match="Set the recipe to ngram"):
        lab.run(tmp_path / "other", resume=str(folder / "checkpoint-1"), max_steps=2)
