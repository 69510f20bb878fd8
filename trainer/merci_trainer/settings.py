"""The method's settings. They are the extension's, in snake case."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Literal

from .rules import Rule

PRESET_TOP = {"math": 0.3, "sql": 0.2}
PRESET_ANSWER_TAGS = {"math": (), "sql": ("sql", "sqlite")}


def require(name: str, value: object, accepted: bool, expected: str) -> None:
    if not accepted:
        raise ValueError(f"{name} must be {expected}, not {value!r}.")


def require_count(name: str, value: object) -> None:
    require(name, value, type(value) is int and value >= 1, "a whole number, 1 or more")


def is_number(value: object, low: float, high: float = math.inf) -> bool:
    return (
        isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value) and low <= value <= high
    )


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`top` and `answer_tags` follow the preset unless they are given."""

    preset: Literal["math", "sql"] = "math"
    top: float | None = None
    min_run: int = 3
    noise_filter: bool = True
    code_filter: bool = True
    tool_filter: bool = True
    repetition_filter: bool = True
    rare_filter: bool = True
    off_topic_filter: bool = False
    rules: tuple[Rule, ...] = ()
    answer_tags: tuple[str, ...] | None = None
    repeat_window: int = 12
    repeat_count: int = 3
    script_share: float = 0.2
    length: Literal["full", "kept"] = "full"
    ablation: Literal["none", "cumulative-std"] = "none"
    gamma: float = 0.4
    gamma_schedule: bool = True
    alpha: float = 0.5
    bonus_for: Literal["all", "right"] = "all"

    def __post_init__(self) -> None:
        # As JSON gives them back.
        if isinstance(self.rules, list):
            rules = tuple(Rule(**rule) if isinstance(rule, dict) else rule for rule in self.rules)
            object.__setattr__(self, "rules", rules)
        if isinstance(self.answer_tags, list):
            object.__setattr__(self, "answer_tags", tuple(self.answer_tags))
        choices = {"preset": list(PRESET_TOP), "length": ["full", "kept"], "ablation": ["none", "cumulative-std"]}
        choices["bonus_for"] = ["all", "right"]
        for name, allowed in choices.items():
            require(name, getattr(self, name), getattr(self, name) in allowed, f"one of {', '.join(allowed)}")
        for name in ("min_run", "repeat_window", "repeat_count"):
            require_count(name, getattr(self, name))
        for name in (
            "noise_filter",
            "code_filter",
            "tool_filter",
            "repetition_filter",
            "rare_filter",
            "off_topic_filter",
            "gamma_schedule",
        ):
            require(name, getattr(self, name), isinstance(getattr(self, name), bool), "True or False")
        for name, share in {"top": self.top_share, "script_share": self.script_share, "alpha": self.alpha}.items():
            require(name, share, is_number(share, 0, 1), "a fraction from 0 to 1")
        require("gamma", self.gamma, is_number(self.gamma, 0), "a number, 0 or more")
        are_rules = isinstance(self.rules, tuple | list) and all(isinstance(rule, Rule) for rule in self.rules)
        require("rules", self.rules, are_rules, "a tuple of rules, such as load_rules gives")
        names = [rule.name for rule in self.rules]
        require("The rules' names", names, len(set(names)) == len(names), "different")
        tags = self.spared_tags
        are_tags = isinstance(tags, tuple | list) and all(isinstance(tag, str) for tag in tags)
        require("answer_tags", tags, are_tags, "a tuple of tags")

    @property
    def top_share(self) -> float:
        return PRESET_TOP[self.preset] if self.top is None else self.top

    @property
    def spared_tags(self) -> tuple[str, ...]:
        return PRESET_ANSWER_TAGS[self.preset] if self.answer_tags is None else self.answer_tags

    def active_rules(self, action: str) -> list[Rule]:
        return [rule for rule in self.rules if rule.action == action and not rule.off]

    def to_json(self) -> dict[str, Any]:
        """Under the extension's names, with the preset's values filled in."""
        values = asdict(self) | {"top": self.top_share, "answer_tags": list(self.spared_tags)}
        values["rules"] = [rule.to_json() for rule in self.rules]
        return {_camel_case(name): value for name, value in values.items()}


def _camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)
