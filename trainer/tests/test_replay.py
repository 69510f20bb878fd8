import json
from statistics import fmean

import pytest

import support
from dumps import LIMIT, MODEL, files_of, write_dumps
from dumps import replay as replay_without_limit
from merci_trainer.counters.own_file import decode_own_file, metadata_of
from merci_trainer.replay.folder import ReplayFolder
from old_fourier import beginning_fourier_heads
from support import ROOT, explained, lines_of, step_file

SMALL_MLP = ["--capacity", 600, "--units", 32, "--coins", 21, "--passes", 2]
RECIPES = {
    "kernel": ["--capacity", 600, "--half-life", 2],
    "fourier": ["--recipe", "fourier", "--half-life", 2],
    "mlp": ["--recipe", "mlp", *SMALL_MLP],
    "mlp and backbone": ["--train-backbone", *SMALL_MLP],
}
# A fourier head that the extension once fitted, with its sums.
COUNTING = ROOT / "test" / "fixtures" / "version-1" / "counting"


@pytest.fixture(scope="module")
def dumps(tmp_path_factory):
    return write_dumps(tmp_path_factory.mktemp("dumps"))


def replay(inputs, out, *flags):
    with beginning_fourier_heads(128):
        return replay_without_limit(inputs, out, *LIMIT, *flags)


def merci_lens(*arguments):
    return support.merci_lens(*arguments, *LIMIT)


def key_of(line):
    return line["group"], line["response"], line["reward"]


def counts_of(lines):
    return {key_of(line): line["inverse_counts"] for line in lines}


def assert_same_counts(lines, others, **tolerance):
    ours, theirs = counts_of(lines), counts_of(others)
    assert ours.keys() == theirs.keys()
    assert sum(counts is not None for counts in ours.values()) >= len(ours) * 0.9
    for key, counts in ours.items():
        assert counts == (theirs[key] and pytest.approx(theirs[key], **tolerance or {"abs": 1e-4}))


def scored_by_extension(path, out, *flags):
    merci_lens("score", path, "--out", out, "--force", *flags)
    return lines_of(out)


@pytest.mark.parametrize("flags", RECIPES.values(), ids=RECIPES)
def test_the_extension_scores_as_we_do_with_our_head(dumps, tmp_path, flags):
    head = replay(dumps, tmp_path / "two", "--steps", "1-2", *flags) / "checkpoint-2" / "merci.head.safetensors"
    ours = lines_of(step_file(replay(dumps, tmp_path / "all", *flags), 3))
    for_extension = f"{head}.cfn" if "--train-backbone" in flags else head
    theirs = scored_by_extension(dumps / "3.jsonl", tmp_path / "run.merci.jsonl", "--head", for_extension)
    assert_same_counts(ours, theirs)
    assert len({u for line in ours for u in line["inverse_counts"] or []}) > 100
    if for_extension == head:
        by_text = {key_of(line): line for line in theirs}
        for line in ours:
            other = by_text[key_of(line)]
            assert line.keys() == other.keys()
            assert [line[key] for key in ("prompt", "tokens", "reward")] == [
                other[k] for k in ("prompt", "tokens", "reward")
            ]
            for key in ("model", "tokenizer", "prompt", "mask", "unscored"):
                assert line["merci"].get(key) == other["merci"].get(key)
            assert line["merci"]["head"]["fingerprint"] == other["merci"]["head"]["fingerprint"]
            assert line["merci"].get("first_half", []) == pytest.approx(other["merci"].get("first_half", []), abs=2e-3)
    else:
        with pytest.raises(AssertionError, match=r"Name the folder .*\.cfn"):
            scored_by_extension(dumps / "3.jsonl", tmp_path / "run.merci.jsonl", "--head", head)


def test_we_score_as_the_extension_does_with_its_head(dumps, tmp_path):
    head = tmp_path / "head.safetensors"
    merci_lens("fit", dumps / "1.jsonl", "--model", MODEL, "--out", head)
    theirs = scored_by_extension(dumps, tmp_path / "run.merci.jsonl", "--head", head)
    out = replay(dumps, tmp_path / "out", "--head", head)
    ours = [line for step in (1, 2, 3) for line in lines_of(step_file(out, step))]
    assert_same_counts(ours, theirs)
    assert (
        sum("fitted_on" in line["merci"] for line in ours) == sum("fitted_on" in line["merci"] for line in theirs) > 0
    )


def test_each_side_continues_the_others_kernel_head_to_the_same_count(dumps, tmp_path):
    theirs = tmp_path / "head.safetensors"
    merci_lens("fit", dumps / "1.jsonl", "--model", MODEL, "--out", theirs, "--half-life", "2")
    ours = (
        replay(dumps, tmp_path / "one", "--steps", "1", "--half-life", "2") / "checkpoint-1" / "merci.head.safetensors"
    )
    for name, head in {"ours": ours, "theirs": theirs}.items():
        later = ["--head", head, "--online", "--steps", "2-3"]
        by_us = lines_of(step_file(replay(dumps, tmp_path / name, *later), 3))
        by_them = scored_by_extension(dumps, tmp_path / "run.merci.jsonl", *later)
        assert_same_counts(by_us, [line for line in by_them if line["step"] == 3], abs=1e-3)


def test_we_score_as_the_extension_does_with_its_old_fourier_head(dumps, tmp_path):
    head = COUNTING / "head.safetensors"
    theirs = scored_by_extension(dumps, tmp_path / "run.merci.jsonl", "--head", head, "--model", MODEL)
    out = replay(dumps, tmp_path / "out", "--head", head)
    assert_same_counts([line for step in (1, 2, 3) for line in lines_of(step_file(out, step))], theirs)


def test_we_continue_the_extensions_old_fourier_head_from_its_sums(tmp_path):
    head = COUNTING / "head.safetensors"
    out = replay_without_limit(COUNTING / "later.jsonl", tmp_path, "--head", head, "--online")
    ours = [line["inverse_counts"] for step in (1, 2) for line in lines_of(step_file(out, step))]
    theirs = [line["inverse_counts"] for line in lines_of(COUNTING / "replayed.merci.jsonl")]
    assert ours[:2] == [pytest.approx(counts, abs=1e-3) for counts in theirs[:2]]
    # Each side draws its own coins for new visits, so from step 2 on only the means can agree.
    assert list(map(fmean, ours[2:])) == pytest.approx(list(map(fmean, theirs[2:])), rel=0.25)
    # Features have length 1, so the trace of ΦᵀΦ is the number of visits.
    gram = decode_own_file((out / "checkpoint-2" / "merci.sums.safetensors").read_bytes())[0]["gram"]
    earlier = metadata_of(head.read_bytes())["fit"]["visits"]
    assert gram.trace().item() == pytest.approx(earlier + sum(map(len, ours)), abs=0.1)


def test_we_continue_a_head_that_the_first_releases_trainer_saved(tmp_path):
    saved = COUNTING.parent / "training"
    step, head = step_file(saved, 3), saved / "checkpoint-2" / "merci.head.safetensors"
    model = MODEL.parent / "llama"
    out = replay_without_limit(step, tmp_path / "out", "--head", head, "--online", "--model", model)
    continued = out / "checkpoint-3" / "merci.head.safetensors"
    again = scored_by_extension(step, tmp_path / "run.merci.jsonl", "--head", continued, "--model", model)
    before, after = (fmean(u for line in lines for u in line["inverse_counts"]) for lines in (lines_of(step), again))
    assert after < 0.9 * before


def test_a_fourier_replay_that_was_begun_with_features_goes_on_without_them(dumps, tmp_path):
    out = replay(dumps, tmp_path / "out", "--recipe", "fourier")
    progress = json.loads((out / "replay.json").read_text())
    stopped = replay(dumps, tmp_path / "stopped", "--recipe", "fourier", "--steps", "1-2")
    begun = progress["job"] | {"recipe": None, "features": 128}
    (stopped / "replay.json").write_text(json.dumps(progress | {"job": begun, "last_step": 2}))
    replay_without_limit(dumps, stopped, *LIMIT)
    assert lines_of(step_file(stopped, 3)) == lines_of(step_file(out, 3))


def test_the_first_step_is_counted_without_the_trace_itself(dumps, tmp_path):
    out = replay(dumps, tmp_path / "out", "--steps", "1")
    first = lines_of(step_file(out, 1))
    with_itself = scored_by_extension(
        dumps / "1.jsonl", tmp_path / "run.merci.jsonl", "--head", out / "checkpoint-1" / "merci.head.safetensors"
    )
    own = counts_of(with_itself)
    # A trace's own tokens make one visit, more or less, to each of its states.
    gaps = [
        1 / other - 1 / u
        for key, counts in counts_of(first).items()
        for u, other in zip(counts or [], own[key] or [], strict=True)
        if u
    ]
    assert sum(gaps) / len(gaps) == pytest.approx(1, abs=0.25)
    assert {line["merci"]["head"]["leaves_out"] for line in first} == {True}
    assert sum(one["bonus"] is not None for one in explained(out)) == len(first) - 1


def test_the_extension_says_that_it_cannot_continue_an_mlp_head(dumps, tmp_path):
    head = replay(dumps, tmp_path / "out", "--steps", "1", *RECIPES["mlp"]) / "checkpoint-1" / "merci.head.safetensors"
    with pytest.raises(AssertionError, match="Only the Python package adds visits"):
        merci_lens("fit", dumps / "2.jsonl", "--from", head, "--out", tmp_path / "more.safetensors")


def test_a_recipe_that_cannot_leave_a_trace_out_does_not_score_the_first_step(dumps, tmp_path):
    first = lines_of(step_file(replay(dumps, tmp_path, "--steps", "1", *RECIPES["mlp"]), 1))
    assert {line["inverse_counts"] for line in first} == {None}
    assert sum("first fitted on this step" in line["merci"]["unscored"] for line in first) == len(first) - 1


@pytest.mark.parametrize("flags", RECIPES.values(), ids=RECIPES)
def test_a_replay_that_was_stopped_goes_on_to_the_same_files(dumps, tmp_path, monkeypatch, flags):
    finish = ReplayFolder.finish_step

    def stop_at_2(folder, step):
        if step == 2:
            raise KeyboardInterrupt
        finish(folder, step)

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="Stopped"):
        patch.setattr(ReplayFolder, "finish_step", stop_at_2)
        replay(dumps, tmp_path / "stopped", *flags)
    whole = files_of(replay(dumps, tmp_path / "whole", *flags))
    assert files_of(replay(dumps, tmp_path / "stopped", *flags)) == whole


def test_what_would_spoil_a_result_is_refused(dumps, tmp_path):
    out = replay(dumps, tmp_path / "out", "--steps", "1")
    before, head = files_of(out), out / "checkpoint-1" / "merci.head.safetensors"
    (tmp_path / "notes.txt").write_text("[{")
    for arguments, message in [
        ((dumps, out, "--steps", "1", "--capacity", "99"), "begun with other capacity"),
        ((dumps / "1.jsonl", out, "--steps", "1"), "begun with other rollouts"),
        ((dumps, tmp_path), "is not empty"),
        ((dumps, tmp_path / "new", "--features", "128"), "new fourier head can no longer be made"),
        ((dumps, dumps / "scored"), "lies among the rollouts"),
        ((tmp_path / "missing", tmp_path / "new"), "missing"),
        ((dumps, tmp_path / "new", "--steps", "9"), "could not read the rollouts"),
        ((dumps, tmp_path / "new", "--merci-lens", "no-such-command"), "no-such-command was not found"),
        ((dumps, tmp_path / "new", "--head", tmp_path / "notes.txt"), "notes.txt .*not a head"),
        ((dumps, tmp_path / "new", "--head", head, "--model", MODEL.with_name("llama")), "other weights"),
        ((dumps, tmp_path / "new", "--head", head, "--online", "--recipe", "mlp"), "cannot go on as mlp"),
    ]:
        with pytest.raises(SystemExit, match=message):
            replay(*arguments)
    assert files_of(replay(dumps, out, "--steps", "1")) == before
    assert not (tmp_path / "new").exists()


def test_by_default_a_trace_past_the_config_is_scored_as_the_extension_scores_it(dumps, tmp_path):
    head, out = tmp_path / "head.safetensors", tmp_path / "run.merci.jsonl"
    merci_lens("fit", dumps / "2.jsonl", "--model", MODEL, "--out", head)
    ours = lines_of(step_file(replay_without_limit(dumps / "1.jsonl", tmp_path / "out", "--head", head), 1))
    assert all(line["inverse_counts"] for line in ours)
    support.merci_lens("score", dumps / "1.jsonl", "--head", head, "--out", out)
    assert_same_counts(ours, lines_of(out))


def test_rollouts_that_changed_are_refused_though_their_size_did_not(tmp_path):
    dumps = write_dumps(tmp_path / "dumps", steps=1, prompts=2)
    out = replay(dumps, tmp_path / "out")
    (dumps / "1.jsonl").write_bytes((dumps / "1.jsonl").read_bytes().replace(b"It is 36", b"It is 63"))
    with pytest.raises(SystemExit, match=r"begun with other rollouts\."):
        replay(dumps, out)


def test_masked_text_is_left_out_as_the_extension_leaves_it_out(dumps, tmp_path):
    rules, head = tmp_path / "rules.json", tmp_path / "head.safetensors"
    rules.write_text(json.dumps({"rules": [{"name": "checks", "action": "mask", "pattern": "Let me check"}]}))
    out = replay(dumps, tmp_path / "out", "--steps", "1-2", "--rules", rules)
    merci_lens("fit", dumps, "--steps", "1-2", "--model", MODEL, "--out", head, "--rules", rules)
    files = [path.read_bytes() for path in (out / "checkpoint-2" / "merci.head.safetensors", head)]
    assert [(b"me check" in file, b"that again" in file) for file in files] == [(False, True)] * 2
    assert len({metadata_of(file)["fit"]["visits"] for file in files}) == 1
    assert any("masked_by" in line["merci"] for line in lines_of(step_file(out, 2)))
    with pytest.raises(SystemExit, match="begun with other mask rules"):
        replay(dumps, out, "--steps", "1-2")
