"""Released names, kept for programs that import them from here."""

from .counters.coins import coins_of
from .counters.fourier.ridge import RidgeSums, Solution

__all__ = ["RidgeSums", "Solution", "coins_of"]
