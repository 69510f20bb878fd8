"""Sets PyTorch up for many small products on one CPU thread."""

import gc

import torch


def set_up_processor() -> None:
    # The sums of several threads round differently, and training magnifies that.
    torch.set_num_threads(1)
    # Otherwise every collection goes through all that transformers has imported.
    gc.freeze()
