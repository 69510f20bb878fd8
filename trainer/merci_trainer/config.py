from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from .settings import Settings, is_number, require, require_count

# What each recipe can be told. The first recipe is the default.
RECIPE_OPTIONS = {
    "kernel": ("capacity", "half_life"),
    "fourier": ("half_life",),
    "mlp": ("capacity", "train_backbone", "reads", "coins", "units", "passes"),
    "ngram": ("capacity", "half_life"),
}
COUNTING_OPTIONS = ("half_life", *RECIPE_OPTIONS["mlp"])
MLP_INPUTS = ("views", "last-layer")
PRECISIONS = ("auto", "fp32", "bf16")
CAPACITIES = range(16, 2**20 + 1)
OLD_DEFAULT_FEATURES = 8192
NO_NEW_FOURIER_HEADS = (
    "A new fourier head can no longer be made, since one real step overfills it. Leave out features and recipe. "
    "A new run then gets a kernel head, and a resumed one goes on with the head that it has."
)


def without_features(options: Mapping[str, Any]) -> dict[str, Any]:
    """Converts the options that an earlier release saved, which hold the size of a fourier head as `features`."""
    kept = dict(options)
    features = kept.pop("features", None)
    # A saved config lists every option. A program that gives `features` among a few wants a new fourier head.
    if features is not None and not kept.keys() >= {"recipe", "capacity", "half_life", "train_backbone"}:
        raise ValueError(NO_NEW_FOURIER_HEADS)
    return kept if features in (None, OLD_DEFAULT_FEATURES) else kept | {"recipe": "fourier"}


class _ConvertsSavedOptions(type):
    def __call__(cls, **options: Any) -> Any:
        return super().__call__(**without_features(options))


@dataclass(frozen=True, kw_only=True)
class MerciConfig(metaclass=_ConvertsSavedOptions):
    """docs/training.md describes each option."""

    settings: Settings = field(default_factory=Settings)
    backbone: str | None = None
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    context: int | None = None
    batch_tokens: int | None = None
    prefit_batches: int = 4
    recipe: Literal["kernel", "fourier", "mlp", "ngram"] | None = None
    capacity: int | None = None
    half_life: float | None = None
    train_backbone: bool = False
    reads: Literal["views", "last-layer"] | None = None
    coins: int | None = None
    units: int | None = None
    passes: int | None = None
    correct_by: str | None = None
    push_rollouts: bool = False
    spans_every: int | None = 10

    def __post_init__(self) -> None:
        if isinstance(self.settings, dict):
            object.__setattr__(self, "settings", Settings(**self.settings))
        require("settings", self.settings, isinstance(self.settings, Settings), "a merci_trainer.Settings")
        require("precision", self.precision, self.precision in PRECISIONS, "auto, fp32 or bf16")
        require_count("prefit_batches", self.prefit_batches)
        for name in ("context", "batch_tokens", "units", "passes", "spans_every"):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name))
        require("recipe", self.recipe, self.recipe in (None, *RECIPE_OPTIONS), "kernel, fourier, mlp or ngram")
        if self.capacity is not None:
            require_count("capacity", self.capacity)
            require("capacity", self.capacity, self.capacity in CAPACITIES, f"from 16 to {CAPACITIES[-1]:,}")
        if self.coins is not None:
            require_count("coins", self.coins)
            require("coins", self.coins, self.coins > 1, "2 or more")
        is_life = self.half_life is None or (is_number(self.half_life, 0) and self.half_life > 0)
        require("half_life", self.half_life, is_life, "a number of steps above 0, or None")
        require("train_backbone", self.train_backbone, isinstance(self.train_backbone, bool), "True or False")
        require("reads", self.reads, self.reads in (None, *MLP_INPUTS), "views or last-layer")
        require("push_rollouts", self.push_rollouts, isinstance(self.push_rollouts, bool), "True or False")
        if self.train_backbone:
            require("precision", self.precision, self.precision != "bf16", "fp32 where the backbone is trained")
            require("reads", self.reads, self.reads != "views", "last-layer where the backbone is trained")
        if self.recipe == "ngram" and self.backbone:
            raise ValueError("The ngram recipe counts wording only, so it reads no model. Name no backbone.")
        self.check_options_of(self.chosen_recipe or "kernel")

    @property
    def chosen_recipe(self) -> str | None:
        """The recipe that is named, or the one that an option belongs to. Without either, a saved head decides."""
        of_mlp = self.train_backbone or self.reads or self.coins or self.units or self.passes
        implied = {"mlp": of_mlp, "kernel": self.capacity}
        return self.recipe or next((recipe for recipe, option in implied.items() if option), None)

    @property
    def backbone_options(self) -> dict[str, Any]:
        """For `Backbone`."""
        precision = "fp32" if self.train_backbone else self.precision
        return {"precision": precision, "context": self.context, "batch_tokens": self.batch_tokens}

    def check_options_of(self, recipe: str) -> None:
        for option in COUNTING_OPTIONS:
            if getattr(self, option) and option not in RECIPE_OPTIONS[recipe]:
                raise ValueError(f"The {recipe} recipe has no {option}. Leave that option out.")
