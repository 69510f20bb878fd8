"""Plain on-policy GRPO for a tiny model: one gradient step a batch, and no KL term, as in DAPO."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from sampler import continuations
from task import Numbers, is_right, prompt_of

STEPS, PROMPTS_A_STEP, GROUP = 60, 8, 8
LEARNING_RATE, MAX_TOKENS = 5e-4, 56
# Of pass@k training, as in `merci-lens plan`.
TRAINED_K = 4


@dataclass(frozen=True)
class Answer:
    numbers: Numbers
    prompt_ids: list[int]
    # With the stop token, if there was one.
    ids: list[int]
    text: str
    reward: float


def grpo_advantages(answers: Sequence[Answer]) -> list[float]:
    """As verl standardises them."""
    groups = ([answer.reward for answer in answers[at : at + GROUP]] for at in range(0, len(answers), GROUP))
    return [(reward - fmean(group)) / (stdev(group) + 1e-6) for group in groups for reward in group]


def pass_at_k_advantages(answers: Sequence[Answer]) -> list[float]:
    """Each set of k answers earns its best reward, and an answer gets the mean standardised reward of its sets."""
    found = []
    for at in range(0, len(answers), GROUP):
        rewards = [answer.reward for answer in answers[at : at + GROUP]]
        wrong = rewards.count(0)
        fails = math.comb(wrong, TRAINED_K) / math.comb(GROUP, TRAINED_K)
        fails_with_wrong = math.comb(max(wrong - 1, 0), TRAINED_K - 1) / math.comb(GROUP - 1, TRAINED_K - 1)
        sigma = math.sqrt(fails * (1 - fails))
        found += [(fails - (0 if reward else fails_with_wrong)) / sigma if sigma else 0.0 for reward in rewards]
    return found


class Policy:
    def __init__(self, base: Path) -> None:
        self.tokenizer, self.model = AutoTokenizer.from_pretrained(base), AutoModelForCausalLM.from_pretrained(base)
        self._optimiser = torch.optim.AdamW(self.model.parameters(), LEARNING_RATE, weight_decay=0)

    def sample(self, problems: Sequence[Numbers], each: int) -> list[Answer]:
        asked = [numbers for numbers in problems for _ in range(each)]
        # Every prompt has the same number of tokens.
        prompts = self.tokenizer(list(map(prompt_of, asked)), return_tensors="pt")["input_ids"]
        rows = continuations(self.model, prompts, MAX_TOKENS)
        end, answers = self.tokenizer.eos_token_id, []
        for numbers, prompt, row in zip(asked, prompts.tolist(), rows.tolist(), strict=True):
            ids = row[: row.index(end) + 1] if end in row else row
            text = self.tokenizer.decode(ids, skip_special_tokens=True)
            answers.append(Answer(numbers, prompt, ids, text, float(is_right(text, numbers))))
        return answers

    def is_cut_off(self, answer: Answer) -> bool:
        return bool(answer.ids[-1] != self.tokenizer.eos_token_id)

    def learn(self, answers: Sequence[Answer], advantages: Sequence[float], rate: float = LEARNING_RATE) -> None:
        self._optimiser.param_groups[0]["lr"] = rate
        rows = torch.nn.utils.rnn.pad_sequence([torch.tensor(a.prompt_ids + a.ids) for a in answers], batch_first=True)
        start, lengths = len(answers[0].prompt_ids), torch.tensor([len(answer.ids) for answer in answers])
        logits = self.model(rows, use_cache=False).logits[:, start - 1 : -1]
        surprise = torch.nn.functional.cross_entropy(logits.transpose(1, 2), rows[:, start:], reduction="none")
        written = torch.arange(surprise.shape[1]) < lengths[:, None]
        loss = (torch.tensor(advantages) * (surprise * written).sum(dim=1) / lengths).mean()
        self._optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self._optimiser.step()
