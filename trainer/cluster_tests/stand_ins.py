"""Stands in for the parts of verl that need a GPU: the policy's workers, and the server that samples from it.

verl loads this file through VERL_USE_EXTERNAL_MODULES.
"""

import asyncio
import json
import random
from pathlib import Path
from unittest.mock import Mock

from wrapt import register_post_import_hook

TOOL_OUTPUT = "TOOL SAYS 777"
SENTENCES = [
    "Each crate has 12 jars.",
    "So we add them up.",
    "Let me check that again.",
    "Then take 3 away.",
    "Now halve it.",
]


class Workers:
    """Learns nothing, and notes the advantages that it finds in the queue when it is asked to."""

    def __init__(self, **_):
        self._dispatch_info = {"actor": [0, 1]}
        self.init_model = self.load_checkpoint = self.save_checkpoint = Mock()

    def spawn(self, prefix_set):
        return dict.fromkeys(prefix_set, self)

    def compute_log_prob(self, batch):
        import transfer_queue as tq
        from tensordict import TensorDict

        ids = tq.kv_batch_get(keys=batch.keys, partition_id=batch.partition_id, select_fields=["input_ids"])[
            "input_ids"
        ]
        fields = TensorDict({"entropy": ids.float() * 0, "log_probs": ids.float() * 0}, batch_size=len(batch))
        return tq.kv_batch_put(keys=batch.keys, partition_id=batch.partition_id, fields=fields)

    def update_actor(self, batch):
        import transfer_queue as tq

        names = ["prompts", "responses", "response_mask", "advantages", "returns"]
        data = tq.kv_batch_get(keys=batch.keys, partition_id=batch.partition_id, select_fields=names)
        columns = {name: [row.tolist() for row in data[name].unbind()] for name in names}
        rows = [{name: columns[name][at] for name in names} | tag for at, tag in enumerate(batch.tags)]
        with self.notes.open("a") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows)
        return {"metrics": {"mfu": 0.0}}


class Sampler:
    """A prompt's answers follow from the prompt, so two runs get the same ones. The first of each calls the tool."""

    def __init__(self, model, group_size):
        from tokenizers import Tokenizer

        self._tokenizer, self._size, self._askers = Tokenizer.from_file(f"{model}/tokenizer.json"), group_size, {}

    async def _turn_of(self, prompt):
        """A group's requests arrive in any order, but their tasks were made, and so numbered, in the group's."""
        task, askers = int(asyncio.current_task().get_name().split("-")[1]), self._askers.setdefault(prompt, [])
        askers.append(task)
        while len(askers) < self._size:
            await asyncio.sleep(0.01)
        return sorted(askers).index(task) + 1

    async def generate(self, *, prompt_ids, **_):
        from verl.workers.rollout.replica import TokenOutput

        prompt = self._tokenizer.decode(prompt_ids, skip_special_tokens=False)
        turn = 1 if TOOL_OUTPUT in prompt else await self._turn_of(prompt)
        chance = random.Random(f"{prompt} {turn}")
        text = " ".join(chance.choices(SENTENCES, k=chance.randint(2, 5)))
        if turn == 1 and TOOL_OUTPUT not in prompt:
            text += '<tool_call>{"name": "look_up", "arguments": {"what": "jars"}}</tool_call>'
        else:
            # One of the problems is always solved, which is a group that DAPO drops.
            text += f" It is {36 if turn % 2 or 'Crate 2 ' in prompt else chance.randint(1, 30)}."
        ids = self._tokenizer.encode(f"{text}<|end|>", add_special_tokens=False).ids
        return TokenOutput(token_ids=ids, extra_fields={"min_global_steps": 0, "max_global_steps": 0})


class Servers:
    def __init__(self, config):
        own = config.actor_rollout_ref
        self.get_client, self.get_replicas = lambda: Sampler(own.model.path, own.rollout.n), list

    @classmethod
    def create(cls, config, **_):
        Workers.notes = Path(config.trainer.default_local_dir).with_suffix(".queue.jsonl")
        return cls(config)


def _replace_gpu_parts(trainer_base):
    trainer_base.RayWorkerGroup, trainer_base.LLMServerManager = Workers, Servers
    trainer_base.CheckpointEngineManager = Mock()


register_post_import_hook(_replace_gpu_parts, "verl.trainer.ppo.v1.trainer_base")
