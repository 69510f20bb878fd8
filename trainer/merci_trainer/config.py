from dataclasses import dataclass, field
from typing import Any, Literal

from .settings import Settings, is_number, require, require_count

# What each recipe can be told. The first recipe is the default.
RECIPE_OPTIONS = {"kernel": ("capacity", "half_life"), "fourier": ("features", "half_life"), "mlp": ("train_backbone",)}
PRECISIONS = ("auto", "fp32", "bf16")
CAPACITIES = range(16, 2**20 + 1)


class DefaultSize(int):
    """A size that the user did not give, so it chooses no recipe. Programs still read it as a number."""


DEFAULT_FEATURES = DefaultSize(8192)


@dataclass(frozen=True, kw_only=True)
class MerciConfig:
    """docs/training.md describes each option."""

    settings: Settings = field(default_factory=Settings)
    backbone: str | None = None
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    context: int | None = None
    batch_tokens: int | None = None
    prefit_batches: int = 4
    recipe: Literal["kernel", "fourier", "mlp"] | None = None
    capacity: int | None = None
    features: int | None = DEFAULT_FEATURES
    half_life: float | None = None
    train_backbone: bool = False
    correct_by: str | None = None
    push_rollouts: bool = False
    # Not an option. In a saved config it tells a `features` that was left alone from one that was given.
    default_features: int | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if isinstance(self.settings, dict):
            object.__setattr__(self, "settings", Settings(**self.settings))
        was_read_back = type(self.default_features) is int
        if was_read_back and self.features == self.default_features:
            object.__setattr__(self, "features", DEFAULT_FEATURES)
        object.__setattr__(self, "default_features", self.features if isinstance(self.features, DefaultSize) else None)
        require("settings", self.settings, isinstance(self.settings, Settings), "a merci_trainer.Settings")
        require("precision", self.precision, self.precision in PRECISIONS, "auto, fp32 or bf16")
        require_count("prefit_batches", self.prefit_batches)
        for name in ("context", "batch_tokens"):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name))
        require("recipe", self.recipe, self.recipe in (None, *RECIPE_OPTIONS), "kernel, fourier or mlp")
        if (features := self.given("features")) is not None:
            require_count("features", features)
            require("features", features, features % 16 == 0, "a multiple of 16")
        if self.capacity is not None:
            require_count("capacity", self.capacity)
            require("capacity", self.capacity, self.capacity in CAPACITIES, f"from 16 to {CAPACITIES[-1]:,}")
        is_life = self.half_life is None or (is_number(self.half_life, 0) and self.half_life > 0)
        require("half_life", self.half_life, is_life, "a number of steps above 0, or None")
        require("train_backbone", self.train_backbone, isinstance(self.train_backbone, bool), "True or False")
        require("push_rollouts", self.push_rollouts, isinstance(self.push_rollouts, bool), "True or False")
        if self.train_backbone:
            require("precision", self.precision, self.precision != "bf16", "fp32 where the backbone is trained")
        self.check_options_of(self.chosen_recipe or "kernel")

    def given(self, option: str) -> Any:
        """The option's value, or None for a size that was left at its default."""
        value = getattr(self, option)
        return None if isinstance(value, DefaultSize) else value

    @property
    def chosen_recipe(self) -> str | None:
        """The recipe that is named, or the one that an option belongs to. Without either, a saved head decides."""
        implied = {"fourier": self.given("features"), "kernel": self.capacity, "mlp": self.train_backbone}
        return self.recipe or next((recipe for recipe, option in implied.items() if option), None)

    @property
    def backbone_options(self) -> dict[str, Any]:
        """For `Backbone`."""
        precision = "fp32" if self.train_backbone else self.precision
        return {"precision": precision, "context": self.context, "batch_tokens": self.batch_tokens}

    def check_options_of(self, recipe: str) -> None:
        for option in ("capacity", "features", "half_life", "train_backbone"):
            if self.given(option) and option not in RECIPE_OPTIONS[recipe]:
                raise ValueError(f"The {recipe} recipe has no {option}. Leave that option out.")
