"""Sentences that share next to no words with the prompt, or with anything that leads back to it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import regex

from .vocabulary import COMMON_WORDS, SUBJECT_WORDS

Span = tuple[int, int]

# With fewer foreign terms, a sentence is too short to judge.
FEWEST_FOREIGN = 3
# One term of the topic makes up for this many foreign ones.
FOREIGN_PER_SHARED = 3
# This many numbers are a list of cases if they fall at no more than one step in five.
SHORTEST_LIST = 8

SENTENCE = regex.compile(r"""[^ \t\r\n][^\n]*?(?:[.!?]["')*]*(?=[ \t\r\n])|[。！？।؟។]|(?=\n)|\Z)""")
MARKUP = regex.compile(r"\*\*|</?[a-z_]+>")
# Scripts in which spaces do not set off short words. Each of their letters is a term.
UNSPACED = r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
SIGN = r"\\[a-z]+|\\[(\[]|\$(?=[a-z])|[=+*/^<>×÷≤≥≈−]| - "
TERM = regex.compile(rf"({SIGN})|([0-9]+)|((?:(?!{UNSPACED})[\p{{L}}\p{{M}}]){{3,}}|(?=\p{{L}}){UNSPACED})")
ENDING = regex.compile(r"(?<=...)(?:ing|ed|es|e|(?<=....)ly|s)\Z")


@lru_cache(maxsize=65_536)
def _stem(word: str) -> str:
    return ENDING.sub("", word)[:6]


COMMON = set(map(_stem, COMMON_WORDS))
SUBJECT = set(map(_stem, SUBJECT_WORDS))


@dataclass
class _Terms:
    all: set[str]
    # Those that it is judged by, and that are not yet known to belong to the topic.
    foreign: set[str]
    shared: int

    def fit(self) -> bool:
        return len(self.foreign) < FEWEST_FOREIGN or len(self.foreign) <= FOREIGN_PER_SHARED * self.shared


def _is_list(numbers: Sequence[str]) -> bool:
    falls = sum(after < before for before, after in pairwise(map(float, numbers)))
    return len(numbers) >= SHORTEST_LIST and 5 * falls < len(numbers)


def _terms_of(text: str) -> _Terms:
    found = TERM.findall(MARKUP.sub(" ", text.lower()))
    signs = {sign for sign, _, _ in found if sign}
    words = {_stem(word) for _, _, word in found if word} - COMMON
    numbers = [number for _, number, _ in found if number]
    terms = {*words, *numbers}
    # The numbers of a formula or a list are not judged, since working something out makes new ones.
    return _Terms(terms, set(words if signs or _is_list(numbers) else terms), len(signs))


def _sentences_outside(blocks: Sequence[Span], response: str) -> Iterator[Span]:
    offset = 0
    for start, end in [*sorted(blocks), (len(response), 0)]:
        yield from ((offset + one.start(), offset + one.end()) for one in SENTENCE.finditer(response[offset:start]))
        offset = max(offset, end)


def off_topic_spans(response: str, prompt: str, blocks: Sequence[Span] = ()) -> list[Span]:
    """The topic starts as the terms of the prompt and of `blocks`, which are code and tool output, and takes in those
    of each sentence that fits it. So irrelevant sentences cannot vouch for each other. `blocks` are never marked.
    """
    waiting = SUBJECT | _terms_of("\n".join([prompt, *(response[start:end] for start, end in blocks)])).all
    strays: dict[Span, _Terms] = {}
    holders = defaultdict[str, list[Span]](list)
    for place, (start, end) in enumerate(_sentences_outside(blocks, response)):
        terms = _terms_of(response[start:end])
        # A file may have no prompts, and then the first sentence stands in.
        if terms.fit() or (place == 0 and not prompt):
            waiting |= terms.all
            continue
        strays[start, end] = terms
        for term in terms.foreign:
            holders[term].append((start, end))
    while waiting:
        term = waiting.pop()
        for span in holders.pop(term, []):
            if stray := strays.get(span):
                stray.foreign.remove(term)
                stray.shared += 1
                if stray.fit():
                    waiting |= strays.pop(span).all
    return list(strays)
