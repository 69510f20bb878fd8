"""verl's own command line, trainer loop, agent loop, tool calls, reward loop and queue, with our plug-in installed."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pandas as pd
import pytest

from dumps import files_of
from merci_trainer.counters.own_file import decode_own_file
from stand_ins import TOOL_OUTPUT
from support import (
    CHECKPOINTS,
    RELEASE,
    explained,
    lines_of,
    logged_spans,
    merci_lens,
    offline_wandb,
    step_file,
    with_own_code,
)

HERE, MODEL = Path(__file__).parent, CHECKPOINTS / "qwen2"
STEPS, PROMPTS, GROUP = 4, 3, 5
ROOM = 180
RULE = {"name": "checks", "action": "drop", "pattern": "Let me check"}


def verl(cluster, folder, *overrides):
    problems = folder.parent / "problems.parquet"
    asked = [[{"role": "user", "content": f"Crate {n} has how many jars?"}] for n in range(24)]
    rows = [{"prompt": one, "data_source": "jars", "reward_model": {"ground_truth": "36"}} for one in asked]
    pd.DataFrame(rows).to_parquet(problems)
    rollout = {
        "name": "vllm",
        "n": GROUP,
        "tensor_model_parallel_size": 1,
        "log_prob_micro_batch_size_per_gpu": 1,
        "calculate_log_probs": False,
        "agent.num_workers": 1,
        "agent.default_agent_loop": "tool_agent",
        "multi_turn.enable": True,
        "multi_turn.function_tool_path": HERE / "user_code.py",
    }
    recipe = {
        "algorithm.adv_estimator": "grpo",
        "data.train_files": problems,
        "data.val_files": problems,
        "data.train_batch_size": PROMPTS,
        "data.shuffle": False,
        "data.dataloader_num_workers": 0,
        "actor_rollout_ref.model.path": MODEL,
        "actor_rollout_ref.actor.ppo_mini_batch_size": 2,
        "actor_rollout_ref.actor.use_dynamic_bsz": True,
        **{f"actor_rollout_ref.rollout.{name}": value for name, value in rollout.items()},
        "reward.num_workers": 1,
        "reward.custom_reward_function.path": HERE / "user_code.py",
        "transfer_queue.backend.SimpleStorage.num_data_storage_units": 1,
        "trainer.n_gpus_per_node": 2,
        "trainer.default_local_dir": folder,
        "trainer.total_training_steps": STEPS,
        "trainer.save_freq": 2,
        "trainer.val_before_train": False,
        "trainer.logger": "[file]",
        "+ray_kwargs.ray_init.address": cluster,
        "+ray_kwargs.ray_init.runtime_env.env_vars.VERL_FILE_LOGGER_PATH": folder.with_suffix(".log.jsonl"),
    }
    command = [sys.executable, "-m", "verl.trainer.main_ppo", *(f"{k}={v}" for k, v in recipe.items()), *overrides]
    done = subprocess.run(command, cwd=folder.parent, capture_output=True, text=True, env=os.environ, timeout=600)
    assert done.returncode == 0, done.stderr[-6000:]
    return folder


@pytest.fixture(scope="module")
def whole(cluster, tmp_path_factory):
    work = tmp_path_factory.mktemp("verl")
    (work / "rules.json").write_text(json.dumps({"version": 1, "rules": [RULE]}))
    merci = ["+merci=math", "merci.precision=fp32", "merci.capacity=1024", f"merci.rules={work / 'rules.json'}"]
    wandb = [
        f"+ray_kwargs.ray_init.runtime_env.env_vars.{name}='{value}'" for name, value in offline_wandb(work).items()
    ]
    merci += [*wandb, "trainer.logger=[file,wandb]", "merci.spans_every=2"]
    return verl(cluster, work / "whole", *merci, f"trainer.rollout_data_dir={work / 'dumps'}")


@pytest.fixture(scope="module")
def resumed(cluster, whole):
    """From step 2 of the other, with γ = 0, with one scorer in the place of two, and with DAPO's filter."""
    folder = shutil.copytree(whole, whole.with_name("resumed"))
    (folder / "latest_checkpointed_iteration.txt").write_text("2")
    dapo = ["algorithm.filter_groups.enable=True", "algorithm.filter_groups.metric=acc"]
    return verl(cluster, folder, "+merci=math", "merci.precision=fp32", "merci.gamma=0", "merci.workers=1", *dapo)


def traces_of(folder, steps):
    return [line for step in steps for line in lines_of(step_file(folder, step))]


def trained_on(folder):
    return [row for row in lines_of(folder.with_suffix(".queue.jsonl")) if not row.get("is_padding")]


def test_the_policy_trains_on_the_shaped_advantages(whole):
    traces = traces_of(whole, range(1, STEPS + 1))
    by_ids = {(*trace["prompt_ids"], *trace["response_ids"]): trace for trace in traces}
    rows = trained_on(whole)
    assert len(rows) == len(traces) == STEPS * PROMPTS * GROUP < len(lines_of(whole.with_suffix(".queue.jsonl")))
    for row in rows:
        trace = by_ids[*row["prompts"], *row["responses"][:-1]]
        shaped = trace["merci"]["trainer"]["shaped"]
        assert row["advantages"] == pytest.approx([shaped * flag for flag in row["response_mask"]], abs=1e-6)
        # We leave `returns` as verl made it, equal to its own advantages.
        assert row["returns"][0] == trace["advantage"]
    assert sum(row["advantages"][0] > row["returns"][0] + 0.01 for row in rows) >= len(rows) / 5


def test_gamma_0_measures_and_leaves_the_advantages_untouched(resumed):
    rows = trained_on(resumed)
    assert len(rows) == 2 * PROMPTS * GROUP
    assert all(row["advantages"] == row["returns"] and row["advantages"][0] != 0 for row in rows)
    assert all(trace["merci"]["trainer"]["bonus"] > 0 for trace in traces_of(resumed, [3, 4]))


def test_tool_output_is_neither_scored_nor_counted(whole):
    traces = traces_of(whole, range(1, STEPS + 1))
    with_tool = [trace for trace in traces if TOOL_OUTPUT in trace["response"]]
    assert len(with_tool) == STEPS * PROMPTS
    for trace in with_tool:
        unscored = "".join(
            token for token, u in zip(trace["tokens"], trace["inverse_counts"], strict=True) if u is None
        )
        assert TOOL_OUTPUT in unscored
        assert "tool_call" not in unscored
    tensors, head = decode_own_file((whole / "global_step_4" / "merci.head.safetensors").read_bytes())
    # Each row's last token is its stop token.
    written = sum(sum(row["response_mask"]) - 1 for row in trained_on(whole))
    assert head["fit"]["visits"] == tensors["masses"].sum() == written


def test_a_resumed_count_equals_an_uninterrupted_one(whole, resumed):
    def counts(folder):
        return [
            (trace["response"], trace["inverse_counts"], trace["merci"]["head"]) for trace in traces_of(folder, [3, 4])
        ]

    assert counts(resumed) == counts(whole)
    head = Path("global_step_4", "merci.head.safetensors")
    assert (
        (resumed / head).read_bytes() == (whole / head).read_bytes() == (resumed / "superseded/1" / head).read_bytes()
    )


def test_the_extension_finds_the_bonuses_that_training_paid(whole):
    traces = traces_of(whole, range(1, STEPS + 1))
    found = explained(whole, "--gamma-schedule", "--rules", whole.with_name("rules.json"))
    for name in ("bonus", "shaped"):
        assert [one[name] for one in found] == pytest.approx([t["merci"]["trainer"][name] for t in traces], abs=1e-6)
    assert [one["bonus"] for one in explained(whole)] != [one["bonus"] for one in found]
    assert [traces[0][name] for name in ("answer", "correct", "data_source")] == ["36", traces[0]["reward"] > 0, "jars"]

    out = whole.with_name("again.merci.jsonl")
    merci_lens("score", step_file(whole, 3), "--head", whole, "--out", out)
    for again, trace in zip(lines_of(out), traces_of(whole, [3]), strict=True):
        assert again["inverse_counts"] == pytest.approx(trace["inverse_counts"], abs=1e-4)


def test_metrics_reach_verls_logger(whole):
    logged = {line["step"]: line["data"] for line in lines_of(whole.with_suffix(".log.jsonl"))}
    bonuses = [trace["merci"]["trainer"]["bonus"] for trace in traces_of(whole, [2])]
    assert logged[2]["merci/bonus"] == pytest.approx(sum(bonuses) / len(bonuses))
    assert logged[2]["merci/gamma"] == pytest.approx(0.4, abs=1e-3)
    assert logged[2]["timing_s/merci"] > 0
    assert 0 < logged[2]["merci/gain_to_failed"] < 1
    assert logged[2]["merci/looping_share"] == logged[2]["merci/truncated_share"] == 0


def test_the_best_paid_spans_reach_wandb(whole):
    spans = logged_spans(whole.parent)
    assert {span["step"] for span in spans} == {2, 4}
    for span in spans:
        own = [trace["response"] for trace in traces_of(whole, [span["step"]]) if trace["group"] == span["group"]]
        assert any(span["text"] in response for response in own)


@pytest.mark.parametrize(
    "overrides, message",
    [
        (["+merci=math", "trainer.use_v1=False"], "does not support trainer.use_v1=False"),
        (["+merci=math", "trainer.v1.trainer_mode=colocate_async"], "trainer_mode=colocate_async"),
        (["+merci=sql", "algorithm.adv_estimator=gae"], "algorithm.adv_estimator=gae"),
        (["+merci=sql", "+trainer.v1.sync.parameter_sync_step=2"], "parameter_sync_step=2"),
        (["+merci=sql", "merci.gama=1"], "merci.gama"),
        (["+merci=sql", "merci.recipe=mlp", "merci.half_life=9"], "mlp recipe has no half_life"),
        (["+merci=math", "actor_rollout_ref.rollout.free_cache_engine=False"], "smaller model in merci.backbone"),
        (["+merci=math", "merci.write_every=0"], "merci.write_every must be"),
        (["trainer.v1.trainer_mode=merci"], r"\+merci=math"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(overrides, message):
    with pytest.raises(Exception, match=message):
        start(*overrides)


def test_a_folder_of_the_last_release_resumes_to_the_scores_that_it_logged(cluster, tmp_path):
    folder = shutil.copytree(RELEASE / "verl", tmp_path / "verl")
    (folder / "latest_checkpointed_iteration.txt").write_text("1")
    sizes = ["trainer.total_training_steps=2", "data.train_batch_size=2", "actor_rollout_ref.rollout.n=3"]
    verl(cluster, folder, "+merci=math", "merci.precision=fp32", "merci.workers=1", *sizes)
    for trace, logged in zip(traces_of(folder, [2]), traces_of(RELEASE / "verl", [2]), strict=True):
        assert trace["inverse_counts"] == pytest.approx(logged["inverse_counts"], abs=1e-4)


@pytest.fixture(scope="module")
def short_of_memory(cluster, tmp_path_factory):
    """From step 2 on, the backbone has room for no batch, and for no trace with a tool call."""
    work = tmp_path_factory.mktemp("memory")
    is_late = f"Path({str(work / 'run' / 'global_step_1')!r}).exists()"
    code = f"if {is_late} and (len(ids) > 1 or ids.numel() > ROOM): raise torch.OutOfMemoryError('CUDA out of memory')"
    model = with_own_code("qwen2", work / "model", code.replace("ROOM", str(ROOM)))
    own = [f"merci.backbone={model}", "actor_rollout_ref.model.trust_remote_code=True", "merci.workers=1"]
    writing = [f"merci.output_dir={work / 'elsewhere'}", "merci.write_every=2", "trainer.save_freq=1"]
    return verl(cluster, work / "run", "+merci=math", *own, *writing, "trainer.total_training_steps=3")


def test_training_goes_on_when_memory_runs_out_at_step_2(short_of_memory):
    traces = traces_of(short_of_memory.with_name("elsewhere"), [2])
    fits = [len(trace["prompt_ids"] + trace["response_ids"]) <= ROOM for trace in traces]
    assert [trace["inverse_counts"] is not None for trace in traces] == fits
    assert 0 < sum(fits) < len(fits)
    logged = {line["step"]: line["data"] for line in lines_of(short_of_memory.with_suffix(".log.jsonl"))}
    assert [logged[step]["merci/out_of_memory"] for step in (1, 2)] == [0, fits.count(False)]
    rows = trained_on(short_of_memory)
    assert len(rows) == 3 * PROMPTS * GROUP
    too_long = [row for row in rows[PROMPTS * GROUP :] if len(row["prompts"] + row["responses"][:-1]) > ROOM]
    assert too_long and all(row["advantages"] == row["returns"] for row in too_long)


def test_every_nth_step_is_written_to_the_chosen_folder_and_all_are_counted(short_of_memory):
    elsewhere = short_of_memory.with_name("elsewhere")
    assert [elsewhere / path for path in files_of(elsewhere)] == [step_file(elsewhere, 2)]
    assert not (short_of_memory / "rollouts").exists()
    _, head = decode_own_file((short_of_memory / "global_step_3" / "merci.head.safetensors").read_bytes())
    assert [batch["visits"] > 0 for batch in head["batches"]] == [True] * 3
    with pytest.raises(ValueError, match=r"Choose another merci\.output_dir"):
        start("+merci=math", f"merci.output_dir='{elsewhere}'")


def test_the_policys_workers_are_made_to_free_their_cached_memory(cluster):
    import ray
    import torch

    from merci_trainer.verl.memory import free_cached_memory

    @ray.remote(num_cpus=0)
    class Worker:
        def __init__(self):
            torch.cuda.empty_cache = Mock(return_value=None)

        # As verl's workers are, it is an asynchronous actor.
        async def times_freed(self):
            return torch.cuda.empty_cache.call_count

    group = SimpleNamespace(workers=[Worker.remote()])
    free_cached_memory(group)
    assert ray.get(group.workers[0].times_freed.remote()) == 1


@pytest.mark.parametrize(
    "overrides, message",
    [
        ([f"merci.backbone='{CHECKPOINTS / 'llama'}'"], "another vocabulary"),
        ([f"merci.backbone='{CHECKPOINTS / 'qwen2-onnx'}'"], "has no model.safetensors"),
    ],
)
def test_a_backbone_that_cannot_serve_is_refused_before_any_worker_starts(overrides, message):
    trainer = start("+merci=math", f"actor_rollout_ref.model.path='{MODEL}'", *overrides)
    with pytest.raises(ValueError, match=message):
        trainer._setup()


@pytest.mark.parametrize("mode", ["disable", "auto", "resume_path"])
def test_a_used_folder_takes_no_other_training(tmp_path, mode):
    folder = shutil.copytree(RELEASE / "verl", tmp_path / "verl")
    if mode == "auto":
        (folder / "latest_checkpointed_iteration.txt").unlink()
    before, elsewhere = files_of(folder), RELEASE / "verl" / "global_step_1"
    resume = [f"trainer.resume_mode={mode}", f"trainer.resume_from_path='{elsewhere}'"]
    with pytest.raises(ValueError, match=r"holds an earlier run\. Choose another trainer\.default_local_dir"):
        start("+merci=math", f"trainer.default_local_dir='{folder}'", *resume)
    assert files_of(folder) == before


def test_another_version_of_verl_is_refused_by_name(monkeypatch):
    monkeypatch.setattr("merci_trainer.verl.plugin.version", lambda _: "0.10.0")
    with pytest.raises(Exception, match=r"this is verl 0\.10\.0"):
        start("+merci=math")


def start(*overrides):
    """The first lines of verl's task runner."""
    from hydra import compose, initialize_config_module
    from omegaconf import OmegaConf
    from verl.trainer.ppo.v1 import get_trainer_cls

    with initialize_config_module("verl.trainer.config", version_base=None):
        config = compose("ppo_trainer", ["algorithm.adv_estimator=grpo", *overrides])
    trainer = get_trainer_cls(config.trainer.v1.trainer_mode)
    OmegaConf.resolve(config)
    return trainer(config=config)
