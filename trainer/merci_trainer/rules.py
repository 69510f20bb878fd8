"""The user's own filter rules, from the file that the editor saves. docs/rules.md describes them."""

import json
import os
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

VERSION = 1
ACTIONS = ("drop", "mask", "spare")
MAX_SECONDS_A_TRACE = 2


@cache
def _compiled(pattern: str) -> Any:
    # Late, so that scoring runs from a bare copy of this package, as in the self-test.
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        raise ValueError(error) from error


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
            is_pair = isinstance(self.tags, tuple | list) and len(self.tags) == 2 and all(map(_is_text, self.tags))
            return None if is_pair else "needs an opening and a closing tag"
        try:
            return "has a pattern that matches empty text" if _compiled(self.pattern).search("") else None
        except ValueError as error:
            return f"has a pattern that RE2 does not accept ({error})"

    def spans_in(self, text: str) -> Iterator[tuple[int, int]]:
        if self.tags:
            opening, closing = self.tags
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
        saved = json.loads(Path(path).read_bytes())
        if not isinstance(saved, dict) or not isinstance(saved.get("rules"), list):
            raise ValueError('It should be {"rules": [...]}.')
        if saved.get("version", VERSION) != VERSION:
            raise ValueError(f"It has version {saved['version']}, and this release reads {VERSION}.")
        return tuple(Rule(**rule) for rule in saved["rules"])
    except (ValueError, TypeError) as error:
        raise ValueError(f"The rules in {path} cannot be used. {error}") from error
