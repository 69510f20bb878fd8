"""Blocks between tags, and what tools wrote, as docs/method.md defines them."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import regex

# What stands between two marks that a sentence only names.
PLACEHOLDER = re.compile(r"[ .…]*(?:and|or)?[ .…]*")
LOOK_AROUND = 40

OUTPUT_TAGS = [
    regex.compile(r"<(tool_response|tool_result|tool_output|function_results|information|interpreter|observation)>"),
    # Models also put their own answers in these, so they count only straight after a call.
    regex.compile(r"(?<=</(?:code|python|sql|search|query|tool_call|tool|execute)>[ \t\r\n]{0,4})<(result|output)>"),
    regex.compile(r"(?<![^\n])<(user)>"),
]
CHATML_TURN = re.compile(r"(?:<\|im_end\|>\n?)?<\|im_start\|>(user|tool)\n")
STRIPPED_TURN = re.compile(r"\n(user|tool)\n")


class Block(NamedTuple):
    start: int
    end: int
    tag: str


def _is_mentioned(before: str, after: str) -> bool:
    is_quoted = before.endswith(('"', "'", "`")) and after[:1] == before[-1]
    return is_quoted or bool(re.search(r"[a-zA-Z,] \Z", before) and re.match("[ ,.)]", after))


def next_tagged(text: str, opening: "regex.Pattern[str]", start: int) -> Block | None:
    for found in opening.finditer(text, start):
        tag, inside = found[1], found.end()
        before, after = text[max(0, found.start() - LOOK_AROUND) : found.start()], text[inside : inside + 2]
        if _is_mentioned(before, after):
            continue
        other = re.compile(f"<(/?){tag}>").search(text, inside)
        if other and other[1]:
            if other.start() == inside or not PLACEHOLDER.fullmatch(text, inside, other.start()):
                return Block(found.start(), other.end(), tag)
            continue
        stands_alone = re.search(r"(?:^|[\n>])[ \t]*\Z", before)
        if not re.match(" [a-z]|[,.]", after) if stands_alone else re.match("\r?\n", after):
            return Block(found.start(), other.start() if other else len(text), tag)
    return None


def blocks_of(finders: Sequence[Callable[[int], Block | None]]) -> list[Block]:
    """The blocks that several finders give, in order. What lies inside one block opens no other."""
    blocks = []
    coming = [find(0) for find in finders]
    while first := min(filter(None, coming), key=lambda block: block.start, default=None):
        blocks.append(first)
        pairs = zip(coming, finders, strict=True)
        coming = [find(first.end) if block and block.start < first.end else block for block, find in pairs]
    return blocks


def _next_turn(text: str, opening: re.Pattern[str], closing: str, start: int) -> Block | None:
    last_closing = text.rfind(closing)
    for found in opening.finditer(text, start):
        if last_closing >= found.end():
            return Block(found.start(), text.index(closing, found.end()) + len(closing), found[1])
        # The word "user" alone on a line may be anything, such as the name of a table.
        if opening is CHATML_TURN or text.startswith("<tool_response>", found.end()):
            return Block(found.start(), len(text), found[1])
    return None


def tool_output(text: str) -> list[Block]:
    return blocks_of(
        [
            partial(_next_turn, text, CHATML_TURN, "<|im_start|>assistant\n"),
            partial(_next_turn, text, STRIPPED_TURN, "\nassistant\n"),
            *(partial(next_tagged, text, opening) for opening in OUTPUT_TAGS),
        ]
    )
