"""Writes test/fixtures/formats with each tool's own writer, so that the importers are tested on the real thing.

pip install torch transformers trl pyarrow inspect-ai lm-eval
python scripts/make_format_fixtures.py [torch] [trl] [inspect] [lm-eval]
"""

import sys
from argparse import Namespace
from collections import OrderedDict
from pathlib import Path

FIXTURES = Path(__file__).resolve().parent.parent / "test" / "fixtures"
OUT = FIXTURES / "formats"


def write_torch() -> None:
    import numpy
    import torch

    grid = torch.arange(12, dtype=torch.float32).reshape(3, 4)
    odd = torch.tensor([1.5, -0.25, 2.0**-20, float("inf")])
    layer = torch.nn.Linear(2, 1)
    layer.load_state_dict({"weight": torch.tensor([[1.0, 2.0]]), "bias": torch.tensor([3.0])})
    value = {
        "views": OrderedDict(whole=grid, turned=grid.t(), corner=grid[1:, 2:], spread=grid[0, :2].expand(2, 2)),
        "types": [odd.double(), odd.half(), odd.bfloat16(), torch.nn.Parameter(odd)],
        "ids": torch.tensor([2**24 + 1, -100, 2**40]),
        "plain": (None, True, -5, -(2**40), 2**70, 0.5, "é 🎉", b"\x00\xff", {7}, numpy.float32(0.25), numpy.int64(-3)),
        "__proto__": {"polluted": True},
        "state": layer.state_dict(),
        "module": layer,
        "args": Namespace(rate=0.1),
    }
    torch.save(value, OUT / "values.pt")
    torch.save(value, OUT / "values-protocol-5.pt", pickle_protocol=5)
    # The old layout would keep the module's source, and the path that it was installed at.
    del value["module"]
    torch.save(value, OUT / "values-legacy.pt", _use_new_zipfile_serialization=False)


WRITERS = {"torch": write_torch}

if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    for name in sys.argv[1:] or WRITERS:
        WRITERS[name]()
