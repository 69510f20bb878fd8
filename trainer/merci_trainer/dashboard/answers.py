"""The answer that a response marks as its final one. The overview's reader does more, such as taking a last number."""

import re

BOX = "\\boxed{"
# After a box, in the order in which they are trusted.
MARKS = [
    re.compile(r"```sql\s([^`]*(?:`(?!``)[^`]*)*)```", re.IGNORECASE),
    re.compile(r"<answer>((?:(?!<answer>).)*?)</answer", re.DOTALL),
    re.compile(r"^(?:####(?= *-?[$\\]?\d)|[ #*]*(?:Final [Aa]nswer|Answer)\**:)(.*)", re.MULTILINE),
]
DECORATION = re.compile(r"\s|\\[()[\]]|\\?\$|\\left|\\right|\*\*|(?<=\\)[dt](?=frac)|[.;]\s*$")


def _last_box(text: str) -> str | None:
    _, opening, rest = text.rpartition(BOX)
    depth = 1
    for brace in re.finditer("[{}]", rest if opening else ""):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return rest[: brace.start()]
    return None


def marked_answer(response: str) -> str | None:
    """What follows finished thinking comes before anything inside it."""
    for text in dict.fromkeys([response.rpartition("</think>")[2], response]):
        found = _last_box(text) or next((marked[-1] for mark in MARKS if (marked := mark.findall(text))), "")
        if answer := DECORATION.sub("", found):
            return answer
    return None
