import json
import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CHECKPOINTS = ROOT / "test" / "fixtures" / "checkpoints"
RELEASE = ROOT / "test" / "fixtures" / "release-50533d6"


def lines_of(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def step_file(folder, step):
    return folder / "rollouts" / f"step-{step:06d}.merci.jsonl"


def with_own_code(name, folder, code):
    """A copy of a tiny Qwen2 or Llama that brings its own class. `code` runs before each pass, and is given `ids`."""
    config = json.loads((shutil.copytree(CHECKPOINTS / name, folder) / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"auto_map": {"AutoModelForCausalLM": "own.Model"}}))
    (folder / "own.py").write_text(f"""
from pathlib import Path

import torch
from transformers import {config["architectures"][0]} as Usual

def before(_, given):
    for ids in given[:1]:
        {code}

class Model(Usual):
    def __init__(self, config):
        super().__init__(config)
        self.model.register_forward_pre_hook(before)
""")
    return folder


def merci_lens(*arguments):
    """Runs the extension's command line, which `npm run build` makes."""
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
    command = ["node", ROOT / "dist" / "cli.js", *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", env=environment)
    assert done.returncode == 0, done.stderr
    return done


def explained(path, *flags):
    return [json.loads(line) for line in merci_lens("explain", path, "--json", *flags).stdout.splitlines()]


def offline_wandb(folder):
    """The environment in which wandb writes only to this folder, and asks nothing of the network or the machine."""
    places = {f"WANDB_{name}": str(folder) for name in ("DIR", "CACHE_DIR", "CONFIG_DIR", "DATA_DIR")}
    switches = {f"WANDB_X_DISABLE_{name}": "true" for name in ("STATS", "META", "MACHINE_INFO")}
    return places | switches | {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false", "WANDB_CONSOLE": "off"}


def logged_spans(folder):
    """The rows of the tables of spans that an offline wandb run holds."""
    tables = [json.loads(path.read_text()) for path in folder.glob("wandb/offline-run-*/files/media/table/merci/*")]
    return [dict(zip(table["columns"], row, strict=True)) for table in tables for row in table["data"]]
