"""A run's rollouts, as `merci-lens import --tokenize` prints them. The importers exist only there."""

import json
import os
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import groupby
from typing import Any

Record = dict[str, Any]
# Rollouts that have no steps are all step 0.
Step = tuple[int, list[Record]]


def _steps(process: subprocess.Popen[bytes]) -> Iterator[Step]:
    def records() -> Iterator[Record]:
        yield from (json.loads(line) for line in process.stdout or () if line.endswith(b"\n"))
        # Here, so that a step which was cut short is never taken for a whole one.
        if process.wait() != 0:
            raise ValueError("merci-lens could not read the rollouts. Its reason is above.")

    for step, own in groupby(records(), lambda record: record["trace"].get("step", 0)):
        yield step, list(own)


@contextmanager
def imported_steps(command: str, arguments: Sequence[str]) -> Iterator[Iterator[Step]]:
    """The next step is read while this one is scored."""
    try:
        words, environment = [*shlex.split(command), "import", *arguments], os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
        process = subprocess.Popen(words, stdout=subprocess.PIPE, env=environment)
    except FileNotFoundError as error:
        raise ValueError(
            f"The command {command} was not found, and it reads the rollouts. Install it as docs/cli.md says, "
            "or give its path with --merci-lens."
        ) from error
    with process, ThreadPoolExecutor(1) as reader:
        steps = _steps(process)
        first = reader.submit(next, steps, None)

        def ahead() -> Iterator[Step]:
            coming = first
            while step := coming.result():
                coming = reader.submit(next, steps, None)
                yield step

        try:
            yield ahead()
        finally:
            process.terminate()
