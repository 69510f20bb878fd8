"""A small run of verl's dumps, and the replay command."""

import json
import random
import shlex
import sys

from support import CHECKPOINTS, ROOT

MODEL = CHECKPOINTS / "qwen2"
LIMIT = ["--context", "2048"]
SENTENCES = [
    "Each crate has 12 jars.",
    "So 3 × 12 = 36 🎉.",
    "Let me check that again.",
    "Then take 3 away.",
    "三十六, voilà.\n",
    "<tool_response>jars: 36</tool_response>",
]


def write_dumps(folder, steps=3, prompts=4):
    """Each group has one exact repeat, and each step one response that is too long for LIMIT."""
    folder.mkdir(exist_ok=True)
    chance = random.Random(0)
    for step in range(1, steps + 1):
        lines = []
        for prompt in range(prompts):
            texts = [" ".join(chance.choices(SENTENCES, k=chance.randint(2, 6))) + " It is 36." for _ in range(4)]
            shared = {"input": f"Crate {prompt} has how many jars?", "step": step, "uid": f"{step}-{prompt}"}
            lines += [shared | {"output": text, "score": chance.choice([0, 1])} for text in [*texts, texts[0]]]
        lines.append(lines[-1] | {"output": "9 " * 3000})
        chance.shuffle(lines)
        (folder / f"{step}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return folder


def replay_flags(dumps, out, *flags):
    ours = shlex.join(["node", str(ROOT / "dist" / "cli.js")])
    return list(map(str, [dumps, "--model", MODEL, "--out", out, "--merci-lens", ours, *flags]))


def replay_command(*arguments):
    return [sys.executable, "-m", "merci_trainer.replay", *replay_flags(*arguments)]


def replay(*arguments):
    from merci_trainer.replay.__main__ import main

    main(replay_flags(*arguments))
    return arguments[1]


def files_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
