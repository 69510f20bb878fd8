"""Room for the scorers on the policy's GPUs."""

from typing import Any

import ray
import torch


def free_cached_memory(workers: Any) -> None:
    """The policy's processes keep what their last pass used, and no other process can have it until they let it go.

    verl's workers have no method for that, so it goes through the call that every Ray actor takes.
    """
    ray.get([worker.__ray_call__.remote(lambda _: torch.cuda.empty_cache()) for worker in workers.workers])
