"""The experiment's plot, as SVG: for each arm a dot for each seed, and the mean with its interval."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from intervals import interval_of

WIDTH, LEFT, AXIS, ROW = 720, 130, 560, 30
# Above a panel's rows, and below them.
TITLE, TICKS = 40, 26
KEY = "A dot is one seed. The diamond is their mean, and the bar is its 95% interval."


@dataclass(frozen=True)
class Panel:
    title: str
    # By arm. All lie from 0 to 1.
    values: Mapping[str, Sequence[float]]


def _x(value: float) -> str:
    return f"{LEFT + AXIS * min(max(value, 0), 1):.1f}"


def _shapes(panel: Panel, top: int) -> Iterator[str]:
    bottom = top + ROW * len(panel.values)
    yield f'<text x="{LEFT}" y="{top - 10}" font-weight="bold">{panel.title}</text>'
    for tick in (0, 0.2, 0.4, 0.6, 0.8, 1):
        yield f'<path d="M{_x(tick)} {top}V{bottom}" stroke="#ddd"/>'
        yield f'<text x="{_x(tick)}" y="{bottom + 16}" text-anchor="middle">{tick}</text>'
    for row, (arm, values) in enumerate(panel.values.items()):
        y, (mean, reach) = top + ROW * row + ROW // 2, interval_of(values)
        yield f'<text x="{LEFT - 12}" y="{y + 4}" text-anchor="end">{arm}</text>'
        for at, value in enumerate(values):
            yield f'<circle cx="{_x(value)}" cy="{y + 3 * (at % 5 - 2)}" r="3" fill="#0072b2" opacity="0.45"/>'
        yield f'<path d="M{_x(mean - reach)} {y}H{_x(mean + reach)}" stroke="#000" stroke-width="2"/>'
        yield f'<path d="M{_x(mean)} {y - 6}l4 6l-4 6l-4 -6z"/>'


def plot_of(panels: Sequence[Panel]) -> str:
    shapes, height = list[str](), 0
    for panel in panels:
        shapes += _shapes(panel, height + TITLE)
        height += TITLE + ROW * len(panel.values) + TICKS
    size = f'width="{WIDTH}" height="{height + ROW}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    key = f'<text x="{LEFT}" y="{height + 16}" fill="#555">{KEY}</text>'
    return "\n".join([opening, f'<rect {size} fill="#fff"/>', *shapes, key, "</svg>\n"])
