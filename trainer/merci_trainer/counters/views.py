"""From hidden states to points: short unit vectors that lie close where the text says much the same."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from ..backbone import States

# Layer, smoothing, dimensions and radius. The first recognises a phrase anywhere, and the second a problem's path.
DESIGNS = (("middle", 0.78, 128, 0.8), ("final", 0.9, 64, 0.62))
FIRST_DIMENSIONS = 256
MAPS = ("first", "second")
# Added to every direction's variance, as a share of the mean, so that those that a small sample lacks stay usable.
SHRINKAGE = 0.02
MAX_ROWS, MAX_VALUES, DENSITY_ROWS = 24_000, 3e7, 2048


@dataclass(frozen=True)
class LinearMap:
    mean: Tensor  # [inputs]
    axes: Tensor  # [inputs, outputs]

    def __call__(self, rows: Tensor) -> Tensor:
        return normalize((normalize(rows) - self.mean) @ self.axes)


@dataclass(frozen=True)
class View:
    layer: str
    smoothing: float
    radius: float
    # Applied before the smoothing, and after it.
    first: LinearMap
    second: LinearMap

    def points(self, states: States) -> Tensor:
        """From states of [tokens, hidden] to unit vectors of [tokens, dimensions]."""
        return self.second(smoothed(self.first(getattr(states, self.layer)), self.smoothing))


def stored_views(views: Sequence[View]) -> tuple[dict[str, Tensor], list[dict[str, Any]]]:
    """Their tensors in a head file, and their entry in its JSON."""
    maps = {
        f"views.{at}.{name}.{part}": getattr(getattr(view, name), part)
        for at, view in enumerate(views)
        for name in MAPS
        for part in ("mean", "axes")
    }
    return maps, [{"layer": view.layer, "smoothing": view.smoothing, "radius": view.radius} for view in views]


def read_views(tensors: Mapping[str, Tensor], designs: Sequence[Mapping[str, Any]], device: torch.device) -> list[View]:
    def map_of(view: int, name: str) -> LinearMap:
        return LinearMap(*(tensors[f"views.{view}.{name}.{part}"].to(device) for part in ("mean", "axes")))

    return [
        View(design["layer"], design["smoothing"], design["radius"], *(map_of(at, name) for name in MAPS))
        for at, design in enumerate(designs)
    ]


def smoothed(rows: Tensor, smoothing: float) -> Tensor:
    """y[t] = x[t] + smoothing × y[t − 1]. Each pass doubles the reach, so there is no loop over tokens."""
    rows, reach = rows.clone(), 1
    while reach < len(rows) and smoothing**reach > 1e-9:
        rows[reach:] += smoothing**reach * rows[:-reach]
        reach *= 2
    return rows


def even_rows(rows: Tensor, most: int) -> Tensor:
    return rows[:: math.ceil(len(rows) / most)]


def _principal_map(rows: Tensor, weights: Tensor, dimensions: int, whitening: float) -> LinearMap:
    """Onto the weighted rows' top principal directions. `whitening` is 1 to give them all one variance."""
    count, shares = min(dimensions, rows.shape[1]), weights / weights.sum()
    mean = shares @ rows  # [rows] @ [rows, inputs]
    scaled = (rows - mean) * shares.sqrt()[:, None]
    covariance = (scaled.T @ scaled).double()  # [inputs, inputs]
    floor = max(1e-9, SHRINKAGE * covariance.trace().item() / count)
    variances, directions = torch.linalg.eigh(covariance)
    scales = (variances[-count:].clamp(min=0) + floor) ** (-whitening / 2)
    return LinearMap(mean, (directions[:, -count:] * scales).float())


def _rarity(points: Tensor) -> Tensor:
    """Low for a point with many near it. Otherwise boilerplate would decide the axes."""
    others = even_rows(points, DENSITY_ROWS)
    density = ((points @ others.T).relu() ** 4).sum(dim=1)  # [points]
    return (1 + len(points) / len(others) * density) ** -1.25


def _every(stride: int, traces: Iterable[Tensor]) -> Tensor:
    kept, seen = [], 0
    for rows in traces:
        kept.append(rows[-seen % stride :: stride])
        seen += len(rows)
    return normalize(torch.cat(kept))


def fit_views(sample: Sequence[States]) -> list[View]:
    tokens, width = sum(len(states.final) for states in sample), sample[0].final.shape[1]
    stride = math.ceil(tokens / min(MAX_ROWS, MAX_VALUES / width))
    views = []
    for layer, smoothing, dimensions, radius in DESIGNS:
        traces = [getattr(states, layer) for states in sample]
        raw = _every(stride, traces)  # [rows, hidden]
        weights = raw.new_ones(len(raw))
        # The second round gives rare phrases the weight that the first one finds for them.
        for _ in range(2):
            first = _principal_map(raw, weights, FIRST_DIMENSIONS, 1)
            smooth = _every(stride, (smoothed(first(rows), smoothing) for rows in traces))
            second = _principal_map(smooth, weights, dimensions, 0.5)
            weights = _rarity(second(smooth))
        views.append(View(layer, smoothing, radius, first, second))
    return views
