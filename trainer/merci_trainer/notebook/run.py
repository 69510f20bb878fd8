import os
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .export import export, find_command, flags_of
from .trace_view import TraceView

if TYPE_CHECKING:
    from pandas import DataFrame

StrPath = str | os.PathLike[str]
SELECTION = ("steps", "groups")
# A later export must give these again, or its rows are about other traces.
UNCHANGING = ["group", "trace", "characters", "reward", "bonus"]


class Run:
    """`steps`, `groups`, `traces`, `spans` and `tokens` are data frames. The last three are indexed by the trace."""

    def __init__(self, command: Sequence[str], paths: Sequence[StrPath], options: Mapping[str, Any]) -> None:
        self._command, self._folder = command, Path.cwd()
        self._paths = [os.path.expanduser(path) for path in paths]
        self._selection = flags_of(command, {name: options.get(name) for name in SELECTION})
        self._flags = flags_of(command, {name: value for name, value in options.items() if name not in SELECTION})
        tables, cautions = self._export(self._selection)
        for caution in cautions:
            warnings.warn(caution, stacklevel=3)
        self.steps, self.groups, self.traces = tables["steps"], tables["groups"], tables["traces"]
        # A copy, since users add to the frames and sort them.
        self._loaded = self.traces[["step", *UNCHANGING]].copy()

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name} ({len(getattr(self, name)):,} rows)" for name in ("steps", "groups", "traces"))
        more = "spans and tokens" if self._loaded.bonus.notna().any() else "no spans or tokens, since it is not scored"
        return f"<Run {', '.join(self._paths)}: {sizes}; {more}>"

    @property
    def spans(self) -> "DataFrame":
        """The stretches of kept tokens. Like `tokens`, they are read when first used."""
        return self._token_tables["spans"]

    @property
    def tokens(self) -> "DataFrame":
        return self._token_tables["tokens"]

    def trace(self, index: int) -> TraceView:
        """The trace with this index in `traces`, which a notebook shows with its tint."""
        if index not in self._loaded.index:
            first, last = self._loaded.index[[0, -1]]
            raise IndexError(f"There is no trace {index}. The indices of run.traces go from {first} to {last}.")
        step, group = self._loaded.loc[index, ["step", "group"]]
        selection = {"steps": int(step) if step >= 0 and step % 1 == 0 else None, "groups": [group]}
        tables = self._export_again([*flags_of(self._command, selection), "--text"], [index])
        row, groups = tables["traces"].loc[index], tables["groups"]
        prompt = groups.prompt[groups.prompt_id == row.prompt_id].iloc[0]
        return TraceView(index, prompt, row, tables["tokens"])

    @cached_property
    def _token_tables(self) -> dict[str, "DataFrame"]:
        if self._loaded.bonus.isna().all():
            raise ValueError(
                "No trace of this run is scored, so it has no spans or tokens. Run `merci-lens score` on it, and load "
                "the result. With `--recipe ngram` that needs no model."
            )
        return self._export_again(self._selection, self._loaded.index)

    def _export(self, flags: Sequence[str]) -> tuple[dict[str, "DataFrame"], list[str]]:
        return export(self._command, [*self._flags, *flags, "--", *self._paths], self._folder)

    def _export_again(self, flags: Sequence[str], indices: Sequence[int]) -> dict[str, "DataFrame"]:
        """With the spans and tokens of just these traces, since a training may have written more steps meanwhile."""
        tables, _ = self._export([*flags, "--tokens"])
        now, before = tables["traces"].reindex(indices)[UNCHANGING], self._loaded.loc[indices, UNCHANGING]
        if not (now.eq(before) | (now.isna() & before.isna())).all(axis=None):
            raise ValueError("The run's files have changed since it was loaded. Load it again.")
        return tables | {name: tables[name][tables[name].index.isin(indices)] for name in ("spans", "tokens")}


def load(run: StrPath | Sequence[StrPath], *, merci_lens: StrPath = "merci-lens", **options: Any) -> Run:
    """Reads a file or folder of rollouts, scored or not, or a list of them.

    The options are the flags of `merci-lens export` in snake case, such as `text=True` for a column of responses,
    `steps="10-20"`, `gamma=0.8` or `field={"response": "output"}`. `merci_lens` is the command that runs it.
    """
    return Run(find_command(merci_lens), [run] if isinstance(run, str | os.PathLike) else run, options)
