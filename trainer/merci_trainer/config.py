from dataclasses import dataclass, field
from typing import Literal

from .settings import Settings, is_number, require, require_count


@dataclass(frozen=True, kw_only=True)
class MerciConfig:
    """docs/training.md describes each option."""

    settings: Settings = field(default_factory=Settings)
    backbone: str | None = None
    precision: Literal["fp32", "bf16"] = "fp32"
    prefit_batches: int = 4
    features: int = 8192
    half_life: float | None = None
    correct_by: str | None = None

    def __post_init__(self) -> None:
        require("settings", self.settings, isinstance(self.settings, Settings), "a merci_trainer.Settings")
        require("precision", self.precision, self.precision in ("fp32", "bf16"), "fp32 or bf16")
        require_count("prefit_batches", self.prefit_batches)
        require_count("features", self.features)
        require("features", self.features, self.features % 16 == 0, "a multiple of 16")
        is_life = self.half_life is None or (is_number(self.half_life, 0) and self.half_life > 0)
        require("half_life", self.half_life, is_life, "a number of steps above 0, or None")
