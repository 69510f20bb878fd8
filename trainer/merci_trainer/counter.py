"""Released names, kept for programs that import them from here."""

from .counters.fourier.counter import SUMS_FILE
from .counters.fourier.counter import FourierCounter as Counter
from .counters.interface import HEAD_FILE

__all__ = ["HEAD_FILE", "SUMS_FILE", "Counter"]
