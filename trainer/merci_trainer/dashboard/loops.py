"""Whether a response repeats itself, by the rule of src/features/overview/events/loops.ts, which gives the reasons."""

from collections import Counter

import regex

# A word, a Han character, a digit or a sign.
PIECE = regex.compile(r"[^\P{L}\p{Han}]\p{L}*|\S")
TIMES_BEFORE, WORN_PER_NEW, LEAST_ROUNDS = 4, 4, 4
SHORTEST, LEAST_SHARE, LONG_END = 16, 0.3, 250

Gram = tuple[str, ...]


def _most_worn(grams: list[Gram]) -> tuple[int, int]:
    """The stretch in which worn sequences outweigh new ones by most."""
    times: dict[Gram, int] = {}
    score = begun = best = start = end = 0
    for at, gram in enumerate(grams, start=1):
        times[gram] = times.get(gram, 0) + 1
        score += 1 if times[gram] > TIMES_BEFORE else -WORN_PER_NEW
        if score <= 0:
            score, begun = 0, at
        elif score > best:
            best, start, end = score, begun, at
    return start, end


def has_loop(text: str) -> bool:
    pieces = PIECE.findall(text)
    grams: list[Gram] = list(zip(pieces, pieces[1:], pieces[2:], pieces[3:], strict=False))
    # A step has millions of words, and most responses repeat too few sequences to need the slow search.
    worn = sum(times - TIMES_BEFORE for times in Counter(grams).values() if times > TIMES_BEFORE)
    if worn < max(SHORTEST, min(LONG_END, LEAST_SHARE * len(grams))) * WORN_PER_NEW / (WORN_PER_NEW + 1):
        return False
    start, end = _most_worn(grams)
    length = end - start
    is_long_end = length >= LONG_END and len(grams) - end < SHORTEST
    if length < SHORTEST or (length < LEAST_SHARE * len(grams) and not is_long_end):
        return False
    return length >= LEAST_ROUNDS * len(set(grams[start:end])) or length >= 2 * LONG_END
