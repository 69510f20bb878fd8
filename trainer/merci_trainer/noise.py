"""The third filter: which tokens are noise, by our rules or by the user's."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Literal

from .fences import code_blocks
from .off_topic import off_topic_spans
from .rare import rare_offsets
from .settings import Settings
from .tags import tool_output

Noise = Literal["code", "tool", "repetition", "rare", "off-topic", "rule"]


def flags_of(size: int, spans: Iterable[tuple[int, int]]) -> bytearray:
    flags = bytearray(size)
    for start, end in spans:
        flags[start:end] = b"\1" * (end - start)
    return flags


def overlapping(tokens: Sequence[str], spans: Iterable[tuple[int, int]]) -> list[bool]:
    edges = list(accumulate(map(len, tokens), initial=0))
    flags = flags_of(edges[-1], spans)
    return [1 in flags[start:end] for start, end in pairwise(edges)]


def _repeated(tokens: Sequence[str], size: int, times_before: int) -> list[bool]:
    seen: Counter[tuple[str, ...]] = Counter()
    spans = []
    for start in range(len(tokens) - size + 1):
        window = tuple(tokens[start : start + size])
        if seen[window] >= times_before:
            spans.append((start, start + size))
        seen[window] += 1
    return list(map(bool, flags_of(len(tokens), spans)))


def shared_with_empty(tokens: Sequence[str], marked: list[bool]) -> list[bool]:
    """An empty token holds the first bytes of the next token's character."""
    for index in reversed(range(len(tokens) - 1)):
        if not tokens[index]:
            marked[index] |= marked[index + 1]
    return marked


def matched_by(action: str, tokens: Sequence[str], settings: Settings) -> list[bool]:
    """For each token, whether one of the user's rules with this action matches it."""
    rules = settings.active_rules(action)
    if not rules:
        return [False] * len(tokens)
    return shared_with_empty(
        tokens, overlapping(tokens, (span for rule in rules for span in rule.spans_in("".join(tokens))))
    )


def noise_of(tokens: Sequence[str], prompt: str, settings: Settings) -> list[Noise | None]:
    """For each token, the first rule that is on and marks it."""
    if not settings.noise_filter:
        return [None] * len(tokens)
    response = "".join(tokens)
    marks: dict[Noise, list[bool]] = {}
    if settings.code_filter:
        spared = {tag.lower() for tag in settings.spared_tags if tag}
        blocks = (block for block in code_blocks(response) if block.tag.lower() not in spared)
        marks["code"] = overlapping(tokens, ((block.start, block.end) for block in blocks))
    if settings.tool_filter:
        marks["tool"] = overlapping(tokens, (block[:2] for block in tool_output(response)))
    if settings.repetition_filter:
        marks["repetition"] = _repeated(tokens, settings.repeat_window, settings.repeat_count)
    if settings.rare_filter:
        marks["rare"] = overlapping(
            tokens, ((at, at + 1) for at in rare_offsets(response, prompt, settings.script_share))
        )
    if settings.off_topic_filter:
        not_prose = [(block.start, block.end) for block in [*code_blocks(response), *tool_output(response)]]
        marks["off-topic"] = overlapping(tokens, off_topic_spans(response, prompt, not_prose))
    marks["rule"] = matched_by("drop", tokens, settings)
    marks = {kind: shared_with_empty(tokens, marked) for kind, marked in marks.items()}
    return [
        None if is_spared else next((kind for kind, marked in marks.items() if marked[index]), None)
        for index, is_spared in enumerate(matched_by("spare", tokens, settings))
    ]
