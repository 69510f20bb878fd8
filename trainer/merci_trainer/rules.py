"""The user's own filter rules, from the file that the editor saves. docs/explaining.md describes them."""

import json
import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal
from unicodedata import is_normalized, normalize

import regex

VERSION = 1
ACTIONS = ("drop", "mask", "spare")
MAX_SECONDS_A_TRACE = 2
# A character with all that may be composed with it: marks, and the vowels and final consonants of Hangul.
CLUSTER = regex.compile(r"(?s).[\p{M}\u1160-\u11FF]*")


@cache
def _compiled(pattern: str) -> Any:
    # Late, so that scoring runs from a bare copy of this package, as in the self-test.
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(normalize("NFC", pattern), options)
    except re2.error as error:
        raise ValueError(error) from error


def _composed(text: str) -> tuple[str, list[tuple[int, int]]]:
    """The text in Unicode's composed form, and for each of its characters the span that it came from."""
    parts, sources = [], list[tuple[int, int]]()
    for cluster in CLUSTER.finditer(text):
        parts.append(part := normalize("NFC", cluster[0]))
        sources += [cluster.span()] * len(part)
    return "".join(parts), sources


def _is_text(value: object) -> bool:
    return isinstance(value, str) and value != ""


@dataclass(frozen=True, kw_only=True)
class Rule:
    """It has either `tags` or a `pattern`, which is in RE2's syntax."""

    name: str
    action: Literal["drop", "mask", "spare"]
    tags: tuple[str, str] | None = None
    pattern: str | None = None
    off: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.tags, list):
            object.__setattr__(self, "tags", tuple(self.tags))
        if problem := self._problem():
            raise ValueError(f"The rule {self.name!r} {problem}.")

    def _problem(self) -> str | None:
        if not _is_text(self.name):
            return "needs a name"
        if self.action not in ACTIONS:
            return f"needs an action: {', '.join(ACTIONS)}"
        if not isinstance(self.off, bool):
            return "needs true or false for off"
        if (self.tags is None) == (self.pattern is None):
            return "needs either tags or a pattern"
        if self.pattern is None:
            is_pair = isinstance(self.tags, tuple) and len(self.tags) == 2 and all(map(_is_text, self.tags))
            return None if is_pair else "needs an opening and a closing tag"
        try:
            return "has a pattern that matches empty text" if _compiled(self.pattern).search("") else None
        except ValueError as error:
            return f"has a pattern that RE2 does not accept ({error})"

    def spans_in(self, text: str) -> Iterable[tuple[int, int]]:
        """An accented letter matches whether it is written as one character or as two."""
        if is_normalized("NFC", text):
            return self._spans_in_composed(text)
        composed, sources = _composed(text)
        spans = self._spans_in_composed(composed)
        return [(sources[start][0], sources[end - 1][1]) for start, end in spans if end > start]

    def _spans_in_composed(self, text: str) -> Iterator[tuple[int, int]]:
        if self.tags:
            opening, closing = (normalize("NFC", tag) for tag in self.tags)
            end = 0
            while (start := text.find(opening, end)) >= 0 and (close := text.find(closing, start + len(opening))) >= 0:
                end = close + len(closing)
                yield text.rfind(opening, start, close), end
            return
        deadline = time.thread_time() + MAX_SECONDS_A_TRACE
        # RE2 reads UTF-8, which cannot hold half of a surrogate pair.
        for found in _compiled(self.pattern).finditer(text.encode(errors="replace").decode()):
            if time.thread_time() > deadline:
                raise ValueError(f"The rule {self.name!r} takes seconds on one trace. Simplify its pattern.")
            yield found.span()

    def to_json(self) -> dict[str, Any]:
        return {key: list(value) if key == "tags" else value for key, value in asdict(self).items() if value}


def load_rules(path: str | os.PathLike[str]) -> tuple[Rule, ...]:
    """For `Settings(rules=...)`."""
    try:
        saved = json.loads(Path(path).read_text(encoding="utf-8-sig"))
        if not isinstance(saved, dict) or not isinstance(saved.get("rules"), list):
            raise ValueError('It should be {"rules": [...]}.')
        if saved.get("version", VERSION) != VERSION:
            raise ValueError(f"It has version {saved['version']}, and this release reads {VERSION}.")
        return tuple(Rule(**rule) for rule in saved["rules"])
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, TypeError) as error:
        raise ValueError(f"The rules in {path} cannot be used. {error}") from error
