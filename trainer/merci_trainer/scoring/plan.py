"""Cuts a step into jobs. The cut depends on the traces alone, so any number of workers gives the same result."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from ..counters.interface import Entry, StepShare
from .scorer import Job

# A job has about this many tokens at most, and a step has at least this many jobs if it has the groups for them.
JOB_TOKENS, FEWEST_JOBS = 131_072, 8


def visits_in(entries: Iterable[Entry]) -> int:
    return sum(sum(entry.rollout.counted) for entry in entries)


def numbered(entries: Iterable[Entry], first_visit: int) -> list[Entry]:
    turns, done = Counter[str](), []
    for entry in entries:
        done.append(replace(entry, turn=turns[entry.group], first_visit=first_visit))
        turns[entry.group] += 1
        first_visit += sum(entry.rollout.counted)
    return done


def jobs_of(entries: Sequence[Entry], step: int) -> list[Job]:
    """In the entries' order. A group whose traces stand together is never split."""
    total = visits_in(entries)
    count = max(FEWEST_JOBS, math.ceil(total / JOB_TOKENS))
    parts, seen = dict[int, list[Entry]](), 0
    for _, members in groupby(entries, lambda entry: entry.group):
        group = list(members)
        parts.setdefault(seen * count // max(1, total), []).extend(group)
        seen += visits_in(group)
    return [Job(part, StepShare(step, visits_in(part), total)) for part in parts.values()]
