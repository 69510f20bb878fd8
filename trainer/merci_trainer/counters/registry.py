from collections.abc import Sequence
from pathlib import Path

from ..backbone import Backbone, Rollout
from ..config import MerciConfig
from .fourier.counter import FourierCounter
from .interface import HEAD_FILE, Counter
from .own_file import Damaged, decode_own_file

# By the name that their heads store. The first is the default.
RECIPES: dict[str, type[Counter]] = {"fourier-ridge": FourierCounter}


def prefit_counter(backbone: Backbone, batches: Sequence[Sequence[Rollout]], config: MerciConfig, seed: int) -> Counter:
    return next(iter(RECIPES.values())).prefit(backbone, batches, config, seed)


def resume_counter(backbone: Backbone, checkpoint: Path, config: MerciConfig) -> Counter:
    try:
        recipe = decode_own_file((checkpoint / HEAD_FILE).read_bytes())[1].get("recipe")
        if recipe not in RECIPES:
            raise ValueError(
                f"The head in {checkpoint} was made by the recipe {recipe!r}, and this release of merci_trainer trains "
                f"only with {', '.join(RECIPES)}. Update it, or resume from another checkpoint."
            )
        return RECIPES[recipe].resume(backbone, checkpoint, config)
    except (FileNotFoundError, Damaged) as error:
        raise ValueError(
            f"{checkpoint} has no whole {HEAD_FILE} with its counts ({error}), so the counts cannot go on. "
            "Resume from another checkpoint, or start a new run with this one as the model."
        ) from error
