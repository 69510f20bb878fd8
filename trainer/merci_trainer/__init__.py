"""MERCI for any trainer. These names need neither PyTorch nor TRL; `merci_trainer.grpo` has the TRL trainer."""

from .bonus import Bonus, trace_bonus
from .notebook import load
from .pieces import token_texts
from .rules import Rule, load_rules
from .runs import RunWriter, Trace
from .settings import Settings
from .shaping import Shaped, gamma_at, shape_group

__all__ = [
    "Bonus",
    "Rule",
    "RunWriter",
    "Settings",
    "Shaped",
    "Trace",
    "gamma_at",
    "load",
    "load_rules",
    "shape_group",
    "token_texts",
    "trace_bonus",
]
