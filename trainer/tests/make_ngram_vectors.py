"""Writes test/fixtures/ngram-vectors.jsonl, which the tests of both languages replay."""

import json
import random

import torch

from merci_trainer.backbone import Rollout, States
from merci_trainer.config import MerciConfig
from merci_trainer.counters.interface import Entry
from merci_trainer.counters.ngram.sequences import keys_of
from merci_trainer.scoring.pool import LocalScorerPool
from merci_trainer.scoring.steps import StepCounter
from merci_trainer.words import WordReader, split_words
from support import ROOT

PATH = ROOT / "test" / "fixtures" / "ngram-vectors.jsonl"
TEXTS = [
    "So 3 × 12 = 36, and that's it.",
    "\\[\n  \\frac{x^2}{10.5} \\cdot \\\\ y\n\\]\r\n\r\n\tDone  ",
    "三十六, voilà. Größe проверим λόγος 🎉🎉\u00a0\u2028\ud800 e\u0301",
    f"{'a' * 30} {'7' * 30}{' ' * 30}x",
    "",
]
SENTENCES = ["Each crate has 12 jars.", "So 3 × 12 = 36.", "Let me check.", "Take 3 away.", "Or add them up."]
OPTIONS = {"earlier steps": {}, "a half-life": {"half_life": 1.5}, "a full head": {"capacity": 60, "half_life": 4}}


def split_of(text):
    ids, pieces = split_words(text)
    column = torch.tensor(ids, dtype=torch.int64)[:, None]
    keys = list(map(int, keys_of(States(column, column))))
    return {"name": ascii(text[:12]), "text": text, "pieces": pieces, "ids": ids, "keys": keys}


def traces():
    """Each group has an exact copy of one of its traces, and each trace has a number that is rare."""
    chance = random.Random(0)
    for step in (1, 2, 5, 6):
        for group in ("a", "b"):
            texts = [f"{' '.join(chance.choices(SENTENCES, k=2))} It is {chance.randrange(40)}." for _ in range(3)]
            yield from ({"step": step, "group": group, "prompt": group, "response": one} for one in [*texts, texts[1]])


def entry_of(trace):
    ids, pieces = split_words(trace["response"])
    rollout = Rollout(split_words(trace["prompt"])[0], ids, [True] * len(ids), False)
    return Entry(rollout, trace["group"], tokens=pieces)


def run_of(name, options):
    counter = StepCounter(LocalScorerPool(WordReader(), MerciConfig(recipe="ngram", **options)), bonuses=False)
    lines, expected = list(traces()), []
    for step in sorted({trace["step"] for trace in lines}):
        scored = counter.score([entry_of(trace) for trace in lines if trace["step"] == step], step)
        thinned = scored.record["head"].get("thinned", False)
        expected += [
            {"u": one.inverse_counts, "first_half": one.first_half, "thinned": thinned} for one in scored.scores
        ]
    return {"name": name, "options": options, "traces": lines, "expected": expected}


def vectors():
    return [*map(split_of, TEXTS), *(run_of(name, options) for name, options in OPTIONS.items())]


if __name__ == "__main__":
    PATH.write_text("".join(json.dumps(one, separators=(",", ":")) + "\n" for one in vectors()))
