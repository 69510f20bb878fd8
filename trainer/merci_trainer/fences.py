"""Fenced code blocks, as docs/method.md defines them."""

import re
from typing import NamedTuple

# JavaScript's white space. Python's differs in U+001C to U+001F, U+0085 and U+FEFF.
SPACE = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))
SENTENCE_ENDINGS = tuple(".,;:!?)")


class Block(NamedTuple):
    start: int
    end: int
    tag: str


def _tag_after(fence: re.Match[str]) -> str | None:
    """The rest of the fence's line, or None where that is prose."""
    tag = fence.string[fence.end() :].strip(SPACE)
    is_word = not any(character in SPACE or character == "`" for character in tag)
    return tag if is_word and not tag.endswith(SENTENCE_ENDINGS) else None


def _opening_fence(line: str) -> re.Match[str] | None:
    tildes = re.match(f"[{SPACE}]*(~{{3,}})", line)
    if tildes and _tag_after(tildes) is not None:
        return tildes
    backticks = list(re.finditer("(`{3,})", line))
    tag = _tag_after(backticks[-1]) if backticks else None
    closes_inline_code = tag == "" and len(backticks) % 2 == 0
    return None if tag is None or closes_inline_code else backticks[-1]


def code_blocks(text: str) -> list[Block]:
    blocks = []
    lines = ((found.start(), found[0].rstrip(SPACE)) for found in re.finditer("[^\n]+", text))
    for offset, line in lines:
        if fence := _opening_fence(line):
            # This takes the block's lines from the loop.
            end = next((at + len(inner) for at, inner in lines if inner.endswith(fence[1])), len(text))
            blocks.append(Block(offset + fence.start(1), end, _tag_after(fence) or ""))
    return blocks
