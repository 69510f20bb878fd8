"""Cutting a response into its tokens' texts, where the extension cuts it."""

from collections.abc import Callable, Sequence
from os.path import commonprefix

INCOMPLETE = "\ufffd"


def token_texts(ids: Sequence[int], decode: Callable[[list[int]], str]) -> list[str]:
    """One text an id, and joined they are `decode(ids)`. A split character goes to the last of its tokens."""
    ids = list(ids)
    text = decode(ids)
    pieces: list[str] = []
    # Decoders treat the start of a text specially, so each token is decoded behind the last whole stretch.
    context_from, context_to, context, context_end = 0, 0, "", 0
    start = 0
    for count in range(1, len(ids) + 1):
        decoded = decode(ids[context_from:count])
        agreed = commonprefix([decoded, context + text[context_end : context_end + len(decoded)]])
        end = len(text) if count == len(ids) else max(start, context_end + len(agreed) - len(context))
        pieces.append(text[start:end])
        start = end
        if not decoded.endswith(INCOMPLETE):
            context_from, context_to, context, context_end = context_to, count, decode(ids[context_to:count]), end
    return pieces
