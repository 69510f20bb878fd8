"""What `import verl` loads, through this package's entry point. It adds the override `+merci=math`, or `+merci=sql`.

Every process of every verl job imports this, so it stays light and changes nothing for a job without that override.
"""

from importlib import import_module
from importlib.metadata import version
from types import ModuleType
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import OmegaConf
from wrapt import register_post_import_hook

from ..options import default_options

MODE = "merci"
SUPPORTED_VERL = "0.9."


def _check_trainer(use_v1: bool, mode: str) -> bool:
    """verl resolves its config at start-up in every mode, also in those that would never load our trainer."""
    if not version("verl").startswith(SUPPORTED_VERL):
        raise ValueError(f"MERCI supports verl {SUPPORTED_VERL}x, and this is verl {version('verl')}.")
    if not use_v1:
        raise ValueError("MERCI does not support trainer.use_v1=False. Leave that override out.")
    if mode != MODE:
        raise ValueError(
            f"MERCI does not support trainer.v1.trainer_mode={mode}. Leave that override out: "
            "its own trainer is verl's synchronous one, with the bonus added."
        )
    return True


def _register_trainer(trainers: ModuleType) -> None:
    if version("verl").startswith(SUPPORTED_VERL):
        trainers.register_trainer(MODE)(import_module(f"{__package__}.trainer").MerciTrainer)
    else:
        # Never started: the check above refuses this version first.
        trainers.register_trainer(MODE)(type("Unsupported", (trainers.PPOTrainer,), {}))


def _overrides(preset: str) -> dict[str, Any]:
    own = {"preset": preset, "head": None, "workers": None, "seed": 0, "output_dir": None, "write_every": 1}
    check = {"checked": "${merci_check_trainer:${oc.select:trainer.use_v1,false},${trainer.v1.trainer_mode}}"}
    return {"trainer": {"v1": {"trainer_mode": MODE}}, "merci": default_options() | own | check}


OmegaConf.register_new_resolver("merci_check_trainer", _check_trainer, replace=True)
register_post_import_hook(_register_trainer, "verl.trainer.ppo.v1")
for name in ("math", "sql"):
    ConfigStore.instance().store(name, _overrides(name), group="merci", package="_global_")
