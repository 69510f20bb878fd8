"""The options as one flat list of names and values, as Hydra and the command line give them."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from .config import COUNTING_OPTIONS, MerciConfig, without_features
from .rules import load_rules
from .settings import Settings

COUNTER_OPTIONS = ("backbone", "precision", "context", "batch_tokens", "recipe", *COUNTING_OPTIONS)
CONFIG_OPTIONS = (*COUNTER_OPTIONS, "spans_every")


def default_options() -> dict[str, Any]:
    """`rules` is the path of a rules file."""
    settings = {field.name: field.default for field in fields(Settings)} | {"rules": None}
    return settings | {name: getattr(MerciConfig(), name) for name in CONFIG_OPTIONS}


def config_of(options: Mapping[str, Any]) -> MerciConfig:
    options = without_features(options)
    if unknown := options.keys() - default_options().keys():
        raise ValueError(f"There is no option {min(unknown)}. The options are {', '.join(default_options())}.")
    settings = {name: value for name, value in options.items() if name not in CONFIG_OPTIONS}
    settings["rules"] = load_rules(settings["rules"]) if settings.get("rules") else ()
    return MerciConfig(
        settings=Settings(**settings), **{name: options[name] for name in CONFIG_OPTIONS if name in options}
    )
