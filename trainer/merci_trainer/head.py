"""Released names, kept for programs that import them from here."""

from .counters.fourier.head import COINS, OFFSET, FeatureMap, Head, encode_head

__all__ = ["COINS", "OFFSET", "FeatureMap", "Head", "encode_head"]
