"""Released names, kept for programs that import them from here."""

from .counters.coins import COINS
from .counters.fourier.head import OFFSET, FeatureMap, Head, encode_head

__all__ = ["COINS", "OFFSET", "FeatureMap", "Head", "encode_head"]
