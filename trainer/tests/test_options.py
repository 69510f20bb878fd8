"""TRL's other ways to train, and what MerciTrainer refuses."""

import json
import shutil
from dataclasses import asdict

import pytest
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

import lab
from merci_trainer import Rule, Settings
from merci_trainer.fingerprints import fingerprint
from merci_trainer.grpo import MerciConfig
from old_fourier import beginning_fourier_heads
from support import CHECKPOINTS, explained, lines_of, step_file


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    lab.run(folder, merci={"correct_by": "parity"})
    return folder


def test_a_line_says_what_was_asked_and_paid(finished):
    traces = [trace for path in (finished / "rollouts").iterdir() for trace in lines_of(path)]
    rewarded = [trace for trace in traces if trace["rewards"]]
    assert 0 < len(rewarded) < len(traces)
    for trace in traces:
        assert trace["messages"][0]["content"] in trace["prompt"]
        assert trace["messages"][0]["content"].endswith(f" {trace['answer']}.")
        assert trace["merci"]["sampling"] == {"temperature": 1, "top_p": 1, "max_tokens": 14}
        if trace in rewarded:
            assert trace["reward"] == pytest.approx(trace["rewards"]["parity"] + trace["rewards"]["brevity"] / 2)
            assert trace["correct"] == (trace["rewards"]["parity"] == 1)
        else:
            assert not {"reward", "correct"} & trace.keys()
            assert trace["merci"]["trainer"]["shaped"] == trace["advantage"] == 0


@pytest.mark.parametrize(
    "options, traces_by_step",
    [
        ({"num_iterations": 2}, {1: 12, 3: 12}),
        ({"steps_per_generation": 8}, {1: 24, 3: 24}),
        ({"steps_per_generation": 4, "gradient_accumulation_steps": 8}, {1: 24, 2: 24, 3: 24, 4: 24}),
        ({"steps_per_generation": 4, "gradient_accumulation_steps": 3}, {1: 12, 2: 12, 3: 12}),
        ({"eval_strategy": "steps", "eval_steps": 1, "eval_on_start": True}, {1: 12, 2: 12, 3: 12, 4: 12}),
    ],
)
def test_a_step_is_scored_by_the_head_of_the_steps_before_it(tmp_path, options, traces_by_step):
    trainer = lab.run(tmp_path, merci={"prefit_batches": 1}, **options)
    steps = {lines[0]["step"]: lines for lines in map(lines_of, (tmp_path / "rollouts").iterdir())}
    assert {step: len(lines) for step, lines in steps.items()} == traces_by_step
    assert all(len({trace["group"] for trace in lines}) == len(lines) // 4 for lines in steps.values())
    heads = {step: {trace["merci"]["head"]["fingerprint"] for trace in lines} for step, lines in steps.items()}
    assert heads[3] == {fingerprint((tmp_path / "checkpoint-2" / "merci.head.safetensors").read_bytes(), "")}
    assert len(set.union(*heads.values())) == len(steps)
    counted = lines_of(tmp_path / "base" / "rollouts.jsonl") + sum(steps.values(), [])
    assert trainer.counter.head.fit["visits"] == sum(len(trace["response_ids"]) for trace in counted)


def test_tool_output_and_truncated_responses_are_masked(tmp_path):
    def rollouts(prompts, trainer):
        completions = [[40 + n, 50 + n, 60, 61, 70 + n, lab.END if n % 4 else 80] for n in range(len(prompts))]
        masks = [[1, 1, 0, 0, 1, 1]] * len(prompts)
        return {
            "prompt_ids": [[0, 30]] * len(prompts),
            "completion_ids": completions,
            "logprobs": None,
            "env_mask": masks,
        }

    lab.run(tmp_path, max_steps=1, mask_truncated_completions=True, extras={"rollout_func": rollouts})
    truncated, whole, *_ = lines_of(step_file(tmp_path, 1))
    assert (truncated["inverse_counts"], truncated["merci"]["trainer"]["bonus"]) == ([None] * 6, 0)
    assert [int(u is not None) for u in whole["inverse_counts"]] == whole["response_mask"] == [1, 1, 0, 0, 1]


def test_a_half_life_fades_the_visits_of_earlier_steps(tmp_path):
    with beginning_fourier_heads():
        lab.run(tmp_path, max_steps=2, merci=lab.FOURIER | {"half_life": 1})
    paths = [tmp_path / "base" / "rollouts.jsonl", step_file(tmp_path, 1), step_file(tmp_path, 2)]
    base, first, second = (sum(len(trace["response_ids"]) for trace in lines_of(path)) for path in paths)
    # Features have length 1, so the trace of ΦᵀΦ is the number of visits.
    remembered = load_file(tmp_path / "checkpoint-2" / "merci.sums.safetensors")["gram"].trace().item()
    assert remembered == pytest.approx(base / 8 + first / 4 + second / 2, rel=1e-4)


def test_a_full_head_is_warned_of_once(tmp_path):
    with beginning_fourier_heads(16), pytest.warns(UserWarning, match="more states than it can tell apart") as warned:
        lab.run(tmp_path, max_steps=2, merci=lab.FOURIER)
    assert sum("tell apart" in str(warning.message) for warning in warned) == 1


def test_resuming_an_earlier_checkpoint_sets_the_later_steps_aside(finished, tmp_path):
    folder = shutil.copytree(finished, tmp_path / "run")
    with pytest.warns(UserWarning, match="superseded"):
        lab.run(folder, resume=folder / "checkpoint-2", max_steps=3)
    assert [path.name[5:11] for path in sorted((folder / "rollouts").iterdir())] == ["000001", "000002", "000003"]
    assert not (folder / "checkpoint-4").exists()
    for kept in (step_file(finished, 3), step_file(finished, 4), finished / "checkpoint-4" / "model.safetensors"):
        assert (folder / "superseded" / "1" / kept.relative_to(finished)).read_bytes() == kept.read_bytes()
    lab.run(folder, resume=True)
    assert step_file(folder, 4).exists()


def test_a_resume_that_would_count_wrongly_is_refused_and_moves_nothing(finished, tmp_path):
    folder = shutil.copytree(finished, tmp_path / "run")
    checkpoint = str(folder / "checkpoint-2")
    for resume, options, message in [
        (None, {}, "holds an earlier run"),
        (str(finished / "checkpoint-2"), {}, "holds an earlier run"),
        (checkpoint, {"model": checkpoint}, "other weights"),
        (checkpoint, {"merci": lab.FOURIER}, "is a kernel head, so it cannot go on as fourier"),
    ]:
        with pytest.raises(ValueError, match=message):
            lab.run(folder, resume=resume, **options)
    (folder / "checkpoint-2" / "merci.head.safetensors").write_bytes(b"cut")
    with pytest.raises(ValueError, match="has no whole"):
        lab.run(folder, resume=checkpoint)
    assert not (folder / "superseded").exists()


def test_a_bonus_for_right_answers_trains_as_the_extension_says(tmp_path):
    settings = Settings(bonus_for="right", gamma_schedule=False, top=1, min_run=1, noise_filter=False)
    trainer = lab.run(tmp_path, max_steps=2, merci={"correct_by": "parity", "settings": settings})
    traces = [trace for step in (1, 2) for trace in lines_of(step_file(tmp_path, step))]
    shaped = [trace["merci"]["trainer"]["shaped"] for trace in traces]
    assert sorted(advantage for _, advantage in trainer.losses) == pytest.approx(sorted(shaped), abs=1e-6)
    assert {trace["correct"] for trace, own in zip(traces, shaped, strict=True) if own > trace["advantage"]} == {True}
    flags = [tmp_path / "rollouts", "--top=1", "--min-run=1", "--no-noise-filter"]
    assert [line["shaped"] for line in explained(*flags, "--bonus-for=right")] == pytest.approx(shaped, abs=1e-4)
    assert [line["shaped"] for line in explained(*flags)] != pytest.approx(shaped, abs=1e-4)


def test_the_off_topic_filter_trains_as_the_extension_says(tmp_path):
    settings = Settings(off_topic_filter=True, gamma_schedule=False, top=1, min_run=1, rare_filter=False)
    # A random model writes no words unless it is pushed to.
    letters = AutoTokenizer.from_pretrained(lab.MODEL).convert_tokens_to_ids([f"<0x{byte:02X}>" for byte in b"bcdf "])
    words = {"max_completion_length": 24, "generation_kwargs": {"sequence_bias": [[[one], 20.0] for one in letters]}}
    lab.run(tmp_path, max_steps=1, merci={"settings": settings}, **words)
    shaped = [trace["merci"]["trainer"]["shaped"] for trace in lines_of(step_file(tmp_path, 1))]
    flags = [tmp_path / "rollouts", "--top=1", "--min-run=1", "--no-rare-filter"]
    assert [line["shaped"] for line in explained(*flags, "--off-topic-filter")] == pytest.approx(shaped, abs=1e-4)
    assert [line["shaped"] for line in explained(*flags)] != pytest.approx(shaped, abs=1e-4)


def test_what_cannot_be_done_rightly_is_refused_by_name(tmp_path):
    config = AutoConfig.from_pretrained(lab.MODEL)
    config.name_or_path = ""
    unsaved = {"model": AutoModelForCausalLM.from_config(config)}
    for options, message in [
        ({"auto_find_batch_size": True}, "auto_find_batch_size"),
        ({"merci": {"correct_by": "accuracy"}}, "parity, brevity"),
        ({"merci": {"settings": Settings(bonus_for="right")}}, "set correct_by"),
        ({"merci": {"backbone": str(CHECKPOINTS / "gpt2")}}, "another vocabulary"),
        (unsaved | {"extras": {"processing_class": AutoTokenizer.from_pretrained(lab.MODEL)}}, "not loaded from"),
    ]:
        with pytest.raises(ValueError, match=message):
            lab.trainer_for(tmp_path, **options)


@pytest.mark.parametrize(
    "name, value",
    [
        ("half_life", 0),
        ("prefit_batches", 0),
        ("precision", "int8"),
        ("recipe", "rnd"),
        ("capacity", 3),
        ("coins", 1),
        ("reads", "middle"),
    ],
)
def test_a_bad_option_is_named(name, value):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        MerciConfig(**{name: value})


@pytest.mark.parametrize(
    "options",
    [{}, {"capacity": 64}, {"recipe": "mlp"}, {"train_backbone": True}, {"recipe": "fourier"}],
    ids=str,
)
def test_a_config_that_is_saved_as_json_reads_back_the_same(options):
    rules = (Rule(name="pages", action="mask", tags=("<page>", "</page>")),)
    config = MerciConfig(settings=Settings(rules=rules, answer_tags=("sql",)), **options)
    once = MerciConfig(**json.loads(json.dumps(asdict(config))))
    twice = MerciConfig(**json.loads(json.dumps(once, default=vars)))
    assert once == twice == config
    assert once.chosen_recipe == twice.chosen_recipe == config.chosen_recipe


def test_an_option_chooses_its_recipe_and_is_refused_with_another():
    chosen = [MerciConfig(**one).chosen_recipe for one in ({"capacity": 64}, {"train_backbone": True})]
    assert chosen == ["kernel", "mlp"]
    with pytest.raises(ValueError, match="fourier recipe has no capacity"):
        MerciConfig(recipe="fourier", capacity=64)
    with pytest.raises(ValueError, match="mlp recipe has no half_life"):
        MerciConfig(recipe="mlp", half_life=3)
