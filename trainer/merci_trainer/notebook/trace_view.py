"""One trace as a notebook shows it, drawn as in the editor. A policy can write anything, so all its text is escaped."""

import math
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pandas import DataFrame, Series

STRONGEST_TINT = 7
# By the token's decision. Any other decision is a noise rule's.
MARKS = {
    "kept": "font-weight:bold;text-decoration:underline solid 2px",
    "coherence": "text-decoration:underline dotted 1px",
    "percentile": "",
    "masked": "opacity:0.6",
}
NOISE_MARK = "text-decoration:line-through"
LEGEND = (
    "A stronger orange is more novel. Bold text earns the bonus. Dotted text is novel but too short a stretch, "
    "and struck text is noise. Hover over a token for its novelty."
)
FIGURES = {"reward": "reward", "bonus": "bonus", "advantage": "advantage", "shaped": "shaped advantage"}


def _token_html(text: str, novelty: float, decision: str, tint: float) -> str:
    opacity = 0 if math.isnan(tint) else 0.04 + 0.66 * (tint / STRONGEST_TINT) ** 1.4
    style = f"background:rgba(255,140,0,{opacity:.2f});{MARKS.get(decision, NOISE_MARK)}"
    fate = "kept" if decision == "kept" else f"dropped: {decision}"
    hover = "masked" if decision == "masked" else f"novelty {novelty:.3g}, {fate}"
    return f'<span style="{style}" title="{escape(hover)}">{escape(text)}</span>'


def _block(content: str) -> str:
    # Jupyter typesets dollar signs anywhere but in a <pre>. HTML drops a line break that follows the tag.
    return f'<pre style="white-space:pre-wrap;overflow-wrap:anywhere;margin:0.5em 0">\n{content}</pre>'


@dataclass(frozen=True, repr=False, eq=False)
class TraceView:
    index: int
    prompt: str
    _row: "Series"
    # Empty for a trace that is not scored.
    tokens: "DataFrame"

    @property
    def response(self) -> str:
        return str(self._row.response)

    def _heading(self) -> str:
        row = self._row.dropna()
        step = f", step {row.step:.12g}" if "step" in row else ""
        verdict = (
            ["right" if row.correct else "right but unrewarded" if row.unrewarded else "wrong"]
            if "correct" in row
            else []
        )
        figures = [f"{name} {round(row[key], 3):g}" for key, name in FIGURES.items() if key in row]
        return f"Index {self.index}{step}: " + ", ".join([*verdict, *figures, *["not scored"] * ("bonus" not in row)])

    def __repr__(self) -> str:
        # A control character could move a terminal's cursor.
        text = f"{self._heading()}\n\n{self.prompt}\n\n{self.response}"
        return "".join(one if one.isprintable() or one in "\n\t" else ascii(one)[1:-1] for one in text)

    def _repr_html_(self) -> str:
        tokens = self.tokens
        tinted = "".join(map(_token_html, tokens.text, tokens.novelty, tokens.decision, tokens.tint))
        return (
            f'<div><b>{escape(self._heading())}</b><div style="opacity:0.7">{_block(escape(self.prompt))}</div>'
            f"{_block(tinted or escape(self.response))}{f'<small>{LEGEND}</small>' if tinted else ''}</div>"
        )
