import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CHECKPOINTS = ROOT / "test" / "fixtures" / "checkpoints"
RELEASE = ROOT / "test" / "fixtures" / "release-50533d6"


def lines_of(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def step_file(folder, step):
    return folder / "rollouts" / f"step-{step:06d}.merci.jsonl"


def merci_lens(*arguments):
    """Runs the extension's command line, which `npm run build` makes."""
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
    command = ["node", ROOT / "dist" / "cli.js", *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", env=environment)
    assert done.returncode == 0, done.stderr
    return done


def explained(path, *flags):
    return [json.loads(line) for line in merci_lens("explain", path, "--json", *flags).stdout.splitlines()]
