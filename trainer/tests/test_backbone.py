"""The backbone against transformers, on architectures that the extension does not run as well."""

import shutil

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from merci_trainer.backbone import DTYPES, Backbone, Rollout, Unscorable
from merci_trainer.config import MerciConfig
from support import CHECKPOINTS

SIZES = {"vocab_size": 128, "hidden_size": 32, "num_hidden_layers": 4, "pad_token_id": 0}
ARCHITECTURES = {
    "gpt_neox": {"num_attention_heads": 4, "intermediate_size": 48},
    "mixtral": {"num_attention_heads": 4, "num_key_value_heads": 2, "intermediate_size": 48, "num_local_experts": 4},
    "mamba": {"state_size": 4},
}


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_a_batch_gives_each_rollout_the_states_that_it_has_alone(kind, tmp_path):
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **SIZES, **ARCHITECTURES[kind])).eval()
    model.save_pretrained(tmp_path)
    shutil.copy(CHECKPOINTS / "llama" / "tokenizer.json", tmp_path)
    rollouts = [
        Rollout([5, 6, 7][:start], torch.randint(8, 128, (length,)).tolist(), [at != 1 for at in range(length)], True)
        for start, length in [(1, 4), (3, 19), (2, 9)]
    ]
    found = dict(Backbone(str(tmp_path), "fp32", torch.device("cpu"), [], {}).read(rollouts))
    for index, rollout in enumerate(rollouts):
        alone = model.base_model(torch.tensor([rollout.prompt_ids + rollout.response_ids]), output_hidden_states=True)
        # Mamba's list, unlike the others, leaves out the embeddings.
        middle = alone.hidden_states[1 if kind == "mamba" else 2]
        for ours, theirs in [(found[index].final, alone.last_hidden_state), (found[index].middle, middle)]:
            torch.testing.assert_close(
                ours, theirs[0, len(rollout.prompt_ids) :][rollout.counted], atol=1e-5, rtol=1e-4
            )


@pytest.mark.parametrize("kind", [*ARCHITECTURES, "qwen2", "gemma3", "gpt2", "phi3"])
def test_a_long_prompt_is_read_once_for_its_group_where_that_gives_the_same_states(kind, tmp_path):
    torch.manual_seed(0)
    if kind in ARCHITECTURES:
        AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **SIZES, **ARCHITECTURES[kind])).save_pretrained(
            tmp_path
        )
        shutil.copy(CHECKPOINTS / "llama" / "tokenizer.json", tmp_path)
    backbone = Backbone(str(tmp_path if kind in ARCHITECTURES else CHECKPOINTS / kind), "fp32", "cpu", batch_tokens=200)
    prompts = [torch.randint(8, 128, (length,)).tolist() for length in (70, 60, 2)]
    rollouts = [
        Rollout(prompt, torch.randint(8, 128, (length,)).tolist(), [at != 1 for at in range(length)], True)
        for length in (30, 1, 12, 29)
        for prompt in prompts
    ]
    alone = [dict(backbone.read([rollout]))[0] for rollout in rollouts]
    read = []
    backbone.model.register_forward_pre_hook(lambda _, given: read.extend(given[0].tolist()))
    for index, states in backbone.read(rollouts):
        torch.testing.assert_close(vars(states), vars(alone[index]), atol=2e-5, rtol=1e-3)
    times = [sum(row[: len(prompt)] == prompt for row in read) for prompt in prompts]
    assert times == ([4, 4, 4] if kind in ("mamba", "phi3") else [1, 1, 4])


def test_only_rotary_positions_reach_past_the_config():
    def backbone(name, context=None):
        return Backbone(str(CHECKPOINTS / name), "fp32", torch.device("cpu"), [], {}, context)

    long = Rollout([5], [9] * 2048, [True] * 2048, True)
    assert len(backbone("qwen2").states(long)) == 2048
    for limited in (backbone("qwen2", 2048), backbone("gpt2")):
        with pytest.raises(Unscorable, match="the backbone's context is"):
            limited.states(long)
    with pytest.raises(ValueError, match="no rotary positions"):
        backbone("gpt2", 100_000)


@pytest.mark.parametrize("rope", [{"rope_type": "default"}, {"rope_type": "dynamic", "factor": 4.0}], ids=str)
def test_rollouts_past_the_config_have_the_states_that_transformers_gives(tmp_path, rope):
    folder = shutil.copytree(CHECKPOINTS / "qwen2", tmp_path / "model")
    config = AutoConfig.from_pretrained(folder, max_position_embeddings=16)
    config.rope_parameters |= rope
    config.save_pretrained(folder)
    rollouts = [Rollout([5], list(range(9, 9 + length)), [True] * length, True) for length in (200, 40)]
    for index, states in Backbone(str(folder), "fp32", torch.device("cpu"), [], {}).read(rollouts):
        model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).base_model
        alone = model(torch.tensor([[5, *rollouts[index].response_ids]])).last_hidden_state
        torch.testing.assert_close(states.final, alone[0, 1:], atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("source, options", [("org/tiny@step-7", {}), ("org/tiny", {"revision": "step-7"})])
def test_a_revision_is_recorded_as_its_commit(tmp_path, source, options):
    cached, commit = tmp_path / "models--org--tiny", "d" * 40
    shutil.copytree(CHECKPOINTS / "qwen2", cached / "snapshots" / commit)
    (cached / "refs").mkdir()
    (cached / "refs" / "step-7").write_text(commit)
    hub = {"cache_dir": tmp_path, "local_files_only": True}
    identity = Backbone(source, "fp32", torch.device("cpu"), [], hub | options).identity
    assert identity["name"] == f"org/tiny@{commit}"
    assert Backbone(identity["name"], "fp32", torch.device("cpu"), [], hub).identity == identity


def test_only_the_model_has_to_be_named():
    backbone = Backbone(str(CHECKPOINTS / "qwen2"))
    assert backbone.precision == ("bf16" if torch.cuda.is_available() else "fp32")
    assert backbone.states(backbone.rollout([5], [9, 10, 1], [1, 1, 1])).shape == (2, 32)


@pytest.mark.parametrize(
    "options, device, precision",
    [({}, "cuda", "bf16"), ({}, "cpu", "fp32"), ({"train_backbone": True}, "cuda", "fp32")],
)
def test_a_backbone_is_in_bf16_on_a_gpu_and_stays_off_it_until_it_is_needed(options, device, precision):
    backbone = Backbone(str(CHECKPOINTS / "qwen2"), device=device, **MerciConfig(**options).backbone_options)
    assert {(one.dtype, one.device.type) for one in backbone.model.parameters()} == {(DTYPES[precision], "cpu")}


def test_a_sharded_model_is_found_in_the_cache_with_no_network(tmp_path):
    cached, commit = tmp_path / "models--org--tiny", "d" * 40
    shutil.copytree(CHECKPOINTS / "llama-sharded", cached / "snapshots" / commit)
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text(commit)
    assert Backbone("org/tiny", hub={"cache_dir": tmp_path}).identity["name"] == "org/tiny"


def test_unmerged_shards_are_refused_by_name(tmp_path):
    (tmp_path / "actor").mkdir()
    (tmp_path / "actor" / "model_world_size_2_rank_0.pt").touch()
    with pytest.raises(ValueError, match="unmerged shards"):
        Backbone(str(tmp_path), "fp32", torch.device("cpu"), [], {})
