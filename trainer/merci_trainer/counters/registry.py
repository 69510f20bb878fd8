from collections.abc import Callable, Mapping
from pathlib import Path

import torch

from ..backbone import Backbone
from ..config import MerciConfig
from ..words import IDENTITY
from .fourier.tally import FOURIER
from .interface import Recipe, StoredHead, Tally
from .kernel.tally import KERNEL
from .mlp.recipe import MLP
from .ngram.tally import NGRAM
from .own_file import Damaged, metadata_of

RECIPES = {recipe.name: recipe for recipe in (KERNEL, FOURIER, MLP, NGRAM)}


def recipe_for(config: MerciConfig) -> Recipe:
    return RECIPES[config.chosen_recipe or KERNEL.name]


def recipe_of(file: bytes) -> Recipe:
    stored = metadata_of(file).get("recipe")
    for recipe in RECIPES.values():
        if recipe.stored_as == stored:
            return recipe
    raise ValueError(
        f"The head was made by the recipe {stored!r}, and this release of merci_trainer knows only "
        f"{', '.join(RECIPES)}. Update it, or use another head."
    )


def read_head(file: bytes, device: torch.device) -> StoredHead:
    head: StoredHead = recipe_of(file).read(file, device)
    return head


def open_head(path: Path, device: torch.device) -> StoredHead:
    try:
        return read_head(path.read_bytes(), device)
    except Damaged as error:
        raise ValueError(f"{path} cannot be used: {error}.") from error


def check_backbone(path: Path, head: StoredHead, identity: Mapping[str, str]) -> None:
    if head.backbone == IDENTITY != identity:
        raise ValueError(f"{path} counts wording only, and reads no model. Set the recipe to ngram.")
    if head.backbone != IDENTITY == identity:
        raise ValueError(f"{path} counts the states of {head.backbone['name']}, so it needs that model.")
    if head.backbone["fingerprint"] != identity["fingerprint"]:
        raise ValueError(
            f"{path} counts the states of {head.backbone['name']}, and {identity['name']} has other weights. "
            "Set the backbone to the checkpoint that the head was made with."
        )


def new_tally(file: bytes, config: MerciConfig, device: torch.device, backbone: Callable[[], Backbone]) -> Tally:
    """From the file of a head that has just been set up."""
    return recipe_of(file).tally(read_head(file, device), None, config, backbone)


def saved_tally(
    path: Path, identity: Mapping[str, str], config: MerciConfig, device: torch.device, backbone: Callable[[], Backbone]
) -> Tally:
    """Goes on from a head that either this package or the extension saved. `identity` is the backbone's."""
    try:
        file = path.read_bytes()
        recipe, head = recipe_of(file), read_head(file, device)
        if config.chosen_recipe not in (None, recipe.name):
            raise ValueError(f"{path} is a {recipe.name} head, so it cannot go on as {config.chosen_recipe}.")
        config.check_options_of(recipe.name)
        check_backbone(path, head, identity)
        return recipe.tally(head, path, config, backbone)
    except (FileNotFoundError, Damaged) as error:
        raise ValueError(
            f"{path.parent} has no whole {path.name} with its counts ({error}), so the counts cannot go on. "
            "Resume from another checkpoint, or start a new run with this one as the model."
        ) from error
