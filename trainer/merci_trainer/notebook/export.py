"""Runs `merci-lens export`, and reads its tables."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame

NO_COMMAND = (
    "The command {} was not found, and it reads the run. Install Node 20 or later. Then, in a clone of Merci Lens, "
    "run `npm pack` and `npm install --global ./merci-lens-*.tgz`. If it is installed but not on this Python's PATH, "
    'pass its path as load(RUN, merci_lens="…").'
)
NO_PANDAS = "merci_trainer.load needs pandas and pyarrow. Install them with `pip install pandas pyarrow`."


def find_command(command: str | os.PathLike[str]) -> list[str]:
    """From a program's name or path, or from several words such as `node dist/cli.js`."""
    program, *rest = [os.fspath(command)] if shutil.which(command) else shlex.split(os.fspath(command)) or [""]
    if not (found := shutil.which(program)):
        raise FileNotFoundError(NO_COMMAND.format(command))
    return [os.path.abspath(found), *rest]


def _run(words: Sequence[str], folder: Path | None = None) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(words, cwd=folder, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode != 0:
        reason = re.split("^error: ", done.stderr, maxsplit=1, flags=re.MULTILINE)[-1].strip()
        raise ValueError(reason or f"merci-lens ended with the status {done.returncode}.")
    return done


def flags_of(command: Sequence[str], options: Mapping[str, Any]) -> list[str]:
    """`min_run=2` is `--min-run=2`. The command line refuses what it does not know."""
    flags, has_switch = [], any(isinstance(value, bool) for value in options.values())
    known = _run([*command, "export", "--help"]).stdout.split() if has_switch else []
    for option, value in options.items():
        name = option.replace("_", "-")
        if isinstance(value, bool):
            # A switch has a flag only for the side that is not its default.
            flag, opposite = (f"--{name}", f"--no-{name}") if value else (f"--no-{name}", f"--{name}")
            flags += [] if opposite in known else [flag]
        elif isinstance(value, Mapping):
            pairs = [f"{key}={item}" for key, item in value.items()]
            flags += [f"--{name}={text}" for text in (pairs if name == "field" else [",".join(pairs)])]
        elif isinstance(value, list | tuple | range):
            flags.append(f"--{name}=" + ",".join(str(item).replace(",", "\\,") for item in value))
        elif value is not None:
            flags.append(f"--{name}={value}")
    return flags


def export(command: Sequence[str], arguments: Sequence[str], folder: Path) -> tuple[dict[str, "DataFrame"], list[str]]:
    """The tables by their names, and the warnings. Paths among the arguments are relative to `folder`."""
    try:
        import pandas
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise ImportError(NO_PANDAS) from error
    # Otherwise a column with a missing value holds objects, and `~traces.correct` is no mask.
    types = {pyarrow.bool_(): pandas.BooleanDtype()}
    tables = {}
    with TemporaryDirectory(prefix="merci-tables-") as out:
        done = _run([*command, "export", "--out", out, *arguments], folder)
        for path in Path(out).glob("*.parquet"):
            table = pyarrow.parquet.read_table(path).to_pandas(types_mapper=types.get)
            tables[path.stem] = table.set_index("index").sort_index(kind="stable") if "index" in table else table
    return tables, re.findall("^warning: (.*)", done.stderr, re.MULTILINE)
