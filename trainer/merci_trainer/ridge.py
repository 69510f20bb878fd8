"""Released names, kept for programs that import them from here."""

from .counters.fourier.ridge import RidgeSums, Solution, coins_of

__all__ = ["RidgeSums", "Solution", "coins_of"]
