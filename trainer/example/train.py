"""Trains one side of the pair, and samples its answers to problems that it never saw."""

from pathlib import Path

import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import GRPOConfig

from merci_trainer import Settings
from merci_trainer.grpo import MerciConfig, MerciTrainer
from merci_trainer.runs import write_lines
from task import HELD_OUT, TRAINING, prompt_of, right_answer

GAMMAS = {"grpo": 0.0, "merci": 0.4}
STEPS, SAVE_STEPS = 101, 10
GROUP, PROMPTS_A_STEP, MAX_TOKENS = 8, 8, 64


def train(base: Path, folder: Path, gamma: float, seed: int) -> None:
    arguments = GRPOConfig(
        str(folder),
        seed=seed,
        max_steps=STEPS,
        learning_rate=3e-4,
        lr_scheduler_type="constant",
        loss_type="grpo",
        num_generations=GROUP,
        per_device_train_batch_size=GROUP * PROMPTS_A_STEP,
        max_completion_length=MAX_TOKENS,
        save_steps=SAVE_STEPS,
        logging_steps=10,
        disable_tqdm=True,
        use_cpu=True,
        bf16=False,
        activation_checkpointing=False,
    )
    merci = MerciConfig(settings=Settings(gamma=gamma), features=2048, prefit_batches=len(TRAINING) // PROMPTS_A_STEP)
    problems = Dataset.from_list([{"prompt": prompt_of(numbers), "answer": str(sum(numbers))} for numbers in TRAINING])
    MerciTrainer(str(base), right_answer, arguments, problems, merci=merci).train()


def answer_held_out(checkpoint: Path, out: Path, seed: int) -> None:
    tokenizer, model = AutoTokenizer.from_pretrained(checkpoint), AutoModelForCausalLM.from_pretrained(checkpoint)
    problems = [numbers for numbers in HELD_OUT for _ in range(GROUP)]
    prompts = tokenizer(list(map(prompt_of, problems)), return_tensors="pt", padding=True, padding_side="left")
    torch.manual_seed(seed)
    ids = model.generate(**prompts, do_sample=True, top_k=0, max_new_tokens=MAX_TOKENS, use_cache=True)
    responses = tokenizer.batch_decode(ids[:, prompts["input_ids"].shape[1] :], skip_special_tokens=True)
    rewards = right_answer(responses, [str(sum(numbers)) for numbers in problems])
    answers = zip(problems, responses, rewards, strict=True)
    write_lines(out, ({"prompt": prompt_of(n), "response": text, "reward": reward} for n, text, reward in answers))
