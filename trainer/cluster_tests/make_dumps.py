"""Writes test/fixtures/formats/verl-0.9 with verl's own code. Run it with a Python that has verl.

The responses are invented. DAPO's grader scores them, and the trainer sorts and dumps them.
"""

import random
import shutil
import uuid
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import torch
from tensordict import TensorDict
from verl.trainer.ppo.v1 import trainer_base
from verl.utils.reward_score.math_dapo import compute_score

OUT = Path(__file__).parents[2] / "test/fixtures/formats/verl-0.9"
PROMPTS, GROUP, LIMIT, BUFFER = 4, 4, 120, 60
chance = random.Random(0)


def rows_of(step):
    """Accuracy and length both rise. A group's first rollout takes two outputs, and three rows pad the batch."""
    for prompt in range(PROMPTS):
        uid, truth = uuid.UUID(int=chance.getrandbits(128)), str(12 * (prompt + 2))
        asked = f"user\nWhat is 12 times {prompt + 2}?\nassistant\n"
        yield f"{uid}_0_0", asked, "One moment.", truth, 0.0
        for rollout in range(GROUP):
            answer = truth if chance.random() < 0.25 * step + 0.15 else str(chance.randrange(100, 200))
            output = "Add twelve. " * chance.randint(2 * step, 3 * step) + f"\nAnswer: {answer}"
            penalty = min(0, (LIMIT - BUFFER - len(output)) / BUFFER)
            turn = asked + ("" if rollout else "One moment.\nuser\nGo on.\nassistant\n")
            score = compute_score(output, truth)["score"] + penalty
            yield f"{uid}_{rollout}_{int(rollout == 0)}", turn, output, truth, score
    padding = f"pad{uuid.UUID(int=chance.getrandbits(128)).hex}"
    yield from ((f"{padding}_{row}_0", "", "", "24", 0.0) for row in range(3))


def dump(step):
    rows = list(rows_of(step))
    chance.shuffle(rows)
    keys, inputs, outputs, truths, scores = zip(*rows, strict=True)

    def ids(texts):
        rows = [torch.tensor([*text.encode(), 0]) for text in texts]
        return torch.nested.as_nested_tensor(rows, layout=torch.jagged)

    data = TensorDict(
        {"prompts": ids(inputs), "responses": ids(outputs), "rm_scores": torch.tensor(scores)[:, None]}, len(rows)
    )
    data["uid"], data["reward_model"] = list(keys), [{"ground_truth": truth} for truth in truths]
    base = trainer_base.PPOTrainer
    trainer = SimpleNamespace(
        tokenizer=SimpleNamespace(pad_token_id=0, decode=lambda ids, **_: bytes(ids.tolist()).decode().rstrip("\0")),
        _dump_generations=lambda **columns: base._write_generations(**columns, global_steps=step),
    )
    queue = SimpleNamespace(kv_batch_get=lambda **_: data)
    with patch.object(trainer_base, "tq", queue):
        base._log_rollout_data(trainer, SimpleNamespace(keys=list(keys), partition_id="train"), {}, str(OUT))


shutil.rmtree(OUT, ignore_errors=True)
for number in (1, 2, 3):
    dump(number)
