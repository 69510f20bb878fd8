"""The backbone is the model that verl puts together from its options."""

import json
import shutil

import pytest
import torch
from omegaconf import OmegaConf
from safetensors import safe_open
from transformers import AutoModelForCausalLM, Gemma4Config

from merci_trainer.backbone import Backbone, Rollout
from merci_trainer.verl.model import backbone_source
from merci_trainer.verl.rows import has_media
from support import CHECKPOINTS, merci_lens

MODEL = CHECKPOINTS / "qwen2"
ROLLOUT = Rollout([5], list(range(9, 40)), [True] * 31, True)


def backbone_for(**options):
    model = OmegaConf.create({name: value if type(value) is dict else str(value) for name, value in options.items()})
    return Backbone(backbone_source(model, None))


def assert_same_states(backbone, model):
    theirs = model.base_model(torch.tensor([ROLLOUT.prompt_ids + ROLLOUT.response_ids])).last_hidden_state
    torch.testing.assert_close(backbone.states(ROLLOUT), theirs[0, 1:], atol=1e-4, rtol=1e-4)
    assert not torch.allclose(backbone.states(ROLLOUT), Backbone(str(MODEL)).states(ROLLOUT), atol=1e-3)


def fingerprint_in_extension(model, tmp_path):
    rollouts, head = tmp_path / "rollouts.jsonl", tmp_path / "head.safetensors"
    rollouts.write_text(json.dumps({"prompt": "p", "response": "Three jars."}) + "\n")
    merci_lens("fit", rollouts, "--model", model, "--out", head)
    return json.loads(safe_open(head, "np").metadata()["merci"])["backbone"]["fingerprint"]


def test_the_tokenizer_may_lie_elsewhere_and_the_weights_at_a_url(tmp_path, monkeypatch):
    weights = shutil.copytree(MODEL, tmp_path / "weights", ignore=shutil.ignore_patterns("tokenizer*"))
    monkeypatch.setattr("merci_trainer.verl.model.copy_to_local", {"hdfs://models/tiny": str(weights)}.__getitem__)
    with pytest.raises(ValueError, match=r"hdfs://models/tiny has no tokenizer\.json"):
        backbone_for(path="hdfs://models/tiny")
    backbone = backbone_for(path="hdfs://models/tiny", tokenizer_path=MODEL)
    assert backbone.identity == Backbone(str(MODEL)).identity | {"name": "hdfs://models/tiny"}


@pytest.mark.parametrize("way", ["override_config", "as Megatron nests it", "hf_config_path"])
def test_a_changed_config_changes_the_states_and_the_fingerprint(tmp_path, way):
    changes, changed = {"rms_norm_eps": 0.5}, shutil.copytree(MODEL, tmp_path / "changed")
    (changed / "config.json").write_text(json.dumps(json.loads((MODEL / "config.json").read_text()) | changes))
    options = {
        "override_config": {"override_config": changes},
        "as Megatron nests it": {"override_config": {"model_config": changes, "moe_config": {}}},
        "hf_config_path": {"hf_config_path": changed},
    }
    backbone = backbone_for(path=MODEL, **options[way])
    assert_same_states(backbone, AutoModelForCausalLM.from_pretrained(changed, dtype=torch.float32))
    assert backbone.identity["fingerprint"] == Backbone(str(changed)).identity["fingerprint"]


def test_overrides_that_change_no_state_keep_the_fingerprint():
    overrides = {
        "attention_dropout": 0.0,
        "max_position_embeddings": 32_768,
        "attn_implementation": "flash_attention_2",
    }
    assert backbone_for(path=MODEL, override_config=overrides).identity == Backbone(str(MODEL)).identity


@pytest.mark.parametrize("name", ["qwen2-lora", "qwen2-plain-lora"])
def test_a_starting_adapter_is_applied_and_the_extension_knows_it(tmp_path, name):
    from peft import PeftModel

    backbone = backbone_for(path=MODEL, lora_adapter_path=CHECKPOINTS / name)
    base = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    assert_same_states(backbone, PeftModel.from_pretrained(base, CHECKPOINTS / name).get_base_model())
    assert backbone.identity["fingerprint"] == fingerprint_in_extension(backbone.identity["name"], tmp_path)


def test_gemma_4_is_read_as_text_unless_there_is_an_image(tmp_path):
    types = {"mm_token_type_ids": torch.zeros(1, 4)}
    found = map(has_media, [None, {}, types, types | {"pixel_values": torch.zeros(1, 3)}])
    assert list(found) == [False, False, False, True]

    text = {"vocab_size": 320, "vocab_size_per_layer_input": 320, "hidden_size": 32, "intermediate_size": 48}
    model = AutoModelForCausalLM.from_config(Gemma4Config(text_config=text | {"num_hidden_layers": 2})).eval()
    model.save_pretrained(tmp_path)
    shutil.copy(MODEL / "tokenizer.json", tmp_path)
    assert_same_states(backbone_for(path=tmp_path), model)
