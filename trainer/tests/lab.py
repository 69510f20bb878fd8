"""Short real TRL runs on a tiny checkpoint. As a script, it is one of two processes that train together."""

import json
import os
import sys
import warnings
from pathlib import Path

import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from merci_trainer import Settings
from merci_trainer.grpo import MerciConfig, MerciTrainer
from old_fourier import beginning_fourier_heads
from support import CHECKPOINTS

MODEL = str(CHECKPOINTS / "llama")
END = 1
STEPS = 4
# A random model writes noise, so the filters are loosened until most traces earn something.
FILTERS = {"top": 0.6, "min_run": 2, "rare_filter": False}
# The default recipe, with less room than a run has visits.
KERNEL = {"capacity": 300}
FOURIER = {"recipe": "fourier"}
PROBLEMS = Dataset.from_list(
    [{"prompt": [{"role": "user", "content": f"Count {'jars ' * n}to {n}."}], "answer": n} for n in range(12)]
)


def parity(completion_ids, **_):
    return [None if ids[0] % 11 == 0 else float(sum(ids) % 2) for ids in completion_ids]


def brevity(completion_ids, **_):
    return [None if ids[0] % 11 == 0 else 1 / len(ids) for ids in completion_ids]


def trainer_for(folder, gamma=0.4, merci=None, model=MODEL, extras=None, **options):
    """With `gamma` None, stock TRL. `losses` on the trainer lists what each call of the loss was given."""
    defaults = {
        "max_steps": STEPS,
        "num_generations": 4,
        # In two processes that is 3 groups, and the middle one spans both.
        "per_device_train_batch_size": 3,
        "gradient_accumulation_steps": 2 if "RANK" in os.environ else 4,
        "max_completion_length": 14,
        "generation_kwargs": {"sequence_bias": [[[END], 3.0]]},
        "reward_weights": [1, 0.5],
        "learning_rate": 1e-2,
        "save_steps": 2,
        "logging_steps": 1,
        "disable_tqdm": True,
        "use_cpu": True,
        "bf16": False,
        "activation_checkpointing": False,
    }
    given = (model, [parity, brevity], GRPOConfig(str(folder), **defaults | options), PROBLEMS, PROBLEMS.select([0, 1]))
    if gamma is None:
        trainer = GRPOTrainer(*given, **extras or {})
    else:
        small = {"settings": Settings(gamma=gamma, **FILTERS), "prefit_batches": 2}
        trainer = MerciTrainer(*given, merci=MerciConfig(**small | (merci or {})), **extras or {})

    trainer.losses, compute_loss = [], trainer._compute_loss

    def watched(model, inputs):
        if model.training:
            rows = zip(inputs["completion_ids"], inputs["completion_mask"], inputs["advantages"], strict=True)
            trainer.losses += [(ids[mask.bool()].tolist(), advantage.item()) for ids, mask, advantage in rows]
        return compute_loss(model, inputs)

    trainer._compute_loss = watched
    return trainer


def run(folder, resume=None, **options):
    trainer = trainer_for(folder, **options)
    trainer.train(resume)
    (folder / f"losses-{trainer.accelerator.process_index}.json").write_text(json.dumps(trainer.losses))
    return trainer


def run_all(root):
    """What the tests look at, in one process or in two."""
    warnings.simplefilter("ignore")
    with beginning_fourier_heads():
        run(root / "grpo", loss_type="grpo", merci=FOURIER)
    run(root / "dapo", loss_type="dapo", merci=KERNEL)
    run(root / "zero", gamma=0)
    run(root / "stock", gamma=None)
    run(root / "resumed", resume=str(root / "dapo" / "checkpoint-2"), loss_type="dapo", merci=KERNEL)


if __name__ == "__main__":
    root = Path(sys.argv[1])
    # The processes meet through a file, so no port has to be free.
    rank = int(os.environ["RANK"])
    torch.distributed.init_process_group("gloo", init_method=(root / "meeting").as_uri(), rank=rank, world_size=2)
    run_all(root)
    torch.distributed.destroy_process_group()
