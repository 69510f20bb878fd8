"""Runs the replay's command line, with a backbone that reads the counting benchmark's cached states.

The first argument is the folder of the cache, and the others are the replay's.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import torch
from merci_trainer.backbone import Backbone, Rollout, States
from merci_trainer.fingerprints import trace_fingerprint
from merci_trainer.replay.__main__ import main


def cached_states(backbone: Backbone, rollouts: Sequence[Rollout]) -> list[States]:
    paths = [Path(sys.argv[1], trace_fingerprint(one.prompt_ids, one.response_ids)) for one in rollouts]
    layers = [torch.frombuffer(bytearray(path.read_bytes()), dtype=torch.float32) for path in paths]
    return [States(*both.view(2, -1, backbone.width)) for both in layers]


if __name__ == "__main__":
    Backbone.forward = cached_states  # type: ignore[method-assign, assignment]
    main(sys.argv[2:])
