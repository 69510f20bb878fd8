"""Code in fences and in tags, as docs/method.md defines them."""

import re
from functools import partial

import regex

from .tags import PLACEHOLDER, Block, blocks_of, next_tagged, tool_output

# JavaScript's white space. Python's differs in U+001C to U+001F, U+0085 and U+FEFF.
SPACE = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))
SENTENCE_ENDINGS = tuple(".,;:!?)")
CODE_TAG = regex.compile("<(code|python|sql|bash|shell|execute|tool_call|tool_use|function_call)>")
# The fence that a tag holds says which language it is.
INNER_FENCE = re.compile(r"<[a-z_]+>[ \r\n]*`{3,}([A-Za-z0-9+#]+)\r?\n")
LINE = re.compile("[^\n]+")


def _tag_after(fence: re.Match[str]) -> str | None:
    """The rest of the fence's line, or None where that is prose."""
    tag = fence.string[fence.end() :].strip(SPACE)
    is_word = not any(character in SPACE or character == "`" for character in tag)
    return tag if is_word and not tag.endswith(SENTENCE_ENDINGS) else None


def _one_line_block(first: re.Match[str], second: re.Match[str]) -> Block | None:
    content = first.string[first.end() : second.start()]
    named = re.match("([a-z][a-z0-9+#]*) (?![-+*/=])", content)
    tag = named[1] if named else ""
    rest = content[len(tag) :]
    is_prose = PLACEHOLDER.fullmatch(rest) or re.fullmatch("[ ,.].*[a-zA-Z,] ", rest)
    return None if is_prose else Block(first.start(), second.end(), tag)


def _opening_in(line: str) -> re.Match[str] | Block | None:
    """A fence that opens a block, or a block that is all on this line."""
    tildes = re.match(f"[{SPACE}]*(~{{3,}})", line)
    if tildes and _tag_after(tildes) is not None:
        return tildes
    backticks = list(re.finditer("(`{3,})", line))
    if len(backticks) > 1 and (whole := _one_line_block(*backticks[:2])):
        return whole
    tag = _tag_after(backticks[-1]) if backticks else None
    closes_inline_code = tag == "" and len(backticks) % 2 == 0
    return None if tag is None or closes_inline_code else backticks[-1]


def _closing_in(line: str, mark: str) -> int | None:
    if line.endswith(mark):
        return len(line)
    if f"{mark}</" in line:
        return line.index(f"{mark}</") + len(mark)
    fence = re.match(f"[ \t]*{mark}+", line)
    if fence and (line[fence.end() :].lstrip(SPACE).startswith("<") or _tag_after(fence) is None):
        return fence.end()
    return None


def _next_fenced(text: str, start: int) -> Block | None:
    lines = ((found.start(), found[0].rstrip(SPACE)) for found in LINE.finditer(text, start))
    for offset, line in lines:
        fence = _opening_in(line)
        if isinstance(fence, Block):
            return Block(offset + fence.start, offset + fence.end, fence.tag)
        if fence:
            end = next((at + column for at, inner in lines if (column := _closing_in(inner, fence[1]))), len(text))
            return Block(offset + fence.start(1), end, _tag_after(fence) or "")
    return None


def code_blocks(text: str) -> list[Block]:
    """A tool's output ends any block that is open, and the fences inside it open nothing."""
    edges = [0, *(edge for output in tool_output(text) for edge in output[:2]), len(text)]
    blocks = []
    for offset, until in zip(edges[::2], edges[1::2], strict=True):
        turn = text[offset:until]
        for start, end, tag in blocks_of([partial(_next_fenced, turn), partial(next_tagged, turn, CODE_TAG)]):
            inner = INNER_FENCE.match(turn, start, start + 60)
            blocks.append(Block(offset + start, offset + end, inner[1] if inner else tag))
    return blocks
